//! Generates warnings. A macro cannot issue one on stable Rust, so each is a use of a deprecated
//! constant, which is named after the lint and stands at the user's own tokens.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{quote, quote_spanned};

use crate::check::Warning;

/// A warning that is given only if the constant expression `condition` is true.
pub fn warning_if(warning: &Warning, condition: &TokenStream) -> TokenStream {
    let Warning { span, message, .. } = warning;
    if warning.is_error {
        let fail = quote_spanned!(*span=> ::core::panic!("{}", #message));
        return quote!(const _: () = if #condition { #fail };);
    }
    let defined = Ident::new(warning.lint.name(), Span::call_site());
    let used = Ident::new(warning.lint.name(), *span);
    quote! {
        const _: () = {
            struct Warning<const IS_DUE: ::core::primitive::bool>;
            impl Warning<false> {
                const #defined: () = ();
            }
            impl Warning<true> {
                #[deprecated = #message]
                const #defined: () = ();
            }
            Warning::<{ #condition }>::#used
        };
    }
}

pub fn warning(warning: &Warning) -> TokenStream {
    let Warning { span, message, .. } = warning;
    if warning.is_error {
        return quote_spanned!(*span=> ::core::compile_error!(#message););
    }
    let defined = Ident::new(warning.lint.name(), Span::call_site());
    let used = Ident::new(warning.lint.name(), *span);
    quote! {
        const _: () = {
            struct Warning;
            impl Warning {
                #[deprecated = #message]
                const #defined: () = ();
            }
            Warning::#used
        };
    }
}
