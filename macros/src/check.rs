//! Holds a declaration against its compiled kernels.
//!
//! The macro sees only tokens, so it judges names, arity and mutability. Types are left to const
//! assertions, which see through aliases.

use std::collections::HashSet;

use kernelbind_manifest::{Kind, Layout, Type};
use proc_macro2::TokenStream;
use quote::quote;

use crate::catalog::{Catalog, CompiledKernel, NOT_BUILT};
use crate::lookup;
use crate::model::Declaration;
use crate::parameter::{self, TypeAssertion};

/// A declaration's kernels, and the assertion on its types.
pub struct Binding<'a> {
    /// For each member its kernel, unless that needs an architecture which was not built.
    pub kernels: Vec<Option<CompiledKernel<'a>>>,
    pub assertion: TokenStream,
}

impl Binding<'_> {
    /// Whether a kernel takes an empty struct.
    pub fn takes_empty_struct(&self) -> bool {
        let mut params = self
            .kernels
            .iter()
            .flatten()
            .flat_map(|found| &found.kernel.params);
        params.any(|param| {
            matches!(
                param.ty,
                Type::Value(Layout {
                    kind: Kind::Empty,
                    ..
                })
            )
        })
    }
}

/// The assertions that some assertion makes already: a `#[cfg]`, a Rust type and a C++ layout.
type Asserted = HashSet<(String, String, bool, Layout)>;

/// Binds each declaration that has no error, or gives it one.
pub fn bind_all<'a>(
    catalog: Option<&'a Catalog>,
    declarations: &mut [Declaration],
) -> Vec<Option<Binding<'a>>> {
    let Some(catalog) = catalog else {
        // One error will do, unless a `#[cfg]` may take it away with its function.
        for declaration in declarations.iter_mut() {
            declaration.errors.at(&declaration.ident, NOT_BUILT);
            if declaration.cfgs.is_empty() {
                break;
            }
        }
        return declarations.iter().map(|_| None).collect();
    };
    let mut asserted = Asserted::new();
    let bind = |declaration: &mut Declaration| {
        if !declaration.errors.is_empty() {
            return None;
        }
        let binding = bind(catalog, declaration, &mut asserted);
        declaration.errors.keep(binding)
    };
    declarations.iter_mut().map(bind).collect()
}

/// Stops at the first member that is wrong, since one mistake is likely to be in them all.
fn bind<'a>(
    catalog: &'a Catalog,
    declaration: &Declaration,
    asserted: &mut Asserted,
) -> syn::Result<Binding<'a>> {
    let sources = lookup::sources(catalog, declaration.source.as_ref())?;
    let (mut kernels, mut assertions) = (Vec::new(), Vec::new());
    for member in &declaration.members {
        let found = lookup::find(catalog, &sources, declaration, member)?;
        if let Some(found) = found {
            assertions.extend(parameter::check_all(declaration, member, found.kernel)?);
        }
        kernels.push(found);
    }

    // Most assertions repeat, and each costs compile time. One that is as good as sure to hold is asserted
    // once in a block; any other once in a declaration, so that each shows its own error.
    let (cfgs, mut own) = (&declaration.cfgs, Asserted::new());
    let cfgs = quote!(#(#cfgs)*).to_string();
    assertions.retain(|assertion| {
        let asserted = if assertion.is_builtin_match() {
            &mut *asserted
        } else {
            &mut own
        };
        asserted.insert((
            cfgs.clone(),
            assertion.text.clone(),
            assertion.is_value(),
            assertion.layout,
        ))
    });
    let checks = assertions.iter().map(TypeAssertion::to_check);
    let assertion = if assertions.is_empty() {
        quote!()
    } else {
        quote!(const _: () = { #(#checks)* };)
    };
    Ok(Binding { kernels, assertion })
}
