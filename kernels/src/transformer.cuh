// What the kernels for one sequence and those for a batch of sequences share.

#pragma once

#include <cuda_bf16.h>

#include <cmath>

#include "common.cuh"

// The elements that a thread loads at a time.
constexpr unsigned CHUNK = 8;
constexpr unsigned LARGEST_BLOCK = 1024;
constexpr unsigned MOST_WARPS = LARGEST_BLOCK / WARP;
constexpr unsigned MATVEC_ROWS = 2;
constexpr unsigned ATTEND_BLOCK = 512;
// The rows of each cache that a thread of `attend` loads before it uses them.
constexpr unsigned ATTEND_DEPTH = 4;

struct Chunk {
    float at[CHUNK];
};

__device__ inline Chunk widen(uint4 bits) {
    // A bf16 is the upper half of a float.
    const auto low = [](unsigned pair) { return __uint_as_float(pair << 16U); };
    const auto high = [](unsigned pair) { return __uint_as_float(pair & 0xffff0000U); };
    return {low(bits.x), high(bits.x), low(bits.y), high(bits.y), low(bits.z), high(bits.z), low(bits.w), high(bits.w)};
}

__device__ inline const uint4* chunks(const __nv_bfloat16* elements) {
    return reinterpret_cast<const uint4*>(elements);
}

__device__ inline Chunk load_chunk(const float* elements, unsigned index) {
    const float4 u = reinterpret_cast<const float4*>(elements)[size_t{index} * 2];
    const float4 v = reinterpret_cast<const float4*>(elements)[(size_t{index} * 2) + 1];
    return {u.x, u.y, u.z, u.w, v.x, v.y, v.z, v.w};
}

__device__ inline float dot(const Chunk& a, const Chunk& b) {
    float sum = 0.0F;
    for (unsigned i = 0; i < CHUNK; ++i) sum = fmaf(a.at[i], b.at[i], sum);
    return sum;
}

struct Sum {
    __device__ float operator()(float a, float b) const { return a + b; }
};

struct Max {
    template <typename T>
    __device__ T operator()(T a, T b) const {
        return a > b ? a : b;
    }
};

// Combines the lanes whose numbers differ only in the bits from `first` up to but not including `end`, which are
// powers of two. Each of them gets the result.
template <typename T, typename Combine>
__device__ T warp_reduce(T value, Combine combine, unsigned first = 1, unsigned end = WARP) {
#pragma unroll
    for (unsigned distance = 1; distance < WARP; distance *= 2) {
        if (distance >= first && distance < end) {
            value = combine(value, __shfl_xor_sync(ALL_LANES, value, static_cast<int>(distance)));
        }
    }
    return value;
}

// Every thread gets the result. A kernel may use each `Combine` once, since the shared array is not guarded afterwards.
template <typename T, typename Combine>
__device__ T block_reduce(T value, Combine combine, T identity) {
    __shared__ T of_warp[MOST_WARPS];
    const unsigned lane = threadIdx.x % WARP;
    value = warp_reduce(value, combine);
    if (lane == 0) of_warp[threadIdx.x / WARP] = value;
    __syncthreads();
    return warp_reduce(lane < blockDim.x / WARP ? of_warp[lane] : identity, combine);
}

// Element `i` of `x` after the rotary embedding, which turns each element of a head's first half together with its
// counterpart in the second half.
__device__ inline float rotated(const float* x, size_t i, const float* rotation, unsigned head_size) {
    const unsigned half = head_size / 2;
    const unsigned place = static_cast<unsigned>(i) % head_size;
    const unsigned pair = place < half ? place : place - half;
    const float other = place < half ? -x[i + half] : x[i - half];
    return fmaf(x[i], rotation[pair], other * rotation[half + pair]);
}

// Orders as the values do, then by falling index. A NaN is below every number.
__device__ inline unsigned long long rank(float value, unsigned index) {
    // The sum turns -0 into +0.
    const unsigned bits = __float_as_uint(value + 0.0F);
    const unsigned ordered = (bits >> 31U) != 0 ? ~bits : bits | 0x80000000U;
    return (static_cast<unsigned long long>(isnan(value) ? 0 : ordered) << 32U) | ~index;
}

// Sets a rotation's cosine and sine for one pair.
__device__ inline void set_rotation(float* rotation, unsigned pairs, size_t pair, float frequency, unsigned position) {
    // Whole turns are removed in double precision, so that a late position is as exact as an early one.
    const double turns = static_cast<double>(frequency) * position * (0.5 * M_1_PI);
    sincospif(static_cast<float>(2.0 * (turns - rint(turns))), &rotation[pairs + pair], &rotation[pair]);
}

// The RMS norm of `x`, by one block.
__device__ inline void normalize(unsigned width, float epsilon, const float* __restrict__ x,
                                 const __nv_bfloat16* __restrict__ gain, float* __restrict__ out) {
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

// The products of `x` and the `MATVEC_ROWS` rows of block `blockIdx.x`, which share their loads of `x`.
__device__ inline void multiply_rows(unsigned rows, unsigned columns, bool accumulate,
                                     const __nv_bfloat16* __restrict__ matrix, const float* __restrict__ x,
                                     float* __restrict__ out) {
    __shared__ float of_warp[MOST_WARPS][MATVEC_ROWS];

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

// Attention for the head `blockIdx.x`. `row_of` gives the row of the caches that holds a position, and is also
// called for positions past the last.
//
// A team of neighbouring lanes takes one position at a time, each lane a chunk of the head, and keeps a running
// softmax. The teams' results are merged at the end, so shared memory does not grow with the context.
template <typename RowOf>
__device__ void attend_head(unsigned head_size, unsigned cache_heads, unsigned position, RowOf row_of,
                            const float* __restrict__ query, const __nv_bfloat16* __restrict__ keys,
                            const __nv_bfloat16* __restrict__ values, float* __restrict__ out) {
    __shared__ float of_warp[ATTEND_BLOCK / WARP][WARP * CHUNK];

    const unsigned count = head_size / CHUNK;
    // The next power of two.
    const unsigned team_size = 1U << (32U - __clz(static_cast<int>(count - 1)));
    const unsigned teams = blockDim.x / team_size;
    const unsigned team = threadIdx.x / team_size;
    const unsigned member = threadIdx.x % team_size;
    const unsigned cache_head = blockIdx.x / (gridDim.x / cache_heads);
    const size_t head = size_t{blockIdx.x} * head_size;
    const Chunk q = member < count ? load_chunk(query + head, member) : Chunk{};
    const float scale = rsqrtf(static_cast<float>(head_size));

    // Finite, so that a team with no position gets weights of zero and no NaN.
    constexpr float LOWEST = -1e30F;
    float highest = LOWEST;
    float total = 0.0F;
    Chunk sum{};
    for (size_t start = 0; start <= position; start += size_t{teams} * ATTEND_DEPTH) {
        const auto row = [&](unsigned k) { return start + (size_t{k} * teams) + team; };
        uint4 key[ATTEND_DEPTH];
        uint4 value[ATTEND_DEPTH];
        for (unsigned k = 0; k < ATTEND_DEPTH; ++k) {
            const size_t at = (((row_of(row(k)) * cache_heads) + cache_head) * count) + member;
            const bool exists = row(k) <= position && member < count;
            key[k] = exists ? chunks(keys)[at] : uint4{};
            value[k] = exists ? chunks(values)[at] : uint4{};
        }
        float scores[ATTEND_DEPTH];
        float raised = highest;
        for (unsigned k = 0; k < ATTEND_DEPTH; ++k) {
            const float product = warp_reduce(dot(q, widen(key[k])), Sum{}, 1, team_size);
            scores[k] = row(k) <= position ? product * scale : -INFINITY;
            raised = fmaxf(raised, scores[k]);
        }
        const float decay = __expf(highest - raised);
        highest = raised;
        total *= decay;
        for (float& element : sum.at) element *= decay;
        for (unsigned k = 0; k < ATTEND_DEPTH; ++k) {
            const float weight = __expf(scores[k] - raised);
            const Chunk v = widen(value[k]);
            total += weight;
            for (unsigned i = 0; i < CHUNK; ++i) sum.at[i] = fmaf(weight, v.at[i], sum.at[i]);
        }
    }

    const float decay = __expf(highest - block_reduce(highest, Max{}, LOWEST));
    for (unsigned i = 0; i < CHUNK; ++i) {
        const float merged = warp_reduce(sum.at[i] * decay, Sum{}, team_size, WARP);
        if (threadIdx.x % WARP < count) of_warp[threadIdx.x / WARP][(member * CHUNK) + i] = merged;
    }
    // Its barrier also publishes `of_warp`.
    total = block_reduce(member == 0 ? total * decay : 0.0F, Sum{}, 0.0F);
    for (unsigned i = threadIdx.x; i < head_size; i += blockDim.x) {
        float element = 0.0F;
        for (unsigned warp = 0; warp < blockDim.x / WARP; ++warp) element += of_warp[warp][i];
        out[head + i] = element / total;
    }
}
