//! Verdicts on pointers that reach `wmma`'s loads and stores.

use kernelbind_manifest::Access::{ReadOnly as R, Written as W};

use crate::fixture::{kernel, try_build};

const SOURCE: &str = "#include <mma.h>
using namespace nvcuda::wmma;
template <class T> __global__ void product(T* a, T* b, float* c, float* d, unsigned* stride) {
    fragment<matrix_a, 16, 16, 16, T, row_major> x;
    fragment<matrix_b, 16, 16, 16, T, col_major> y;
    fragment<accumulator, 16, 16, 16, float> sum;
    load_matrix_sync(x, a + blockIdx.x * 256, *stride);
    load_matrix_sync(y, b, 16);
    load_matrix_sync(sum, c, 16, mem_col_major);
    mma_sync(sum, x, y, sum);
    store_matrix_sync(d + blockIdx.x * 256, sum, *stride, mem_row_major);
}
template __global__ void product(half*, half*, float*, float*, unsigned*);
template __global__ void product(__nv_bfloat16*, __nv_bfloat16*, float*, float*, unsigned*);
";

/// nvcc names the state space for `half`, and leaves the addresses generic for `__nv_bfloat16`.
#[test]
fn wmma_loads_read_and_its_stores_write() {
    for flag in ["-O3", "-G"] {
        let module = try_build(SOURCE, |build, _| {
            build.arch("sm_80").cubins(false).flag(flag);
        })
        .unwrap();
        for name in ["product<__half>", "product<__nv_bfloat16>"] {
            let params = kernel(&module, name).params.iter();
            let found: Vec<_> = params.map(|param| param.access).collect();
            assert_eq!(found, [R, R, R, W, R], "{name} with {flag}");
        }
    }
}
