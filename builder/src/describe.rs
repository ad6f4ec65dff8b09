//! Turns the files that nvcc kept into a module of the manifest.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::{env, iter};

use kernelbind_manifest::{Kernel, Module, Param, Variable};

use crate::error::Problem;
use crate::lowered::Lowered;
use crate::ptx::{Program, Writers};
use crate::signature::{self, Signature, Stubs};
use crate::{headers, types};

pub struct Intermediates<'a> {
    pub ptx: &'a str,
    pub stubs: &'a str,
    pub lowered: &'a str,
    /// The source and its headers.
    pub inputs: &'a [PathBuf],
}

impl Intermediates<'_> {
    /// The module has no image yet. `ask` is that of [`types::resolve`].
    pub fn describe(
        &self,
        file: &str,
        arch: &str,
        instances: &[String],
        ask: impl FnOnce(&str) -> Result<String, Problem>,
    ) -> Result<Module, Problem> {
        let program = Program::parse(self.ptx);
        let lowered = Lowered::parse(self.lowered);
        let signatures = self.signatures(&program, file)?;
        let registered = signature::registered_variables(self.stubs);
        let analysis = program.analyse(
            |kernel, param| is_pointer(&signatures[kernel].params[param]),
            |symbol| match (lowered.variable(symbol), registered.contains(symbol)) {
                (Some(element), _) if element.is_const => Writers::Nobody,
                (_, true) => Writers::HostAndKernels,
                (Some(_), false) => Writers::Kernels,
                (None, false) => Writers::Nobody,
            },
        );

        let elements: Vec<_> = analysis
            .variables
            .iter()
            .map(|variable| lowered.variable(variable.symbol)?.spelling)
            .collect();
        // Only a variable that can be declared is worth a question to the compiler.
        let declarable = iter::zip(&analysis.variables, &elements)
            .filter(|(variable, _)| registered.contains(variable.symbol));
        let spellings = signatures.iter().flat_map(|signature| &signature.params);
        let spellings = spellings.chain(declarable.filter_map(|(_, element)| element.as_ref()));
        let types = types::resolve(spellings.map(String::as_str), ask)?;

        let variables = iter::zip(&analysis.variables, &elements).map(|(variable, spelling)| {
            let mangled = Some(variable.symbol).filter(|symbol| symbol.starts_with("_Z"));
            Variable {
                name: mangled
                    .and_then(signature::readable)
                    .unwrap_or_else(|| variable.symbol.into()),
                symbol: variable.symbol.into(),
                size: variable.size,
                align: variable.align,
                constant: variable.constant,
                declarable: registered.contains(variable.symbol),
                ty: spelling
                    .as_deref()
                    .and_then(|spelling| types.get(spelling).copied()),
                spelling: spelling.clone(),
            }
        });

        let mut places = SourceLines::new(self.inputs);
        let mut kernels = Vec::new();
        for (((entry, count), signature), effects) in
            program.kernels().zip(&signatures).zip(analysis.kernels)
        {
            let names = lowered
                .params
                .get(entry)
                .filter(|names| names.len() == count);
            let params = iter::zip(&signature.params, effects.params)
                .enumerate()
                .map(|(index, (spelling, through))| Param {
                    name: names.and_then(|names| names[index].clone()),
                    spelling: spelling.clone(),
                    ty: types[spelling.as_str()],
                    access: through.access,
                    store: is_pointer(spelling)
                        .then(|| places.describe(&through.stack))
                        .flatten(),
                });
            kernels.push(Kernel {
                name: signature.name.clone(),
                aliases: Vec::new(),
                entry: entry.into(),
                params: params.collect(),
                archs: vec![arch.into()],
                opaque: effects.opaque,
                variables: effects.variables,
            });
        }
        let indices: HashMap<_, _> = program.kernels().map(|(entry, _)| entry).zip(0..).collect();
        for (number, instance) in instances.iter().enumerate() {
            let index: Option<&usize> = lowered
                .instances
                .get(&number)
                .and_then(|symbol| indices.get(symbol));
            let index = index.ok_or_else(|| Problem::NotAKernel {
                instance: instance.clone(),
                file: file.into(),
            })?;
            kernels[*index].aliases.push(instance.clone());
        }
        Ok(Module {
            source: file.into(),
            images: Vec::new(),
            kernels,
            variables: variables.collect(),
        })
    }

    fn signatures(&self, program: &Program<'_>, file: &str) -> Result<Vec<Signature>, Problem> {
        let stubs = Stubs::parse(self.stubs, program.kernels().map(|(entry, _)| entry));
        let signatures = program.kernels().map(|(entry, count)| {
            let found = stubs
                .signature(entry)
                .filter(|found| found.params.len() == count);
            found.ok_or_else(|| Problem::NoSignature {
                entry: entry.into(),
                file: file.into(),
            })
        });
        signatures.collect()
    }
}

/// Whether the type is `T*` or `T (*)[3]`, and not `Wrapper<T*>`.
fn is_pointer(spelling: &str) -> bool {
    spelling.ends_with(['*', '&', ']', ')'])
}

/// Names lines as the user knows them.
struct SourceLines {
    /// The folder of CUDA's own headers.
    toolkit: Option<PathBuf>,
    package: PathBuf,
    files: HashMap<String, (bool, String)>,
}

impl SourceLines {
    fn new(inputs: &[PathBuf]) -> Self {
        let runtime = inputs
            .iter()
            .find(|input| input.ends_with("cuda_runtime.h"));
        Self {
            toolkit: runtime
                .and_then(|header| header.parent())
                .map(Path::to_owned),
            package: env::current_dir().unwrap_or_default(),
            files: HashMap::new(),
        }
    }

    /// The innermost line that is not in the toolkit: the call of `atomicAdd`, not its body.
    fn describe(&mut self, stack: &[(&str, u32)]) -> Option<String> {
        let places = stack.iter().map(|&(file, line)| {
            let (is_toolkit, name) = self.files.entry(file.into()).or_insert_with(|| {
                let path = headers::unescape(file);
                let is_toolkit = self
                    .toolkit
                    .as_ref()
                    .is_some_and(|toolkit| path.starts_with(toolkit));
                let short: PathBuf = path
                    .strip_prefix(&self.package)
                    .unwrap_or(&path)
                    .components()
                    .collect();
                (is_toolkit, short.display().to_string())
            });
            (*is_toolkit, format!("{name}:{line}"))
        });
        places
            .min_by_key(|(is_toolkit, _)| *is_toolkit)
            .map(|(_, place)| place)
    }
}
