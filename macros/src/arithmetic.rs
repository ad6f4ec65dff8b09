//! Rewrites an expression so that nothing in it can wrap, using the runtime's `checked` module.
//!
//! A part with no arithmetic in it is a *leaf*: it is evaluated as written and then widened.

use proc_macro2::{Literal, Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::parse::ParseStream;
use syn::spanned::Spanned;
use syn::visit::{self, Visit};
use syn::{BinOp, Block, Expr, ExprIf, ExprLit, Ident, Lit, Macro, Pat, Stmt, Token, UnOp};

use crate::errors::{Errors, text};
use crate::model::{Code, Expression};
use crate::wrapping;

/// Methods that `checked` has a function for, with their numbers of arguments.
const METHODS: [(&str, usize); 9] = [
    ("abs", 0),
    ("div_ceil", 1),
    ("is_multiple_of", 1),
    ("is_power_of_two", 0),
    ("max", 1),
    ("min", 1),
    ("next_multiple_of", 1),
    ("next_power_of_two", 0),
    ("pow", 1),
];

pub fn checked(expression: &Expr, errors: &mut Errors) -> Expression {
    let code = wrapping::refuse(expression).and_then(|()| {
        Ok(match ungrouped(expression) {
            Expr::Lit(ExprLit {
                lit: Lit::Int(number),
                ..
            }) if !number.suffix().starts_with('f') => Code::Literal(wide(expression)?),
            _ => match simple(expression) {
                Some(code) => Code::Simple(code),
                None => Code::General(wide(expression)?),
            },
        })
    });
    Expression {
        text: text(expression),
        code: errors.keep(code).unwrap_or(Code::General(quote!())),
        span: expression.span(),
    }
}

/// The expression in terms of the runtime's `exact` module, if that has all that it needs.
fn simple(expression: &Expr) -> Option<TokenStream> {
    let apply = |name: &str, span: Span, left: &Expr, right: &Expr| {
        ["add", "sub", "mul", "div", "rem", "min", "max", "div_ceil"]
            .contains(&name)
            .then_some(())?;
        let (name, left, right) = (Ident::new(name, span), simple(left)?, simple(right)?);
        Some(quote_spanned!(span=> __kb::exact::#name(#left, #right)))
    };
    match ungrouped(expression) {
        Expr::Lit(ExprLit {
            lit: Lit::Int(number),
            ..
        }) if !number.suffix().starts_with('f') => wide(expression).ok(),
        Expr::Binary(binary) => apply(
            operation(binary.op)?,
            binary.op.span(),
            &binary.left,
            &binary.right,
        ),
        Expr::MethodCall(call) if is_checked_method(call) => apply(
            &call.method.to_string(),
            call.method.span(),
            &call.receiver,
            call.args.first()?,
        ),
        leaf @ (Expr::Path(_) | Expr::Field(_) | Expr::MethodCall(_)) if !has_arithmetic(leaf) => {
            Some(leaf.to_token_stream())
        }
        _ => None,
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

/// The path of a function in `checked`. Errors point at `span`, but lints know it is not the user's.
pub fn function(name: &str, span: Span) -> TokenStream {
    let name = Ident::new(name, span);
    quote_spanned!(span=> __kb::checked::#name)
}

fn wide(expression: &Expr) -> syn::Result<TokenStream> {
    let span = expression.span();
    let apply = |name: &str, operands: &[TokenStream]| {
        let function = function(name, span);
        quote_spanned!(span=> #function(#(#operands),*)?)
    };
    Ok(match ungrouped(expression) {
        Expr::Lit(ExprLit {
            lit: Lit::Int(number),
            ..
        }) if !number.suffix().starts_with('f') => {
            let mut literal = Literal::i128_suffixed(number.base10_parse()?);
            literal.set_span(span);
            literal.into_token_stream()
        }
        // Left alone, a float takes the type of whatever it meets.
        Expr::Lit(ExprLit {
            lit: Lit::Float(number),
            ..
        }) => number.to_token_stream(),
        Expr::Binary(binary) if matches!(binary.op, BinOp::BitAnd(_)) => {
            // Clearing bits gives the same at any width, so one side may be a complement.
            let (kept, mask) = match complemented(&binary.right) {
                Some(_) => (&binary.left, &binary.right),
                None => (&binary.right, &binary.left),
            };
            let (kept, and) = (wide(kept)?, binary.op);
            let not = complemented(mask).map(|_| quote_spanned!(mask.span()=> !));
            let mask = wide(complemented(mask).unwrap_or(mask))?;
            quote!((#kept #and #not #mask))
        }
        Expr::Binary(binary) => {
            let (left, operator, right) = (wide(&binary.left)?, binary.op, wide(&binary.right)?);
            match operation(operator) {
                Some(name) => apply(name, &[left, right]),
                None => quote!((#left #operator #right)),
            }
        }
        Expr::Unary(unary) if matches!(unary.op, UnOp::Neg(_)) => {
            apply("neg", &[wide(&unary.expr)?])
        }
        Expr::Unary(unary) if matches!(unary.op, UnOp::Not(_)) => {
            apply("not", &[wide(&unary.expr)?])
        }
        Expr::Cast(cast) => apply("widen", &[converted(&cast.expr, &cast.ty, span)?]),
        Expr::Macro(call)
            if call
                .mac
                .path
                .segments
                .last()
                .is_some_and(|last| last.ident == "matches") =>
        {
            matches(&call.mac)?
        }
        Expr::If(ExprIf {
            cond,
            then_branch,
            else_branch: Some((_, otherwise)),
            ..
        }) => {
            let (condition, then, otherwise) =
                (wide(cond)?, wide(sole(then_branch)?)?, wide(otherwise)?);
            quote!((if #condition { #then } else { #otherwise }))
        }
        Expr::Block(block) => wide(sole(&block.block)?)?,
        Expr::MethodCall(call) if is_checked_method(call) => {
            let operands = [&*call.receiver].into_iter().chain(&call.args).map(wide);
            apply(
                &call.method.to_string(),
                &operands.collect::<syn::Result<Vec<_>>>()?,
            )
        }
        Expr::MethodCall(call) if has_arithmetic(expression) => {
            let receiver = if has_arithmetic(&call.receiver) {
                apply("float", &[wide(&call.receiver)?])
            } else {
                call.receiver.to_token_stream()
            };
            let (method, turbofish, arguments) =
                (&call.method, &call.turbofish, arguments(&call.args)?);
            apply("widen", &[quote!(#receiver.#method #turbofish(#arguments))])
        }
        Expr::Call(call) if !has_arithmetic(&call.func) => {
            match (
                wrapping::owner_and_name(&call.func),
                &Vec::from_iter(&call.args)[..],
            ) {
                (Some((owner, name)), [a, b])
                    if owner == "cmp" && (name == "min" || name == "max") =>
                {
                    return Ok(apply(&name.to_string(), &[wide(a)?, wide(b)?]));
                }
                (Some((owner, name)), [value]) if wrapping::is_integer(owner) && name == "from" => {
                    return Ok(apply("widen", &[converted(value, owner, span)?]));
                }
                _ => {}
            }
            let (callee, arguments) = (&call.func, arguments(&call.args)?);
            apply("widen", &[quote_spanned!(span=> #callee(#arguments))])
        }
        other if has_arithmetic(other) => return Err(uncheckable(other)),
        leaf => apply("widen", &[leaf.to_token_stream()]),
    })
}

/// The operand of `!operand`.
fn complemented(expression: &Expr) -> Option<&Expr> {
    match ungrouped(expression) {
        Expr::Unary(unary) if matches!(unary.op, UnOp::Not(_)) => Some(&unary.expr),
        _ => None,
    }
}

/// `value as ty`, of that type and not widened again.
fn converted(value: &Expr, ty: impl ToTokens, span: Span) -> syn::Result<TokenStream> {
    let is_variant = wrapping::owner_and_name(value).is_some_and(|(_, name)| {
        let name = name.to_string();
        name.starts_with(char::is_uppercase) && name.contains(char::is_lowercase)
    });
    let value = if is_variant {
        quote!(#value as ::core::primitive::i128)
    } else {
        wide(value)?
    };
    let function = function("cast", span);
    Ok(quote_spanned!(span=> #function::<#ty, _>(#value)?))
}

fn matches(call: &Macro) -> syn::Result<TokenStream> {
    call.parse_body_with(|input: ParseStream<'_>| {
        let checked = |expression: Expr| {
            wrapping::refuse(&expression)?;
            if has_arithmetic(&expression) {
                wide(&expression)
            } else {
                Ok(expression.into_token_stream())
            }
        };
        let value = checked(input.parse()?)?;
        input.parse::<Token![,]>()?;
        let pattern = Pat::parse_multi_with_leading_vert(input)?;
        let guard = match input.parse::<Option<Token![if]>>()? {
            Some(keyword) => {
                let condition = checked(input.parse()?)?;
                quote!(#keyword #condition)
            }
            None => quote!(),
        };
        input.parse::<Option<Token![,]>>()?;
        Ok(quote!(::core::matches!(#value, #pattern #guard)))
    })
}

/// Arguments for the user's own function, each narrowed to whatever type it takes.
fn arguments<'a>(arguments: impl IntoIterator<Item = &'a Expr>) -> syn::Result<TokenStream> {
    let argument = |argument: &Expr| {
        if !has_arithmetic(argument) {
            return Ok(quote!(#argument,));
        }
        if let Expr::Cast(cast) = ungrouped(argument) {
            // This is how a generic function is told its type.
            let value = converted(&cast.expr, &cast.ty, argument.span())?;
            return Ok(quote!(#value,));
        }
        // After `?` an open type would become `!`, and the user would be told of that instead.
        let span = Span::mixed_site().located_at(argument.span());
        let (narrow, value) = (function("narrow", span), wide(argument)?);
        Ok(quote_spanned!(span=> {
            let ::core::option::Option::Some(__narrowed) = #narrow(#value) else { return ::core::option::Option::default() };
            __narrowed
        },))
    };
    arguments.into_iter().map(argument).collect()
}

fn sole(block: &Block) -> syn::Result<&Expr> {
    match &block.stmts[..] {
        [Stmt::Expr(expression, None)] => Ok(expression),
        _ => Err(uncheckable(block)),
    }
}

fn uncheckable(tokens: impl ToTokens) -> syn::Error {
    let message = "this cannot be checked for overflow; use operators, casts, `if`, `matches!` and calls, or move it into a function";
    syn::Error::new_spanned(tokens, message)
}

fn operation(operator: BinOp) -> Option<&'static str> {
    Some(match operator {
        BinOp::Add(_) => "add",
        BinOp::Sub(_) => "sub",
        BinOp::Mul(_) => "mul",
        BinOp::Div(_) => "div",
        BinOp::Rem(_) => "rem",
        BinOp::Shl(_) => "shl",
        BinOp::Shr(_) => "shr",
        _ => return None,
    })
}

fn is_checked_method(call: &syn::ExprMethodCall) -> bool {
    METHODS
        .iter()
        .any(|&(name, arguments)| call.method == name && call.args.len() == arguments)
}

/// Whether anything in `expression` could wrap. A macro call might.
fn has_arithmetic(expression: &Expr) -> bool {
    struct Search(bool);

    impl Visit<'_> for Search {
        fn visit_expr(&mut self, expression: &Expr) {
            self.0 |= match expression {
                Expr::Binary(binary) => operation(binary.op).is_some(),
                Expr::Unary(unary) => matches!(unary.op, UnOp::Neg(_)),
                Expr::MethodCall(call) => is_checked_method(call),
                Expr::Cast(_) | Expr::Macro(_) => true,
                _ => false,
            };
            visit::visit_expr(self, expression);
        }

        fn visit_stmt(&mut self, statement: &Stmt) {
            self.0 |= !matches!(statement, Stmt::Expr(_, None));
            visit::visit_stmt(self, statement);
        }

        // Arithmetic in a type is constant, and the compiler checks it.
        fn visit_type(&mut self, _: &syn::Type) {}
    }

    let mut search = Search(false);
    search.visit_expr(expression);
    search.0
}
