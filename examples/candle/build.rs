//! Compiles the kernel.

fn main() {
    kernelbind_build::Build::new()
        .file("src/swiglu.cu")
        .strict(true)
        .compile();
}
