//! CUDA's release numbers: that of an nvcc, and the newest that the driver supports.

use std::ffi::c_int;
use std::fmt;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Release {
    pub major: u32,
    pub minor: u32,
}

impl Release {
    pub const fn new(major: u32, minor: u32) -> Self {
        Self { major, minor }
    }

    /// Reads `12.8`.
    pub fn parse(text: &str) -> Option<Self> {
        let (major, minor) = text.split_once('.')?;
        Some(Self::new(major.parse().ok()?, minor.parse().ok()?))
    }

    pub fn of_nvcc(nvcc: &Path) -> Result<Self> {
        let output = Command::new(nvcc).arg("--version").output();
        let output = output.with_context(|| format!("cannot run {}", nvcc.display()))?;
        let text = String::from_utf8_lossy(&output.stdout);
        let number = text
            .split_once("release ")
            .and_then(|(_, rest)| rest.split(',').next());
        number
            .and_then(Self::parse)
            .with_context(|| format!("`{} --version` names no release", nvcc.display()))
    }

    /// `None` if this machine has no driver.
    pub fn of_driver() -> Option<Self> {
        let name = if cfg!(windows) {
            "nvcuda.dll"
        } else {
            "libcuda.so.1"
        };
        // SAFETY: loading the driver runs only its own initialisers. It is leaked, since it may start threads.
        let library = Box::leak(Box::new(unsafe { libloading::Library::new(name) }.ok()?));
        let mut version: c_int = 0;
        // SAFETY: this is the function's signature in cuda.h, and it may be called before `cuInit`.
        let status = unsafe {
            let get =
                library.get::<unsafe extern "C" fn(*mut c_int) -> c_int>("cuDriverGetVersion");
            get.ok()?(&raw mut version)
        };
        let version = u32::try_from(version).ok().filter(|_| status == 0)?;
        Some(Self::new(version / 1000, version % 1000 / 10))
    }
}

impl fmt::Display for Release {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}.{}", self.major, self.minor)
    }
}
