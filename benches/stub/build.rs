//! Writes a function that only succeeds for each one that the simulated driver has and `lib.rs` lacks.
//!
//! The tests run on the simulated driver, so it has every function that kernelbind loads.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{env, fs};

const SIMULATED: &str = "../../sim/driver/src/api";
const BY_HAND: &str = "src/lib.rs";

fn driver_functions(file: &Path) -> BTreeSet<String> {
    let source = fs::read_to_string(file).unwrap();
    let definitions = source.split("extern \"C\" fn ").skip(1);
    definitions
        .filter_map(|definition| Some(definition.split_once('(')?.0.to_owned()))
        .filter(|name| name.starts_with("cu"))
        .collect()
}

fn main() {
    println!("cargo::rerun-if-changed={SIMULATED}");
    println!("cargo::rerun-if-changed={BY_HAND}");
    let mut all = BTreeSet::new();
    for file in fs::read_dir(SIMULATED).unwrap() {
        all.extend(driver_functions(&file.unwrap().path()));
    }
    let mut code = String::new();
    for name in all.difference(&driver_functions(Path::new(BY_HAND))) {
        code += &format!("#[unsafe(no_mangle)] extern \"C\" fn {name}() -> Status {{ SUCCESS }}\n");
    }
    let out_dir = PathBuf::from(env::var_os("OUT_DIR").unwrap());
    fs::write(out_dir.join("succeeding.rs"), code).unwrap();
}
