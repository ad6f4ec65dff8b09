//! Compiles the kernels, and says where the transformer's PTX is.

mod build_ptx;

fn main() {
    let mut build = kernelbind_build::Build::new();
    for name in [
        "elementwise",
        "group",
        "histogram",
        "matmul",
        "matmul_f16",
        "reduce",
        "scan",
        "serving",
        "transformer",
    ] {
        build.file(format!("src/{name}.cu"));
    }
    build.strict(true).compile();
    build_ptx::export("TRANSFORMER_PTX", "src/transformer.cu");
}
