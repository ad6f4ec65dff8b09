//! Compiles a whole `Build`, taking what it can from the cache.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use kernelbind_manifest::{Manifest, Module};

use crate::cache::Cache;
use crate::cargo::Audience;
use crate::compile::Job;
use crate::error::{Error, Problem};
use crate::host::{self, HostCode};
use crate::merge::merge;
use crate::nvcc::{Nvcc, find_flag};
use crate::options::Options;
use crate::unit::ARCH_LIST;
use crate::{arch, jobs, watch};

/// The options that change machine code but not PTX.
const ASSEMBLER: [&str; 4] = [
    "-maxrregcount",
    "--maxrregcount",
    "-Xptxas",
    "--ptxas-options",
];

/// Returns the set's modules, and the names of the files in `folder` that belong to it.
pub fn compile(
    options: &Options,
    folder: &Path,
    audience: Audience,
) -> Result<(Manifest, Vec<String>), Error> {
    for source in &options.sources {
        fs::File::open(&source.path).map_err(Problem::io("read", &source.path))?;
    }
    let nvcc = Nvcc::find(audience)?;
    let mut archs = arch::named(&options.archs, &nvcc, audience)?;
    let cubin = options.cubins.unwrap_or(!archs.is_empty());
    if archs.is_empty() {
        archs.push(arch::PORTABLE.into());
    }
    // nvcc lists all the architectures of a run in a macro, which CUB puts in the name of its namespace.
    let mut defines = options.defines.clone();
    if archs.len() > 1 {
        defines.insert(ARCH_LIST.into(), arch::list(&archs));
    }
    let jobs = options.sources.iter().flat_map(|source| {
        let host_flags = if source.is_host {
            &nvcc.host_flags[..]
        } else {
            &[]
        };
        let flags = move || [host_flags, &options.flags, &source.flags].concat();
        let (defines, newest) = (&defines, archs.last());
        archs.iter().map(move |arch| Job {
            source,
            flags: flags(),
            defines,
            arch,
            cubin,
            host: source.is_host && Some(arch) == newest,
        })
    });
    let jobs: Vec<Job<'_>> = jobs.collect();

    let cache = Cache::new(folder);
    let results = jobs::map(&jobs, |job| match cache.get(job.key(&nvcc)) {
        Some(compiled) => Ok(compiled),
        None => job.run(&nvcc, folder, &cache),
    })?;

    let mut files: Vec<_> = jobs
        .iter()
        .map(|job| Cache::record_name(job.key(&nvcc)))
        .collect();
    let (mut inputs, mut warnings) = (BTreeSet::new(), BTreeSet::new());
    let mut modules: Vec<Module> = Vec::new();
    let mut host_code: Vec<Option<HostCode>> = Vec::new();
    for (index, compiled) in results.into_iter().enumerate() {
        files.extend(compiled.outputs().cloned());
        inputs.extend(compiled.inputs);
        if (index + 1) % archs.len() == 0 {
            host_code.push(compiled.host);
        }
        // Each architecture tends to give the same warnings, which are shown once.
        if warnings.insert(compiled.warnings.clone()) {
            audience.warn(&compiled.warnings);
        }
        match modules.last_mut().filter(|_| index % archs.len() > 0) {
            Some(module) => merge(module, compiled.module)?,
            None => modules.push(Module {
                build: options.name.clone(),
                strict: options.strict,
                is_host: jobs[index].source.is_host,
                ..compiled.module
            }),
        }
    }
    let pairs = modules.iter_mut().zip(host_code);
    let host_files = Vec::from_iter(pairs.filter_map(|(module, code)| Some((module, code?))));
    if !host_files.is_empty() && audience == Audience::Cargo {
        files.push(host::link(host_files, &nvcc, folder)?);
    }
    let sources = options.sources.iter();
    let mut own: Vec<&Path> = sources.filter_map(|source| source.path.parent()).collect();
    own.extend(options.includes.iter().map(PathBuf::as_path));
    own.retain(|folder| folder.is_absolute());
    watch::inputs(&inputs, &own, audience);
    if let Some(flag) = jobs
        .iter()
        .find_map(|job| find_flag(&job.flags, &ASSEMBLER))
        && !cubin
        && audience == Audience::Cargo
    {
        audience.warn(&format!(
            "`{flag}` has no effect, because it is for the assembler and no cubin is built; \
             name your GPU's architecture with `.arch(..)`, and leave `.cubins` on"
        ));
    }
    Ok((
        Manifest {
            modules,
            docs_only: false,
        },
        files,
    ))
}
