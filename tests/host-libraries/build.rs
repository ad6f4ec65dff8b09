//! Compiles each project's host files with its own options, and saves what `declare` prints for them.

#[allow(dead_code, reason = "the list of candle's PTX files is for others")]
#[path = "../corpus/sources.rs"]
mod sources;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use cargo_kernelbind::declare;
use kernelbind_build::{Build, LIBRARIES, find_nvcc};

use crate::sources::{CANDLE_FLAGS, package};

const SOURCES: &str = "sources/Cargo.toml";
const ATTENTION_FLAGS: [&str; 2] = ["--expt-extended-lambda", "--use_fast_math"];

/// The one guess of `declare` that is wrong here: these pointers may be null.
const NULLABLE: [&str; 10] = [
    "alibi_slopes",
    "alibi_slopes_ptr",
    "block_table_ptr",
    "cu_seqlens_k_ptr",
    "cu_seqlens_q_ptr",
    "k_scale",
    "mm_prefix_ranges_ptr",
    "sinks",
    "topk_weights",
    "v_scale",
];

fn main() {
    println!("cargo::rerun-if-changed={SOURCES}");
    let candle = package(Path::new(SOURCES), "candle-kernels").join("src");
    let paged = package(Path::new(SOURCES), "mistralrs-paged-attn").join("src/cuda");
    let flash = package(Path::new(SOURCES), "candle-flash-attn").join("kernels");

    let candle_files = ["mmvq_gguf.cu", "moe/moe_gguf.cu"].map(|name| candle.join(name));
    group("candle", &candle_files, &[]);

    let paged_files = ["pagedattention_v1_f32.cu", "reshape_and_cache_kernel.cu"];
    let paged_files = paged_files.map(|name| paged.join(name));
    let paged_flags = [&ATTENTION_FLAGS[..], &["-DENABLE_FP8"]].concat();
    group("paged", &paged_files, &paged_flags);

    let flash_files = [
        flash.join("flash_fwd_hdim64_fp16_sm80.cu"),
        flash.join("flash_api.cu"),
        "src/flash_stubs.cu".into(),
    ];
    // These are flash attention's own switches. Each doubles the kernels that it compiles.
    let flash_flags = ["DROPOUT", "ALIBI", "SOFTCAP", "LOCAL"]
        .map(|name| format!("-DFLASHATTENTION_DISABLE_{name}"));
    let flash_flags = flash_flags
        .iter()
        .map(String::as_str)
        .chain(ATTENTION_FLAGS);
    group("flash", &flash_files, &Vec::from_iter(flash_flags));

    group("scan", &["src/scan.cu".into()], &[]);
    group("blas", &["src/blas.cu".into()], &[]);
    neighbours();

    if cfg!(feature = "whole") {
        let mut rest = others(&candle.join("moe"), &candle_files);
        rest.extend(others(&candle.join("mmq_gguf"), &[]));
        // These are never run, and optimising their kernels would take most of the time.
        let quick = ["--Ofast-compile=max"];
        group("rest_of_candle", &rest, &quick);
        let flags = [&paged_flags[..], &quick].concat();
        group("rest_of_paged", &others(&paged, &paged_files), &flags);
    }
}

/// Builds `src/scan.cu` as a project without kernelbind would, and lets the tests link that and cuBLAS.
fn neighbours() {
    let nvcc = find_nvcc().unwrap();
    let out_dir = PathBuf::from(env::var_os("OUT_DIR").unwrap());
    let mut command = Command::new(&nvcc);
    command
        .args(CANDLE_FLAGS)
        .args(["-lib", "-arch=sm_80", "-Xcompiler=-fPIC"]);
    command.args(["-Drunning_sum=their_running_sum", "src/scan.cu", "-o"]);
    assert!(
        command
            .arg(out_dir.join("libtheirs.a"))
            .status()
            .unwrap()
            .success()
    );

    let toolkit = nvcc.ancestors().nth(2).unwrap();
    let cublas = LIBRARIES.iter().find(|library| library.name == "cublas");
    let cublas = cublas.unwrap().folder().unwrap().join("lib");
    println!(
        "cargo::rustc-link-arg-tests=-Wl,-rpath,{}",
        cublas.display()
    );
    for folder in [out_dir, toolkit.join("lib"), toolkit.join("lib64"), cublas] {
        println!("cargo::rustc-link-search=native={}", folder.display());
    }
}

/// The sources in `folder` that are not among `known`.
fn others(folder: &Path, known: &[PathBuf]) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap();
    let mut files = Vec::from_iter(entries.map(|entry| entry.unwrap().path()));
    files.retain(|file| file.extension().is_some_and(|end| end == "cu") && !known.contains(file));
    files.sort();
    files
}

fn group(name: &str, files: &[PathBuf], flags: &[&str]) {
    let (mut build, mut arguments) = (Build::new(), Vec::<OsString>::new());
    for file in files {
        build.host_file(file);
        arguments.extend(["--host".into(), file.into()]);
    }
    arguments.extend(["--arch", "sm_80", "--"].map(OsString::from));
    // The warnings are not ours to mend.
    for flag in [&CANDLE_FLAGS, flags, &["-w"]].concat() {
        build.flag(flag);
        arguments.push(flag.into());
    }
    build.arch("sm_80").cubins(false).strict(true).compile();

    // In the build's own folder, `declare` finds nvcc's results cached.
    let out_dir = PathBuf::from(env::var_os("OUT_DIR").unwrap());
    let text = declare::run(&arguments, &out_dir.join(kernelbind_manifest::FOLDER)).unwrap();
    let text: String = text.lines().map(|line| with_option(line) + "\n").collect();
    fs::write(out_dir.join(format!("{name}.rs")), text).unwrap();
}

fn with_option(line: &str) -> String {
    match line
        .strip_suffix(',')
        .and_then(|line| line.split_once(": "))
    {
        Some((name, ty)) if NULLABLE.contains(&name.trim()) && ty.starts_with('&') => {
            format!("{name}: Option<{ty}>,")
        }
        _ => line.into(),
    }
}
