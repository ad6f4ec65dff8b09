//! Compiles the other crate's source with another factor, and with nvcc's other default stream.

fn main() {
    kernelbind_build::Build::new()
        .host_file("../src/scale.cu")
        .define("FACTOR", "3")
        .flag("--default-stream=per-thread")
        .strict(true)
        .compile();
}
