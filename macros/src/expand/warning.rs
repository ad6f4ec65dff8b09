//! Generates warnings. A macro cannot issue one on stable Rust, so each is a use of a deprecated
//! constant, which is named after the lint and stands at the user's own tokens.

use proc_macro2::{Ident, TokenStream};
use quote::{quote, quote_spanned};

use crate::check::Warning;

pub fn warning(warning: &Warning) -> TokenStream {
    let Warning { span, message, .. } = warning;
    if warning.is_error {
        return quote_spanned!(*span=> ::core::compile_error!(#message););
    }
    let defined = Ident::new(warning.lint.name(), proc_macro2::Span::call_site());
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
