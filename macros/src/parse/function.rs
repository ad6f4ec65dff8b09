//! Turns a function's signature into a [`Declaration`].

use quote::format_ident;
use syn::{
    FnArg, ForeignItemFn, GenericArgument, GenericParam, Pat, PathArguments, PointerMutability,
    Safety, Signature, Type, TypeParam,
};

use super::model::{Declaration, Launch, Origin, Param, ParamKind};
use super::{attributes, host};
use crate::errors::Errors;
use crate::syntax::{slice_text, type_text, ungrouped_type};

pub fn declaration(function: ForeignItemFn) -> Declaration {
    let ForeignItemFn {
        mut attrs,
        vis,
        sig,
        ..
    } = function;
    let mut errors = Errors::default();
    let is_launcher = host::take_flag(&mut attrs, "launcher", &mut errors);
    check_signature(&sig, is_launcher, &mut errors);

    let mut params: Vec<Param> = Vec::new();
    for input in sig.inputs {
        let param = param(input, &params, is_launcher, &mut errors);
        params.extend(param);
    }
    check_aliases(&params, &mut errors);
    check_pointees(&params, &sig.safety, &mut errors);
    let mut declaration = Declaration {
        ident: sig.ident,
        visibility: vis,
        safe: match sig.safety {
            Safety::Safe(safe) => Some(safe.span),
            _ => None,
        },
        is_launcher,
        cfgs: Vec::new(),
        attrs: Vec::new(),
        origin: Origin::default(),
        intended: Vec::new(),
        generics: sig
            .generics
            .type_params()
            .cloned()
            .map(|type_param| TypeParam {
                default: None,
                ..type_param
            })
            .collect(),
        members: Vec::new(),
        launch: Launch::default(),
        params,
        result: host::result(&sig.output).filter(|_| is_launcher),
        errors,
    };
    attributes::on_function(attrs, &mut declaration);
    if is_launcher {
        host::check(&mut declaration);
    } else if let Safety::Safe(safe) = sig.safety
        && declaration.launch.shape.is_none()
        && declaration.errors.is_empty()
    {
        declaration.errors.at(
            safe,
            "a `safe` kernel needs a shape; add `#[launch(threads = ..)]`, or remove `safe`",
        );
    }
    declaration
}

fn check_signature(sig: &Signature, is_launcher: bool, errors: &mut Errors) {
    if let Some(keyword) = sig.constness {
        errors.at(keyword, "a kernel cannot be `const`; remove this");
    }
    if let Some(keyword) = sig.asyncness {
        errors.at(
            keyword,
            "a launch returns at once without being `async`; remove this",
        );
    }
    for generic in &sig.generics.params {
        if let GenericParam::Lifetime(_) = generic {
            errors.at(generic, "a declaration names no lifetime; remove this, and write `'_` in the types that need one");
        } else if !matches!(generic, GenericParam::Type(type_param) if type_param.default.is_none())
        {
            errors.at(generic, "a family is generic over plain type parameters only; for a constant, list marker types, as in `Four as \"4\"`");
        }
    }
    if let Some(clause) = &sig.generics.where_clause {
        errors.at(
            clause,
            "a declaration cannot have a `where` clause; put bounds on its type parameters",
        );
    }
    if let Some(dots) = &sig.variadic {
        errors.at(dots, "a kernel cannot be variadic; list each parameter");
    }
    if !is_launcher && host::result(&sig.output).is_some() {
        errors.at(
            &sig.output,
            "a kernel returns nothing; remove this, and take results through `&mut [T]`, or add `#[launcher]` if the function is host code",
        );
    }
}

/// An alias must name a slice that callers pass, which has the same elements, is `&mut` if the alias
/// is, and is optional only if the alias is.
fn check_aliases(params: &[Param], errors: &mut Errors) {
    for param in params {
        let (Some(name), ParamKind::Slice { mutable, optional }) = (&param.alias, param.kind)
        else {
            continue;
        };
        let target = params
            .iter()
            .find(|other| other.ident == *name && other.is_argument() && other.host.is_none());
        let message = match target.map(|target| (target.kind, &target.element)) {
            None | Some((ParamKind::Value | ParamKind::Pointees | ParamKind::Stream, _)) => {
                "name a slice that callers pass, as in `#[alias(out)]`".into()
            }
            Some((ParamKind::Slice { mutable: false, .. }, _)) if mutable => {
                format!("this is written, so `{name}` is too; make `{name}` a `&mut` slice")
            }
            Some((ParamKind::Slice { optional: true, .. }, _)) if !optional => {
                format!("`{name}` may be absent; make this an `Option` too")
            }
            Some((_, element)) if type_text(element) != type_text(&param.element) => format!(
                "an alias has the elements of its slice; write `{}` for both",
                type_text(element)
            ),
            _ => continue,
        };
        errors.at(name, message);
    }
}

fn check_pointees(params: &[Param], safety: &Safety, errors: &mut Errors) {
    let mut lists = params
        .iter()
        .filter(|param| param.kind == ParamKind::Pointees);
    if let (Some(_), Safety::Safe(safe)) = (lists.next(), safety) {
        errors.at(safe, "only its callers can vouch that the pointees are all that the kernel reaches; remove `safe`");
    }
    for extra in lists {
        errors.at(
            &extra.ident,
            "one `Pointees` lists them all; remove this one",
        );
    }
}

fn param(input: FnArg, earlier: &[Param], is_launcher: bool, errors: &mut Errors) -> Option<Param> {
    let FnArg::Typed(mut input) = input else {
        errors.at(input, "a kernel is not a method; remove `self`");
        return None;
    };
    let placeholder = || format_ident!("unnamed_{}", earlier.len());
    let ident = match &*input.pat {
        Pat::Ident(name) if Param::find(earlier, &name.ident).is_some() => {
            errors.at(name, "an earlier parameter has this name; choose another");
            placeholder()
        }
        Pat::Ident(name)
            if name.by_ref.is_none() && name.mutability.is_none() && name.subpat.is_none() =>
        {
            name.ident.clone()
        }
        pattern => {
            errors.at(
                pattern,
                "write a plain name here, as in `n: u32`; it becomes a field of `Args`",
            );
            placeholder()
        }
    };
    let special = host::classify(&input.ty, &mut input.attrs, is_launcher, errors);
    let (kind, element, host) = special.unwrap_or_else(|| {
        let (kind, element) = classify(&input.ty, errors);
        (kind, element, None)
    });
    let mut param = Param {
        host,
        ..Param::new(ident, &input.ty, kind, element)
    };
    attributes::on_param(input.attrs, &mut param, errors);
    Some(param)
}

/// The kind of a parameter, and the type of its value or elements. A type such as `*const T` or
/// `Vec<T>` gets an error and then counts as a slice, so that it causes no further errors.
fn classify<'a>(ty: &'a Type, errors: &mut Errors) -> (ParamKind, &'a Type) {
    if matches!(ungrouped_type(ty), Type::Path(path) if path.path.segments.last().is_some_and(|last| last.ident == "Pointees"))
    {
        return (ParamKind::Pointees, ty);
    }
    let inner = argument_of(ty, &["Option"]);
    let optional = inner.is_some();
    let pointer = ungrouped_type(inner.unwrap_or(ty));
    let (mutable, target) = match pointer {
        Type::Reference(reference) => (
            reference.mutability.is_some(),
            ungrouped_type(&reference.elem),
        ),
        Type::Ptr(raw) => (
            matches!(raw.mutability, PointerMutability::Mut(_)),
            ungrouped_type(&raw.elem),
        ),
        Type::Slice(_) => (false, pointer),
        _ if argument_of(pointer, &["Vec", "Buffer"]).is_some() => (false, pointer),
        _ => {
            if optional {
                errors.at(
                    ty,
                    format!(
                        "only slices can be optional; write `{0}` or `Option<&[{0}]>`",
                        type_text(pointer)
                    ),
                );
            }
            return (ParamKind::Value, ty);
        }
    };
    let element = match target {
        Type::Slice(slice) => &slice.elem,
        Type::Array(array) => &array.elem,
        _ => argument_of(target, &["Vec", "Buffer", "Slice", "View", "ViewMut"]).unwrap_or(target),
    };
    if !matches!((pointer, target), (Type::Reference(_), Type::Slice(_))) {
        errors.at(
            pointer,
            format!(
                "device memory is declared as a slice; write `{}`",
                slice_text(mutable, &type_text(element))
            ),
        );
    }
    (ParamKind::Slice { mutable, optional }, element)
}

/// The `T` of `Name<T>`, for one of `names`.
pub fn argument_of<'a>(ty: &'a Type, names: &[&str]) -> Option<&'a Type> {
    let Type::Path(path) = ungrouped_type(ty) else {
        return None;
    };
    let last = path.path.segments.last()?;
    let PathArguments::AngleBracketed(arguments) = &last.arguments else {
        return None;
    };
    if !names.iter().any(|name| last.ident == name) {
        return None;
    }
    match arguments.args.last()? {
        GenericArgument::Type(argument) => Some(argument),
        _ => None,
    }
}
