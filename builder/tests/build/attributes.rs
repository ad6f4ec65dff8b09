//! What each image says of a kernel: whether it has a body, and what it needs of a launch.

use kernelbind_manifest::Attributes;

use crate::fixture::{kernel, try_build};

#[test]
fn a_body_is_compiled_out_only_where_an_if_leaves_nothing_to_do() {
    let source = r#"#include <cstdio>
        __device__ void helper(int* p) {
        #if __CUDA_ARCH__ >= 800
            *p = 1;
        #endif
        }
        __global__ void guarded(int* p) {
        #  if __CUDA_ARCH__ >= 800
            *p = 1;
        #  endif
        }
        __global__ void empty(int* p) {
        }
        #if 1
        __global__ void traps(int* p) { __trap(); }
        #endif
        __global__ void delegates(int* p) { helper(p + threadIdx.x); }
        template <int N> __global__ void complains(int* p) {
        #if __CUDA_ARCH__ >= 800
            *p = N;
        #else
            printf("needs sm_80");
            __trap();
        #endif
        }
        template __global__ void complains<1>(int*);
        __global__ void falls_back(int* p) {
        #if __CUDA_ARCH__ >= 800
            *p = 1;
        #else
            *p = 2;
        #endif
        }"#;
    let module = try_build(source, |build, _| {
        _ = build.arch("sm_75").arch("sm_80").cubins(false)
    })
    .unwrap();
    let mut found = Vec::new();
    for kernel in &module.kernels {
        let images = kernel.attributes.iter().filter(|it| it.compiled_out);
        found.extend(images.map(|it| format!("{} {}", kernel.name, it.arch)));
    }
    found.sort();
    assert_eq!(
        found,
        ["complains<1> sm_75", "delegates sm_75", "guarded sm_75"]
    );
}

#[test]
fn dynamic_shared_memory_and_required_shapes_are_recorded() {
    let source = "extern __shared__ int pool[];
        __device__ __noinline__ int first() { return pool[0]; }
        __global__ void direct(int* p) { extern __shared__ int own[]; *p = own[*p]; }
        __global__ void called(int* p) { *p = first(); }
        __global__ void __launch_bounds__(64) fixed(int* p) { __shared__ int t[8]; t[p[1]] = 1; *p = t[*p]; }
        __global__ void __cluster_dims__(16) clustered() {}
        #ifdef __block_size__
        __global__ void __block_size__((128, 2, 1), (2, 1, 1)) sized() {}
        #endif";
    let module = try_build(source, |build, _| _ = build.arch("sm_90").cubins(false)).unwrap();
    let plain = Attributes {
        arch: "sm_90".into(),
        ..Attributes::default()
    };
    let expect = |name, attributes| assert_eq!(kernel(&module, name).attributes, [attributes]);
    expect("fixed", plain.clone());
    expect(
        "direct",
        Attributes {
            dynamic_shared: true,
            ..plain.clone()
        },
    );
    expect(
        "called",
        Attributes {
            dynamic_shared: true,
            ..plain.clone()
        },
    );
    expect(
        "clustered",
        Attributes {
            cluster: Some([16, 1, 1]),
            ..plain.clone()
        },
    );
    // Older releases of nvcc lack the attribute.
    if module.kernels.len() == 5 {
        expect(
            "sized",
            Attributes {
                block: Some([128, 2, 1]),
                cluster: Some([2, 1, 1]),
                grid_counts_clusters: true,
                ..plain
            },
        );
    }
}
