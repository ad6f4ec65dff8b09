//! Generates the impls of `#[derive(Plain)]` and `#[derive(ByValue)]`.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::spanned::Spanned;
use syn::{Ident, Type, parse_quote, parse_quote_spanned};

use crate::parse::derive::{ByValue, Enum, Struct};
use crate::syntax::mentions;

pub fn plain(input: &Struct) -> TokenStream {
    let types: Vec<_> = input.fields.iter().map(|field| &field.ty).collect();
    let facts = quote! {
        const PADDED: bool = ::core::mem::size_of::<Self>() != 0 #(+ ::core::mem::size_of::<#types>())*
            #(|| <#types as ::kernelbind::Plain>::PADDED)*;
        const ANY_BITS: bool = true #(&& <#types as ::kernelbind::Plain>::ANY_BITS)*;
    };
    for_struct(input, &quote!(::kernelbind::Plain), &facts)
}

pub fn by_value(input: &ByValue) -> TokenStream {
    match input {
        ByValue::Enum(input) => for_enum(input),
        ByValue::Struct(input) => {
            for_struct(input, &quote!(::kernelbind::__private::ByValue), &quote!())
        }
    }
}

/// An impl of the trait `name`. `facts` are the trait's constants other than the layout.
fn for_struct(input: &Struct, name: &TokenStream, facts: &TokenStream) -> TokenStream {
    let Struct { ident, fields, .. } = input;
    let types: Vec<&Type> = fields.iter().map(|field| &field.ty).collect();
    let layout = match types[..] {
        [inner] if input.is_transparent => quote!(<#inner as #name>::LAYOUT),
        _ => quote!(::kernelbind::__private::Layout::of::<Self>(
            ::kernelbind::__private::Kind::Struct
        )),
    };
    // A bound on each field's type rejects a field that lacks the trait. But a `DevicePtr` may lead
    // back to this struct, and a bound on it would be a cycle. Such a field is checked by being
    // named in one of the constants instead.
    let (cyclic, others): (Vec<&Type>, Vec<&Type>) = types.iter().partition(|ty| {
        let names = |name: &str| mentions(ty.to_token_stream(), &Ident::new(name, ident.span()));
        let is_own = names("Self") || mentions(ty.to_token_stream(), ident);
        names("DevicePtr") && (is_own || input.generics.params.is_empty())
    });
    let unchecked = if facts.is_empty() { &cyclic[..] } else { &[] };
    let mut generics = input.generics.clone();
    let bounds = &mut generics.make_where_clause().predicates;
    bounds.extend(others.iter().map(|ty| -> syn::WherePredicate {
        let name = name.clone().into_iter().map(|mut token| {
            token.set_span(ty.span());
            token
        });
        parse_quote_spanned!(ty.span()=> #ty: #(#name)*)
    }));
    if input.generics.type_params().next().is_some() {
        bounds.push(parse_quote!(Self: ::core::marker::Copy + ::core::marker::Send + ::core::marker::Sync + 'static));
    }
    let (parameters, arguments, bounds) = generics.split_for_impl();

    quote! {
        #[automatically_derived]
        // SAFETY: the layout is C's, and every field has the trait.
        unsafe impl #parameters #name for #ident #arguments #bounds {
            const LAYOUT: ::kernelbind::__private::Layout = {
                #(let _ = ::kernelbind::__private::value_layout::<#unchecked>;)*
                #layout
            };
            #facts
        }
    }
}

fn for_enum(Enum { ident, integer }: &Enum) -> TokenStream {
    quote! {
        #[automatically_derived]
        // SAFETY: an enum with no fields is laid out as its integer.
        unsafe impl ::kernelbind::__private::ByValue for #ident {
            const LAYOUT: ::kernelbind::__private::Layout = ::kernelbind::__private::Layout {
                kind: <::core::primitive::#integer as ::kernelbind::Plain>::LAYOUT.kind,
                ..::kernelbind::__private::Layout::of::<Self>(::kernelbind::__private::Kind::Struct)
            };
        }

        #[automatically_derived]
        impl ::kernelbind::__private::checked::Widen for #ident {
            type Wide = ::core::primitive::i128;

            #[inline]
            fn widen(self) -> ::core::option::Option<Self::Wide> {
                ::kernelbind::__private::checked::widen(self as ::core::primitive::#integer)
            }
        }
    }
}
