//! Keeps the user's types meaning the same inside the module that we generate.
//!
//! That module imports all of its parent, which leaves `self::`, `super::` and our own `Args`,
//! `Kernel` and `Member`.

use proc_macro2::{Group, Ident, Spacing, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote_spanned};
use syn::Type;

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
            TokenTree::Ident(name) if !continues_path && name == "self" => {
                Ident::new("super", name.span()).to_tokens(&mut output);
            }
            TokenTree::Ident(name)
                if !continues_path
                    && ["super", "Args", "Kernel", "Member"]
                        .iter()
                        .any(|ours| name == ours) =>
            {
                output.extend(quote_spanned!(name.span()=> super::#name));
            }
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

/// The user's name for something that we define. Errors point at it, but lints know it as ours.
pub fn as_generated(name: &Ident) -> Ident {
    let mut ours = name.clone();
    ours.set_span(name.span().resolved_at(Span::call_site()));
    ours
}

/// Whether `name` is among `tokens`.
pub fn mentions(tokens: TokenStream, name: &Ident) -> bool {
    tokens.into_iter().any(|token| match token {
        TokenTree::Group(group) => mentions(group.stream(), name),
        TokenTree::Ident(ident) => ident == *name,
        _ => false,
    })
}

/// `tokens` with each of a family's `type_params` replaced by the member's type.
pub fn substitute(tokens: TokenStream, type_params: &[&Ident], types: &[Type]) -> TokenStream {
    let replace = |token| match &token {
        TokenTree::Group(group) => {
            let mut inner = Group::new(
                group.delimiter(),
                substitute(group.stream(), type_params, types),
            );
            inner.set_span(group.span());
            inner.into_token_stream()
        }
        TokenTree::Ident(name) => match type_params
            .iter()
            .position(|type_param| *type_param == name)
        {
            Some(index) => types[index].to_token_stream(),
            None => token.into(),
        },
        _ => token.into(),
    };
    tokens.into_iter().map(replace).collect()
}
