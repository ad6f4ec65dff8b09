//! The pages of the manual.

use std::fs;
use std::path::{Path, PathBuf};

/// The README, the changelog and all of `docs/`, with their text.
pub fn all() -> Vec<(PathBuf, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let docs = fs::read_dir(root.join("docs"))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let pages = docs.filter(|path| path.extension().is_some_and(|extension| extension == "md"));
    let read = |path| (fs::read_to_string(&path).unwrap(), path);
    pages
        .chain([root.join("README.md"), root.join("CHANGELOG.md")])
        .map(read)
        .map(|(text, path)| (path, text))
        .collect()
}
