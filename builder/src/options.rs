//! What a build script has asked for.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::error::Problem;

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub sources: Vec<Source>,
    pub flags: Vec<OsString>,
    /// The folders to search for headers, which are among the `flags` too.
    pub includes: Vec<PathBuf>,
    pub defines: BTreeMap<String, String>,
    pub archs: Vec<String>,
    pub cubins: Option<bool>,
    pub strict: bool,
    pub name: Option<String>,
}

#[derive(Clone, Debug, Default, Hash)]
pub struct Source {
    pub path: PathBuf,
    pub flags: Vec<OsString>,
    pub instances: Vec<String>,
    /// Whether its host code is compiled and linked too.
    pub is_host: bool,
}

impl Options {
    /// Refuses what nvcc would fail on with a message that hides the cause.
    pub fn check(&self) -> Result<(), Problem> {
        if self.sources.is_empty() {
            return Err(Problem::NoSources);
        }
        let target = std::env::var("CARGO_CFG_TARGET_OS");
        let is_linux = target.map_or(cfg!(target_os = "linux"), |os| os == "linux");
        if !is_linux && self.sources.iter().any(|source| source.is_host) {
            return Err(Problem::HostPlatform);
        }
        let includes = self.flags.windows(2).filter(|pair| pair[0] == "-I");
        let mut folders = includes.map(|pair| Path::new(&pair[1]));
        match folders.find(|dir| cfg!(unix) && dir.to_string_lossy().contains('\'')) {
            Some(dir) => Err(Problem::Apostrophe(dir.into())),
            None => Ok(()),
        }
    }

    /// The source at `path`, which is added if it is new.
    pub fn source(&mut self, path: &Path) -> &mut Source {
        let known = self.sources.iter().position(|source| source.path == path);
        let index = known.unwrap_or_else(|| {
            self.sources.push(Source {
                path: path.into(),
                ..Source::default()
            });
            self.sources.len() - 1
        });
        &mut self.sources[index]
    }
}
