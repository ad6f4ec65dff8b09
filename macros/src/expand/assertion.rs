//! Generates errors: those that the macro found, and assertions for those that only the compiler can find.

use kernelbind_manifest::Layout;
use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::Attribute;
use syn::spanned::Spanned;

use crate::check::TypeAssertion;
use crate::errors::Errors;
use crate::parse::model::{Declaration, Param};

/// The errors, which count only where `cfgs` hold.
pub fn compile_errors(errors: &Errors, cfgs: &[Attribute]) -> TokenStream {
    let errors = errors.iter().map(syn::Error::into_compile_error);
    errors.map(|error| quote!(#(#cfgs)* #error)).collect()
}

/// A constant that fails to compile at the first assertion that does not hold.
pub fn assert_types(declaration: &Declaration, assertions: &[TypeAssertion<'_>]) -> TokenStream {
    if assertions.is_empty() {
        return quote!();
    }
    let params: Vec<&Param> = declaration.kernel_params().collect();
    let statements = assertions
        .iter()
        .map(|assertion| assert_type(assertion, params[assertion.index]));
    quote!(const _: () = { #(#statements)* };)
}

fn assert_type(assertion: &TypeAssertion<'_>, param: &Param) -> TokenStream {
    let (ty, layout, message) = (
        &assertion.ty,
        layout_tokens(assertion.layout),
        assertion.message(param),
    );
    let fits = if assertion.is_value {
        quote!(value_layout::<#ty>().fits_value)
    } else {
        quote!(element_layout::<#ty>().fits_element)
    };
    let fail = quote_spanned!(param.element.span()=> ::core::panic!("{}", #message));
    quote!(if !__kb::#fits(#layout) { #fail })
}

/// The manifest's layout as the runtime's `Layout`.
pub fn layout_tokens(layout: Layout) -> TokenStream {
    let Layout {
        kind,
        lanes,
        indirection,
        size,
        align,
    } = layout;
    let kind = format_ident!("{}", format!("{kind:?}"));
    quote!(__kb::Layout { kind: __kb::Kind::#kind, lanes: #lanes, indirection: #indirection, size: #size, align: #align })
}
