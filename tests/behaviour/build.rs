//! Compiles the kernels that the tests use.

use std::path::PathBuf;
use std::{env, fs};

use kernelbind_manifest::{FOLDER, Manifest};

fn main() {
    kernelbind_build::Build::new()
        .file("src/ordering.cu")
        .file("src/shapes.cu")
        .file("src/vendor/src/shapes.cu")
        .file("src/variables.cu")
        .instantiate("src/arguments.cu", "ns::scale<float, 4>")
        .compile();
    kernelbind_build::Build::new()
        .file("src/future.cu")
        .arch("sm_120")
        .compile();
    kernelbind_build::Build::new()
        .file("src/grouping.cu")
        .file("src/tensor_maps.cu")
        .strict(true)
        .arch("sm_90")
        .compile();
    declarations();
    newer_than_any_driver();
}

/// One kernel with PTX alone and one with cubins too, as a far newer nvcc would leave them.
fn newer_than_any_driver() {
    let source = "src/newer.cu";
    kernelbind_build::Build::new()
        .file(source)
        .define("NAME", "only_new_ptx")
        .compile();
    let mut build = kernelbind_build::Build::new();
    for arch in ["sm_75", "sm_80", "sm_90", "sm_100", "sm_120"] {
        build.arch(arch);
    }
    build
        .file(source)
        .define("NAME", "new_ptx_and_cubin")
        .compile();

    let out_dir = PathBuf::from(env::var_os("OUT_DIR").unwrap());
    let modules = Manifest::read(&out_dir).unwrap().modules;
    for image in modules
        .iter()
        .filter(|module| module.source == source)
        .flat_map(|module| &module.images)
    {
        let path = out_dir.join(FOLDER).join(&image.file);
        let ptx = fs::read_to_string(&path).unwrap();
        let version = ptx
            .lines()
            .find(|line| line.starts_with(".version"))
            .unwrap();
        fs::write(path, ptx.replace(version, ".version 99.0")).unwrap();
    }
}

/// The kernels of `tests/declarations`, beyond the plainest.
fn declarations() {
    let mut build = kernelbind_build::Build::new();
    for ty in ["unsigned char", "long", "__half", "Point"] {
        build.instantiate("src/families.cu", &format!("repeat<{ty}, 3>"));
    }
    let vectors = "char uchar short ushort int uint longlong ulonglong float double".split(' ');
    let vectors = vectors.flat_map(|stem| [2, 3, 4].map(|lanes| format!("{stem}{lanes}")));
    let others = "dim3 __half2 __nv_bfloat162 __nv_fp8_e4m3 __nv_fp8_e5m2".split(' ');
    for ty in vectors.chain(others.map(String::from)) {
        build.instantiate("src/parameters.cu", &format!("echo<{ty}>"));
    }
    // CUDA 13 has new names for `double4` and its like.
    build
        .define("__NV_NO_VECTOR_DEPRECATION_DIAG", None)
        .compile();

    kernelbind_build::Build::new()
        .file("src/attention.cu")
        .file("src/pages.cu")
        .file("src/params.cu")
        .file("src/pointers.cu")
        .strict(true)
        .compile();
    for (name, variant, arch) in [("old", "1", "sm_75"), ("new", "2", "sm_80")] {
        kernelbind_build::Build::new()
            .name(name)
            .file("src/variants.cu")
            .define("VARIANT", variant)
            .arch(arch)
            .strict(true)
            .compile();
    }

    kernelbind_build::Build::new()
        .file("src/two_archs.cu")
        .arch("sm_75")
        .arch("sm_120")
        .compile();
}
