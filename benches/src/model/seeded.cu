#include <cuda_bf16.h>

// Uniform values from `least` to `greatest`, each a hash of the seed and its index.
extern "C" __global__ void seeded(size_t n, unsigned seed, float least, float greatest, __nv_bfloat16* out) {
    const size_t i = size_t{blockIdx.x} * blockDim.x + threadIdx.x;
    if (i >= n) return;
    unsigned long long bits = ((size_t{seed} << 40U) + i) * 0x9e3779b97f4a7c15ULL;
    bits = (bits ^ (bits >> 31U)) * 0xbf58476d1ce4e5b9ULL;
    const float unit = static_cast<float>(bits >> 40U) * 0x1p-24F;
    out[i] = __float2bfloat16(least + (unit * (greatest - least)));
}
