//! C++ as it is found in other projects.

use std::fs;

use kernelbind_build::Build;
use kernelbind_manifest::Access::{ReadOnly, Written};
use kernelbind_manifest::Manifest;

use crate::fixture::{build, kernel, signatures, try_build};

#[test]
fn signatures_come_from_the_compiler_whatever_the_linkage() {
    let source = "\u{feff}#include <cstdint>\r\n\
        #define FILL(T, NAME) extern \"C\" __global__ void NAME(T* out, const T* in, size_t n) {}\r\n\
        FILL(uint16_t, from_macro)\r\n\
        __global__ void plain() {}
        __global__ void plain(int) {}
        __global__ void from_macro(float) {}
        static __global__ void internal(const float* __restrict__) {}
        namespace { __global__ void hidden(char) {} }
        namespace ns {
            extern \"C\" __global__ void bare(bool) {}
            template <class T, int N> __global__ void scale(T* p, T by) { *p *= by * N; }
        }";
    let module = try_build(source, |build, file| {
        _ = build.instantiate(file, "ns::scale<float, 4>")
    });
    assert_eq!(
        signatures(&module.unwrap()),
        [
            "bare(bool)",
            "from_macro(float)",
            "from_macro(unsigned short*, const unsigned short*, unsigned long)",
            "hidden(char)",
            "internal(const float*)",
            "ns::scale<float, 4>(float*, float)",
            "plain()",
            "plain(int)",
        ]
    );
}

#[test]
fn an_instance_keeps_the_spelling_that_asked_for_it() {
    let source = "typedef float Real; template <class T, unsigned N> __global__ void scale(T* p) { *p *= N; }";
    let module = try_build(source, |build, file| {
        for instance in [
            "scale<unsigned, 4>",
            "scale<Real, (unsigned)4>",
            "scale<float, 2 + 2>",
        ] {
            build.instantiate(file, instance);
        }
    })
    .unwrap();
    let mut aliases: Vec<_> = module
        .kernels
        .iter()
        .map(|kernel| (&*kernel.params[0].spelling, kernel.aliases.join("; ")))
        .collect();
    aliases.sort();
    assert_eq!(
        aliases,
        [
            (
                "float*",
                "scale<Real, (unsigned)4>; scale<float, 2 + 2>".into()
            ),
            ("unsigned int*", "scale<unsigned, 4>".into()),
        ]
    );
}

#[test]
fn a_program_with_host_code_gives_the_instances_that_it_launches() {
    let module = build(
        "#include <cstdio>
        template <class T> __global__ void fill(T* p, T value) { *p = value; }
        template <class T> __global__ void unused(T*) {}
        template __global__ void fill<char>(char*, char);
        template <class... Rest> static __global__ void pack(int first, Rest... rest) {}
        __global__ void __launch_bounds__(64) named(void (*callback)(int a, int b), int, float size) {
            printf(\"%p\", &size);
        }
        int main() {
            float* p;
            cudaMalloc(&p, sizeof *p);
            fill<<<1, 1>>>(p, 1.0f);
            pack<<<1, 1>>>(1, 2.0, p);
            std::puts(cudaGetErrorString(cudaDeviceSynchronize()));
        }",
    );
    assert_eq!(
        signatures(&module),
        [
            "fill<char>(char*, char)",
            "fill<float>(float*, float)",
            "named(void (*)(int, int), int, float)",
            "pack<double, float*>(int, double, float*)",
        ]
    );
    let names = |name| -> Vec<_> {
        let params = kernel(&module, name).params.iter();
        params.map(|param| param.name.as_deref()).collect()
    };
    assert_eq!(names("fill<float>"), [Some("p"), Some("value")]);
    assert_eq!(names("named"), [Some("callback"), None, Some("size")]);
    assert_eq!(names("pack<double, float*>"), [Some("first"), None, None]);
}

#[test]
fn a_header_is_a_source_and_two_sources_may_share_a_name() {
    let dir = tempfile::tempdir().unwrap();
    let (header, source) = (dir.path().join("k.cuh"), dir.path().join("k.cu"));
    let kernel = "extern \"C\" __global__ void k(int* a, int* b)";
    fs::write(&header, format!("#pragma once\n{kernel} {{ *a = *b; }}")).unwrap();
    fs::write(&source, format!("{kernel} {{ *b = *a; }}")).unwrap();
    let mut build = Build::new();
    build.file(&header).file(&source).out_dir(dir.path());
    build.try_compile().unwrap();

    let modules = Manifest::read(dir.path()).unwrap().modules;
    let firsts = modules
        .iter()
        .map(|module| module.kernels[0].params[0].access);
    assert_eq!(firsts.collect::<Vec<_>>(), [Written, ReadOnly]);
    assert!(modules[0].source.ends_with("k.cuh"));
    assert_ne!(modules[0].images[0].file, modules[1].images[0].file);
}

#[test]
fn a_kernel_with_internal_linkage_is_one_kernel_in_every_image() {
    let source = "namespace { struct Local { int x; }; __device__ int count;
            __global__ void hidden(Local* p) { p->x = count++; } }
        static __global__ void internal(int* p) { *p = 1; }";
    let module = try_build(source, |build, _| _ = build.arch("sm_80").arch("sm_90")).unwrap();
    assert_eq!(signatures(&module), ["hidden(Local*)", "internal(int*)"]);
    assert!(module.kernels.iter().all(|kernel| kernel.archs.len() == 2));
    assert_eq!(kernel(&module, "hidden").params[0].ty.layout().size, 4);
    assert_eq!(module.variables.len(), 1);
}

#[test]
fn an_overloaded_template_is_chosen_by_its_parameters() {
    let source = "template <class T> __global__ void k(T*) {}
        template <class T> __global__ void k(T*, int) {}
        template <class T> __device__ void helper() {}";
    let with = |instance| try_build(source, |build, file| _ = build.instantiate(file, instance));
    let chosen = with("k<float>(float*, int)").unwrap();
    assert_eq!(signatures(&chosen), ["k<float>(float*, int)"]);
    for (instance, expected) in [
        ("k<float>", "add the parameter types"),
        ("helper<int>", "is not a kernel"),
    ] {
        let error = with(instance).unwrap_err();
        assert!(
            error.contains(expected) && error.contains(instance),
            "{error}"
        );
    }
}

#[test]
fn only_a_kernel_that_cannot_be_named_is_left_out() {
    let source = "__global__ void plain(float* out) { *out = 1; }
        template <class F> __global__ void each(F f, float* out) { *out = f(1); }
        void host(float* out, float k) { each<<<1, 4>>>([=] __device__(int i) { return k * i; }, out); }";
    let module = try_build(source, |build, _| _ = build.flag("--extended-lambda")).unwrap();
    assert_eq!(signatures(&module), ["plain(float*)"]);
    assert!(
        matches!(&module.omitted[..], [name] if name.starts_with("each<")),
        "{module:?}"
    );
}

#[test]
fn relocatable_code_keeps_its_internal_kernels() {
    let source = "static __device__ int counter;
        static __global__ void internal(int* out) { *out = ++counter; }
        namespace { __global__ void hidden(int* out) { *out = 2; } }
        void host(int* p) { internal<<<1, 1>>>(p); hidden<<<1, 1>>>(p); }";
    let module = try_build(source, |build, _| _ = build.flag("-rdc=true")).unwrap();
    assert_eq!(signatures(&module), ["hidden(int*)", "internal(int*)"]);
    assert_eq!(module.variables[0].name, "counter");
}

#[test]
fn a_symbol_from_another_file_is_named() {
    for (declaration, expression, flag, expected) in [
        (
            "extern __device__ float elsewhere(float);",
            "elsewhere(*p)",
            "-O3",
            "uses `elsewhere(float)`",
        ),
        (
            "extern __constant__ float table[4];",
            "table[1]",
            "-rdc=true",
            "uses `table`",
        ),
    ] {
        let source = format!("{declaration}\n__global__ void k(float* p) {{ *p = {expression}; }}");
        let error = try_build(&source, |build, _| _ = build.flag(flag)).unwrap_err();
        assert!(
            error.contains(expected) && error.contains("k.cu"),
            "{error}"
        );
    }
}

#[test]
fn a_kernel_that_takes_a_type_of_cubs_is_one_kernel_in_every_image() {
    let source = "#include <cub/util_type.cuh>
        __global__ void best(const cub::KeyValuePair<int, float>* pairs, int* out) { *out = pairs->key; }";
    let module = try_build(source, |build, _| {
        build.arch("sm_75").arch("sm_90").cubins(false);
    });
    let module = module.unwrap();
    assert_eq!(
        signatures(&module),
        ["best(const cub::KeyValuePair<int, float>*, int*)"]
    );
    assert_eq!(module.kernels[0].archs, ["sm_75", "sm_90"]);
}
