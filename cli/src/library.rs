//! Installs one of NVIDIA's libraries from its wheel, where builds look for headers.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use kernelbind_build::LIBRARIES;

use crate::release::Release;
use crate::staging::Staging;
use crate::{nvcc, pip};

/// The folder of the library `name`, which is installed if it is not there.
pub fn find_or_install(name: &str) -> Result<PathBuf> {
    let folder = folder(name)?;
    if folder.is_dir() {
        Ok(folder)
    } else {
        install(name)
    }
}

fn folder(name: &str) -> Result<PathBuf> {
    let library = LIBRARIES.iter().find(|library| library.name == name);
    let library = library.with_context(|| {
        let names = LIBRARIES.map(|library| library.name).join(", ");
        format!("there is no library `{name}`; choose from {names}")
    })?;
    library
        .folder()
        .context("there is no home folder to install in; set KERNELBIND_HOME")
}

/// Installs the library `name` in place of any earlier copy, and returns its folder.
pub fn install(name: &str) -> Result<PathBuf> {
    let folder = folder(name)?;
    let staging = Staging::beside(&folder)?;
    eprintln!("installing {name} into {}", folder.display());
    let root = unpack(name, &staging.path().join("wheels"))?;
    staging
        .finish(&root)
        .with_context(|| format!("cannot move {name} into {}", folder.display()))?;
    Ok(folder)
}

/// Unpacks the library under `target`, and returns the folder that has its `include`.
fn unpack(name: &str, target: &Path) -> Result<PathBuf> {
    if name == "cutlass" {
        // The wheel's dependencies are those of its Python part.
        pip::install("nvidia-cutlass", &["--no-deps"], target)?;
        return Ok(target.join("cutlass_library").join("source"));
    }
    let release = Release::of_nvcc(&nvcc::find_or_install()?)?;
    pip::install(&format!("cuda-toolkit[{name}]=={release}.*"), &[], target)?;
    // From CUDA 13 on, all the wheels share a folder.
    let folder = match release.major {
        12 => name.into(),
        major => format!("cu{major}"),
    };
    Ok(target.join("nvidia").join(folder))
}
