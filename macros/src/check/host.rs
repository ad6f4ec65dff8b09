//! Finds the host launcher that a name stands for, and says how it differs from a kernel's parameters.

use kernelbind_manifest::{self as cpp, Kind, Launcher, Module};
use syn::Error;

use super::catalog::{Catalog, CompiledKernel};
use super::lookup::how_to_choose;
use crate::parse::model::{Declaration, Member, Param, ParamKind};
use crate::syntax::type_text;

/// Each launcher of `sources` that has one of the member's names.
fn named<'a>(sources: &[&'a Module], member: &Member) -> Vec<(&'a Module, &'a Launcher)> {
    let mut found = Vec::new();
    for name in &member.names {
        for &module in sources {
            let launchers = module
                .launchers
                .iter()
                .filter(|it| it.function.name == *name);
            found.extend(launchers.map(|launcher| (module, launcher)));
        }
        if !found.is_empty() {
            break;
        }
    }
    found
}

/// The error for a kernel's declaration that names a launcher, if it does.
pub fn mistaken_for_kernel(sources: &[&Module], member: &Member) -> Option<String> {
    let (module, launcher) = *named(sources, member).first()?;
    Some(format!(
        "`{}` in {} is a host function, not a kernel; add `#[launcher]`, and write its stream as \
         `#[stream] stream: Stream`",
        launcher.function.name, module.source
    ))
}

pub fn find<'a>(
    catalog: &'a Catalog,
    sources: &[&'a Module],
    declaration: &Declaration,
    member: &Member,
) -> syn::Result<CompiledKernel<'a>> {
    let name = &member.names[0];
    let refuse = |message| Err(Error::new_spanned(&member.tokens, message));
    let (module, launcher) = match named(sources, member)[..] {
        [only] => only,
        [] => return refuse(absent(catalog, sources, name)),
        [(first, _), ..] => {
            return refuse(format!(
                "`{name}` is in more than one source; {}",
                how_to_choose(catalog, first)
            ));
        }
    };
    let kernel = &launcher.function;
    let count = declaration.kernel_params().count();
    if count != kernel.params.len() {
        let signature = kernel.signature().replace("CUstream_st*", "cudaStream_t");
        return refuse(format!(
            "`{name}` is declared with {count} parameter(s); make them match the C++, the stream included:\n    {signature}"
        ));
    }
    match (&declaration.result, &launcher.result) {
        (None, Some(cpp)) => {
            let ty = super::contents::own_layout(cpp.ty).rust_type("T");
            refuse(format!(
                "`{name}` returns `{}`; add `-> {ty}`",
                cpp.spelling
            ))
        }
        (Some(result), None) => Err(Error::new_spanned(
            &result.ty,
            format!("`{name}` returns nothing; remove this"),
        )),
        (_, result) => Ok(CompiledKernel {
            module,
            kernel,
            result: result.as_ref(),
        }),
    }
}

fn absent(catalog: &Catalog, sources: &[&Module], name: &str) -> String {
    if !catalog.find(name).is_empty() {
        return format!("`{name}` is a kernel, not a host function; remove `#[launcher]`");
    }
    let launchers = sources.iter().flat_map(|module| &module.launchers);
    let names = launchers.map(|launcher| &launcher.function.name);
    let nearest = names.min_by_key(|other| strsim::osa_distance(other, name));
    let nearest = nearest.map_or(String::new(), |nearest| {
        format!(" (the nearest is `{nearest}`)")
    });
    format!(
        "no launcher `{name}` was compiled{nearest}; a launcher is `extern \"C\"`, and build.rs adds its \
         source with `.host_file(..)`"
    )
}

/// The error for a parameter that breaks one of the rules that only launchers have.
pub fn flaw(is_launcher: bool, param: &Param, cpp: &cpp::Param) -> Option<String> {
    let (name, spelling) = (&param.ident, &cpp.spelling);
    match param.kind {
        ParamKind::Stream if cpp.can_hold_stream() => None,
        ParamKind::Stream => Some(format!(
            "the launcher takes `{spelling}` here, which cannot hold a stream; move `#[stream]` to the parameter that does"
        )),
        ParamKind::Slice { .. } if cpp.is_stream() && is_launcher => Some(format!(
            "the launcher takes `cudaStream_t` here; write `#[stream] {name}: Stream`"
        )),
        // What the host code writes on the host is not seen as it runs, so `const` must rule it out.
        ParamKind::Slice { mutable: false, .. }
            if param.host.is_some()
                && matches!(cpp.ty, cpp::Type::Pointer(_))
                && !param.vouched_read_only =>
        {
            Some(format!(
                "the launcher may write through `{name}` (`{spelling}`); write `{}`, or add \
                 `#[unsafe(read_only)]` if you know that it does not",
                type_text(&param.ty).replacen('&', "&mut ", 1)
            ))
        }
        _ => None,
    }
}

/// Whether a struct of slices stands for a pointer or a reference to that struct, which is on the host.
pub fn is_passed_by_address(declaration: &Declaration, param: &Param, cpp: &cpp::Param) -> bool {
    let layout = cpp.ty.layout();
    declaration.is_launcher
        && param.is_borrowing_value()
        && !matches!(cpp.ty, cpp::Type::Value(_))
        && (layout.kind, layout.indirection) == (Kind::Struct, 0)
}

/// One body passes a struct to every member of a family, so `members` must all take it in one way.
pub fn check_packing<'a>(
    declaration: &Declaration,
    param: &Param,
    members: impl Iterator<Item = &'a cpp::Param>,
) -> syn::Result<()> {
    let ways = Vec::from_iter(members.map(|cpp| is_passed_by_address(declaration, param, cpp)));
    if ways.contains(&true) && ways.contains(&false) {
        let message =
            "some members take this struct by its address and others do not; declare them apart";
        return Err(Error::new_spanned(&param.ty, message));
    }
    Ok(())
}
