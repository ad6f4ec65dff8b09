//! Generates errors: those that the macro found, and assertions for those that only the compiler can find.

use kernelbind_manifest::Layout;
use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::Attribute;
use syn::spanned::Spanned;

use super::definitions::Definitions;
use crate::check::{TypeAssertion, is_strict};
use crate::errors::Errors;
use crate::parse::model::{Declaration, Param};

/// The errors, which count only where `cfgs` hold.
pub fn compile_errors(errors: &Errors, cfgs: &[Attribute]) -> TokenStream {
    let errors = errors.iter().map(syn::Error::into_compile_error);
    errors.map(|error| quote!(#(#cfgs)* #error)).collect()
}

/// Constants that fail to compile at the first assertion that does not hold, and that report any
/// difference inside a struct or an enum.
pub fn assert_types<'a>(
    declaration: &Declaration,
    assertions: &[TypeAssertion<'a>],
    definitions: &mut Definitions<'a>,
) -> TokenStream {
    if assertions.is_empty() {
        return quote!();
    }
    let params: Vec<&Param> = declaration.typed_params().collect();
    let (mut items, mut statements) = (TokenStream::new(), TokenStream::new());
    for (number, assertion) in assertions.iter().enumerate() {
        let (param, ty) = (params[assertion.index], &assertion.ty);
        let (layout_of, type_of, fits) = if assertion.is_value {
            (quote!(value_layout), quote!(value_type), quote!(fits_value))
        } else {
            (
                quote!(element_layout),
                quote!(element_type),
                quote!(fits_element),
            )
        };
        let (span, layout) = (param.element.span(), layout_tokens(assertion.layout));
        let holds = match assertion.contents() {
            None => quote!(__kb::#layout_of::<#ty>().#fits(#layout)),
            Some(key) => {
                let declared = format_ident!("__DECLARED_{number}").into_token_stream();
                let holds = quote!(#declared.ty.layout.#fits(#layout));
                let finding =
                    definitions.compare(assertion.module, key, &declared, &declaration.intended);
                let finding = quote!((if #holds { #finding } else { __kb::Finding::NONE }));
                items.extend(quote!(const #declared: __kb::Declared = __kb::#type_of::<#ty>();));
                items.extend(definitions.report(
                    &finding,
                    span,
                    is_strict(declaration, assertion.module),
                ));
                holds
            }
        };
        let message = assertion.message(param);
        let fail = quote_spanned!(span=> ::core::panic!("{}", #message));
        statements.extend(quote!(if !#holds { #fail }));
    }
    quote!(#items const _: () = { #statements };)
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
