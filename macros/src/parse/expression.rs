//! Parses an expression in an attribute into a tree of operations that can be checked for overflow.
//!
//! A part with no arithmetic in it is a *leaf*, which is evaluated as written. Arithmetic in a form
//! that the tree cannot hold is an error.

use proc_macro2::{Span, TokenStream};
use quote::ToTokens;
use syn::parse::ParseStream;
use syn::spanned::Spanned;
use syn::visit::{self, Visit};
use syn::{
    AngleBracketedGenericArguments, BinOp, Block, Expr, ExprIf, ExprLit, Ident, Lit, LitFloat,
    Macro, Pat, Stmt, Token, UnOp,
};

use super::wrapping;
use crate::errors::Errors;
use crate::syntax::{is_integer, text, ungrouped};

/// Methods that the runtime's `checked` module has a function for, with their numbers of arguments.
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

/// One of the user's expressions.
pub struct Expression {
    /// How a launch's error quotes it.
    pub text: String,
    pub root: Node,
}

pub struct Node {
    pub span: Span,
    pub form: Form,
}

pub enum Form {
    Integer(i128),
    Float(LitFloat),
    Leaf(Box<Expr>),
    /// An operator or a method that can overflow, by the name of its function in `checked`.
    Checked(Ident, Vec<Node>),
    /// An operator that cannot overflow, such as a comparison.
    Binary(Box<Node>, BinOp, Box<Node>),
    /// The `!mask` in `n & !mask`, the one place where the width of a complement does not matter.
    Complement(Box<Node>),
    Cast(Box<Cast>),
    /// The condition and the two branches.
    If(Box<[Node; 3]>),
    Matches(Box<Matches>),
    Call(Box<Call>),
}

/// `value as ty`, or `ty::from(value)`.
pub struct Cast {
    /// An enum's variant is verbatim.
    pub value: Operand,
    pub ty: TokenStream,
}

/// `matches!(value, pattern if guard)`.
pub struct Matches {
    pub value: Operand,
    pub pattern: Pat,
    pub guard: Option<Operand>,
}

/// A call of a function or a method that `checked` does not have. Only its inputs are checked.
pub struct Call {
    pub callee: Callee,
    pub arguments: Vec<Operand>,
}

pub enum Callee {
    Function(Box<Expr>),
    Method {
        receiver: Operand,
        name: Ident,
        turbofish: Option<AngleBracketedGenericArguments>,
    },
}

/// A value that keeps its own type unless it is the result of arithmetic.
pub enum Operand {
    Verbatim(Box<Expr>),
    Computed(Node),
}

/// After an error the result is a stand-in.
pub fn parse(expression: &Expr, errors: &mut Errors) -> Expression {
    let root = wrapping::refuse(expression).and_then(|()| node(expression));
    Expression {
        text: text(expression),
        root: errors.keep(root).unwrap_or(Node {
            span: expression.span(),
            form: Form::Integer(0),
        }),
    }
}

fn node(expression: &Expr) -> syn::Result<Node> {
    let span = expression.span();
    let checked = |name: &str, name_span: Span, operands: &[&Expr]| -> syn::Result<Form> {
        let operands = operands.iter().map(|operand| node(operand));
        Ok(Form::Checked(
            Ident::new(name, name_span),
            operands.collect::<syn::Result<_>>()?,
        ))
    };
    let form = match ungrouped(expression) {
        Expr::Lit(ExprLit {
            lit: Lit::Int(number),
            ..
        }) if !number.suffix().starts_with('f') => Form::Integer(number.base10_parse()?),
        Expr::Lit(ExprLit {
            lit: Lit::Float(number),
            ..
        }) => Form::Float(number.clone()),
        Expr::Binary(binary) if matches!(binary.op, BinOp::BitAnd(_)) => bit_and(binary)?,
        Expr::Binary(binary) => match operation(binary.op) {
            Some(name) => checked(name, binary.op.span(), &[&binary.left, &binary.right])?,
            None => Form::Binary(
                node(&binary.left)?.into(),
                binary.op,
                node(&binary.right)?.into(),
            ),
        },
        Expr::Unary(unary) if matches!(unary.op, UnOp::Neg(_)) => {
            checked("neg", span, &[&unary.expr])?
        }
        Expr::Unary(unary) if matches!(unary.op, UnOp::Not(_)) => {
            checked("not", span, &[&unary.expr])?
        }
        Expr::Cast(conversion) => cast(&conversion.expr, &conversion.ty)?,
        Expr::Macro(call)
            if call
                .mac
                .path
                .segments
                .last()
                .is_some_and(|last| last.ident == "matches") =>
        {
            Form::Matches(matches(&call.mac)?.into())
        }
        Expr::If(ExprIf {
            cond,
            then_branch,
            else_branch: Some((_, otherwise)),
            ..
        }) => Form::If([node(cond)?, node(sole(then_branch)?)?, node(otherwise)?].into()),
        Expr::Block(block) => return node(sole(&block.block)?),
        Expr::MethodCall(call) if is_checked_method(call) => {
            let operands: Vec<&Expr> = [&*call.receiver].into_iter().chain(&call.args).collect();
            checked(&call.method.to_string(), call.method.span(), &operands)?
        }
        Expr::MethodCall(call) if has_arithmetic(expression) => {
            let method = Callee::Method {
                receiver: operand(&call.receiver)?,
                name: call.method.clone(),
                turbofish: call.turbofish.clone(),
            };
            unchecked_call(method, &call.args)?
        }
        Expr::Call(call) if !has_arithmetic(&call.func) => {
            match (
                wrapping::owner_and_name(&call.func),
                &Vec::from_iter(&call.args)[..],
            ) {
                (Some((owner, name)), [a, b])
                    if owner == "cmp" && (name == "min" || name == "max") =>
                {
                    checked(&name.to_string(), span, &[a, b])?
                }
                (Some((owner, name)), [value]) if is_integer(owner) && name == "from" => {
                    cast(value, owner)?
                }
                _ => unchecked_call(Callee::Function(call.func.clone()), &call.args)?,
            }
        }
        other if has_arithmetic(other) => return Err(uncheckable(other)),
        leaf => Form::Leaf(leaf.clone().into()),
    };
    Ok(Node { span, form })
}

fn operand(expression: &Expr) -> syn::Result<Operand> {
    if has_arithmetic(expression) {
        node(expression).map(Operand::Computed)
    } else {
        Ok(Operand::Verbatim(expression.clone().into()))
    }
}

fn unchecked_call<'a>(
    callee: Callee,
    arguments: impl IntoIterator<Item = &'a Expr>,
) -> syn::Result<Form> {
    let arguments = arguments
        .into_iter()
        .map(operand)
        .collect::<syn::Result<_>>()?;
    Ok(Form::Call(Call { callee, arguments }.into()))
}

/// Clearing bits gives the same result at any width, so one side of `&` may be a complement.
fn bit_and(binary: &syn::ExprBinary) -> syn::Result<Form> {
    let (kept, mask) = match complemented(&binary.right) {
        Some(_) => (&binary.left, &binary.right),
        None => (&binary.right, &binary.left),
    };
    let kept = node(kept)?;
    let mask = match complemented(mask) {
        Some(bits) => Node {
            span: mask.span(),
            form: Form::Complement(node(bits)?.into()),
        },
        None => node(mask)?,
    };
    Ok(Form::Binary(kept.into(), binary.op, mask.into()))
}

/// The operand of `!operand`.
fn complemented(expression: &Expr) -> Option<&Expr> {
    match ungrouped(expression) {
        Expr::Unary(unary) if matches!(unary.op, UnOp::Not(_)) => Some(&unary.expr),
        _ => None,
    }
}

fn cast(value: &Expr, ty: impl ToTokens) -> syn::Result<Form> {
    // The macro sees no types, so it takes a path that ends in `CamelCase` for a variant.
    let is_variant = wrapping::owner_and_name(value).is_some_and(|(_, name)| {
        let name = name.to_string();
        name.starts_with(char::is_uppercase) && name.contains(char::is_lowercase)
    });
    let value = if is_variant {
        Operand::Verbatim(value.clone().into())
    } else {
        Operand::Computed(node(value)?)
    };
    let ty = ty.into_token_stream();
    Ok(Form::Cast(Cast { value, ty }.into()))
}

fn matches(call: &Macro) -> syn::Result<Matches> {
    // A macro's arguments are only tokens to `parse`, so they are searched for wrapping here.
    let next_operand = |input: ParseStream<'_>| {
        let expression = input.parse()?;
        wrapping::refuse(&expression)?;
        operand(&expression)
    };
    call.parse_body_with(|input: ParseStream<'_>| {
        let value = next_operand(input)?;
        input.parse::<Token![,]>()?;
        let pattern = Pat::parse_multi_with_leading_vert(input)?;
        let guard = match input.parse::<Option<Token![if]>>()? {
            Some(_) => Some(next_operand(input)?),
            None => None,
        };
        input.parse::<Option<Token![,]>>()?;
        Ok(Matches {
            value,
            pattern,
            guard,
        })
    })
}

/// The one expression of a block.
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
    METHODS.contains(&(&call.method.to_string(), call.args.len()))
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
