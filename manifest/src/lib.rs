//! What `kernelbind-build` tells `#[kernel]` about the kernels it compiled.
//!
//! This crate is internal to kernelbind and has no stable interface. A manifest is rebuilt with
//! the crate that owns it, so its encoding carries no version.

mod definitions;
mod kernel;
mod module;
mod names;
mod types;
mod validate;

use std::path::{Path, PathBuf};
use std::{fs, io};

use serde::{Deserialize, Serialize};

pub use crate::definitions::*;
pub use crate::kernel::*;
pub use crate::module::*;
pub use crate::names::*;
pub use crate::types::*;

/// The folder under `OUT_DIR` that holds the manifest, the PTX files and the cubins.
pub const FOLDER: &str = "kernelbind";

/// Everything that one build script compiled.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Manifest {
    /// One module for each source file.
    pub modules: Vec<Module>,
    /// Whether nvcc was left out because only documentation is being built. There are then no modules.
    pub docs_only: bool,
}

impl Manifest {
    /// Where the manifest of `out_dir` is stored.
    pub fn path(out_dir: &Path) -> PathBuf {
        out_dir.join(FOLDER).join("manifest.json")
    }

    /// Reads the manifest of `out_dir`.
    pub fn read(out_dir: &Path) -> io::Result<Self> {
        Self::decode(&fs::read(Self::path(out_dir))?)
    }

    /// Reads a manifest from its bytes. Every index, key and layout in the result is in range.
    pub fn decode(bytes: &[u8]) -> io::Result<Self> {
        let manifest: Self = serde_json::from_slice(bytes)?;
        for module in &manifest.modules {
            if let Some(flaw) = validate::flaw(module) {
                let text = format!("the manifest of {} has {flaw}", module.source);
                return Err(io::Error::new(io::ErrorKind::InvalidData, text));
            }
        }
        Ok(manifest)
    }

    /// Stores this as the manifest of `out_dir`.
    pub fn write(&self, out_dir: &Path) -> io::Result<()> {
        // An editor may read it at any time, and must not see half of it.
        let path = Self::path(out_dir);
        let draft = path.with_extension("draft");
        fs::write(&draft, serde_json::to_vec(self)?)?;
        fs::rename(draft, path)
    }
}
