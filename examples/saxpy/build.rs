//! Compiles the kernel.

fn main() {
    kernelbind_build::Build::new()
        .file("src/blas.cu")
        .strict(true)
        .compile();
}
