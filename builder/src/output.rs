//! The folder that a build script's sets share: its manifest, and which files in it are still wanted.

use std::collections::{BTreeMap, HashSet};
use std::ffi::{OsString, c_int};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, Once, PoisonError};

use kernelbind_manifest::{FOLDER, Manifest};

use crate::error::Problem;

/// All that this process has compiled into a folder, so that a second set adds to the first while
/// nothing survives from an earlier run of the script.
#[derive(Default)]
struct Output {
    manifest: Manifest,
    files: HashSet<OsString>,
    /// Whether a set failed. Nothing is then removed, since the next run may reuse any cached file.
    failed: bool,
}

fn outputs() -> MutexGuard<'static, BTreeMap<PathBuf, Output>> {
    static OUTPUTS: Mutex<BTreeMap<PathBuf, Output>> = Mutex::new(BTreeMap::new());
    OUTPUTS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Adds a set to the manifest of `out_dir`. `files` are the names in the folder that it needs.
pub fn add(out_dir: &Path, set: Manifest, files: Vec<String>) -> Result<(), Problem> {
    unsafe extern "C" {
        safe fn atexit(callback: extern "C" fn()) -> c_int;
    }
    // Stale files are removed at exit, because until then another set may still use them.
    static SWEEP: Once = Once::new();
    SWEEP.call_once(|| _ = atexit(sweep));

    let mut outputs = outputs();
    let output = outputs.entry(out_dir.into()).or_default();
    output.manifest.modules.extend(set.modules);
    output.manifest.docs_only |= set.docs_only;
    output.files.extend(files.into_iter().map(OsString::from));
    output
        .manifest
        .write(out_dir)
        .map_err(Problem::io("write", &Manifest::path(out_dir)))
}

pub fn note_failure(out_dir: &Path) {
    outputs().entry(out_dir.into()).or_default().failed = true;
}

/// Removes what earlier runs left. Whatever cannot be removed only takes up space.
extern "C" fn sweep() {
    for (out_dir, output) in outputs().iter().filter(|(_, output)| !output.failed) {
        for entry in fs::read_dir(out_dir.join(FOLDER))
            .into_iter()
            .flatten()
            .flatten()
        {
            let (path, name) = (entry.path(), entry.file_name());
            // The folder may be one of the user's, with files of theirs. Our names start with a hash.
            let is_ours = name
                .as_encoded_bytes()
                .split(|&byte| byte == b'.')
                .next()
                .is_some_and(|stem| stem.len() == 16 && stem.iter().all(u8::is_ascii_hexdigit));
            if is_ours && !output.files.contains(&name) {
                let _ = fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path));
            }
        }
    }
}
