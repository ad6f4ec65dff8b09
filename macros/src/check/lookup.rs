//! Finds the compiled kernel that a name stands for, or says what to do about it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use kernelbind_manifest::{Module, stem};
use syn::{Error, LitStr};

use super::catalog::{Catalog, CompiledKernel};
use super::host;
use crate::parse::host::{KERNEL_TAKES_NO_STREAM, names_stream};
use crate::parse::model::{Declaration, Member, Origin};

/// The sources that a `#[source]` and a `#[build]` allow.
pub fn sources<'a>(catalog: &'a Catalog, origin: &Origin) -> syn::Result<Vec<&'a Module>> {
    let mut sources = match &origin.source {
        Some(source) => by_path(catalog, source)?,
        None => catalog.modules().iter().collect(),
    };
    if let Some(build) = &origin.build {
        let names: BTreeSet<_> = sources.iter().flat_map(|source| &source.build).collect();
        let name = build.value();
        if !names.contains(&name) {
            let list: String = names.iter().map(|name| format!("\n    {name}")).collect();
            let others = if list.is_empty() {
                ""
            } else {
                ", or write one of these:"
            };
            let scope = if origin.source.is_some() {
                " of that source"
            } else {
                ""
            };
            return Err(Error::new_spanned(
                build,
                format!(
                    "no `Build`{scope} is named `{name}`; add `.name({name:?})` in build.rs{others}{list}"
                ),
            ));
        }
        sources.retain(|source| source.build.as_ref() == Some(&name));
    }
    Ok(sources)
}

fn by_path<'a>(catalog: &'a Catalog, source: &LitStr) -> syn::Result<Vec<&'a Module>> {
    let suffix = source.value();
    let named = named_by(catalog, Path::new(&suffix));
    if named.is_empty() {
        let all = catalog.modules().iter();
        let list: String = all
            .map(|module| format!("\n    {}", label(module)))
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
    if declaration.is_launcher {
        return host::find(catalog, sources, declaration, member).map(Some);
    }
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
        if let Some(message) = host::mistaken_for_kernel(sources, member) {
            return refuse(message);
        }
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
    let stream = declaration
        .params
        .iter()
        .find(|param| names_stream(&param.ty));
    if let ([], Some(stream)) = (&fitting[..], stream) {
        return Err(Error::new_spanned(&stream.ty, KERNEL_TAKES_NO_STREAM));
    }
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
        [first, ..] => format!(
            "`{name}` is in more than one source; {}:{}",
            how_to_choose(catalog, first.module),
            list(&fitting)
        ),
    })
}

fn list(kernels: &[CompiledKernel<'_>]) -> String {
    let line = |found: &CompiledKernel<'_>| {
        format!(
            "\n    {} in {}",
            found.kernel.signature(),
            label(found.module)
        )
    };
    kernels.iter().map(line).collect()
}

/// The source's path, with the name of its `Build` if it has one.
fn label(module: &Module) -> String {
    match &module.build {
        Some(build) => format!("{} of the build `{build}`", module.source),
        None => module.source.clone(),
    }
}

/// Tells the user how to choose `module` among others that have the same name in them.
pub fn how_to_choose(catalog: &Catalog, module: &Module) -> String {
    match selector(catalog, module) {
        Some(attributes) => format!("choose one, as in `{attributes}`"),
        None => NAME_THE_BUILDS.into(),
    }
}

/// Tells the user how to reach `module`, which the declaration's attributes rule out.
pub fn how_to_reach(catalog: &Catalog, module: &Module) -> String {
    match selector(catalog, module) {
        Some(attributes) => format!("write `{attributes}`"),
        None => NAME_THE_BUILDS.into(),
    }
}

const NAME_THE_BUILDS: &str = "the file is compiled more than once, so give each `Build` a `.name(..)` \
    in build.rs, and choose one with `#[build = \"..\"]`";

/// The attributes that select `module` alone, if any do.
fn selector(catalog: &Catalog, module: &Module) -> Option<String> {
    let parts: Vec<_> = Path::new(&module.source).iter().collect();
    let mut suffixes = (0..parts.len())
        .rev()
        .map(|start| PathBuf::from_iter(&parts[start..]));
    // The shortest end of the path that no other file shares.
    let suffix = suffixes.find(|suffix| {
        let named = named_by(catalog, suffix);
        named.iter().all(|other| other.source == module.source)
    })?;
    let source = format!("#[source = \"{}\"]", suffix.display()).replace('\\', "/");
    let mut others = named_by(catalog, &suffix);
    others.retain(|other| !std::ptr::eq(*other, module));
    if others.is_empty() {
        return Some(source);
    }
    let build = module.build.as_ref()?;
    let is_unique = others.iter().all(|other| other.build != module.build);
    is_unique.then(|| format!("{source} #[build = {build:?}]"))
}

/// Lists where a kernel was looked for, since an `#if` may have left it out of those builds.
fn searched(sources: &[&Module]) -> String {
    const MOST: usize = 8;
    let mut text =
        "\nif an `#if` leaves it out, add an `.arch(..)` or a `.define(..)` in build.rs, \
        or declare its `min_arch`; the search covered:"
            .to_string();
    for source in sources.iter().take(MOST) {
        let archs: Vec<&str> = source.images.iter().map(|image| &*image.arch).collect();
        text += &format!("\n    {}, for {}", label(source), archs.join(", "));
    }
    if sources.len() > MOST {
        text += &format!("\n    and {} more sources", sources.len() - MOST);
    }
    text
}

/// The end of the message for a kernel that is not in `sources`.
fn advice(catalog: &Catalog, sources: &[&Module], declaration: &Declaration, name: &str) -> String {
    if let Some(found) = catalog.find(name).first() {
        return format!(" from that source; {}", how_to_reach(catalog, found.module));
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
    let mut omitted = sources.iter().flat_map(|source| &source.omitted);
    if let Some(instance) = omitted.find(|instance| stem(instance) == stem(name)) {
        return format!(
            " that Rust can name (`{instance}` has a type with no name, such as a lambda's); use a named struct in its place"
        );
    }
    let guess = match catalog.nearest(name) {
        None => String::new(),
        Some(nearest) if declaration.is_family() => format!(
            " (the nearest is `{}`); leave this member out, or spell its type with `as \"..\"`",
            nearest.name
        ),
        Some(nearest) if name.ends_with(')') => {
            format!("; did you mean `{}`?", nearest.signature())
        }
        Some(nearest) if nearest.name.contains([':', '<']) => {
            format!("; did you mean `#[name = \"{}\"]`?", nearest.name)
        }
        Some(nearest) => format!("; did you mean `{}`?", nearest.name),
    };
    guess + &searched(sources)
}
