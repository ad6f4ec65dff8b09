//! The second stage: compares each declaration with the compiled code.
//!
//! The macro sees only tokens, so it judges names, arity and mutability. Types are left to const
//! assertions, which see through aliases. This stage lists those assertions, and `expand` writes them.

mod catalog;
mod lookup;
mod parameter;
mod variable;
mod warning;

use std::collections::HashSet;

use kernelbind_manifest::{Kind, Layout, Type};

use self::catalog::Missing;
pub use self::catalog::{Catalog, CompiledKernel};
pub use self::parameter::TypeAssertion;
pub use self::variable::VariableBinding;
pub use self::warning::Warning;
use crate::parse::Block;
use crate::parse::model::{Declaration, ParamKind};
use crate::syntax::text;

/// What each declaration and variable of a block is bound to: `None` after an error, or for docs.
pub struct Bindings<'a> {
    pub declarations: Vec<Option<Binding<'a>>>,
    pub variables: Vec<Option<VariableBinding<'a>>>,
    /// Whether nothing was bound because only documentation is being built.
    pub is_for_docs: bool,
}

/// A declaration's kernels, and the assertions on its types.
pub struct Binding<'a> {
    /// For each member its kernel, unless that needs an architecture which was not built.
    pub kernels: Vec<Option<CompiledKernel<'a>>>,
    pub assertions: Vec<TypeAssertion<'a>>,
    pub warnings: Vec<Warning>,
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

/// Whether a launch may touch memory that it does not list.
pub fn is_opaque(
    declaration: &Declaration,
    CompiledKernel { kernel, .. }: CompiledKernel<'_>,
) -> bool {
    let mut params = declaration.kernel_params().zip(&kernel.params);
    let has_bare_address = params
        .any(|(param, cpp)| param.kind == ParamKind::Value && !matches!(cpp.ty, Type::Value(_)));
    (kernel.opaque || kernel.follows_fields() || has_bare_address)
        && declaration.pointees().is_none()
}

/// The assertions that are made already: a `#[cfg]`, a Rust type, whether it is passed by value, and
/// a C++ layout.
type Asserted = HashSet<(String, String, bool, Layout)>;

/// Binds each item of the block that has no error yet, or gives it an error.
pub fn block<'a>(catalog: Result<&'a Catalog, &Missing>, block: &mut Block) -> Bindings<'a> {
    let catalog = match catalog {
        Ok(catalog) => catalog,
        Err(missing) => return without_kernels(block, missing),
    };
    let mut asserted = Asserted::new();
    let declarations = block.declarations.iter_mut().map(|declaration| {
        if !declaration.errors.is_empty() {
            return None;
        }
        let binding = bind(catalog, declaration, &mut asserted);
        declaration.errors.keep(binding)
    });
    let variables = block.variables.iter_mut().map(|declared| {
        if !declared.errors.is_empty() {
            return None;
        }
        let binding = variable::bind(declared, catalog);
        declared.errors.keep(binding)
    });
    Bindings {
        declarations: declarations.collect(),
        variables: variables.collect(),
        is_for_docs: false,
    }
}

/// That no kernels were compiled is an error, except on docs.rs, which has no nvcc.
fn without_kernels<'a>(block: &mut Block, missing: &Missing) -> Bindings<'a> {
    let is_for_docs = std::env::var_os("DOCS_RS").is_some();
    if !is_for_docs {
        // One error is enough, unless a `#[cfg]` may remove it together with its function.
        for declaration in &mut block.declarations {
            declaration.errors.at(&declaration.ident, missing.message());
            if declaration.cfgs.is_empty() {
                break;
            }
        }
        for variable in &mut block.variables {
            if variable.errors.is_empty() {
                variable.errors.at(&variable.item.ident, missing.message());
            }
        }
    }
    Bindings {
        declarations: block.declarations.iter().map(|_| None).collect(),
        variables: block.variables.iter().map(|_| None).collect(),
        is_for_docs,
    }
}

/// Stops at the first member that is wrong, since one mistake is likely to be in them all.
fn bind<'a>(
    catalog: &'a Catalog,
    declaration: &Declaration,
    asserted: &mut Asserted,
) -> syn::Result<Binding<'a>> {
    let sources = lookup::sources(catalog, &declaration.origin)?;
    let (mut kernels, mut assertions) = (Vec::new(), Vec::new());
    let mut warnings: Vec<Warning> = Vec::new();
    for member in &declaration.members {
        let found = lookup::find(catalog, &sources, declaration, member)?;
        if let Some(found) = found {
            assertions.extend(parameter::check_all(declaration, member, found.kernel)?);
            // A family gets each kind of warning once, for the first member that draws it.
            for warning in warning::find(declaration, member, found) {
                if warnings.iter().all(|known| known.lint != warning.lint) {
                    warnings.push(warning);
                }
            }
        }
        kernels.push(found);
    }

    // Most assertions repeat, and each costs compile time. One on a built-in type is made once in a
    // block. Any other is made once in each declaration, so that each shows its own error.
    let cfgs: String = declaration.cfgs.iter().map(text).collect();
    let mut own = Asserted::new();
    assertions.retain(|assertion| {
        let asserted = if assertion.is_builtin_match() {
            &mut *asserted
        } else {
            &mut own
        };
        asserted.insert((
            cfgs.clone(),
            assertion.text.clone(),
            assertion.is_value,
            assertion.layout,
        ))
    });
    Ok(Binding {
        kernels,
        assertions,
        warnings,
    })
}
