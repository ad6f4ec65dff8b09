// The kernels that the manual declares without showing. Only their signatures and stores matter.

#include <cuda.h>
#include <cuda_fp8.h>

#define KERNEL extern "C" __global__ void

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types
#define AFFINE(name, T) \
    KERNEL affine_##name(size_t n, T* x, T mul, T add) { x[n] = x[n] * mul + add; }
#define CAST(name, S, D) \
    KERNEL name(size_t n, const S* from, D* to) { to[n] = static_cast<D>(from[n]); }
#define UNARY(name, T) \
    KERNEL name(size_t n, T* x) { x[n] = -x[n]; }
// NOLINTEND(bugprone-macro-parentheses)

AFFINE(u8, unsigned char)
AFFINE(f32, float)
AFFINE(f64, double)
CAST(cast_f32_u8, float, unsigned char)
CAST(cast_f32_f32, float, float)
CAST(cast_f32_f64, float, double)
CAST(cast_f64_u8, double, unsigned char)
CAST(cast_f64_f32, double, float)
CAST(cast_f64_f64, double, double)
CAST(cast_u8_f32, unsigned char, float)
CAST(cast_u8_fp8, unsigned char, __nv_fp8_e4m3)
CAST(copy_bytes, unsigned char, unsigned char)
UNARY(uneg_f32, float)
UNARY(uneg_f64, double)
UNARY(uexp_f32, float)
UNARY(uexp_f64, double)

KERNEL matmul(unsigned m, unsigned n, unsigned k, const float* a, const float* b, float* c) { c[m] = a[n] * b[k]; }
KERNEL relu(unsigned n, const float* input, float* out) { out[n] = input[n]; }
KERNEL sum_columns(unsigned n, const float* const* table, float* out) { out[n] = table[0][n]; }

namespace ns {

template <class T, int N>
__global__ void scale(unsigned n, T by, T* x) {
    x[n] *= by;
}

}  // namespace ns

namespace tuning {

__constant__ float weights[8];

}  // namespace tuning

KERNEL transpose(const __grid_constant__ CUtensorMap from, const __grid_constant__ CUtensorMap to) {}
