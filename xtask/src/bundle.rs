//! Packs the tests, examples and benchmarks for a machine that has a GPU but no cargo.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::cargo::{Executable, build, cargo, root, run};

const LIMIT: u64 = 60 << 20;
const ARCHIVE: &str = "programs.tar.gz";
const BENCH: &str = "kernelbind-benches";

/// The packages whose tests and programs use a device.
const PACKAGES: [&str; 10] = [
    "kernelbind-tests",
    "kernelbind-kernels",
    "kernelbind-third-party",
    "kernelbind-examples",
    "kernelbind-python-example",
    "kernelbind-libraries",
    "kernelbind-launchers",
    "kernelbind-cub-example",
    "saxpy",
    BENCH,
];

pub fn write() -> Result<()> {
    let packages = PACKAGES.map(|package| format!("--package={package}"));
    let built = build(
        cargo()?
            .args(["build", "--release", "--lib", "--bins", "--test=*"])
            .args(packages),
    )?;

    let bundle = root().join("target").join("bundle");
    if bundle.exists() {
        fs::remove_dir_all(&bundle)?;
    }
    fs::create_dir_all(&bundle)?;
    let unpacked = bundle.join("programs");
    write_programs(&built, &unpacked, "")?;
    write_python(&built, &unpacked.join("python"))?;
    // The feature would slow the rest down, so these are built apart, and last.
    let traced = "build --release --package=kernelbind-traced --package=kernelbind-examples --features=trace --test=traced --bin=pipeline";
    let traced = build(cargo()?.args(traced.split(' ')))?;
    write_programs(&traced, &unpacked, "-with-trace")?;

    run(Command::new("tar")
        .args(["--create", "--gzip", "--file", ARCHIVE, "programs"])
        .current_dir(&bundle))?;
    fs::remove_dir_all(unpacked)?;
    let script = fs::copy(root().join("xtask").join("run.sh"), bundle.join("run.sh"))?;
    let size = script + fs::metadata(bundle.join(ARCHIVE))?.len();
    ensure!(
        size < LIMIT,
        "the bundle has {size} bytes, over its limit of {LIMIT}"
    );
    println!("{} ({} MiB)", bundle.display(), size.div_ceil(1 << 20));
    Ok(())
}

/// Copies the programs without their symbols.
fn write_programs(built: &[Value], bundle: &Path, suffix: &str) -> Result<()> {
    for executable in built.iter().filter_map(Executable::from_message) {
        let folder = bundle.join(match (executable.is_test, &*executable.name) {
            (true, _) => "tests",
            (false, BENCH) => "bench",
            (false, _) => "examples",
        });
        fs::create_dir_all(&folder)?;
        let copy = folder.join(executable.name + suffix);
        ensure!(
            !copy.exists(),
            "two programs would be {}; rename one",
            copy.display()
        );
        run(Command::new("strip")
            .arg(executable.path)
            .arg("-o")
            .arg(&copy))?;
    }
    Ok(())
}

/// Copies the Python example's module, scripts and tests.
fn write_python(built: &[Value], folder: &Path) -> Result<()> {
    for part in ["", "tests"] {
        fs::create_dir_all(folder.join(part))?;
        for entry in fs::read_dir(root().join("examples/python").join(part))? {
            let entry = entry?;
            if entry.path().extension().is_some_and(|kind| kind == "py") {
                fs::copy(entry.path(), folder.join(part).join(entry.file_name()))?;
            }
        }
    }
    let module = built
        .iter()
        .filter(|message| message["target"]["name"] == "gpu_ops")
        .find_map(|message| message["filenames"][0].as_str())
        .context("cargo built no Python module")?;
    fs::copy(module, folder.join("gpu_ops.abi3.so"))?;
    Ok(())
}
