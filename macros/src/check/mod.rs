//! The second stage: compares each declaration with the compiled code.
//!
//! The macro sees only tokens, so it judges names, arity and mutability. Types are left to const
//! assertions, which see through aliases. This stage lists those assertions, and `expand` writes them.

mod catalog;
pub mod contents;
mod host;
mod lookup;
mod parameter;
mod variable;
mod warning;

use std::collections::HashSet;

use kernelbind_manifest::{Definition, Kernel, Layout, Param, Type};

use self::catalog::Missing;
pub use self::catalog::{Catalog, CompiledKernel};
pub use self::parameter::TypeAssertion;
pub use self::variable::VariableBinding;
pub use self::warning::{Warning, is_strict};
use crate::parse::model::{Declaration, ParamKind};
use crate::parse::{Block, Lint};
use crate::syntax::text;

/// What each declaration and variable of a block is bound to: `None` after an error, or for docs.
pub struct Bindings<'a> {
    pub declarations: Vec<Option<Binding<'a>>>,
    pub variables: Vec<Option<VariableBinding<'a>>>,
    /// Whether nothing was bound because only documentation is being built.
    pub is_for_docs: bool,
}

/// A declaration's kernels, and what is left for the compiler to check.
pub struct Binding<'a> {
    /// One for each member: `None` if it needs an architecture that was not built.
    pub members: Vec<Option<BoundMember<'a>>>,
    /// The positions, among the kernel's parameters, of those that may be `Params` structs or tensor
    /// maps. The macro cannot tell such a type from a `Plain` struct, so it packs them all by a plan.
    pub packed: Vec<usize>,
    /// The assertions on the other parameters, for all members.
    pub assertions: Vec<TypeAssertion<'a>>,
    pub warnings: Vec<Warning>,
    /// The warning to give if a plan finds that a `safe` kernel follows a bare address.
    pub bare_address: Option<Warning>,
}

pub struct BoundMember<'a> {
    pub compiled: CompiledKernel<'a>,
    /// One for each of [`Binding::packed`].
    pub packed: Vec<TypeAssertion<'a>>,
}

impl<'a> Binding<'a> {
    /// The kernels of the members that were built.
    pub fn kernels(&self) -> impl Iterator<Item = &'a Kernel> {
        self.members
            .iter()
            .flatten()
            .map(|member| member.compiled.kernel)
    }

    /// Whether the packed parameter at this position is one that a launcher takes by pointer or by reference.
    pub fn is_passed_by_address(&self, index: usize) -> bool {
        self.kernels()
            .any(|kernel| !matches!(kernel.params[index].ty, Type::Value(_)))
    }

    /// Whether a kernel takes a C++ reference at this position.
    pub fn takes_reference(&self, index: usize) -> bool {
        self.kernels()
            .any(|kernel| kernel.params[index].is_reference())
    }
}

/// Whether a launch may touch memory that it does not list, whatever its `packed` parameters hold.
pub fn is_opaque(declaration: &Declaration, kernel: &Kernel, packed: &[usize]) -> bool {
    let mut params = declaration.kernel_params().zip(&kernel.params);
    let has_bare_address = params
        .any(|(param, cpp)| param.kind == ParamKind::Value && !matches!(cpp.ty, Type::Value(_)));
    (follows_unlisted_pointer(kernel, packed) || has_bare_address)
        && declaration.pointees().is_none()
}

/// Whether the kernel follows a pointer that is no parameter and is not inside a `packed` one.
fn follows_unlisted_pointer(kernel: &Kernel, packed: &[usize]) -> bool {
    let mut params = kernel.params.iter().enumerate();
    kernel.opaque || params.any(|(index, param)| !packed.contains(&index) && follows_fields(param))
}

fn follows_fields(param: &Param) -> bool {
    param.fields.iter().any(|field| field.used)
}

/// The assertions that are made already: a `#[cfg]`, a Rust type, whether it is passed by value, and
/// a C++ layout and definition.
type Asserted = HashSet<(String, String, bool, Layout, Option<*const Definition>)>;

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
    let mut found = Vec::new();
    for member in &declaration.members {
        found.push(
            match lookup::find(catalog, &sources, declaration, member)? {
                Some(compiled) => Some((
                    compiled,
                    parameter::check_all(declaration, member, compiled)?,
                )),
                None => None,
            },
        );
    }

    let mut packed = Vec::new();
    for (index, param) in declaration.kernel_params().enumerate() {
        let types = found.iter().flatten().flat_map(|(_, types)| types);
        let mut types = types.filter(|ty| ty.index == index);
        if types.any(|ty| param.is_borrowing_value() || ty.may_be_params()) {
            host::check_packing(
                declaration,
                param,
                found
                    .iter()
                    .flatten()
                    .map(|(it, _)| &it.kernel.params[index]),
            )?;
            packed.push(index);
        }
    }
    let (mut members, mut assertions) = (Vec::new(), Vec::new());
    for member in found {
        members.push(member.map(|(compiled, types)| {
            let (own, others): (_, Vec<_>) =
                types.into_iter().partition(|ty| packed.contains(&ty.index));
            assertions.extend(others);
            BoundMember {
                compiled,
                packed: own,
            }
        }));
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
            assertion
                .module
                .definition(&assertion.cpp.definition)
                .map(std::ptr::from_ref),
        ))
    });
    let warnings = warning::find(declaration, &members, &packed);
    let is_known_opaque = warnings.iter().any(|warning| warning.lint == Lint::Opaque);
    Ok(Binding {
        bare_address: warning::bare_address(declaration, &members).filter(|_| !is_known_opaque),
        members,
        packed,
        assertions,
        warnings,
    })
}
