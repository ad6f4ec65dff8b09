//! Compiles the kernel and the host launcher.

fn main() {
    kernelbind_build::Build::new()
        .file("src/ops.cu")
        .host_file("src/scan.cu")
        .strict(true)
        .compile();
}
