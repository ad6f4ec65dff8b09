//! Questions about Rust tokens that every stage asks.

use proc_macro2::{Group, Ident, TokenStream, TokenTree};
use quote::ToTokens;
use syn::{Expr, Type};

/// Tokens as a person would write them.
pub fn text(tokens: impl ToTokens) -> String {
    let spaced = tokens.to_token_stream().to_string();
    if !spaced.contains(' ') {
        return spaced;
    }
    [
        (" :: ", "::"),
        ("::< ", "::<"),
        (" > ()", ">()"),
        ("& [", "&["),
        ("& mut", "&mut"),
    ]
    .into_iter()
    .fold(spaced, |text, (from, to)| text.replace(from, to))
}

/// Like [`text`], for a type, where `<` and `>` are brackets.
pub fn type_text(ty: impl ToTokens) -> String {
    let text = text(ty);
    if !text.contains(' ') {
        return text;
    }
    text.replace(" < ", "<")
        .replace(" >", ">")
        .replace("& ", "&")
        .replace(" ,", ",")
        .replace(" ;", ";")
}

pub fn slice_text(mutable: bool, element: &str) -> String {
    format!("&{}[{element}]", if mutable { "mut " } else { "" })
}

/// Looks through parentheses, and through the invisible ones around a macro's `$ty`.
pub fn ungrouped_type(ty: &Type) -> &Type {
    match ty {
        Type::Group(group) => ungrouped_type(&group.elem),
        Type::Paren(paren) => ungrouped_type(&paren.elem),
        _ => ty,
    }
}

/// Looks through parentheses, and through the invisible ones around a macro's `$expr`.
pub fn ungrouped(expression: &Expr) -> &Expr {
    match expression {
        Expr::Group(group) => ungrouped(&group.expr),
        Expr::Paren(paren) => ungrouped(&paren.expr),
        _ => expression,
    }
}

pub fn is_integer(name: &Ident) -> bool {
    is_integer_name(&name.to_string())
}

fn is_integer_name(name: &str) -> bool {
    matches!(
        name,
        "u32"
            | "i32"
            | "usize"
            | "isize"
            | "u64"
            | "i64"
            | "u8"
            | "i8"
            | "u16"
            | "i16"
            | "u128"
            | "i128"
    )
}

/// Whether `ty` is written as one of the language's numbers, or as `bool`.
pub fn is_primitive(ty: &Type) -> bool {
    let Type::Path(path) = ungrouped_type(ty) else {
        return false;
    };
    path.path.get_ident().is_some_and(|name| {
        let name = name.to_string();
        matches!(&*name, "f32" | "f64" | "bool") || is_integer_name(&name)
    })
}

/// Whether `'_` is among `tokens`.
pub fn has_elided_lifetime(tokens: TokenStream) -> bool {
    lifetimes(tokens).iter().any(|name| name == "_")
}

/// The name of each lifetime among `tokens`.
pub fn lifetimes(tokens: TokenStream) -> Vec<Ident> {
    let (mut names, mut after_quote) = (Vec::new(), false);
    for token in tokens {
        match &token {
            TokenTree::Group(group) => names.extend(lifetimes(group.stream())),
            TokenTree::Ident(name) if after_quote => names.push(name.clone()),
            _ => {}
        }
        after_quote = is_quote(&token);
    }
    names
}

/// `tokens` with each `'_` replaced by the lifetime `name`.
pub fn name_lifetimes(tokens: TokenStream, name: &str) -> TokenStream {
    let mut after_quote = false;
    let replace = |token: TokenTree| {
        let is_lifetime = std::mem::replace(&mut after_quote, is_quote(&token));
        match &token {
            TokenTree::Group(group) => {
                let mut inner = Group::new(group.delimiter(), name_lifetimes(group.stream(), name));
                inner.set_span(group.span());
                inner.into()
            }
            TokenTree::Ident(elided) if is_lifetime && elided == "_" => {
                Ident::new(name, elided.span()).into()
            }
            _ => token,
        }
    };
    tokens.into_iter().map(replace).collect()
}

fn is_quote(token: &TokenTree) -> bool {
    matches!(token, TokenTree::Punct(mark) if mark.as_char() == '\'')
}

/// A name without its case and underscores, so that `numRows` and `num_rows` compare equal.
pub fn loose_name(name: &str) -> String {
    name.replace('_', "").to_lowercase()
}

/// Whether `name` is among `tokens`.
pub fn mentions(tokens: TokenStream, name: &Ident) -> bool {
    tokens.into_iter().any(|token| match token {
        TokenTree::Group(group) => mentions(group.stream(), name),
        TokenTree::Ident(ident) => ident == *name,
        _ => false,
    })
}

/// `tokens` with each of a family's type parameters replaced by one member's `types`.
pub fn substitute(tokens: TokenStream, type_params: &[&Ident], types: &[Type]) -> TokenStream {
    if type_params.is_empty() {
        return tokens;
    }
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
