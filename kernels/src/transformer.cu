// One token's pass through a Llama-style transformer.
//
// Weights and caches are bf16, and all arithmetic is in float. A token reads each weight once, so these kernels are
// bound by memory: a thread loads 16 bytes at a time, and starts several loads before it uses the first.

#include "transformer.cuh"

extern "C" __global__ void embed(unsigned width, unsigned vocabulary, unsigned position,
                                 const unsigned* __restrict__ tokens, const __nv_bfloat16* __restrict__ table,
                                 float* __restrict__ x) {
    const size_t i = thread_index();
    if (i >= width) return;
    const size_t token = tokens[position];
    x[i] = token < vocabulary ? __bfloat162float(table[(token * width) + i]) : NAN;
}

extern "C" __global__ void rotation_at(unsigned pairs, unsigned position, const float* __restrict__ frequencies,
                                       float* __restrict__ rotation) {
    const size_t i = thread_index();
    if (i < pairs) set_rotation(rotation, pairs, i, frequencies[i], position);
}

// One block.
extern "C" __global__ void __launch_bounds__(LARGEST_BLOCK)
    rms_norm(unsigned width, float epsilon, const float* __restrict__ x, const __nv_bfloat16* __restrict__ gain,
             float* __restrict__ out) {
    normalize(width, epsilon, x, gain, out);
}

// A block for each `MATVEC_ROWS` rows.
extern "C" __global__ void matvec(unsigned rows, unsigned columns, bool accumulate,
                                  const __nv_bfloat16* __restrict__ matrix, const float* __restrict__ x,
                                  float* __restrict__ out) {
    multiply_rows(rows, columns, accumulate, matrix, x, out);
}

extern "C" __global__ void rope(unsigned width, unsigned head_size, const float* __restrict__ rotation,
                                const float* __restrict__ x, float* __restrict__ out) {
    const size_t i = thread_index();
    if (i < width) out[i] = rotated(x, i, rotation, head_size);
}

extern "C" __global__ void store_in_cache(unsigned width, unsigned head_size, unsigned position,
                                          const float* __restrict__ rotation, const float* __restrict__ x,
                                          __nv_bfloat16* __restrict__ cache) {
    const size_t i = thread_index();
    if (i >= width) return;
    const float value = rotation != nullptr ? rotated(x, i, rotation, head_size) : x[i];
    cache[(size_t{position} * width) + i] = __float2bfloat16(value);
}

// A block for each head.
extern "C" __global__ void __launch_bounds__(ATTEND_BLOCK)
    attend(unsigned head_size, unsigned cache_heads, unsigned position, const float* __restrict__ query,
           const __nv_bfloat16* __restrict__ keys, const __nv_bfloat16* __restrict__ values, float* __restrict__ out) {
    attend_head(head_size, cache_heads, position, [](size_t row) { return row; }, query, keys, values, out);
}

extern "C" __global__ void swiglu(size_t n, const float* __restrict__ up, float* __restrict__ gate) {
    const size_t i = thread_index();
    if (i < n) gate[i] = gate[i] / (1.0F + expf(-gate[i])) * up[i];
}

// One block.
extern "C" __global__ void __launch_bounds__(LARGEST_BLOCK)
    argmax(unsigned n, unsigned at, const float* __restrict__ x, unsigned* __restrict__ out) {
    unsigned long long best = 0;
#pragma unroll 4
    for (unsigned i = threadIdx.x; i < n / CHUNK; i += blockDim.x) {
        const Chunk u = load_chunk(x, i);
        for (unsigned k = 0; k < CHUNK; ++k) best = max(best, rank(u.at[k], (i * CHUNK) + k));
    }
    if (threadIdx.x < n % CHUNK) {
        const unsigned i = n - 1 - threadIdx.x;
        best = max(best, rank(x[i], i));
    }
    best = block_reduce(best, Max{}, 0ULL);
    if (threadIdx.x == 0) out[at] = ~static_cast<unsigned>(best);
}
