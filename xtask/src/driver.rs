//! Choosing between the real driver, the simulated one and the stub.

use std::fs;
use std::process::Command;

use anyhow::{Context, Result};
use cargo_kernelbind::sim;
use kernelbind::Device;
use kernelbind_sim_control::Simulator;

use crate::cargo::{bare_cargo, build};

pub fn has_gpu() -> bool {
    Device::new(0).is_ok() && Simulator::find().is_none()
}

/// Builds a package that stands in for the driver, and returns the library.
fn library(package: &str) -> Result<Vec<u8>> {
    let messages = build(bare_cargo().args(["build", "--release", "--package", package]))?;
    let name = format!("lib{}.so", package.replace('-', "_"));
    let mut files = messages
        .iter()
        .filter_map(|message| message["filenames"].as_array())
        .flatten();
    let library = files.find_map(|file| file.as_str().filter(|file| file.ends_with(&name)));
    Ok(fs::read(library.with_context(|| {
        format!("{package} is built only on Linux")
    })?)?)
}

/// Builds the simulated driver and returns the library.
pub fn simulator() -> Result<Vec<u8>> {
    library("kernelbind-sim")
}

/// Makes `command` run on the stub driver, which does nothing.
pub fn stub(command: &mut Command) -> Result<&mut Command> {
    sim::put_first(&library("kernelbind-stub")?, command)?;
    Ok(command)
}

/// Makes `command` run on the simulated driver.
pub fn simulate(command: &mut Command) -> Result<&mut Command> {
    sim::put_first(&simulator()?, command)?;
    Ok(command)
}
