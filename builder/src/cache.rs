//! Remembers what each job gave, for as long as the files that it read keep their content.
//!
//! A job's record is written last and by renaming, so a build that is cut short leaves either a
//! whole result or none.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::SystemTime;

use kernelbind_manifest::Module;
use serde::{Deserialize, Serialize};

use crate::error::Problem;
use crate::fingerprint::{Stamp, hash};
use crate::host::HostCode;

/// What a job gave.
#[derive(Serialize, Deserialize)]
pub struct Compiled {
    /// The source's module, with the image for the job's architecture alone.
    pub module: Module,
    pub warnings: String,
    /// The source and its headers.
    pub inputs: Vec<PathBuf>,
    pub host: Option<HostCode>,
}

impl Compiled {
    /// The names of its files.
    pub fn outputs(&self) -> impl Iterator<Item = &String> {
        self.module
            .images
            .iter()
            .flat_map(|image| image.cubin.iter().chain([&image.file]))
            .chain(self.host.iter().map(|host| &host.object))
    }
}

#[derive(Serialize, Deserialize)]
struct Record<C> {
    /// The hash of each input's content, and the length of each output.
    state: Vec<u64>,
    compiled: C,
}

pub struct Cache<'a> {
    folder: &'a Path,
    /// The hash of each file that has been read, since most headers are inputs of every job.
    hashes: Mutex<HashMap<PathBuf, (Stamp, u64)>>,
}

impl<'a> Cache<'a> {
    pub fn new(folder: &'a Path) -> Self {
        Self {
            folder,
            hashes: Mutex::default(),
        }
    }

    pub fn record_name(key: u64) -> String {
        format!("{key:016x}.json")
    }

    pub fn get(&self, key: u64) -> Option<Compiled> {
        let bytes = fs::read(self.folder.join(Self::record_name(key))).ok()?;
        let record: Record<Compiled> = serde_json::from_slice(&bytes).ok()?;
        (self.state(&record.compiled)? == record.state).then_some(record.compiled)
    }

    /// Records the result of a job that began at `start`, by way of a file in `scratch`.
    pub fn put(
        &self,
        key: u64,
        compiled: &Compiled,
        start: SystemTime,
        scratch: &Path,
    ) -> Result<(), Problem> {
        let Some(state) = self.state(compiled) else {
            return Ok(());
        };
        // If an input was edited during the job, nvcc may have read the old text, so record nothing.
        let during = start..=SystemTime::now();
        let was_edited =
            |input: &PathBuf| Stamp::of(input).is_none_or(|stamp| during.contains(&stamp.modified));
        if compiled.inputs.iter().any(was_edited) {
            return Ok(());
        }
        let (draft, path) = (
            scratch.join("record"),
            self.folder.join(Self::record_name(key)),
        );
        serde_json::to_vec(&Record { state, compiled })
            .map_err(Into::into)
            .and_then(|bytes| fs::write(&draft, bytes))
            .and_then(|()| fs::rename(&draft, &path))
            .map_err(Problem::io("write", &path))
    }

    fn state(&self, compiled: &Compiled) -> Option<Vec<u64>> {
        let inputs = compiled.inputs.iter().map(|input| self.content(input));
        let outputs = compiled
            .outputs()
            .map(|name| Some(Stamp::of(&self.folder.join(name))?.length));
        inputs.chain(outputs).collect()
    }

    fn content(&self, path: &Path) -> Option<u64> {
        let stamp = Stamp::of(path)?;
        let mut hashes = self.hashes.lock().unwrap_or_else(PoisonError::into_inner);
        if hashes.get(path).is_none_or(|(known, _)| *known != stamp) {
            hashes.insert(path.into(), (stamp, hash(&fs::read(path).ok()?)));
        }
        Some(hashes[path].1)
    }
}
