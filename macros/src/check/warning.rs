//! Finds what is probably a mistake in a declaration that otherwise matches its kernel.
//!
//! Such a declaration may be in use and even be right, so each finding is a warning unless the
//! kernel's `Build` is strict. `#[intended(..)]` switches a finding off.

use kernelbind_manifest::{Attributes, Kernel, Module, Type};
use proc_macro2::Span;
use syn::spanned::Spanned;

use super::{BoundMember, follows_fields, follows_unlisted_pointer};
use crate::parse::Lint;
use crate::parse::model::{Declaration, Member, Param, ParamKind};
use crate::syntax::loose_name;

pub struct Warning {
    pub lint: Lint,
    pub span: Span,
    pub message: String,
    pub is_error: bool,
}

/// Whether the warnings about a declaration are errors. They always are for a launcher, and
/// for a kernel that takes a tensor map or a struct of slices.
pub fn is_strict(declaration: &Declaration, module: &Module) -> bool {
    module.strict
        || declaration.is_launcher
        || declaration.kernel_params().any(Param::is_borrowing_value)
}

/// Each kind of warning once, for the first member that draws it.
pub fn find(
    declaration: &Declaration,
    members: &[Option<BoundMember<'_>>],
    packed: &[usize],
) -> Vec<Warning> {
    let mut warnings: Vec<Warning> = Vec::new();
    for (member, bound) in declaration.members.iter().zip(members) {
        let Some(BoundMember { compiled, .. }) = bound else {
            continue;
        };
        let kernel = compiled.kernel;
        for (lint, finding) in [
            (
                Lint::ParameterOrder,
                misplaced_parameter(declaration, kernel),
            ),
            (Lint::Opaque, safe_but_opaque(declaration, kernel, packed)),
            (
                Lint::UnsizedShared,
                unsized_shared(declaration, member, kernel),
            ),
            (Lint::EmptyBody, empty_body(member, kernel)),
        ] {
            if let Some((span, message)) = finding
                && !declaration.intended.contains(&lint)
                && warnings.iter().all(|known| known.lint != lint)
            {
                warnings.push(Warning {
                    lint,
                    span,
                    message: lint.explain(&message),
                    is_error: is_strict(declaration, compiled.module),
                });
            }
        }
    }
    warnings
}

/// The warning for a `safe` kernel that follows a pointer inside a struct. Whether it is due depends
/// on the Rust struct, which only the compiler sees.
pub fn bare_address(
    declaration: &Declaration,
    members: &[Option<BoundMember<'_>>],
) -> Option<Warning> {
    let span = declaration.safe?;
    if declaration.intended.contains(&Lint::Opaque) {
        return None;
    }
    let mut packed = members.iter().flatten().flat_map(|member| &member.packed);
    let first = packed.find(|ty| follows_fields(ty.cpp))?;
    let message = format!(
        "{} follows a pointer that a struct gives as a bare address, which safe code can make up; \
         make that field a slice, in a struct with `#[derive(Params)]`, or remove `safe`",
        first.kernel()
    );
    Some(Warning {
        lint: Lint::Opaque,
        span,
        message: Lint::Opaque.explain(&message),
        is_error: is_strict(declaration, first.module),
    })
}

/// The first parameter that has the name which C++ gives to another position.
fn misplaced_parameter(declaration: &Declaration, kernel: &Kernel) -> Option<(Span, String)> {
    let cpp_names: Vec<_> = kernel
        .params
        .iter()
        .map(|param| param.name.as_deref().map(loose_name))
        .collect();
    for (index, param) in declaration.kernel_params().enumerate() {
        let name = &param.name;
        let loose = Some(loose_name(name));
        if cpp_names[index] == loose {
            continue;
        }
        if let Some(other) = cpp_names.iter().position(|cpp| *cpp == loose) {
            let order: Vec<_> = kernel
                .params
                .iter()
                .map(|param| param.name.as_deref().unwrap_or("_"))
                .collect();
            let message = format!(
                "`{name}` is parameter {} here but {} in the C++, and arguments are passed by position; declare them in the order `({})`",
                index + 1,
                other + 1,
                order.join(", ")
            );
            return Some((param.ident.span(), message));
        }
    }
    None
}

fn safe_but_opaque(
    declaration: &Declaration,
    kernel: &Kernel,
    packed: &[usize],
) -> Option<(Span, String)> {
    let safe = declaration.safe?;
    let mut params = declaration.kernel_params().zip(&kernel.params);
    let bare = params.find(|(param, cpp)| {
        let is_address = param.kind == ParamKind::Value && !param.is_borrowing_value();
        is_address && !matches!(cpp.ty, Type::Value(_)) && cpp.used
    });
    let message = match bare {
        Some((param, _)) => format!(
            "`{}` gets `{}` as a bare address, which safe code can make up; declare it as a slice, or remove `safe`",
            kernel.name, param.ident
        ),
        None if follows_unlisted_pointer(kernel, packed) => format!(
            "`{}` may follow a pointer that is none of its slices, such as one from a table; remove `safe`, and list that memory as `Pointees`",
            kernel.name
        ),
        None => return None,
    };
    Some((safe, message))
}

/// With no declared shape there is nothing to find, since each call gives its own.
fn unsized_shared(
    declaration: &Declaration,
    member: &Member,
    kernel: &Kernel,
) -> Option<(Span, String)> {
    let launch = &declaration.launch;
    if launch.shape.is_none() || launch.shared.is_some() {
        return None;
    }
    images_that_run(member, kernel).find(|image| image.dynamic_shared)?;
    let message = format!(
        "`{}` uses an `extern __shared__` array, and nothing gives it a size; add `#[launch(shared = BYTES)]`",
        kernel.name
    );
    Some((declaration.ident.span(), message))
}

fn empty_body(member: &Member, kernel: &Kernel) -> Option<(Span, String)> {
    let empty: Vec<&str> = images_that_run(member, kernel)
        .filter(|image| image.compiled_out)
        .map(|image| &*image.arch)
        .collect();
    if empty.is_empty() {
        return None;
    }
    let message = format!(
        "`{}` does nothing when built for {}, where an `#if` leaves its body out; \
         build for the architecture that it needs with `.arch(..)`, and name that in `#[min_arch = \"..\"]`",
        kernel.name,
        empty.join(" or ")
    );
    Some((member.tokens.span(), message))
}

fn images_that_run<'a>(
    member: &Member,
    kernel: &'a Kernel,
) -> impl Iterator<Item = &'a Attributes> {
    let images = kernel.attributes.iter();
    images.filter(|image| member.may_run(&image.arch))
}
