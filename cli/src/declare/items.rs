//! Writes a block for each source, as rustfmt would lay it out.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use kernelbind_manifest::{Access, Kernel, Kind, Launcher, Module, Param, Struct, Type, Variable};

use super::names::{self, Scope};
use super::pointers::Verdict;
use super::types::{Cpp, TENSOR_MAP_NOTE, Types};
use super::{instances, launchers};

/// rustfmt's limit, less the block's indentation.
const WIDTH: usize = 96;

pub struct Writer<'a> {
    modules: &'a [Module],
    /// For each C++ name, the source of each kernel or variable that has it.
    owners: HashMap<&'a str, Vec<&'a str>>,
    /// For each short Rust name, the C++ names that want it, without their template arguments.
    claims: HashMap<String, Vec<&'a str>>,
    /// For each source and symbol, what tells the kernel from the other instances and overloads of its name.
    suffixes: HashMap<(&'a str, &'a str), String>,
    types: Types<'a>,
}

impl<'a> Writer<'a> {
    pub fn new(modules: &'a [Module]) -> Self {
        let (mut owners, mut claims) = (HashMap::<_, Vec<_>>::new(), HashMap::<_, Vec<_>>::new());
        let (mut types, mut suffixes) = (Types::new(modules), HashMap::new());
        for module in modules {
            let launchers = module.launchers.iter().map(|launcher| &launcher.function);
            let functions = kernels(module).iter().chain(launchers);
            let kernels = functions.map(|function| &*function.name);
            for name in kernels.chain(variables(module).map(|variable| &*variable.name)) {
                owners.entry(name).or_default().push(&*module.source);
                let template = template(name);
                claims
                    .entry(names::module(template))
                    .or_default()
                    .push(template);
            }
            let mut groups = HashMap::<_, Vec<&Kernel>>::new();
            for kernel in &module.kernels {
                groups
                    .entry(template(&kernel.name))
                    .or_default()
                    .push(kernel);
                for param in &kernel.params {
                    types.verdicts.add(module, param);
                }
            }
            for group in groups.values() {
                let keys = group.iter().map(|kernel| (&*module.source, &*kernel.entry));
                suffixes.extend(keys.zip(instances::suffixes(group)));
            }
        }
        for module in modules {
            let params = module.launchers.iter().flat_map(|it| &it.function.params);
            for structure in params.filter_map(|param| module.structure(&param.definition)) {
                types.verdicts.add_by_const(module, structure);
            }
        }
        Self {
            modules,
            owners,
            claims,
            suffixes,
            types,
        }
    }

    pub fn write(mut self) -> String {
        let blocks: String = self
            .modules
            .iter()
            .map(|module| self.block(module))
            .collect();
        self.types.preamble() + &blocks
    }

    fn block(&mut self, module: &'a Module) -> String {
        // nvcc's own order varies with its version.
        let mut kernels: Vec<_> = kernels(module).iter().collect();
        kernels.sort_by_cached_key(|kernel| kernel.signature());
        let mut variables: Vec<_> = variables(module).collect();
        variables.sort_by_key(|variable| &variable.name);

        let mut items = Vec::new();
        items.extend(variables.iter().map(|it| self.variable(module, it)));
        items.extend(kernels.iter().map(|it| self.kernel(module, it)));
        let mut launchers = Vec::from_iter(&module.launchers);
        launchers.sort_by_key(|launcher| &launcher.function.name);
        items.extend(launchers.iter().map(|it| self.launcher(module, it)));
        for name in module.omitted.iter().filter(|_| !module.is_host) {
            items.push(vec![format!(
                "// `{name}` has no name that a declaration could give."
            )]);
        }
        let source = &module.source;
        if items.is_empty() {
            let wanted = if module.is_host {
                "launchers"
            } else {
                "kernels"
            };
            return format!("\n// {source} has no {wanted}.\n");
        }
        let indent = |lines: &Vec<String>| -> String {
            lines.iter().map(|line| format!("    {line}\n")).collect()
        };
        let items = items.iter().map(indent).collect::<Vec<_>>().join("\n");
        format!("\n// {source}\n#[kernel]\nunsafe extern \"C\" {{\n{items}}}\n")
    }

    fn variable(&mut self, module: &'a Module, variable: &'a Variable) -> Vec<String> {
        let (element, each) = match (variable.ty, &variable.spelling) {
            (Some(ty), Some(spelling)) if ty.layout().kind != Kind::Unsupported => {
                let cpp = Cpp {
                    module,
                    ty,
                    spelling,
                    definition: &variable.definition,
                };
                (self.types.plain(cpp), ty.size())
            }
            _ => ("u8".into(), 1),
        };
        let ty = match variable.size / each.max(1) {
            1 => element,
            count => format!("[{element}; {count}]"),
        };
        let ident = self.ident(module, &variable.name, "");
        let mut lines = self.binding(
            module,
            &ident,
            &variable.name,
            self.is_shared(module, &variable.name),
        );
        lines.push(format!("pub static {ident}: {ty};"));
        lines
    }

    fn kernel(&mut self, module: &'a Module, kernel: &'a Kernel) -> Vec<String> {
        if let Some(comment) = unsupported(&kernel.name, kernel.params.iter()) {
            return vec![comment];
        }
        let mut lines = Vec::new();
        if kernel.opaque {
            lines.push("// Opaque: it uses memory that no pointer parameter supplies. To have that ordered,".into());
            lines.push(
                "// add a last parameter of type `Pointees` and list the memory at each launch."
                    .into(),
            );
        }
        let suffix = self.suffixes[&(&*module.source, &*kernel.entry)].clone();
        let ident = self.ident(module, &kernel.name, &suffix);
        let overloads = self.owners[&*kernel.name]
            .iter()
            .filter(|source| **source == module.source);
        let name = match overloads.count() {
            1 => kernel.name.clone(),
            _ => kernel.signature(),
        };
        let min_arch = min_arch(module, kernel);
        let needs_source =
            self.is_shared(module, &kernel.name) || (min_arch.is_some() && self.modules.len() > 1);
        lines.extend(self.binding(module, &ident, &name, needs_source));
        lines.extend(min_arch.map(|arch| format!("#[min_arch = {arch:?}]")));

        let mut images = kernel.attributes.iter();
        if images.any(|image| {
            image.compiled_out && min_arch.is_none_or(|arch| !is_older(module, &image.arch, arch))
        }) {
            lines.push(
                "// An `#if` leaves it nothing to do on an architecture of this build.".into(),
            );
            lines.push("#[intended(empty_body)]".into());
        }

        let mut params = Vec::new();
        for (param, name) in kernel.params.iter().zip(param_names(kernel)) {
            let (notes, ty) = self.param(module, param, &name);
            params.push((notes, format!("{name}: {ty}")));
        }
        lines.extend(signature(&ident, params, ""));
        lines
    }

    fn launcher(&mut self, module: &'a Module, launcher: &'a Launcher) -> Vec<String> {
        let Launcher { function, result } = launcher;
        if let Some(comment) = unsupported(&function.name, function.params.iter().chain(result)) {
            return vec![comment];
        }
        let (stream, mut params) = (launchers::stream(launcher), Vec::new());
        let mut has_slices = false;
        for (index, (param, name)) in function
            .params
            .iter()
            .zip(param_names(function))
            .enumerate()
        {
            if stream == Some(index) {
                self.types.imports.insert("Stream");
                let text = format!("#[stream] {name}: Stream");
                params.push((launchers::stream_notes(param), text));
            } else {
                let (notes, ty) = launchers::param(&mut self.types, module, param);
                has_slices |= ty.starts_with("&[") || ty.starts_with("&mut [");
                params.push((notes, format!("{name}: {ty}")));
            }
        }
        let result = result.as_ref().map_or(String::new(), |result| {
            format!(" -> {}", self.types.plain(Cpp::of_param(module, result)))
        });

        let mut lines = Vec::new();
        if has_slices {
            lines.extend(launchers::POINTERS_NOTE.map(String::from));
        }
        lines.push("#[launcher]".into());
        let ident = self.ident(module, &function.name, "");
        let needs_source = self.is_shared(module, &function.name);
        lines.extend(self.binding(module, &ident, &function.name, needs_source));
        lines.extend(signature(&ident, params, &result));
        lines
    }

    /// A parameter's comment and type.
    fn param(&mut self, module: &'a Module, param: &'a Param, name: &str) -> (Vec<String>, String) {
        let cpp = Cpp::of_param(module, param);
        if let Type::Value(_) = param.ty {
            let is_map = module
                .structure(&param.definition)
                .is_some_and(Struct::is_tensor_map);
            let is_written = param
                .fields
                .iter()
                .any(|field| field.access != Access::ReadOnly);
            let notes = Vec::from_iter(is_map.then(|| TENSOR_MAP_NOTE.into()));
            return (notes, self.types.value(cpp, "'_", is_written));
        }
        let (verdict, element) = (Verdict::of(param), self.types.element(cpp));
        let vouch = format!("write `#[unsafe(read_only)] {name}: &[{element}]`");
        let marker = if verdict.is_mutable() { "mut " } else { "" };
        (
            verdict.notes(param.ty, &vouch),
            format!("&{marker}[{element}]"),
        )
    }

    /// The short name and `suffix`, after the namespace or the file where others want that name too.
    fn ident(&mut self, module: &Module, name: &str, suffix: &str) -> String {
        let mut ident = names::module(template(name));
        let has_rival = self.claims[&ident]
            .iter()
            .any(|other| *other != template(name));
        ident += suffix;
        if let Some(namespace) = names::namespace(name).filter(|_| has_rival) {
            ident = format!("{}_{ident}", names::module(namespace));
        }
        if self.is_shared(module, name) {
            let file = self.suffix(module).with_extension("");
            ident = format!("{}_{ident}", names::module(&file.to_string_lossy()));
        }
        self.types
            .scope
            .take_any(&[ident.clone(), ident + "_kernel"])
    }

    /// The attributes that lead from `ident` to the C++ item.
    fn binding(&self, module: &Module, ident: &str, name: &str, needs_source: bool) -> Vec<String> {
        let mut lines = Vec::new();
        if ident.trim_start_matches("r#") != name {
            lines.push(format!("#[name = {name:?}]"));
        }
        if needs_source {
            let suffix = self.suffix(module).to_string_lossy().replace('\\', "/");
            lines.push(format!("#[source = {suffix:?}]"));
        }
        lines
    }

    fn is_shared(&self, module: &Module, name: &str) -> bool {
        self.owners[name]
            .iter()
            .any(|source| *source != module.source)
    }

    /// The shortest end of a source's path that no other source has.
    fn suffix(&self, module: &Module) -> PathBuf {
        let parts: Vec<_> = Path::new(&module.source).iter().collect();
        let mut ends = (0..parts.len())
            .rev()
            .map(|start| PathBuf::from_iter(&parts[start..]));
        let is_unique = |end: &PathBuf| {
            let sources = self.modules.iter().map(|other| Path::new(&other.source));
            sources.filter(|source| source.ends_with(end)).count() == 1
        };
        ends.find(is_unique)
            .unwrap_or_else(|| module.source.clone().into())
    }
}

/// The kernels that get declarations. A host file's are left to its launchers.
fn kernels(module: &Module) -> &[Kernel] {
    if module.is_host { &[] } else { &module.kernels }
}

/// The comment for a function that has one of `params`, if Rust has no match for it.
fn unsupported<'a>(name: &str, mut params: impl Iterator<Item = &'a Param>) -> Option<String> {
    let param = params.find(|param| param.ty.layout().kind == Kind::Unsupported)?;
    Some(format!(
        "// `{name}` cannot be declared, since Rust has no match for `{}`.",
        param.spelling
    ))
}

/// Each parameter's Rust name.
fn param_names(function: &Kernel) -> Vec<String> {
    let mut scope = Scope::of_parameters();
    // C++ names come first, so that one which is made up cannot displace them.
    let params = function.params.iter();
    let named = Vec::from_iter(params.map(|param| Some(scope.take(param.name.as_ref()?))));
    let named = named.into_iter().enumerate();
    named
        .map(|(index, name)| name.unwrap_or_else(|| scope.take(&format!("arg{index}"))))
        .collect()
}

/// The lines of a function. Each of `params` comes after the lines of its comment.
fn signature(ident: &str, params: Vec<(Vec<String>, String)>, result: &str) -> Vec<String> {
    let texts: Vec<&str> = params.iter().map(|(_, text)| &**text).collect();
    let line = format!("pub fn {ident}({}){result};", texts.join(", "));
    if line.len() <= WIDTH && params.iter().all(|(notes, _)| notes.is_empty()) {
        return vec![line];
    }
    let mut lines = vec![format!("pub fn {ident}(")];
    for (notes, text) in params {
        lines.extend(notes.iter().map(|note| format!("    // {note}")));
        lines.push(format!("    {text},"));
    }
    lines.push(format!("){result};"));
    lines
}

fn variables(module: &Module) -> impl Iterator<Item = &Variable> {
    module
        .variables
        .iter()
        .filter(|variable| variable.declarable)
}

/// `ns::scale<float, 4>` gives `ns::scale`.
fn template(name: &str) -> &str {
    name.split('<').next().unwrap_or(name)
}

/// The oldest architecture where the kernel has a body, if an older one lacks the kernel or its body.
fn min_arch<'a>(module: &Module, kernel: &'a Kernel) -> Option<&'a String> {
    let with_body = kernel.attributes.iter().find(|image| !image.compiled_out);
    let arch = &with_body.or(kernel.attributes.first())?.arch;
    (*arch != module.images.first()?.arch).then_some(arch)
}

fn is_older(module: &Module, arch: &str, than: &str) -> bool {
    let position = |arch: &str| module.images.iter().position(|image| image.arch == arch);
    position(arch) < position(than)
}
