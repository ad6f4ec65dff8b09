//! Compiles the kernel.

fn main() {
    kernelbind_build::Build::new()
        .file("src/ops.cu")
        .strict(true)
        .compile();
}
