//! Compiles the kernels, and says where the PTX is so that the other contenders load the same code.

#[path = "../kernels/build_ptx.rs"]
mod build_ptx;

use std::env;
use std::path::PathBuf;
use std::process::Command;

fn main() {
    kernelbind_build::Build::new()
        .file("src/kernels.cu")
        .file("src/model/seeded.cu")
        .strict(true)
        .compile();
    build_ptx::export("BENCH_PTX", "src/kernels.cu");
    kernelbind_build::Build::new()
        .host_file("src/launcher.cu")
        .strict(true)
        .compile();
    build_on_libcudart();
}

/// The baseline of `launcher`, as a project without kernelbind would build it.
fn build_on_libcudart() {
    if env::var_os("DOCS_RS").is_some() {
        return;
    }
    let nvcc = kernelbind_build::find_nvcc().unwrap();
    let out_dir = PathBuf::from(env::var_os("OUT_DIR").unwrap());
    let mut command = Command::new(&nvcc);
    command.args(["-lib", "-O3", "-arch=sm_75", "-Xcompiler=-fPIC"]);
    command.args(["-Dlaunch_tiny=launch_on_libcudart", "src/launcher.cu", "-o"]);
    assert!(
        command
            .arg(out_dir.join("libon_libcudart.a"))
            .status()
            .unwrap()
            .success()
    );
    let toolkit = nvcc.ancestors().nth(2).unwrap();
    for folder in [out_dir, toolkit.join("lib"), toolkit.join("lib64")] {
        println!("cargo::rustc-link-search=native={}", folder.display());
    }
}
