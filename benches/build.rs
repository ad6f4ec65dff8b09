//! Compiles the kernels, and says where the PTX is so that the other contenders load the same code.

#[path = "../kernels/build_ptx.rs"]
mod build_ptx;

fn main() {
    kernelbind_build::Build::new()
        .file("src/kernels.cu")
        .file("src/model/seeded.cu")
        .compile();
    build_ptx::export("BENCH_PTX", "src/kernels.cu");
}
