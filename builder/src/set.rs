//! Compiles a whole `Build`, taking what it can from the cache.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use kernelbind_manifest::{Manifest, Module};

use crate::cache::Cache;
use crate::cargo::Audience;
use crate::compile::Job;
use crate::error::{Error, Problem};
use crate::merge::merge;
use crate::nvcc::Nvcc;
use crate::options::Options;
use crate::{arch, jobs};

/// Returns the set's modules, and the names of the files in `folder` that belong to it.
pub fn compile(
    options: &Options,
    folder: &Path,
    audience: Audience,
) -> Result<(Manifest, Vec<String>), Error> {
    for source in &options.sources {
        audience.watch(&source.path);
        fs::File::open(&source.path).map_err(Problem::io("read", &source.path))?;
    }
    let nvcc = Nvcc::find(audience)?;
    let mut archs = arch::named(&options.archs, &nvcc, audience)?;
    let cubin = options.cubins.unwrap_or(!archs.is_empty());
    if archs.is_empty() {
        archs.push(arch::PORTABLE.into());
    }
    let jobs = options.sources.iter().flat_map(|source| {
        let flags = move || [&options.flags[..], &source.flags].concat();
        archs.iter().map(move |arch| Job {
            source,
            flags: flags(),
            defines: &options.defines,
            arch,
            cubin,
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
    for (index, compiled) in results.into_iter().enumerate() {
        files.extend(compiled.outputs().cloned());
        inputs.extend(
            compiled
                .inputs
                .into_iter()
                .map(|input| input.into_os_string()),
        );
        // Each architecture tends to give the same warnings, which are shown once.
        if warnings.insert(compiled.warnings.clone()) {
            audience.warn(&compiled.warnings);
        }
        match modules.last_mut().filter(|_| index % archs.len() > 0) {
            Some(module) => merge(module, compiled.module)?,
            None => modules.push(Module {
                build: options.name.clone(),
                strict: options.strict,
                ..compiled.module
            }),
        }
    }
    inputs
        .iter()
        .for_each(|input| audience.watch(input.as_ref()));
    Ok((
        Manifest {
            modules,
            docs_only: false,
        },
        files,
    ))
}
