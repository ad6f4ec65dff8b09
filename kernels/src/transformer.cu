// One token's pass through a Llama-style transformer.
//
// Weights and caches are bf16, and all arithmetic is in float. A token reads each weight once, so these kernels are
// bound by memory: a thread loads 16 bytes at a time, and starts several loads before it uses the first.
//
// `rms_norm`, `matvec` and `rope` also take a batch of vectors, one for each `blockIdx.y`.

#include "transformer.cuh"

constexpr unsigned MATVEC_ROWS = 2;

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

// A block for each vector.
extern "C" __global__ void __launch_bounds__(LARGEST_BLOCK)
    rms_norm(unsigned width, float epsilon, const float* __restrict__ x, const __nv_bfloat16* __restrict__ gain,
             float* __restrict__ out) {
    x += size_t{blockIdx.y} * width;
    out += size_t{blockIdx.y} * width;
    const unsigned count = width / CHUNK;
    // Loaded first, so that it arrives while the squares are summed.
    const uint4 first_gain = threadIdx.x < count ? chunks(gain)[threadIdx.x] : uint4{};
    float squares = 0.0F;
    for (unsigned i = threadIdx.x; i < count; i += blockDim.x) {
        const Chunk u = load_chunk(x, i);
        squares += dot(u, u);
    }
    const float scale = rsqrtf((block_reduce(squares, Sum{}, 0.0F) / static_cast<float>(width)) + epsilon);
    for (unsigned i = threadIdx.x; i < count; i += blockDim.x) {
        const Chunk u = load_chunk(x, i);
        const Chunk v = widen(i == threadIdx.x ? first_gain : chunks(gain)[i]);
        const auto scaled = [&](unsigned k) { return u.at[k] * scale * v.at[k]; };
        auto* to = reinterpret_cast<float4*>(out) + (size_t{i} * 2);
        to[0] = {scaled(0), scaled(1), scaled(2), scaled(3)};
        to[1] = {scaled(4), scaled(5), scaled(6), scaled(7)};
    }
}

// A block for each `MATVEC_ROWS` rows, which share their loads of `x`.
extern "C" __global__ void matvec(unsigned rows, unsigned columns, bool accumulate,
                                  const __nv_bfloat16* __restrict__ matrix, const float* __restrict__ x,
                                  float* __restrict__ out) {
    __shared__ float of_warp[MOST_WARPS][MATVEC_ROWS];

    x += size_t{blockIdx.y} * columns;
    out += size_t{blockIdx.y} * rows;
    const unsigned count = columns / CHUNK;
    const unsigned first = blockIdx.x * MATVEC_ROWS;
    const bool stores = threadIdx.x < min(MATVEC_ROWS, rows - first);
    float result = accumulate && stores ? out[first + threadIdx.x] : 0.0F;

    float sums[MATVEC_ROWS] = {};
#pragma unroll 1
    for (unsigned i = threadIdx.x; i < count; i += blockDim.x) {
        uint4 weights[MATVEC_ROWS];
        for (unsigned r = 0; r < MATVEC_ROWS; ++r) {
            // A streaming load leaves the L2 cache to data that is used again.
            weights[r] = __ldcs(chunks(matrix) + (size_t{min(first + r, rows - 1)} * count) + i);
        }
        const Chunk u = load_chunk(x, i);
        for (unsigned r = 0; r < MATVEC_ROWS; ++r) sums[r] += dot(widen(weights[r]), u);
    }
    for (unsigned r = 0; r < MATVEC_ROWS; ++r) {
        const float sum = warp_reduce(sums[r], Sum{});
        if (threadIdx.x % WARP == 0) of_warp[threadIdx.x / WARP][r] = sum;
    }
    __syncthreads();
    if (!stores) return;
    for (unsigned warp = 0; warp < blockDim.x / WARP; ++warp) result += of_warp[warp][threadIdx.x];
    out[first + threadIdx.x] = result;
}

extern "C" __global__ void rope(unsigned width, unsigned head_size, const float* __restrict__ rotation,
                                const float* __restrict__ x, float* __restrict__ out) {
    const size_t i = thread_index();
    const size_t start = size_t{blockIdx.y} * width;
    if (i < width) out[start + i] = rotated(x + start, i, rotation + (size_t{blockIdx.y} * head_size), head_size);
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
