//! Finds the compiled kernel that a name stands for, or says what to do about it.

use std::path::{Path, PathBuf};

use kernelbind_manifest::Module;
use syn::{Error, LitStr};

use super::catalog::{Catalog, CompiledKernel, stem};
use crate::parse::model::{Declaration, Member};

/// The sources that a `#[source]` allows.
pub fn sources<'a>(catalog: &'a Catalog, source: Option<&LitStr>) -> syn::Result<Vec<&'a Module>> {
    let all = catalog.modules().iter();
    let Some(source) = source else {
        return Ok(all.collect());
    };
    let suffix = source.value();
    let named = named_by(catalog, Path::new(&suffix));
    if named.is_empty() {
        let list: String = all
            .map(|module| format!("\n    {}", module.source))
            .collect();
        return Err(Error::new_spanned(
            source,
            format!("no source's path ends with `{suffix}`; write the end of one of these:{list}"),
        ));
    }
    Ok(named)
}

/// The sources with that very path, or else those whose paths end with it.
fn named_by<'a>(catalog: &'a Catalog, suffix: &Path) -> Vec<&'a Module> {
    let ending = catalog
        .modules()
        .iter()
        .filter(|module| Path::new(&module.source).ends_with(suffix));
    let (exact, others): (Vec<_>, _) =
        ending.partition(|module| Path::new(&module.source) == suffix);
    if exact.is_empty() { others } else { exact }
}

/// The member's kernel, or `None` if it needs an architecture that `sources` were not built for.
pub fn find<'a>(
    catalog: &'a Catalog,
    sources: &[&'a Module],
    declaration: &Declaration,
    member: &Member,
) -> syn::Result<Option<CompiledKernel<'a>>> {
    let is_in_sources = |found: &CompiledKernel<'_>| {
        sources
            .iter()
            .any(|source| std::ptr::eq(*source, found.module))
    };
    let candidate = member.names.iter().find_map(|name| {
        let named: Vec<_> = catalog
            .find(name)
            .into_iter()
            .filter(is_in_sources)
            .collect();
        (!named.is_empty()).then_some((name, named))
    });
    let refuse = |message| Err(Error::new_spanned(&member.tokens, message));
    let Some((name, named)) = candidate else {
        let name = &member.names[0];
        let Some(arch) = &member.min_arch else {
            return refuse(format!(
                "no kernel `{name}` was compiled{}",
                advice(catalog, sources, declaration, name)
            ));
        };
        let mut images = sources
            .iter()
            .flat_map(|source| source.images.iter().map(move |image| (source, image)));
        let Some((source, image)) = images.find(|(_, image)| arch.is_met_by(&image.arch)) else {
            return Ok(None);
        };
        let elsewhere = if sources.len() > 1 {
            " (if it belongs to another source, name that with `#[source = \"..\"]`)"
        } else {
            ""
        };
        return refuse(format!(
            "`{name}` should exist from {} on, but {} was built for {} without it{elsewhere}{}",
            arch.0,
            source.source,
            image.arch,
            advice(catalog, sources, declaration, name)
        ));
    };

    let count = declaration.kernel_params().count();
    let fitting: Vec<_> = named
        .iter()
        .copied()
        .filter(|found| found.kernel.params.len() == count)
        .collect();
    refuse(match fitting[..] {
        [only] => return Ok(Some(only)),
        [] => format!(
            "`{name}` is declared with {count} parameter(s); make them match the C++:{}",
            list(&named)
        ),
        [first, ..]
            if fitting
                .iter()
                .all(|found| std::ptr::eq(found.module, first.module)) =>
        {
            format!(
                "`{name}` is overloaded; choose one, as in `#[name = \"{}\"]`:{}",
                first.kernel.signature(),
                list(&fitting)
            )
        }
        [first, ..] => match suffix(catalog, first.module) {
            Some(suffix) => format!(
                "`{name}` is in more than one source; choose one, as in `#[source = \"{suffix}\"]`:{}",
                list(&fitting)
            ),
            None => format!(
                "`{name}` is in a source that was compiled twice; rename one, with `.define(..)` if need be:{}",
                list(&fitting)
            ),
        },
    })
}

fn list(kernels: &[CompiledKernel<'_>]) -> String {
    let line = |found: &CompiledKernel<'_>| {
        format!(
            "\n    {} in {}",
            found.kernel.signature(),
            found.module.source
        )
    };
    kernels.iter().map(line).collect()
}

/// The shortest end of a source's path that no other source shares.
pub fn suffix(catalog: &Catalog, module: &Module) -> Option<String> {
    let parts: Vec<_> = Path::new(&module.source).iter().collect();
    let mut suffixes = (0..parts.len())
        .rev()
        .map(|start| PathBuf::from_iter(&parts[start..]));
    let unique = suffixes.find(
        |suffix| matches!(named_by(catalog, suffix)[..], [only] if std::ptr::eq(only, module)),
    );
    unique.map(|suffix| suffix.display().to_string().replace('\\', "/"))
}

/// The end of the message for a kernel that is not in `sources`.
fn advice(catalog: &Catalog, sources: &[&Module], declaration: &Declaration, name: &str) -> String {
    if let Some(found) = catalog.find(name).first() {
        let suffix = suffix(catalog, found.module).unwrap_or_else(|| found.module.source.clone());
        return format!(" from that source; write `#[source = \"{suffix}\"]`");
    }
    if name.contains('<') && !name.ends_with(')') {
        let has_instance = |source: &&&Module| {
            source
                .kernels
                .iter()
                .any(|kernel| kernel.name.contains('<') && stem(&kernel.name) == stem(name))
        };
        let file = match (
            &sources.iter().filter(has_instance).collect::<Vec<_>>()[..],
            sources,
        ) {
            (&[only], _) | ([], [only]) => format!("{:?}", only.source),
            _ => "FILE".into(),
        };
        let unknown = if file == "FILE" {
            ", where FILE is the source that defines the template"
        } else {
            ""
        };
        return format!("; add `.instantiate({file}, {name:?})` in build.rs{unknown}");
    }
    match catalog.nearest(name) {
        None => "; the build found no kernel at all".into(),
        Some(nearest) if declaration.is_family() => format!(
            " (the nearest is `{}`); leave this member out, spell its type with `as \"..\"`, or give it a `min_arch`",
            nearest.name
        ),
        Some(nearest) if name.ends_with(')') => {
            format!("; did you mean `{}`?", nearest.signature())
        }
        Some(nearest) if nearest.name.contains([':', '<']) => {
            format!("; did you mean `#[name = \"{}\"]`?", nearest.name)
        }
        Some(nearest) => format!("; did you mean `{}`?", nearest.name),
    }
}
