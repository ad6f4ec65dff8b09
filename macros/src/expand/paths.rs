//! Keeps the user's types meaning the same inside the module that we generate.
//!
//! The module has `use super::*`, so most names need no change. The exceptions are paths that start
//! with `self` or `super`, and the names that the module defines: `Args`, `Kernel` and `Member`.

use proc_macro2::{Group, Ident, Spacing, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote_spanned};

/// Rewrites tokens that were written for the parent module.
pub fn for_child_module(tokens: impl ToTokens) -> TokenStream {
    let mut output = TokenStream::new();
    let (mut continues_path, mut after_colon) = (false, false);
    for token in tokens.into_token_stream() {
        match &token {
            TokenTree::Group(group) => {
                let mut inner = Group::new(group.delimiter(), for_child_module(group.stream()));
                inner.set_span(group.span());
                inner.to_tokens(&mut output);
            }
            TokenTree::Ident(name) if !continues_path => match &*name.to_string() {
                "self" => Ident::new("super", name.span()).to_tokens(&mut output),
                "super" | "Args" | "Kernel" | "Member" => {
                    output.extend(quote_spanned!(name.span()=> super::#name));
                }
                _ => name.to_tokens(&mut output),
            },
            _ => token.to_tokens(&mut output),
        }
        (continues_path, after_colon) = match &token {
            TokenTree::Punct(mark) if mark.as_char() == ':' => {
                (after_colon, mark.spacing() == Spacing::Joint)
            }
            _ => (false, false),
        };
    }
    output
}

/// A name that the user chose, for an item that we generate. Errors still point at the user's token,
/// but lints treat the item as a macro's output and skip it.
pub fn as_generated(name: &Ident) -> Ident {
    let mut ours = name.clone();
    ours.set_span(name.span().resolved_at(Span::call_site()));
    ours
}
