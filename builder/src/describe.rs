//! Turns nvcc's intermediate files into a module of the manifest.

use std::cell::LazyCell;
use std::collections::HashMap;
use std::iter;
use std::path::PathBuf;

use kernelbind_manifest::{Attributes, FieldAccess, Kernel, Module, Param, Type, Variable};

use crate::error::Problem;
use crate::lowered::{Functions, Lowered, Parameter, source_name};
use crate::ptx::{Effects, Global, ParamUse, Program, Writers};
use crate::signature::{self, Signature, Stubs};
use crate::source_lines::SourceLines;
use crate::types::{self, Described, Subject};

/// What nvcc left of one source for one architecture.
pub struct Intermediates<'a> {
    /// The source's path as build.rs gave it.
    pub file: &'a str,
    pub arch: &'a str,
    pub ptx: &'a str,
    pub stubs: &'a str,
    pub lowered: &'a str,
    /// The source and its headers.
    pub inputs: &'a [PathBuf],
}

/// A kernel of the PTX, with what the other files say of it.
struct Entry<'a> {
    symbol: &'a str,
    /// `None` if the kernel cannot be named. It then has no `params` either.
    signature: Option<Signature>,
    params: Vec<EntryParam>,
}

struct EntryParam {
    name: Option<String>,
    described: Described,
    /// Where it holds pointers and tensor maps, if it is a struct.
    field_offsets: Vec<usize>,
}

impl EntryParam {
    fn is_pointer(&self) -> bool {
        !matches!(self.described.ty, Type::Value(_))
    }
}

impl Intermediates<'_> {
    /// The module has no image yet. `compile` is that of [`types::resolve`].
    pub fn describe(
        &self,
        instances: &[String],
        compile: impl FnOnce(&str) -> Result<String, Problem>,
    ) -> Result<Module, Problem> {
        let program = Program::parse(self.ptx);
        if let Some(symbol) = program.undefined_symbols().next() {
            return Err(Problem::Undefined {
                symbol: source_name(symbol),
                file: self.file.into(),
            });
        }
        let lowered = Lowered::parse(self.lowered);
        let registered = signature::registered_variables(self.stubs);
        let writers =
            |symbol: &str| match (lowered.variable(symbol), registered.contains_key(symbol)) {
                (Some(element), _) if element.is_const => Writers::Nobody,
                (_, true) => Writers::HostAndKernels,
                (Some(_), false) => Writers::Kernels,
                (None, false) => Writers::Nobody,
            };
        let mut entries = self.entries(&program)?;

        // The types come before the analysis, which must know where each struct has its pointers.
        let symbols = program.variables.iter().map(|variable| variable.name);
        let typed_variables: Vec<(&str, Option<String>)> = symbols
            .filter(|symbol| matches!(writers(symbol), Writers::HostAndKernels))
            .filter_map(|symbol| Some((symbol, lowered.variable(symbol)?.spelling)))
            .collect();
        let mut subjects = Vec::new();
        for entry in &entries {
            subjects.extend(entry.subjects(&lowered));
        }
        subjects.extend(typed_variables.iter().map(|(symbol, spelling)| Subject {
            spelling: spelling.as_deref(),
            cpp: &registered[symbol],
            lowered: lowered.variables[symbol],
        }));
        let prelude = signature::typedefs(self.stubs);
        let (described, definitions) = types::resolve(&subjects, &lowered, &prelude, compile)?;

        let mut described = described.into_iter();
        for entry in &mut entries {
            let count = entry
                .signature
                .as_ref()
                .map_or(0, |signature| signature.params.len());
            let names = entry.lowered_params(&lowered);
            for (index, described) in described.by_ref().take(count).enumerate() {
                entry.params.push(EntryParam {
                    name: names.get(index).and_then(|param| param.name.clone()),
                    field_offsets: types::pointer_offsets(&described, &definitions),
                    described,
                });
            }
        }
        let symbols = typed_variables.iter().map(|(symbol, _)| *symbol);
        let mut variable_types: HashMap<&str, Described> = symbols.zip(described).collect();

        let pointers = |kernel: usize, index: usize| match entries[kernel].params.get(index) {
            Some(param) if param.is_pointer() => vec![0],
            Some(param) => param.field_offsets.clone(),
            None => Vec::new(),
        };
        let analysis = program.analyse(pointers, writers);
        let variables = analysis.variables.iter().map(|global| {
            variable(
                global,
                registered.contains_key(global.symbol),
                variable_types.remove(global.symbol),
            )
        });
        let mut module = Module {
            source: self.file.into(),
            variables: variables.collect(),
            definitions,
            ..Module::default()
        };
        self.add_kernels(&mut module, entries, analysis.kernels);
        self.add_aliases(&mut module, instances, &lowered)?;
        Ok(module)
    }

    fn entries<'p>(&self, program: &Program<'p>) -> Result<Vec<Entry<'p>>, Problem> {
        let stubs = Stubs::parse(self.stubs, program.kernels().map(|(symbol, _)| symbol));
        let mut entries = Vec::new();
        for (symbol, count) in program.kernels() {
            let signature = stubs
                .signature(symbol)
                .filter(|found| found.params.len() == count);
            if signature.is_none() && !signature::has_no_name(symbol) {
                return Err(Problem::NoSignature {
                    entry: symbol.into(),
                    file: self.file.into(),
                });
            }
            entries.push(Entry {
                symbol,
                signature,
                params: Vec::new(),
            });
        }
        Ok(entries)
    }

    fn add_kernels(&self, module: &mut Module, entries: Vec<Entry<'_>>, effects: Vec<Effects<'_>>) {
        let mut lines = SourceLines::new(self.inputs);
        let functions = LazyCell::new(|| Functions::parse(self.lowered));
        for (entry, effects) in iter::zip(entries, effects) {
            let Some(signature) = entry.signature else {
                module.omitted.push(source_name(entry.symbol));
                continue;
            };
            let attributes = Attributes {
                arch: self.arch.into(),
                compiled_out: effects.is_idle
                    && functions.has_conditional(
                        entry.symbol,
                        self.inputs,
                        lines.toolkit.as_deref(),
                    ),
                dynamic_shared: effects.dynamic_shared,
                block: effects.directives.block,
                cluster: effects.directives.cluster,
                grid_counts_clusters: effects.directives.blocks_are_clusters,
            };
            let params = iter::zip(entry.params, signature.params).zip(effects.params);
            let params =
                params.map(|((known, spelling), uses)| param(known, spelling, &uses, &mut lines));
            module.kernels.push(Kernel {
                name: signature.name,
                aliases: Vec::new(),
                entry: entry.symbol.into(),
                params: params.collect(),
                archs: vec![self.arch.into()],
                attributes: vec![attributes],
                opaque: effects.opaque,
                variables: effects.variables,
            });
        }
    }

    /// Gives each kernel the spellings under which build.rs asked for it.
    fn add_aliases(
        &self,
        module: &mut Module,
        instances: &[String],
        lowered: &Lowered<'_>,
    ) -> Result<(), Problem> {
        let symbols = module.kernels.iter().map(|kernel| kernel.entry.clone());
        let indices: HashMap<String, usize> = symbols.zip(0..).collect();
        for (number, instance) in instances.iter().enumerate() {
            let symbol = lowered.instances.get(&number);
            let Some(&index) = symbol.and_then(|symbol| indices.get(*symbol)) else {
                return Err(Problem::NotAKernel {
                    instance: instance.clone(),
                    file: self.file.into(),
                });
            };
            module.kernels[index].aliases.push(instance.clone());
        }
        Ok(())
    }
}

impl Entry<'_> {
    /// Its parameters in the lowered source, or none if they do not match its signature.
    fn lowered_params<'l>(&self, lowered: &'l Lowered<'_>) -> &'l [Parameter] {
        match (&self.signature, lowered.params.get(self.symbol)) {
            (Some(signature), Some(params)) if params.len() == signature.params.len() => params,
            _ => &[],
        }
    }

    /// The type of each parameter.
    fn subjects<'s>(&'s self, lowered: &'s Lowered<'_>) -> impl Iterator<Item = Subject<'s>> {
        let lowered = self.lowered_params(lowered);
        let types = self
            .signature
            .iter()
            .flat_map(|it| iter::zip(&it.params, &it.cpp_params));
        types.enumerate().map(|(index, (spelling, cpp))| Subject {
            spelling: Some(spelling),
            cpp,
            lowered: lowered.get(index).map_or("", |param| &param.ty),
        })
    }
}

fn param(
    known: EntryParam,
    spelling: String,
    uses: &ParamUse<'_>,
    lines: &mut SourceLines,
) -> Param {
    let mut fields = Vec::new();
    for (&offset, pointer) in iter::zip(&known.field_offsets, &uses.pointers) {
        fields.push(FieldAccess {
            offset,
            access: pointer.access,
            store: lines.describe(&pointer.stack),
            used: pointer.is_followed,
        });
    }
    let own = uses.pointers.first().filter(|_| known.is_pointer());
    Param {
        access: uses.access(),
        store: own.and_then(|pointer| lines.describe(&pointer.stack)),
        name: known.name,
        spelling,
        ty: known.described.ty,
        definition: known.described.definition,
        used: uses.is_loaded,
        fields,
    }
}

fn variable(global: &Global<'_>, declarable: bool, described: Option<Described>) -> Variable {
    Variable {
        name: source_name(global.symbol),
        symbol: global.symbol.into(),
        size: global.size,
        align: global.align,
        constant: global.constant,
        declarable,
        ty: described.as_ref().map(|it| it.ty),
        spelling: described.as_ref().map(|it| it.spelling.clone()),
        definition: described.and_then(|it| it.definition),
    }
}
