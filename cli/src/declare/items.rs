//! Writes a block for each source, as rustfmt would lay it out.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use kernelbind_manifest::{Access, Kernel, Kind, Layout, Module, Param, Type, Variable};

use super::names::{self, Scope};
use super::types::Types;

/// rustfmt's limit, less the block's indentation.
const WIDTH: usize = 96;

pub struct Writer<'a> {
    modules: &'a [Module],
    /// For each C++ name, the source of each kernel or variable that has it.
    owners: HashMap<&'a str, Vec<&'a str>>,
    /// For each short Rust name, the C++ names that want it.
    claims: HashMap<String, Vec<&'a str>>,
    scope: Scope,
    types: Types,
}

impl<'a> Writer<'a> {
    pub fn new(modules: &'a [Module]) -> Self {
        let (mut owners, mut claims) = (HashMap::<_, Vec<_>>::new(), HashMap::<_, Vec<_>>::new());
        for module in modules {
            let kernels = module.kernels.iter().map(|kernel| &*kernel.name);
            for name in kernels.chain(variables(module).map(|variable| &*variable.name)) {
                owners.entry(name).or_default().push(&*module.source);
                claims.entry(names::module(name)).or_default().push(name);
            }
        }
        Self {
            modules,
            owners,
            claims,
            scope: Scope::of_items(),
            types: Types::default(),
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

    fn block(&mut self, module: &Module) -> String {
        // nvcc's own order varies with its version.
        let mut kernels: Vec<_> = module.kernels.iter().collect();
        kernels.sort_by_cached_key(|kernel| kernel.signature());
        let mut variables: Vec<_> = variables(module).collect();
        variables.sort_by_key(|variable| &variable.name);

        let mut items = Vec::new();
        items.extend(variables.iter().map(|it| self.variable(module, it)));
        items.extend(kernels.iter().map(|it| self.kernel(module, it)));
        let source = &module.source;
        if items.is_empty() {
            return format!("\n// {source} has no kernels.\n");
        }
        let indent = |lines: &Vec<String>| -> String {
            lines.iter().map(|line| format!("    {line}\n")).collect()
        };
        let items = items.iter().map(indent).collect::<Vec<_>>().join("\n");
        format!("\n// {source}\n#[kernel]\nunsafe extern \"C\" {{\n{items}}}\n")
    }

    fn variable(&mut self, module: &Module, variable: &Variable) -> Vec<String> {
        let layout = variable.ty.map(|ty| Layout {
            indirection: ty.layout().indirection + usize::from(!matches!(ty, Type::Value(_))),
            ..ty.layout()
        });
        let (element, each) = match (layout, &variable.spelling) {
            (Some(layout), Some(spelling)) if layout.kind != Kind::Unsupported => (
                self.types.element(spelling, layout, &mut self.scope),
                if layout.indirection > 0 {
                    8
                } else {
                    layout.size
                },
            ),
            _ => ("u8".into(), 1),
        };
        let ty = match variable.size / each.max(1) {
            1 => element,
            count => format!("[{element}; {count}]"),
        };
        let ident = self.ident(module, &variable.name);
        let mut lines = self.binding(
            module,
            &ident,
            &variable.name,
            self.is_shared(module, &variable.name),
        );
        lines.push(format!("pub static {ident}: {ty};"));
        lines
    }

    fn kernel(&mut self, module: &Module, kernel: &Kernel) -> Vec<String> {
        let is_unsupported = |param: &&Param| param.ty.layout().kind == Kind::Unsupported;
        if let Some(param) = kernel.params.iter().find(is_unsupported) {
            return vec![format!(
                "// `{}` cannot be declared, since Rust has no match for `{}`.",
                kernel.name, param.spelling
            )];
        }
        let mut lines = Vec::new();
        if kernel.opaque || kernel.follows_fields() {
            lines.push("// Opaque: it uses memory that no pointer parameter supplies. To have that ordered,".into());
            lines.push(
                "// add a last parameter of type `Pointees` and list the memory at each launch."
                    .into(),
            );
        }
        let ident = self.ident(module, &kernel.name);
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

        let params = self.params(kernel);
        let texts: Vec<&str> = params.iter().map(|(_, text)| &**text).collect();
        let line = format!("pub fn {ident}({});", texts.join(", "));
        if line.len() <= WIDTH && params.iter().all(|(notes, _)| notes.is_empty()) {
            lines.push(line);
        } else {
            lines.push(format!("pub fn {ident}("));
            for (notes, text) in params {
                lines.extend(notes.iter().map(|note| format!("    // {note}")));
                lines.push(format!("    {text},"));
            }
            lines.push(");".into());
        }
        lines
    }

    /// Each parameter, after the lines of its comment.
    fn params(&mut self, kernel: &Kernel) -> Vec<(Vec<String>, String)> {
        let mut scope = Scope::of_parameters();
        // C++ names come first, so that one which is made up cannot displace them.
        let named = kernel
            .params
            .iter()
            .map(|param| Some(scope.take(param.name.as_ref()?)));
        let named: Vec<Option<String>> = named.collect();
        let params = kernel.params.iter().zip(named).enumerate();
        let written = params.map(|(index, (param, name))| {
            let name = name.unwrap_or_else(|| scope.take(&format!("arg{index}")));
            let (spelling, layout) = (&param.spelling, param.ty.layout());
            if let Type::Value(_) = param.ty {
                let ty = self.types.value(spelling, layout, &mut self.scope);
                return (Vec::new(), format!("{name}: {ty}"));
            }
            let element = self.types.element(spelling, layout, &mut self.scope);
            let place = param
                .store
                .as_ref()
                .map_or(String::new(), |line| format!(" at {line}"));
            let notes = match (param.access, param.ty) {
                (Access::ReadOnly, _) => return (Vec::new(), format!("{name}: &[{element}]")),
                (Access::Unknown, _) => vec![
                    format!("Unknown: the build loses track of this pointer{place}."),
                    format!(
                        "If it is only read, write `#[unsafe(read_only)] {name}: &[{element}]`."
                    ),
                ],
                (_, Type::ConstPointer(_)) => vec![format!("`const`, but written{place}.")],
                _ => Vec::new(),
            };
            (notes, format!("{name}: &mut [{element}]"))
        });
        written.collect()
    }

    /// The short name, after the namespace or the file where others want it too.
    fn ident(&mut self, module: &Module, name: &str) -> String {
        let mut ident = names::module(name);
        let has_rival = self.claims[&ident].iter().any(|other| *other != name);
        if let Some(namespace) = names::namespace(name).filter(|_| has_rival) {
            ident = format!("{}_{ident}", names::module(namespace));
        }
        if self.is_shared(module, name) {
            let file = self.suffix(module).with_extension("");
            ident = format!("{}_{ident}", names::module(&file.to_string_lossy()));
        }
        self.scope.take(&ident)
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

fn variables(module: &Module) -> impl Iterator<Item = &Variable> {
    module
        .variables
        .iter()
        .filter(|variable| variable.declarable)
}

/// The oldest architecture with the kernel, if an older one lacks it.
fn min_arch<'a>(module: &Module, kernel: &'a Kernel) -> Option<&'a String> {
    let oldest = &module.images.first()?.arch;
    kernel.archs.first().filter(|arch| *arch != oldest)
}
