//! Copies the libraries' doc comments into this package, where rustdoc runs their examples.
//!
//! In their own packages the examples would have no compiled kernels, and plain `cargo test` would run
//! them with no driver. A copy keeps each comment on its line, so a failure names the original's place.

use std::fs;
use std::path::Path;

/// The packages whose examples run here. Each leaves them out of its own doctests.
const PACKAGES: [&str; 3] = ["runtime", "macros", "sim/control"];

/// Writes the copies into `out_dir`, with an `examples.rs` that declares them all.
pub fn copy(out_dir: &Path) {
    let mut modules = String::new();
    for package in PACKAGES {
        let folder = Path::new("../..").join(package).join("src");
        println!("cargo::rerun-if-changed={}", folder.display());
        for entry in walkdir::WalkDir::new(folder).sort_by_file_name() {
            let source = entry.unwrap().into_path();
            if source.extension().is_none_or(|extension| extension != "rs") {
                continue;
            }
            let relative = source.strip_prefix("../..").unwrap();
            let copy = out_dir.join(relative);
            fs::create_dir_all(copy.parent().unwrap()).unwrap();
            fs::write(&copy, only_docs(&fs::read_to_string(&source).unwrap())).unwrap();
            let name = relative.to_string_lossy().replace(['/', '\\', '.'], "_");
            modules += &format!("#[path = {copy:?}] mod {name};\n");
        }
    }
    fs::write(out_dir.join("examples.rs"), modules).unwrap();
}

/// The doc comments of a source file, each with an empty module after it.
fn only_docs(source: &str) -> String {
    let mut copy = String::new();
    let mut is_in_comment = false;
    for (index, line) in source.lines().map(str::trim_start).enumerate() {
        let text = line.strip_prefix("///").or(line.strip_prefix("//!"));
        match text {
            Some(text) => copy += &format!("///{text}\n"),
            None if is_in_comment => copy += &format!("mod line_{} {{}}\n", index + 1),
            None => copy += "\n",
        }
        is_in_comment = text.is_some();
    }
    if is_in_comment {
        copy += "mod end {}\n";
    }
    copy
}
