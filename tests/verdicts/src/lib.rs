//! Holds the builder's read-only verdicts against what the simulated driver saw kernels write.
//!
//! The builder reads instructions and the simulator watches bytes, so neither shares the other's
//! mistakes. `cargo xtask test` makes this check over every kernel that the tests have run.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use kernelbind_manifest::{Access, FOLDER, Manifest, Module, Type};
use kernelbind_sim_control::SeenKernel;

/// A compiled source file.
#[derive(Debug)]
pub struct Built {
    /// The builder's account of it.
    pub module: Module,
    /// The length of each image's PTX, by which the simulator names the module.
    lengths: Vec<usize>,
}

impl Built {
    /// What the build script of `out_dir` compiled.
    pub fn read(out_dir: &Path) -> Result<Vec<Self>> {
        let manifest = Manifest::read(out_dir)
            .with_context(|| format!("cannot read {}", Manifest::path(out_dir).display()))?;
        let length = |file: &str| {
            let path = out_dir.join(FOLDER).join(file);
            let metadata =
                fs::metadata(&path).with_context(|| format!("cannot read {}", path.display()))?;
            // The file ends with a NUL.
            Ok((metadata.len() as usize).saturating_sub(1))
        };
        let built = |module: Module| {
            let lengths = module
                .images
                .iter()
                .map(|image| length(&image.file))
                .collect::<Result<_>>()?;
            Ok(Self { module, lengths })
        };
        manifest.modules.into_iter().map(built).collect()
    }
}

/// How much a check covered.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Coverage {
    /// The kernels that ran and that have verdicts.
    pub kernels: usize,
    /// Their pointer parameters and pointer fields that were judged read-only.
    pub read_only: usize,
    /// The kernels that ran and that have none, such as those written in PTX.
    pub unjudged: usize,
}

/// Fails if a kernel was seen writing through a parameter or a field that was judged read-only.
pub fn check(built: &[Built], seen: &[SeenKernel]) -> Result<Coverage> {
    let (mut coverage, mut met, mut faults) =
        (Coverage::default(), BTreeSet::new(), BTreeSet::new());
    for run in seen {
        let mut read_only = None;
        for Built { module, .. } in built
            .iter()
            .filter(|built| built.lengths.contains(&run.module_bytes()))
        {
            let Some(kernel) = module
                .kernels
                .iter()
                .find(|kernel| kernel.entry == run.name())
            else {
                continue;
            };
            let count = read_only.insert(0);
            for (index, param) in kernel.params.iter().enumerate() {
                let mut judge = |is_written: bool, what: String| {
                    *count += 1;
                    if is_written {
                        let (kernel, source) = (kernel.signature(), &module.source);
                        faults.insert(format!("{what} of `{kernel}` in {source}"));
                    }
                };
                // To the simulator, a struct of one pointer looks like that pointer.
                let is_written = run.written().contains(&index);
                if !matches!(param.ty, Type::Value(_)) && param.access == Access::ReadOnly {
                    judge(is_written, format!("parameter {index}"));
                }
                for field in &param.fields {
                    if field.access == Access::ReadOnly {
                        judge(
                            is_written || run.written_fields().contains(&(index, field.offset)),
                            format!("the field at byte {} of parameter {index}", field.offset),
                        );
                    }
                }
            }
        }
        if met.insert((run.name(), run.module_bytes())) {
            coverage.kernels += usize::from(read_only.is_some());
            coverage.unjudged += usize::from(read_only.is_none());
            coverage.read_only += read_only.unwrap_or(0);
        }
    }
    ensure!(
        faults.is_empty(),
        "kernels wrote through pointers that the builder judged read-only (counted from 0):\n  {}",
        Vec::from_iter(faults).join("\n  ")
    );
    Ok(coverage)
}
