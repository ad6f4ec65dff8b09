//! Architectures, cubins, includes, defines and flags.

use std::fs;

use kernelbind_build::Build;
use kernelbind_manifest::Access::Written;
use kernelbind_manifest::{FOLDER, Manifest};

use crate::fixture::{build, kernel, signatures, try_build};

#[test]
fn each_architecture_gets_an_image_and_a_write_in_any_counts() {
    let source = "__global__ void k(int* p) {
        #if __CUDA_ARCH__ >= 900
            *p = 1;
        #endif
        }";
    let module = try_build(source, |build, _| {
        _ = build.arch("sm_90a").arch("8.0").arch("sm_80")
    })
    .unwrap();
    let archs: Vec<&str> = module.images.iter().map(|image| &*image.arch).collect();
    assert_eq!(archs, ["sm_80", "sm_90a"]);
    assert_eq!(kernel(&module, "k").params[0].access, Written);
}

#[test]
fn a_signature_that_varies_with_the_architecture_is_refused() {
    let source = "struct S { char bytes[__CUDA_ARCH__]; }; __global__ void k(S) {}";
    let source = format!("#ifdef __CUDA_ARCH__\n{source}\n#endif");
    let error = try_build(&source, |build, _| _ = build.arch("sm_80").arch("sm_90")).unwrap_err();
    assert!(error.contains("`k(S)` for one architecture"), "{error}");
}

#[test]
fn includes_and_defines_reach_the_source() {
    let module = try_build(
        "#include <deep.cuh>\n#if ON\n__global__ void k(PARAMS) {}\n#endif",
        |build, file| {
            let headers = file.with_file_name("my headers");
            fs::create_dir(&headers).unwrap();
            fs::write(headers.join("deep.cuh"), "using Real = double;").unwrap();
            build
                .include(headers)
                .define("ON", None)
                .define("PARAMS", "Real, int");
        },
    );
    assert_eq!(signatures(&module.unwrap()), ["k(double, int)"]);
}

#[test]
fn a_second_set_adds_to_the_manifest() {
    let dir = tempfile::tempdir().unwrap();
    let file = dir.path().join("k.cu");
    fs::write(&file, "__global__ void NAME() {}").unwrap();
    for name in ["first", "second"] {
        Build::new()
            .file(&file)
            .define("NAME", name)
            .out_dir(dir.path())
            .try_compile()
            .unwrap();
    }
    let modules = Manifest::read(dir.path()).unwrap().modules;
    assert_eq!(
        modules.iter().flat_map(signatures).collect::<Vec<_>>(),
        ["first()", "second()"]
    );
}

#[test]
fn errors_name_their_cause() {
    let fails = |source, configure: fn(&mut Build), expected| {
        let error = try_build(source, |build, _| configure(build)).unwrap_err();
        assert!(error.contains(expected), "{error}");
    };
    fails(
        "\n__global__ void k() { oops; }",
        |_| {},
        "k.cu(2): error: identifier \"oops\" is undefined",
    );
    fails(
        "",
        |build| _ = build.arch("sm_13"),
        "has no architecture `sm_13`; choose from sm_",
    );
    fails(
        "",
        |build| _ = build.file("absent.cu"),
        "cannot read absent.cu",
    );
    fails(
        "",
        |build| _ = build.flag("-ccbin=/absent/g++"),
        "Set NVCC_CCBIN",
    );
    assert!(
        Build::new()
            .try_compile()
            .unwrap_err()
            .to_string()
            .contains("nothing to compile")
    );
}

#[test]
fn defines_arrive_intact() {
    let text = r#""$HOME `echo x` $(echo y) 'a',  \"b\" \\ \n %PATH% é""#;
    let source = format!(
        "constexpr bool same(const char* a, const char* b) {{ return *a == *b && (!*a || same(a + 1, b + 1)); }}
        static_assert(same(TEXT, {text}), \"\");
        __global__ void k(Pick(int, char)) {{}}"
    );
    let module = try_build(&source, |build, _| {
        build.define("TEXT", text).define("Pick(a, b)", "b, a");
    });
    assert_eq!(signatures(&module.unwrap()), ["k(char, int)"]);
}

#[test]
fn what_only_the_assembler_finds_is_reported_when_a_cubin_is_built() {
    let cases = [
        (
            "__global__ void k(int* p) { __shared__ int big[200000]; big[*p] = 1; *p = big[p[1]]; }",
            "too much shared data",
        ),
        (
            "__global__ void k() { asm volatile(\"nonsense;\"); }",
            "nonsense",
        ),
    ];
    for (source, expected) in cases {
        let error = try_build(source, |build, _| _ = build.arch("sm_80")).unwrap_err();
        assert!(
            error.contains(expected) && error.contains("k.cu"),
            "{error}"
        );
    }
    assert_eq!(build(cases[0].0).images[0].cubin, None);
}

#[test]
fn each_image_has_its_own_kernels_and_a_cubin_unless_that_is_turned_off() {
    let dir = tempfile::tempdir().unwrap();
    let file = dir.path().join("k.cu");
    let source = "#if __CUDA_ARCH__ >= 900\nextern \"C\" __global__ void recent() {}\n#endif";
    fs::write(&file, source).unwrap();
    let mut build = Build::new();
    build.file(&file).out_dir(dir.path()).arch("sm_90");
    build.clone().arch("sm_75").try_compile().unwrap();
    build.cubins(false).try_compile().unwrap();

    let modules = Manifest::read(dir.path()).unwrap().modules;
    assert_eq!(kernel(&modules[0], "recent").archs, ["sm_90"]);
    let read = |name| fs::read(dir.path().join(FOLDER).join(name)).unwrap();
    let text = |name| String::from_utf8_lossy(&read(name)).into_owned();
    for (image, has_kernel) in modules[0].images.iter().zip([false, true]) {
        let (ptx, cubin) = (text(&image.file), text(image.cubin.as_ref().unwrap()));
        assert!(ptx.contains(&format!(".target {}", image.arch)) && ptx.ends_with('\0'));
        assert!(cubin.starts_with("\x7fELF"));
        assert_eq!(
            [ptx.contains("recent"), cubin.contains("recent")],
            [has_kernel; 2]
        );
    }
    assert_eq!(modules[1].images[0].cubin, None);
}

#[test]
fn a_files_own_flag_reaches_that_file_alone() {
    let dir = tempfile::tempdir().unwrap();
    let files = ["fast.cu", "exact.cu"].map(|name| dir.path().join(name));
    for file in &files {
        fs::write(file, "__global__ void k(float* p) { *p = p[1] / p[2]; }").unwrap();
    }
    let mut build = Build::new();
    build
        .file_flag(&files[0], "--use_fast_math")
        .file(&files[1]);
    build.out_dir(dir.path()).try_compile().unwrap();

    let modules = Manifest::read(dir.path()).unwrap().modules;
    let ptx = modules.iter().map(|module| {
        fs::read_to_string(dir.path().join(FOLDER).join(&module.images[0].file)).unwrap()
    });
    let forms = ptx.map(|ptx| ["div.approx", "div.rn", ".loc"].map(|form| ptx.contains(form)));
    assert_eq!(
        forms.collect::<Vec<_>>(),
        [[true, false, false], [false, true, false]]
    );
}

#[test]
fn a_set_gives_its_name_and_its_strictness_to_its_modules() {
    let source = "__global__ void k() {}";
    let module = try_build(source, |build, _| _ = build.strict(true).name("fast")).unwrap();
    assert_eq!(
        (module.strict, module.build.as_deref()),
        (true, Some("fast"))
    );
    let module = build(source);
    assert_eq!((module.strict, module.build), (false, None));
}

#[test]
fn an_architecture_among_the_flags_points_to_the_method() {
    for flag in [
        "-arch=sm_80",
        "-gencode=arch=compute_80,code=sm_80",
        "--gpu-code=sm_80",
    ] {
        let error = try_build("", |build, _| _ = build.flag(flag)).unwrap_err();
        assert!(error.contains(".arch(\"sm_90\")"), "{flag}: {error}");
    }
}
