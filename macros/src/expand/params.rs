//! Generates the impl of `#[derive(Params)]`: a description of the fields for the plan, code that
//! packs them in that same order, and their conditions.

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::{Generics, parse_quote};

use super::assertion::compile_errors;
use super::launcher::{align_check, len_check};
use super::names::exact_hash;
use super::shadows;
use crate::parse::params::{Field, Params};
use crate::syntax::{is_primitive, lifetimes, mentions, type_text};

pub fn params(input: &Params) -> TokenStream {
    let Params {
        ident,
        zero_omitted,
        fields,
        errors,
        ..
    } = input;
    if !errors.is_empty() {
        return stub(input);
    }
    let generics = bounded_generics(input);
    let (parameters, arguments, bounds) = generics.split_for_impl();
    let described = fields.iter().map(|field| describe(ident, field));
    let packs = fields.iter().map(|field| pack(ident, field));
    let check = check(input);
    quote! {
        const _: () = {
            use ::kernelbind::__private as __kb;

            #[automatically_derived]
            // SAFETY: `PART` and `pack` both list every field, in order.
            unsafe impl #parameters __kb::Argument for #ident #arguments #bounds {
                const PART: __kb::Part = __kb::Part::Params { fields: &[#(#described),*], zero_omitted: #zero_omitted };

                #check

                #[inline(always)]
                fn pack<'__value>(&'__value self, _: &'static ::core::primitive::str, mut __place: __kb::Place<'_>, __accesses: &mut __kb::Accesses<'__value, '_>) {
                    #(#packs)*
                }
            }
        };
    }
}

/// The errors, and an impl that matches any struct, so that the kernels which take it add none.
fn stub(input: &Params) -> TokenStream {
    let (ident, errors) = (&input.ident, compile_errors(&input.errors, &[]));
    let (parameters, arguments, bounds) = input.generics.split_for_impl();
    quote! {
        #errors
        unsafe impl #parameters ::kernelbind::__private::Argument for #ident #arguments #bounds {
            const PART: ::kernelbind::__private::Part = ::kernelbind::__private::Part::Params { fields: &[], zero_omitted: true };

            fn pack(&self, _: &'static ::core::primitive::str, _: ::kernelbind::__private::Place<'_>, _: &mut ::kernelbind::__private::Accesses<'_, '_>) {}
        }
    }
}

/// The struct's generics, with a bound for each field whose type depends on a type parameter.
fn bounded_generics(input: &Params) -> Generics {
    let mut generics = input.generics.clone();
    for Field {
        innermost, slice, ..
    } in &input.fields
    {
        let mut type_params = input.generics.type_params();
        if type_params.any(|param| mentions(innermost.to_token_stream(), &param.ident)) {
            generics.make_where_clause().predicates.push(match slice {
                Some(slice) => {
                    let element = &slice.element;
                    parse_quote!(#element: ::kernelbind::Plain)
                }
                None => parse_quote!(#innermost: __kb::Argument),
            });
        }
    }
    generics
}

fn describe(owner: &Ident, field: &Field) -> TokenStream {
    let Field {
        name,
        innermost,
        flatten,
        vouched_read_only,
        ..
    } = field;
    let mut part = quote!(<#innermost as __kb::Argument>::PART);
    for len in field.dims.iter().rev() {
        part = quote!(__kb::Part::Array { element: &#part, len: #len });
    }
    let (exact_name, type_text) = (exact_hash(name), type_text(&field.ty));
    let label = label(owner, field);
    quote! {
        __kb::ParamsField {
            name: #name, exact_name: #exact_name, label: #label, type_text: #type_text, part: #part,
            flatten: #flatten, vouched_read_only: #vouched_read_only,
        }
    }
}

/// How a launch's errors name the field.
fn label(owner: &Ident, field: &Field) -> String {
    format!("{}::{}", owner.unraw(), field.ident.unraw())
}

fn pack(owner: &Ident, field: &Field) -> TokenStream {
    let (ident, innermost, label) = (&field.ident, &field.innermost, label(owner, field));
    let pack = |value, place| quote!(<#innermost as __kb::Argument>::pack(#value, #label, #place, __accesses););
    let for_each_element = |array, place, inner| {
        quote! {
            let mut __array = #place;
            for (__index, __element) in #array.iter().enumerate() { #inner }
        }
    };
    let (whole, whole_place) = (quote!((&self.#ident)), quote!(__place.next_field()));
    if field.dims.is_empty() {
        return pack(quote!(&self.#ident), whole_place);
    }
    let (element, element_place) = (quote!(__element), quote!(__array.element(__index)));
    let mut inner = pack(element.clone(), element_place.clone());
    for _ in 1..field.dims.len() {
        inner = for_each_element(element.clone(), element_place.clone(), inner);
    }
    for_each_element(whole, whole_place, inner)
}

/// The method that checks each `#[len]` and `#[align]`, here and in nested structs.
fn check(input: &Params) -> TokenStream {
    let mut statements = TokenStream::new();
    for field in &input.fields {
        let (ident, innermost) = (&field.ident, &field.innermost);
        let checks = match field.slice {
            Some(_) => slice_checks(field, &label(&input.ident, field)),
            None if is_primitive(innermost) => Vec::new(),
            None => vec![quote!(<#innermost as __kb::Argument>::check(__element, __kernel))],
        };
        if checks.is_empty() {
            continue;
        }
        let mut inner = quote!(#(#checks?;)*);
        for _ in &field.dims {
            inner = quote!(for __element in __element { #inner });
        }
        statements.extend(quote!(let __element = &self.#ident; #inner));
    }
    if statements.is_empty() {
        return quote!();
    }
    let named: Vec<&Field> = input
        .fields
        .iter()
        .filter(|field| field.is_in_conditions)
        .collect();
    let import = shadows::import(named.iter().map(|field| &field.ident));
    let bindings = named.iter().copied().map(binding);
    let has_capitals = named
        .iter()
        .any(|field| field.ident.to_string().contains(char::is_uppercase));
    let capitals = has_capitals.then(|| quote!(#[allow(non_snake_case)]));
    quote! {
        #[inline(always)]
        #capitals
        fn check(&self, __kernel: &__kb::Kernel) -> ::kernelbind::Result<()> {
            #import
            #(#bindings)*
            #statements
            ::core::result::Result::Ok(())
        }
    }
}

/// An expression of type `Result<()>` for each condition on the slice `__element`, which is in `field`.
fn slice_checks(field: &Field, label: &str) -> Vec<TokenStream> {
    let slice = quote!(*__element);
    let mut checks = Vec::new();
    if let Some(len) = &field.len {
        checks.push(len_check(&slice, label, len, &[]));
    }
    if let Some(align) = &field.align {
        checks.push(align_check(&slice, label, align));
    }
    checks
}

/// Gives a field its own name in conditions. They see what borrows only through a shared borrow.
fn binding(field: &Field) -> TokenStream {
    let ident = &field.ident;
    let value = match &field.slice {
        Some(slice) if field.dims.is_empty() && slice.optional => quote!(self.#ident.as_deref()),
        Some(_) if field.dims.is_empty() => quote!(&*self.#ident),
        _ if lifetimes(field.ty.to_token_stream()).is_empty() => quote!(self.#ident),
        _ => quote!(&self.#ident),
    };
    // The name may have been that of another struct's field, as in `shape.n`.
    quote!(let #ident = #value; let _ = &#ident;)
}
