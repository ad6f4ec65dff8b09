//! What a kernel does through the pointers and tensor maps inside a struct.

use std::fmt::Write;

use kernelbind_manifest::{Access, Kernel};

use crate::fixture::{kernel, try_build};

/// A letter for each field: `r`ead, `W`ritten, `?` for unknown or `-` for not followed. Then ` opaque`.
fn summary(kernel: &Kernel) -> String {
    let fields = kernel.params.iter().flat_map(|param| &param.fields);
    let letters = fields.map(|field| match (field.access, field.used) {
        (Access::ReadOnly, false) => '-',
        (Access::ReadOnly, true) => 'r',
        (Access::Unknown, _) => '?',
        (Access::Written, _) => 'W',
    });
    letters.collect::<String>() + if kernel.opaque { " opaque" } else { "" }
}

/// Compiles each body as a kernel with `params`, and compares its summary.
fn check(prelude: &str, params: &str, cases: &[(&str, &str)]) {
    let mut source = format!("{prelude}\n");
    for (index, (body, _)) in cases.iter().enumerate() {
        let _ = writeln!(source, "__global__ void k{index}({params}) {{ {body} }}");
    }
    let module = try_build(&source, |build, _| _ = build.arch("sm_90").cubins(false)).unwrap();
    let mut wrong = Vec::new();
    for (index, (body, expected)) in cases.iter().enumerate() {
        let found = summary(kernel(&module, &format!("k{index}")));
        if found != *expected {
            wrong.push(format!("{body} gives {found}, not {expected}"));
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

const JOB: &str = "struct Job { int* a; int* b; int sizes[6]; long strides[4]; int* rows[2]; };
    __device__ int* saved;
    __device__ void (*hook)(const Job*);
    __device__ __noinline__ void by_value(Job job) { *job.b = *job.a; }
    __device__ __noinline__ void by_reference(const Job& job) { *job.a = *job.rows[1]; }";

#[test]
fn each_pointer_field_has_a_verdict_of_its_own() {
    let cases = [
        ("", "----"),
        ("job.b[n] = job.a[n];", "rW--"),
        ("if (job.a) *job.b = 1;", "-W--"),
        ("atomicAdd(job.rows[1], *job.rows[0]);", "--rW"),
        (
            "int *a = job.a, *b = job.b; *(n ? a : b) = *job.rows[0];",
            "WWr-",
        ),
        ("saved = job.a;", "?---"),
        ("by_value(job);", "rW--"),
        ("by_reference(job);", "W--r"),
        ("job.b[job.sizes[n]] = *job.a + job.sizes[n + 1];", "rW--"),
        ("job.b[job.strides[n]] = *job.a;", "rW--"),
        (
            "long at = 0; for (int i = 0; i < n; i++) at += job.strides[i] * i; job.b[at] = *job.a;",
            "rW--",
        ),
        ("*(long*)job.b = (long)job.rows[n];", "?W??"),
        ("**(int**)job.a = 1;", "rrrr opaque"),
    ];
    check(JOB, "const __grid_constant__ Job job, int n", &cases);
    check(JOB, "Job job, int n", &cases);
}

#[test]
fn a_field_that_may_be_reached_in_a_way_that_cannot_be_followed_is_unknown() {
    let cases = [
        ("*job.rows[n] = 1;", "??W?"),
        ("*(&job.rows[0] - 1)[n] = 1;", "???? opaque"),
        ("hook(&job);", "????"),
        (
            "__shared__ Job copy; ((int*)&copy)[threadIdx.x] = ((const int*)&job)[threadIdx.x]; __syncthreads(); *copy.b = 1;",
            "???? opaque",
        ),
        ("*(int*)job.strides[n] = 1;", "???? opaque"),
    ];
    check(JOB, "const __grid_constant__ Job job, int n", &cases);
}

#[test]
fn a_tensor_map_is_judged_like_a_pointer() {
    let prelude = r#"#include <cuda.h>
        struct Maps { int n; CUtensorMap second, third; };
        __device__ void load(const CUtensorMap* map, int at) {
            asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%1], [%0, {%1, 128}], [%1];"
                :: "l"(map), "r"(at) : "memory");
        }
        __device__ void store(const CUtensorMap* map, int at) {
            asm volatile("cp.async.bulk.tensor.1d.global.shared::cta.bulk_group [%0, {128}], [%1];" :: "l"(map), "r"(at) : "memory");
        }
        __device__ void add(const CUtensorMap* map, int at) {
            asm volatile("cp.reduce.async.bulk.tensor.1d.global.shared::cta.add.bulk_group [%0, {%1}], [%1];"
                :: "l"(map), "r"(at) : "memory");
        }"#;
    let cases = [
        ("load(&first, maps.n); store(&maps.third, maps.n);", "r-W"),
        ("add(&first, 0); load(&maps.second, 0);", "Wr-"),
        ("store(maps.n ? &first : &maps.second, 0);", "WW-"),
        (
            r#"asm volatile("prefetch.tensormap [%0];" :: "l"(&first));"#,
            "---",
        ),
        ("store(elsewhere, 0);", "rrr opaque"),
        ("*elsewhere = first; store(elsewhere, 0);", "?rr opaque"),
    ];
    let params = "const __grid_constant__ CUtensorMap first, const __grid_constant__ Maps maps, CUtensorMap* elsewhere";
    check(prelude, params, &cases);
}

#[test]
fn a_written_field_names_the_line_of_its_store() {
    let source = "struct Job { const float* in; float* out; };
        __global__ void k(Job job, float* unused) {
            *job.out = *job.in;
        }";
    let module = try_build(source, |_, _| {}).unwrap();
    let [job, unused] = &kernel(&module, "k").params[..] else {
        panic!()
    };
    assert_eq!(job.field_at(0).unwrap().store, None);
    assert!(
        job.field_at(8)
            .unwrap()
            .store
            .as_ref()
            .unwrap()
            .ends_with("k.cu:3")
    );
    assert_eq!([job.used, unused.used], [true, false]);
}
