//! Tells cargo which changes to the inputs should run the build script again.
//!
//! Cargo runs it when a watched file is newer than the last run. That misjudges two kinds of input.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use crate::cargo::Audience;
use crate::locate::setting;

/// Watches the sources and headers `inputs`. `own` are the folders where the user keeps them.
pub fn inputs(inputs: &BTreeSet<PathBuf>, own: &[&Path], audience: Audience) {
    let out_dir = setting("OUT_DIR").and_then(|dir| fs::canonicalize(dir).ok());
    let holds_out_dir = |folder: &Path| {
        let both = out_dir.as_ref().zip(fs::canonicalize(folder).ok());
        both.is_some_and(|(out_dir, folder)| out_dir.starts_with(folder))
    };
    let mut watched = BTreeSet::new();
    for input in inputs {
        // What the script generates is always newer than the script's start.
        let both = out_dir.as_ref().zip(fs::canonicalize(input).ok());
        if both.is_some_and(|(out_dir, input)| input.starts_with(out_dir)) {
            continue;
        }
        watched.insert(input.as_path());
        if input.is_absolute() && !own.iter().any(|folder| input.starts_with(folder)) {
            continue;
        }
        // A link may be pointed at an older file. Cargo sees a link's own time only while it walks a folder.
        if input.is_symlink() {
            let folder = input.parent().filter(|folder| *folder != Path::new(""));
            watched.insert(folder.unwrap_or(Path::new(".")));
        }
        let folders = input.ancestors().skip(1);
        watched.extend(folders.filter(|folder| folder.is_symlink() && !holds_out_dir(folder)));
    }
    for path in watched {
        audience.watch(path);
    }
}
