//! Whether a kernel writes through each of its pointers.

use std::fmt::Write;

use kernelbind_manifest::Access::{self, ReadOnly as R, Unknown as U, Written as W};

use crate::fixture::{kernel, try_build};

/// The body of `k(int* a, int* b, int n)`, and what it does through `a` and `b`.
type Case = (&'static str, [Access; 2]);

const ARITHMETIC: &[Case] = &[
    ("", [R, R]),
    ("b[n] = a[n];", [R, W]),
    ("b[a[0]] = 1;", [R, W]),
    ("b[(size_t)a & 15] = *a;", [R, W]),
    ("*(int*)((size_t)b - (size_t)n) = *a;", [R, W]),
    ("*(int*)(((size_t)b + 15) & ~size_t(15)) = *a;", [R, W]),
    ("((int4*)b)[n] = __ldg((const int4*)a + n);", [R, W]),
    ("if (a != nullptr && a < b) *b = 1;", [R, W]),
    ("*b = (size_t)a >> n;", [U, W]),
    (
        "*(int*)((size_t)(n ? a : nullptr) - (size_t)(*b ? a : nullptr)) = 1;",
        [U, R],
    ),
    ("*(int*)(((size_t)a >> n) << *b) = 1;", [U, R]),
];

const SELECTS_AND_LOOPS: &[Case] = &[
    ("(n ? a : b)[threadIdx.x] = 1;", [W, W]),
    ("*b = (n ? a : b)[threadIdx.x];", [R, W]),
    ("if (n == 12345) *a = 1;", [W, R]),
    ("for (int i = 0; i < n; i++) *b++ = *a++;", [R, W]),
    ("for (int* p = a; p != a + n; p++) *b += *p;", [R, W]),
    (
        "for (int i = 0; i < n; i++) { *b = *a + 1; int* t = a; a = b; b = t + i; }",
        [W, W],
    ),
    ("*b = __shfl_sync(~0u, *a, n);", [R, W]),
];

const CALLS: &[Case] = &[
    ("store(b, load(a));", [R, W]),
    ("store(a, load(b));", [W, R]),
    ("descend(b, a, n);", [R, W]),
    ("copy({b, a, n});", [R, W]),
    ("*next(a) = *b;", [U, R]),
    ("hook(a, *b);", [U, R]),
    ("printf(\"%p %d\", a, *a); assert(*b);", [R, R]),
    ("free(a);", [U, R]),
    ("memcpy(b, a, n);", [R, W]),
];

const MEMORY: &[Case] = &[
    (
        r#"__shared__ int* s; s = a; __syncthreads(); unsigned low = __cvta_generic_to_shared(&s) & 0xfff;
        asm volatile("ld.shared.u64 %0, [%1];" : "=l"(b) : "r"(low) : "memory"); *b = 1;"#,
        [U, R],
    ),
    ("saved = a;", [U, R]),
    ("*(int**)b = a;", [U, W]),
    ("int* volatile p = a; *b = *p;", [R, W]),
    (
        "int* table[4] = {a, a + 1, a + 5, nullptr}; *table[n] = *b;",
        [U, R],
    ),
    (
        "__shared__ int* p; if (!threadIdx.x) p = a; __syncthreads(); *p = *b;",
        [W, R],
    ),
    (
        "__shared__ int t[32]; t[threadIdx.x] = a[n]; __syncthreads(); *b = t[n];",
        [R, W],
    ),
];

const ATOMICS: &[Case] = &[
    ("atomicAdd(b, *a);", [R, W]),
    ("*b = atomicCAS(a, 0, n);", [W, W]),
    ("atomicMax_system(b + n, *(volatile int*)a);", [R, W]),
    ("atomicExch((unsigned long long*)b, (size_t)a);", [U, W]),
];

const ASSEMBLY: &[Case] = &[
    (r#"asm volatile("st.u32 [%0], 1;" :: "l"(a));"#, [W, R]),
    (
        r#"asm volatile("ld.global.nc.u32 %0, [%1];" : "=r"(*b) : "l"(a));"#,
        [R, W],
    ),
    (
        r#"asm volatile("{ .reg .b64 t; add.u64 t, %0, 4; /* ; */ red.add.u32 [t], 1; }" :: "l"(b));"#,
        [R, W],
    ),
    (
        r#"asm volatile("{ .reg .pred p; setp.eq.s32 p, %1, 0; @!p st.u32 [%0], 1; }" :: "l"(a), "r"(n));"#,
        [W, R],
    ),
    (
        r#"asm volatile("prefetch.global.L2 [%0];" :: "l"(a));"#,
        [R, R],
    ),
    (
        r#"asm("cvta.to.global.u64" "%0, %1;" : "=l"(b) : "l"(a)); asm volatile("st.global.u32 [%0], 1;" :: "l"(b));"#,
        [W, R],
    ),
    (
        r#"asm volatile(".loc 1 1 1 st.global.u32 [%0], 1;" :: "l"(a));"#,
        [W, R],
    ),
];

const ASYNCHRONOUS_COPIES: &[Case] = &[
    (
        "__shared__ int t[4]; __pipeline_memcpy_async(t, a, 4); __pipeline_commit(); __pipeline_wait_prior(0); *b = t[n];",
        [R, W],
    ),
    (
        r#"asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%1], [%0], 16, [%1];" :: "l"(a), "r"(n));"#,
        [R, R],
    ),
    (
        r#"asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], 16;" :: "l"(b), "r"(n));"#,
        [R, W],
    ),
    (
        r#"asm volatile("cp.reduce.async.bulk.global.shared::cta.bulk_group.add.u32 [%0], [%1], 16;" :: "l"(a), "r"(n));"#,
        [W, R],
    ),
];

/// `discard` is not in the builder's list.
const UNKNOWN_INSTRUCTIONS: &[Case] = &[
    (
        r#"asm volatile("discard.global.L2 [%0], 128;" :: "l"(b));"#,
        [R, U],
    ),
    (
        r#"asm volatile("discard.L2 [%0], 128;" :: "l"(a + *b));"#,
        [U, R],
    ),
];

const HELPERS: &str = "#include <cassert>
#include <cstdio>
#include <cuda_pipeline_primitives.h>
struct Job { int* to; int* from; int n; };
__device__ int* saved;
__device__ void (*hook)(int*, int);
__device__ __noinline__ int load(int* p) { return *p; }
__device__ __noinline__ void store(int* p, int value) { *p = value; }
__device__ __noinline__ void descend(int* to, int* from, int n) { if (n) { descend(to + 1, from + 2, n - 1); *to += *from; } }
__device__ __noinline__ void copy(Job job) { job.to[job.n] = *job.from; }
__device__ __noinline__ int* next(int* p) { return p + threadIdx.x; }
";

/// Each case with what the builder says of it.
fn judge(flag: &str) -> Vec<(Case, [Access; 2])> {
    let cases = [
        ARITHMETIC,
        SELECTS_AND_LOOPS,
        CALLS,
        MEMORY,
        ATOMICS,
        ASSEMBLY,
        ASYNCHRONOUS_COPIES,
        UNKNOWN_INSTRUCTIONS,
    ]
    .concat();
    let mut source = String::from(HELPERS);
    for (index, (body, _)) in cases.iter().enumerate() {
        let _ = writeln!(
            source,
            "__global__ void k{index}(int* a, int* b, int n) {{ {body} }}"
        );
    }
    let module = try_build(&source, |build, _| {
        _ = build.arch("sm_90").cubins(false).flag(flag)
    })
    .unwrap();
    let judged = cases.into_iter().enumerate().map(|(index, case)| {
        let params = &kernel(&module, &format!("k{index}")).params;
        (case, [params[0].access, params[1].access])
    });
    judged.collect()
}

#[test]
fn a_pointer_is_read_only_when_no_store_can_reach_it() {
    let mut wrong = judge("-O3");
    wrong.retain(|((_, expected), found)| expected != found);
    assert!(wrong.is_empty(), "{wrong:?}");
}

#[test]
fn a_debug_build_has_the_verdicts_of_an_optimised_one() {
    let mut wrong = judge("-G");
    wrong.retain(|((_, expected), found)| expected != found);
    assert!(wrong.is_empty(), "{wrong:?}");
}

#[test]
fn a_store_is_placed_on_the_users_own_line() {
    let source = "#include \"put.cuh\"
        __device__ const int* saved;
        __global__ void k(const int* read, const int* cast, int* atomic, int* inlined, const int* escaped) {
            *const_cast<int*>(cast) = *read;
            atomicAdd(atomic, 1);
            put(inlined);
            saved = escaped;
        }";
    let module = try_build(source, |_, file| {
        let header = "__device__ void put(int* p) {\n    *p = 1;\n}";
        std::fs::write(file.with_file_name("put.cuh"), header).unwrap();
    })
    .unwrap();
    let params = kernel(&module, "k").params.iter();
    let found = params.map(|param| {
        let place = param.store.as_deref().unwrap_or_default();
        (param.access, place.rsplit(['/', '\\']).next().unwrap())
    });
    assert_eq!(
        found.collect::<Vec<_>>(),
        [
            (R, ""),
            (W, "k.cu:4"),
            (W, "k.cu:5"),
            (W, "put.cuh:2"),
            (U, "k.cu:7")
        ]
    );
}
