//! Compiles the kernels that the cases misdeclare. trybuild reruns this, so they are kept tiny.

fn main() {
    kernelbind_build::Build::new()
        .instantiate("src/kernels.cu", "ns::scale<float, 4>")
        .file("src/twin.cu")
        .file("src/params.cu")
        .host_file("src/launchers.cu")
        .compile();
    for (name, strict) in [("lenient", false), ("strict", true)] {
        kernelbind_build::Build::new()
            .name(name)
            .file("src/warnings.cu")
            .strict(strict)
            .compile();
    }
}
