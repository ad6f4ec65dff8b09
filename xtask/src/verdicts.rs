//! Checks what the tests' kernels wrote through against the builder's verdicts.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use kernelbind_manifest::Manifest;
use kernelbind_sim_control::SeenKernel;
use kernelbind_verdicts::{Built, Coverage, check};
use tempfile::NamedTempFile;

use crate::cargo::{build, run};

/// Runs `tests` on the simulated driver, and checks the kernels that `cargo_build` builds for them.
pub fn run_checked(tests: &mut Command, cargo_build: &mut Command) -> Result<Coverage> {
    let log = NamedTempFile::new()?;
    run(tests.env("KERNELBIND_SIM_WRITES", log.path()))?;
    let parse = |line| {
        SeenKernel::from_line(line)
            .with_context(|| format!("the simulator logged {line:?}, which names no kernel"))
    };
    let text = fs::read_to_string(&log)?;
    let seen = text.lines().map(parse).collect::<Result<Vec<_>>>()?;
    if seen.is_empty() {
        return Ok(Coverage::default());
    }

    let mut built = Vec::new();
    for message in build(cargo_build)? {
        if let Some(out_dir) = message["out_dir"].as_str().map(Path::new)
            && Manifest::path(out_dir).exists()
        {
            built.extend(Built::read(out_dir)?);
        }
    }
    let coverage = check(&built, &seen)?;
    println!(
        "{} kernels wrote through none of their {} read-only pointers; {} more have no verdicts.",
        coverage.kernels, coverage.read_only, coverage.unjudged
    );
    Ok(coverage)
}
