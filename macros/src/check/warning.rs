//! Finds what is probably a mistake in a declaration that otherwise matches its kernel.
//!
//! Such a declaration may be in use and even be right, so each finding is a warning unless the
//! kernel's `Build` is strict. `#[intended(..)]` switches a finding off.

use kernelbind_manifest::{Attributes, Kernel, Type};
use proc_macro2::Span;
use syn::ext::IdentExt;
use syn::spanned::Spanned;

use super::CompiledKernel;
use crate::parse::Lint;
use crate::parse::model::{Declaration, Member, ParamKind};
use crate::syntax::loose_name;

pub struct Warning {
    pub lint: Lint,
    pub span: Span,
    pub message: String,
    pub is_error: bool,
}

/// The warnings about one member of a declaration.
pub fn find(declaration: &Declaration, member: &Member, found: CompiledKernel<'_>) -> Vec<Warning> {
    let kernel = found.kernel;
    let findings = [
        (Lint::ParameterOrder, misplaced_parameter(declaration, kernel)),
        (Lint::Opaque, safe_but_opaque(declaration, kernel)),
        (Lint::UnsizedShared, unsized_shared(declaration, member, kernel)),
        (Lint::EmptyBody, empty_body(member, kernel)),
    ];
    let mut warnings = Vec::new();
    for (lint, finding) in findings {
        if let Some((span, message)) = finding
            && !declaration.intended.contains(&lint)
        {
            warnings.push(Warning {
                lint,
                span,
                message: lint.explain(&message),
                is_error: found.module.strict,
            });
        }
    }
    warnings
}

/// The first parameter that has the name which C++ gives to another position.
fn misplaced_parameter(declaration: &Declaration, kernel: &Kernel) -> Option<(Span, String)> {
    let cpp_names: Vec<_> = kernel
        .params
        .iter()
        .map(|param| param.name.as_deref().map(loose_name))
        .collect();
    for (index, param) in declaration.kernel_params().enumerate() {
        let name = param.ident.unraw().to_string();
        let loose = Some(loose_name(&name));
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

fn safe_but_opaque(declaration: &Declaration, kernel: &Kernel) -> Option<(Span, String)> {
    let safe = declaration.safe?;
    let mut params = declaration.kernel_params().zip(&kernel.params);
    let bare = params.find(|(param, cpp)| {
        param.kind == ParamKind::Value && !matches!(cpp.ty, Type::Value(_)) && cpp.used
    });
    let message = match bare {
        Some((param, _)) => format!(
            "`{}` gets `{}` as a bare address, which safe code can make up; declare it as a slice, or remove `safe`",
            kernel.name, param.ident
        ),
        None if kernel.opaque || kernel.follows_fields() => format!(
            "`{}` may follow a pointer that is none of its slices, such as one from a table; remove `safe`, and list that memory as `Pointees`",
            kernel.name
        ),
        None => return None,
    };
    Some((safe, message))
}

/// With no declared shape there is nothing to find, since each call gives its own.
fn unsized_shared(declaration: &Declaration, member: &Member, kernel: &Kernel) -> Option<(Span, String)> {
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

fn images_that_run<'a>(member: &Member, kernel: &'a Kernel) -> impl Iterator<Item = &'a Attributes> {
    let images = kernel.attributes.iter();
    images.filter(|image| member.may_run(&image.arch))
}
