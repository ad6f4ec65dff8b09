//! Compiles the kernels, and the host code that calls CUB.

fn main() {
    kernelbind_build::Build::new()
        .host_file("src/trimmed_mean.cu")
        .strict(true)
        .compile();
}
