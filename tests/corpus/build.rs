//! Compiles each group of sources, and saves what `declare` prints for it.

mod sources;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs};

use cargo_kernelbind::declare;
use kernelbind_build::Build;

use crate::sources::{CANDLE, CANDLE_FLAGS, package};

const SOURCES: &str = "../third-party/sources/Cargo.toml";

fn main() {
    println!("cargo::rerun-if-changed={SOURCES}");
    let candle = package(Path::new(SOURCES), "candle-kernels").join("src");
    let xlog = package(Path::new(SOURCES), "xlog-cuda").join("kernels");
    let under = |folder: &Path, names: &[&str]| -> Vec<PathBuf> {
        let files = names.iter().map(|name| folder.join(format!("{name}.cu")));
        files.collect()
    };
    let (candle, mut xlog) = if cfg!(feature = "whole") {
        let files = fs::read_dir(xlog)
            .unwrap()
            .map(|entry| entry.unwrap().path());
        (
            under(&candle, &[&CANDLE[..], &["quantized"]].concat()),
            files
                .filter(|file| file.extension().is_some_and(|end| end == "cu"))
                .collect(),
        )
    } else {
        (
            under(&candle, &["fill", "sort"]),
            under(&xlog, &["dedup", "pack"]),
        )
    };
    xlog.sort();

    // candle's fp8 kernels exist from sm_89 on.
    group("candle", &candle, &["sm_90"], &CANDLE_FLAGS, &[]);
    group("xlog", &xlog, &["sm_75"], &["-O3"], &[]);
    group(
        "awkward",
        &[
            "awkward/other/kernels.cu",
            "awkward/types.cu",
            "awkward/kernels.cu",
        ]
        .map(PathBuf::from),
        &["sm_75", "sm_90"],
        &[],
        &["ns::scale<float, 4>", "ns::scale<ns::Point, 2>"],
    );
}

/// `instances` belong to the last file.
fn group(name: &str, files: &[PathBuf], archs: &[&str], flags: &[&str], instances: &[&str]) {
    let (mut build, mut arguments) = (Build::new(), Vec::<OsString>::new());
    for file in files {
        build.file(file);
        arguments.push(file.into());
    }
    for instance in instances {
        build.instantiate(files.last().unwrap(), instance);
        arguments.extend(["--instantiate".into(), instance.into()]);
    }
    for arch in archs {
        build.arch(arch);
        arguments.extend(["--arch".into(), arch.into()]);
    }
    arguments.push("--".into());
    for flag in flags {
        build.flag(flag);
        arguments.push(flag.into());
    }
    build.cubins(false).strict(true).compile();

    // In the build's own folder, `declare` finds nvcc's results cached.
    let out_dir = PathBuf::from(env::var_os("OUT_DIR").unwrap());
    let text = match env::var_os("DOCS_RS") {
        Some(_) => String::new(),
        None => declare::run(&arguments, &out_dir.join(kernelbind_manifest::FOLDER)).unwrap(),
    };
    fs::write(out_dir.join(format!("{name}.rs")), text).unwrap();
}
