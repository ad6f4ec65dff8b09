//! Generates the impls of `#[derive(Plain)]` and `#[derive(ByValue)]`.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Fields, Ident, Member, Type, parse_quote, parse_quote_spanned};

use super::names::loose_hash;
use super::paths::as_generated;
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
    let (layout, contents) = match types[..] {
        [inner] if input.is_transparent => (
            quote!(<#inner as #name>::LAYOUT),
            quote! {
                const FORM: ::kernelbind::__private::Form = <#inner as #name>::FORM;
                const TARGET: ::kernelbind::__private::Form = <#inner as #name>::TARGET;
            },
        ),
        _ => (
            quote!(::kernelbind::__private::Layout::of::<Self>(
                ::kernelbind::__private::Kind::Struct
            )),
            form(fields, name),
        ),
    };
    // A bound on each field's type rejects a field that lacks the trait. But a `DevicePtr` may lead
    // back to this struct, and a bound on it would be a cycle. Such a field is checked by being
    // named in `FORM` instead.
    let bounded = types.iter().filter(|ty| {
        let names = |name: &str| mentions(ty.to_token_stream(), &Ident::new(name, ident.span()));
        let is_own = names("Self") || mentions(ty.to_token_stream(), ident);
        !(names("DevicePtr") && (is_own || input.generics.params.is_empty()))
    });
    let mut generics = input.generics.clone();
    let bounds = &mut generics.make_where_clause().predicates;
    bounds.extend(bounded.map(|ty| -> syn::WherePredicate {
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
            const LAYOUT: ::kernelbind::__private::Layout = #layout;
            #contents
            #facts
        }
    }
}

/// The constant that lists a struct's fields, each of which has the trait `name`.
fn form(fields: &Fields, name: &TokenStream) -> TokenStream {
    let described = fields.members().zip(fields).map(|(member, field)| {
        let loose_name = match &member {
            Member::Named(ident) => loose_hash(&ident.unraw().to_string()),
            Member::Unnamed(index) => loose_hash(&index.index.to_string()),
        };
        let ty = &field.ty;
        quote! {
            ::kernelbind::__private::Field {
                loose_name: #loose_name,
                offset: ::core::mem::offset_of!(Self, #member),
                ty: ::kernelbind::__private::Type { layout: <#ty as #name>::LAYOUT, form: <#ty as #name>::FORM },
            }
        }
    });
    quote!(const FORM: ::kernelbind::__private::Form = ::kernelbind::__private::Form::Struct { fields: &[#(#described),*] };)
}

fn for_enum(
    Enum {
        ident,
        integer,
        variants,
    }: &Enum,
) -> TokenStream {
    let variants = variants.iter().map(|variant| {
        let loose_name = loose_hash(&variant.unraw().to_string());
        // With our own span, a deprecated variant draws no warning in the user's code.
        let variant = as_generated(variant);
        quote!(::kernelbind::__private::Variant { loose_name: #loose_name, value: Self::#variant as ::core::primitive::i128 })
    });
    quote! {
        #[automatically_derived]
        // SAFETY: an enum with no fields is laid out as its integer.
        unsafe impl ::kernelbind::__private::ByValue for #ident {
            const LAYOUT: ::kernelbind::__private::Layout = ::kernelbind::__private::Layout {
                kind: <::core::primitive::#integer as ::kernelbind::Plain>::LAYOUT.kind,
                ..::kernelbind::__private::Layout::of::<Self>(::kernelbind::__private::Kind::Struct)
            };
            const FORM: ::kernelbind::__private::Form = ::kernelbind::__private::Form::Enum { variants: &[#(#variants),*] };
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
