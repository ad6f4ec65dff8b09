//! Finds the C++ variable that a `static` stands for.

use kernelbind_manifest::{self as cpp, Kind, Layout, Module};
use quote::ToTokens;
use syn::ext::IdentExt;

use super::catalog::Catalog;
use super::contents::own_layout;
use super::lookup;
use super::parameter::suggestion;
use crate::parse::Variable;
use crate::parse::model::ParamKind;
use crate::syntax::type_text;

pub struct VariableBinding<'a> {
    pub module: &'a Module,
    pub variable: &'a cpp::Variable,
    /// The layout of its innermost element, if Rust has a match for that type.
    pub layout: Option<Layout>,
    /// The error to give if the declared type turns out to have another size or layout.
    pub mismatch: String,
}

pub fn bind<'a>(declared: &Variable, catalog: &'a Catalog) -> syn::Result<VariableBinding<'a>> {
    let (module, variable) = find(declared, catalog)?;
    let (name, ty, size) = (
        declared.item.ident.unraw(),
        &declared.item.ty,
        variable.size,
    );
    let layout = variable.ty.map(own_layout);
    let layout = layout.filter(|layout| layout.kind != Kind::Unsupported);
    let advice = match (layout, &variable.spelling) {
        (Some(layout), Some(spelling)) => {
            let (one, each) = (
                suggestion(ParamKind::Value, layout),
                if layout.indirection > 0 {
                    8
                } else {
                    layout.size
                },
            );
            match size / each.max(1) {
                1 => format!("is one `{spelling}`; write {one}"),
                count => {
                    format!("is {count} of `{spelling}`; write an array of {count}, each {one}")
                }
            }
        }
        _ => format!("has {size} bytes; write a type of that size"),
    };
    let mismatch = format!(
        "`{name}` is declared as `{}`, but the variable {advice}",
        type_text(ty)
    );
    Ok(VariableBinding {
        module,
        variable,
        layout,
        mismatch,
    })
}

fn find<'a>(
    declared: &Variable,
    catalog: &'a Catalog,
) -> syn::Result<(&'a Module, &'a cpp::Variable)> {
    let (name, tokens) = match &declared.name {
        Some(name) => (name.value(), name.to_token_stream()),
        None => (
            declared.item.ident.unraw().to_string(),
            declared.item.ident.to_token_stream(),
        ),
    };
    let sources = lookup::sources(catalog, &declared.origin)?;
    let all = sources.iter().flat_map(|&module| {
        module
            .variables
            .iter()
            .map(move |variable| (module, variable))
    });
    let all = all.filter(|(_, variable)| variable.declarable);
    let named: Vec<_> = all
        .clone()
        .filter(|(_, variable)| variable.name == name.trim_start_matches("::"))
        .collect();
    let has_it = |module: &&Module| {
        module
            .variables
            .iter()
            .any(|variable| variable.declarable && variable.name == name)
    };
    let elsewhere: Vec<_> = catalog.modules().iter().filter(has_it).collect();
    let message = match named[..] {
        [only] => return Ok(only),
        [] if !elsewhere.is_empty() => {
            format!(
                "`{name}` is not in that source; {}",
                lookup::how_to_reach(catalog, elsewhere[0])
            )
        }
        [] => {
            let distance =
                |other: &str| strsim::osa_distance(&other.to_lowercase(), &name.to_lowercase());
            match all
                .map(|(_, variable)| &variable.name)
                .min_by_key(|other| distance(other))
            {
                Some(nearest) => format!(
                    "no variable `{name}` was compiled; did you mean `#[name = \"{nearest}\"]`?"
                ),
                None => format!(
                    "no variable `{name}` was compiled; define it as `__device__` or `__constant__` outside any function"
                ),
            }
        }
        [(module, _), ..] => format!(
            "`{name}` is in more than one source; {}",
            lookup::how_to_choose(catalog, module)
        ),
    };
    Err(syn::Error::new_spanned(tokens, message))
}
