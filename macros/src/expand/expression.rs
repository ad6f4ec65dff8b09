//! Generates code for an expression in which nothing can wrap.
//!
//! Every integer is widened to `i128`, and each operator becomes a function of the runtime's
//! `checked` module, which gives `None` if there is no exact result. Common expressions use the
//! `exact` module instead, which means the same and is quicker to compile.

use proc_macro2::{Ident, Literal, Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::Expr;

use crate::parse::expression::{Call, Callee, Cast, Expression, Form, Matches, Node, Operand};

/// The operations that `exact` has.
const EXACT: [&str; 8] = ["add", "sub", "mul", "div", "rem", "min", "max", "div_ceil"];

/// An expression of type `Option<ty>`.
pub fn evaluate(expression: &Expression, ty: &TokenStream) -> TokenStream {
    let (root, span) = (&expression.root, expression.root.span);
    if let Some(code) = exact(root) {
        return quote_spanned!(span=> __kb::exact::result::<#ty, _>(#code));
    }
    let (code, narrow) = (widened(root), checked_function("narrow", span));
    let wide = Ident::new("__wide", Span::mixed_site().located_at(span));
    let narrowed = quote_spanned!(span=> #narrow::<#ty, _>(#wide));
    quote!((|| { let #wide = #code; #narrowed })())
}

/// The node in terms of `exact`, if that module has all its operations.
fn exact(node: &Node) -> Option<TokenStream> {
    match &node.form {
        Form::Integer(_) => Some(widened(node)),
        Form::Checked(name, operands) if EXACT.iter().any(|known| name == known) => {
            let (left, right) = (exact(&operands[0])?, exact(&operands[1])?);
            Some(quote_spanned!(name.span()=> __kb::exact::#name(#left, #right)))
        }
        Form::Leaf(leaf)
            if matches!(**leaf, Expr::Path(_) | Expr::Field(_) | Expr::MethodCall(_)) =>
        {
            Some(leaf.to_token_stream())
        }
        _ => None,
    }
}

/// Code for the node's widened value. It leaves the enclosing closure with `None` if there is none.
fn widened(node: &Node) -> TokenStream {
    let span = node.span;
    let apply = |name: &str, operands: &[TokenStream]| {
        let function = checked_function(name, span);
        quote_spanned!(span=> #function(#(#operands),*)?)
    };
    match &node.form {
        Form::Integer(number) => {
            let mut literal = Literal::i128_suffixed(*number);
            literal.set_span(span);
            literal.into_token_stream()
        }
        // Left as it is, a float literal takes the type of the value that it is combined with.
        Form::Float(number) => number.to_token_stream(),
        Form::Leaf(leaf) => apply("widen", &[leaf.to_token_stream()]),
        Form::Checked(name, operands) => apply(
            &name.to_string(),
            &Vec::from_iter(operands.iter().map(widened)),
        ),
        Form::Binary(left, operator, right) => {
            let (left, right) = (widened(left), widened(right));
            quote!((#left #operator #right))
        }
        Form::Complement(mask) => {
            let mask = widened(mask);
            quote_spanned!(span=> !#mask)
        }
        Form::Cast(cast) => apply("widen", &[converted(cast, span)]),
        Form::If(parts) => {
            let [condition, then, otherwise] = parts.each_ref().map(widened);
            quote!((if #condition { #then } else { #otherwise }))
        }
        Form::Matches(matches) => {
            let Matches {
                value,
                pattern,
                guard,
            } = &**matches;
            let (value, guard) = (operand(value), guard.iter().map(operand));
            quote!(::core::matches!(#value, #pattern #(if #guard)*))
        }
        Form::Call(call) => {
            let Call { callee, arguments } = &**call;
            let arguments = arguments.iter().map(argument);
            let call = match callee {
                Callee::Function(function) => quote_spanned!(span=> #function(#(#arguments,)*)),
                Callee::Method {
                    receiver,
                    name,
                    turbofish,
                } => {
                    let receiver = match receiver {
                        Operand::Verbatim(receiver) => receiver.to_token_stream(),
                        // An integer's methods could depend on the width that widening lost.
                        Operand::Computed(receiver) => apply("float", &[widened(receiver)]),
                    };
                    quote!(#receiver.#name #turbofish(#(#arguments,)*))
                }
            };
            apply("widen", &[call])
        }
    }
}

fn operand(operand: &Operand) -> TokenStream {
    match operand {
        Operand::Verbatim(expression) => expression.to_token_stream(),
        Operand::Computed(node) => widened(node),
    }
}

/// The cast's result in the type that it names, not widened again.
fn converted(Cast { value, ty }: &Cast, span: Span) -> TokenStream {
    let value = match value {
        Operand::Verbatim(variant) => quote!(#variant as ::core::primitive::i128),
        Operand::Computed(node) => widened(node),
    };
    let function = checked_function("cast", span);
    quote_spanned!(span=> #function::<#ty, _>(#value)?)
}

/// An argument for the user's own function, narrowed to whatever type the function takes.
fn argument(argument: &Operand) -> TokenStream {
    let node = match argument {
        Operand::Verbatim(expression) => return expression.to_token_stream(),
        Operand::Computed(node) => node,
    };
    if let Form::Cast(cast) = &node.form {
        // A cast is how the user tells a generic function its type.
        return converted(cast, node.span);
    }
    // `let else` and not `?`: where the type cannot be inferred, `?` would make it `!`, and the
    // compiler's error would be about that.
    let span = Span::mixed_site().located_at(node.span);
    let (narrow, value) = (checked_function("narrow", span), widened(node));
    quote_spanned!(span=> {
        let ::core::option::Option::Some(__narrowed) = #narrow(#value) else { return ::core::option::Option::default() };
        __narrowed
    })
}

/// The path of a function in `checked`, with errors pointing at `span`.
fn checked_function(name: &str, span: Span) -> TokenStream {
    let name = Ident::new(name, span);
    quote_spanned!(span=> __kb::checked::#name)
}
