//! Refuses the standard library's functions that wrap in silence.
//!
//! The macro sees no types, so it goes by their names.

use syn::visit::{self, Visit};
use syn::{Expr, Ident, Type};

use crate::syntax::{is_integer, ungrouped, ungrouped_type};

const PREFIXES: [&str; 4] = ["wrapping_", "overflowing_", "unchecked_", "unbounded_"];

const NAMES: [&str; 12] = [
    "product",
    "sum",
    "add",
    "sub",
    "mul",
    "neg",
    "shl",
    "cast_signed",
    "cast_unsigned",
    "saturating_add",
    "saturating_mul",
    "saturating_pow",
];

/// These are checked when called as methods, but not when called by a path such as `u32::pow`.
const AS_METHODS: [&str; 4] = ["abs", "pow", "next_multiple_of", "next_power_of_two"];

pub fn refuse(expression: &Expr) -> syn::Result<()> {
    struct Search(Option<syn::Error>);

    impl Visit<'_> for Search {
        fn visit_expr(&mut self, expression: &Expr) {
            self.0 = self.0.take().or_else(|| problem(expression));
            visit::visit_expr(self, expression);
        }

        fn visit_type(&mut self, _: &Type) {}
    }

    let mut search = Search(None);
    search.visit_expr(expression);
    search.0.map_or(Ok(()), Err)
}

fn problem(expression: &Expr) -> Option<syn::Error> {
    let name = match expression {
        Expr::MethodCall(call) => &call.method,
        // Only a function of a type or a trait counts. A function in a module is the user's own.
        _ => {
            let (owner, name) = owner_and_name(expression)?;
            if !is_integer(owner) && !owner.to_string().starts_with(char::is_uppercase) {
                return None;
            }
            if AS_METHODS.iter().any(|method| name == method) {
                let message = format!(
                    "this can wrap when called by its path; call it as a method, `x.{name}(..)`, which is checked"
                );
                return Some(syn::Error::new_spanned(expression, message));
            }
            name
        }
    };
    let text = name.to_string();
    let wraps = NAMES.contains(&&*text) || PREFIXES.iter().any(|prefix| text.starts_with(prefix));
    wraps.then(|| {
        let message = format!("`{name}` can give an inexact result in silence; write it with operators and `as`, which are checked");
        syn::Error::new_spanned(name, message)
    })
}

/// The last two parts of a path such as `u32::pow` or `<u32>::pow`.
pub fn owner_and_name(expression: &Expr) -> Option<(&Ident, &Ident)> {
    let Expr::Path(path) = ungrouped(expression) else {
        return None;
    };
    let mut parts = path.path.segments.iter().rev();
    let name = parts.next()?;
    let owner = parts
        .next()
        .or_else(|| match ungrouped_type(&path.qself.as_ref()?.ty) {
            Type::Path(ty) => ty.path.segments.last(),
            _ => None,
        })?;
    Some((&owner.ident, &name.ident))
}
