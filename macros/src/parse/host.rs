//! What only the declaration of a host launcher has: a stream, references to the host's memory, and a result.

use quote::{ToTokens, format_ident};
use syn::spanned::Spanned;
use syn::{Attribute, ReturnType, Type};

use super::function::argument_of;
use super::model::{Declaration, Host, Param, ParamKind};
use crate::errors::Errors;
use crate::syntax::{has_elided_lifetime, text, type_text, ungrouped_type};

pub const KERNEL_TAKES_NO_STREAM: &str = "a kernel is not given its stream, which is the first argument of `launch`; \
    remove this, or add `#[launcher]` if the function is host code";

/// Whether `attrs` have the attribute `#[name]`, which is then removed from them.
pub fn take_flag(attrs: &mut Vec<Attribute>, name: &str, errors: &mut Errors) -> bool {
    let mut is_given = false;
    for attr in attrs.extract_if(.., |attr| attr.path().is_ident(name)) {
        if attr.meta.require_path_only().is_err() {
            errors.at(attr, format!("write `#[{name}]` alone"));
        }
        is_given = true;
    }
    is_given
}

/// Whether `ty` is written as `Stream` or a reference to that.
pub fn names_stream(ty: &Type) -> bool {
    match ungrouped_type(ty) {
        Type::Reference(reference) => names_stream(&reference.elem),
        Type::Path(path) => path
            .path
            .segments
            .last()
            .is_some_and(|last| last.ident == "Stream"),
        _ => false,
    }
}

/// The parameter `ty` if it is the stream or refers to the host's memory. Takes its markers from `attrs`.
pub fn classify<'a>(
    ty: &'a Type,
    attrs: &mut Vec<Attribute>,
    is_launcher: bool,
    errors: &mut Errors,
) -> Option<(ParamKind, &'a Type, Option<Host>)> {
    let is_reference = matches!(ungrouped_type(ty), Type::Reference(_));
    let is_marked = take_flag(attrs, "stream", errors);
    if is_marked || (names_stream(ty) && (is_launcher || is_reference)) {
        if !is_launcher {
            errors.at(ty, KERNEL_TAKES_NO_STREAM);
        } else if !is_marked || is_reference || !names_stream(ty) {
            errors.at(
                ty,
                "write the launcher's stream as `#[stream] stream: Stream`, whatever its C++ type",
            );
        }
        for attr in attrs.extract_if(.., |attr| !attr.path().is_ident("doc")) {
            errors.at(attr, "the stream takes no other attribute; remove this");
        }
        return Some((ParamKind::Stream, ty, None));
    }

    let is_host = take_flag(attrs, "host", errors);
    let inner = argument_of(ty, &["Option"]);
    let (reference, optional) = match ungrouped_type(inner.unwrap_or(ty)) {
        Type::Reference(reference) if is_launcher => (reference, inner.is_some()),
        _ if is_host => {
            errors.at(
                ty,
                "`#[host]` is for a launcher's slices, as in `#[host] dims: &[i32]`; remove it",
            );
            return None;
        }
        _ => return None,
    };
    let target = ungrouped_type(&reference.elem);
    let (element, host) = match target {
        Type::Slice(slice) if is_host => (&*slice.elem, Host::Slice),
        Type::Slice(_) => return None,
        _ if argument_of(target, &["Vec", "Buffer", "Slice", "View", "ViewMut"]).is_some() => {
            return None;
        }
        _ if has_elided_lifetime(target.to_token_stream()) => {
            let message = format!(
                "a struct of slices is given by value, also where C++ takes a pointer or a reference to it; write `{}`",
                type_text(target)
            );
            errors.at(ty, message);
            return Some((ParamKind::Value, target, None));
        }
        _ => (target, Host::Value),
    };
    for attr in attrs.extract_if(.., |attr| !applies_to(attr, host)) {
        let (name, ty) = (text(attr.path()), type_text(ty));
        errors.at(
            attr,
            format!("`{ty}` is the host's memory, which takes no `#[{name}]`; remove this"),
        );
    }
    let mutable = reference.mutability.is_some();
    Some((ParamKind::Slice { mutable, optional }, element, Some(host)))
}

fn applies_to(attr: &Attribute, host: Host) -> bool {
    match &*text(attr.path()) {
        "alias" | "align" => false,
        "len" => host == Host::Slice,
        _ => true,
    }
}

/// The function's result, in the form of a parameter so that it is checked like one.
pub fn result(output: &ReturnType) -> Option<Param> {
    let ReturnType::Type(_, ty) = output else {
        return None;
    };
    if matches!(ungrouped_type(ty), Type::Tuple(unit) if unit.elems.is_empty()) {
        return None;
    }
    let ident = format_ident!("result", span = ty.span());
    Some(Param::new(ident, ty, ParamKind::Value, ty))
}

/// Refuses what is only for kernels.
pub fn check(declaration: &mut Declaration) {
    let Declaration {
        ident,
        launch,
        members,
        params,
        errors,
        ..
    } = declaration;
    if launch.shape.is_some()
        || launch.shared.is_some()
        || launch.cluster.is_some()
        || launch.cooperative
    {
        errors.at(
            &ident,
            "a launcher chooses its own shapes; keep only `requires` in `#[launch(..)]`",
        );
    }
    if members.iter().any(|member| member.min_arch.is_some()) {
        errors.at(
            &ident,
            "a launcher is host code, which has no architecture; remove `min_arch`",
        );
    }
    for extra in params
        .iter()
        .filter(|param| param.kind == ParamKind::Stream)
        .skip(1)
    {
        errors.at(
            &extra.ident,
            "a launcher has one stream; declare this as a number or a `DevicePtr`, and pass zero",
        );
    }
}
