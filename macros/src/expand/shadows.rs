//! Lets a parameter have the name of a constant that is in scope.
//!
//! `let n = ..` is an error where `n` is a constant, a static or a unit struct. Importing a function
//! under the name `n` hides such an item, and a function's name may be bound. An import costs compile
//! time, so neighbouring declarations share their imports where that hides nothing that they use.

use std::collections::BTreeSet;

use proc_macro2::{Ident, TokenStream};
use quote::quote;
use syn::Expr;

use super::paths::as_generated;
use crate::check::Binding;
use crate::parse::expression::{Form, Node};
use crate::parse::model::{Declaration, Param};
use crate::syntax::is_primitive;

/// The import that hides any item with one of these names.
pub fn import<'a>(names: impl IntoIterator<Item = &'a Ident>) -> TokenStream {
    let names = names.into_iter().map(as_generated);
    quote!(use __kb::{#(parameter as #names),*};)
}

/// The private code of a block's declarations, in their order, with the imports that each needs.
#[derive(Default)]
pub struct Scopes<'a> {
    closed: TokenStream,
    /// The code since the last declaration that could not share, and the names of its parameters.
    open: TokenStream,
    names: Vec<&'a Ident>,
    known: BTreeSet<&'a str>,
}

impl<'a> Scopes<'a> {
    /// Adds the code of a declaration that [`can_share`], which has no import of its own.
    pub fn add_sharing(&mut self, declaration: &'a Declaration, code: TokenStream) {
        for param in &declaration.params {
            if self.known.insert(&param.name) {
                self.names.push(&param.ident);
            }
        }
        self.open.extend([code]);
    }

    /// Adds code that must see none of the shared imports.
    pub fn add_apart(&mut self, code: TokenStream) {
        self.close();
        self.closed.extend([code]);
    }

    pub fn finish(mut self) -> TokenStream {
        self.close();
        self.closed
    }

    fn close(&mut self) {
        if self.open.is_empty() {
            return;
        }
        let import = import(self.names.drain(..));
        let code = std::mem::take(&mut self.open);
        self.known.clear();
        self.closed.extend(quote!(const _: () = { #import #code };));
    }
}

/// Whether the declaration names no value but its own parameters, so that other imports cannot change its meaning.
pub fn can_share(declaration: &Declaration, binding: &Binding<'_>) -> bool {
    // rustc's messages give the path of an assertion or a warning, which one more scope would lengthen.
    if !binding.assertions.is_empty() || !binding.warnings.is_empty() {
        return false;
    }
    let params = &declaration.params;
    // A type such as `[f32; N]` can name a constant too.
    let mut typed = params.iter().chain(&declaration.result);
    !declaration.is_family()
        && typed.all(|param| is_primitive(&param.element))
        && declaration
            .expressions()
            .iter()
            .all(|expression| uses_only(params, &expression.root))
}

/// Whether `node` is known to be made of numbers and `params`.
fn uses_only(params: &[Param], node: &Node) -> bool {
    match &node.form {
        Form::Integer(_) | Form::Float(_) => true,
        Form::Checked(_, operands) => operands.iter().all(|operand| uses_only(params, operand)),
        Form::Binary(left, _, right) => uses_only(params, left) && uses_only(params, right),
        Form::Leaf(leaf) => match &**leaf {
            Expr::MethodCall(call) if call.args.is_empty() && call.turbofish.is_none() => {
                is_parameter(params, &call.receiver)
            }
            other => is_parameter(params, other),
        },
        _ => false,
    }
}

fn is_parameter(params: &[Param], expression: &Expr) -> bool {
    let Expr::Path(path) = expression else {
        return false;
    };
    let name = path.path.get_ident().filter(|_| path.qself.is_none());
    name.is_some_and(|name| Param::find(params, name).is_some())
}
