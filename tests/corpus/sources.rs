//! Finds other projects' sources. Other tests' build scripts and the builder's benchmark use this too.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;

/// The files that candle compiles to PTX, but for `quantized.cu`.
pub const CANDLE: [&str; 10] = [
    "affine", "binary", "cast", "conv", "fill", "indexing", "reduce", "sort", "ternary", "unary",
];

/// candle's own options.
pub const CANDLE_FLAGS: [&str; 3] = ["--expt-relaxed-constexpr", "-std=c++17", "-O3"];

/// Where cargo unpacked one of the crates that the manifest `sources` depends on.
pub fn package(sources: &Path, name: &str) -> PathBuf {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args([
        "metadata",
        "--locked",
        "--format-version=1",
        "--manifest-path",
    ]);
    let output = cargo
        .arg(sources)
        .stderr(Stdio::inherit())
        .output()
        .unwrap();
    assert!(output.status.success(), "cargo could not fetch {name}");
    let metadata: Value = serde_json::from_slice(&output.stdout).unwrap();
    let mut packages = metadata["packages"].as_array().unwrap().iter();
    let found = packages.find(|package| package["name"] == name).unwrap();
    Path::new(found["manifest_path"].as_str().unwrap()).with_file_name("")
}
