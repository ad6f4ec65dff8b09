//! What the builder learns of a host file's `extern "C"` functions, and what it refuses.

use kernelbind_manifest::{Definition, Kind, Launcher, Module};

use crate::fixture::{signatures, try_build};

fn try_host(source: &str) -> Result<Module, String> {
    try_build(source, |build, file| _ = build.host_file(file))
}

fn launcher<'a>(module: &'a Module, name: &str) -> &'a Launcher {
    let mut launchers = module.launchers.iter();
    let found = launchers.find(|launcher| launcher.function.name == name);
    found.unwrap_or_else(|| panic!("no `{name}` in {module:#?}"))
}

#[test]
fn signatures_names_and_fields_come_from_the_host_compiler() {
    let source = r#"#include <cstdint>
        #include <string>
        #include <cuda_fp16.h>
        struct Base { const float* in; int64_t strides[2][3]; };
        struct Job : Base { union { int shift; float scale; }; alignas(16) float2 at; Job* next; static int count; };
        typedef struct { char tag; double weight; } Pair;
        #pragma pack(push, 1)
        struct Packed { char tag; int value; };
        #pragma pack(pop)
        extern "C" __global__ void kernel(int* p) { *p = 1; }
        namespace ns {
        enum class Mode : int8_t { Down = -1, Up = 100 };
        extern "C" double run(const Job& job, Pair, Mode mode, const __half* __restrict__ x, float (*rows)[4], cudaStream_t stream);
        }
        double ns::run(const Job& job, Pair pair, Mode mode, const __half* x, float (*rows)[4], cudaStream_t stream) { return 1; }
        extern "C" void awkward(std::string text, Packed packed, Packed* fine, ...) {}
        static void internal() {}
        void with_cpp_linkage() { internal(); }"#;
    let module = try_host(source).unwrap();
    assert_eq!(signatures(&module), ["kernel(int*)"]);
    assert_eq!(module.launchers.len(), 2);
    assert_eq!(module.foreign_calls, [""; 0]);

    let Launcher { function, result } = launcher(&module, "run");
    assert_eq!(
        function.signature(),
        "run(const Job&, Pair, ns::Mode, const __half*, float[4]*, CUstream_st*)"
    );
    let names = function
        .params
        .iter()
        .map(|param| param.name.as_deref().unwrap());
    assert_eq!(
        Vec::from_iter(names),
        ["job", "pair", "mode", "x", "rows", "stream"]
    );
    assert_eq!(result.as_ref().unwrap().spelling, "double");

    let job = module.structure(&function.params[0].definition).unwrap();
    let fields = job
        .fields
        .iter()
        .map(|field| (&*field.name, field.offset, field.size()));
    let expected = [
        ("in", 0, 8),
        ("strides", 8, 48),
        ("shift", 56, 4),
        ("scale", 56, 4),
        ("at", 64, 8),
        ("next", 72, 8),
    ];
    assert_eq!(Vec::from_iter(fields), expected);
    assert_eq!((job.size, job.align, job.partial), (80, 16, false));
    let Some(Definition::Enum(mode)) = module.definition(&function.params[2].definition) else {
        panic!()
    };
    assert_eq!(
        Vec::from_iter(mode.variants.iter().map(|it| it.value)),
        [-1, 100]
    );

    let awkward = &launcher(&module, "awkward").function.params;
    let layouts = awkward
        .iter()
        .map(|param| (param.ty.layout().kind, param.ty.layout().align));
    let unsupported = (Kind::Unsupported, 1);
    assert_eq!(
        Vec::from_iter(layouts),
        [unsupported, unsupported, (Kind::Struct, 1), unsupported]
    );
}

#[test]
fn a_runtime_call_that_is_lacking_is_named() {
    let source = r#"extern "C" int make(cudaGraph_t* graph) { return cudaGraphCreate(graph, 0); }"#;
    let error = try_host(source).unwrap_err();
    assert!(
        error.contains("k.cu calls `cudaGraphCreate`, which"),
        "{error}"
    );
}

#[test]
fn calls_to_libraries_other_than_cs_and_cpps_are_foreign() {
    let source = r#"#include <cmath>
        #include <iostream>
        #include <mutex>
        extern "C" int cublasSaxpy_v2(void*);
        __global__ void k() {}
        extern "C" void run(double x) {
            static std::once_flag once;
            std::call_once(once, [x] { std::cout << std::pow(x, x); });
            k<<<1, 1>>>();
            cudaMemset(nullptr, 0, 0);
            cublasSaxpy_v2(nullptr);
        }"#;
    let module = try_build(source, |build, file| {
        build.host_file(file).flag("--default-stream=per-thread");
        build.arch("sm_75").arch("sm_90").cubins(false);
    });
    assert_eq!(module.unwrap().foreign_calls, ["cublasSaxpy_v2"]);
}
