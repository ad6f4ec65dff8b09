// One token's pass for each sequence of a batch, with the keys and values in pages. `blockIdx.y` is the sequence.

#include "transformer.cuh"

constexpr unsigned KNOWN = ~0U;

struct Input {
    unsigned position;
    unsigned token;
    unsigned previous_index;
    unsigned first_page;
};

namespace {

// The row of a paged cache that holds a sequence's position.
__device__ size_t paged_row(const unsigned* pages, unsigned page_rows, unsigned position) {
    return (size_t{pages[position / page_rows]} * page_rows) + (position % page_rows);
}

}  // namespace

extern "C" __global__ void embed_each(unsigned width, unsigned vocabulary, unsigned previous_count,
                                      const Input* __restrict__ inputs, const unsigned* __restrict__ previous,
                                      const __nv_bfloat16* __restrict__ table, float* __restrict__ x) {
    const size_t i = thread_index();
    if (i >= width) return;
    const Input input = inputs[blockIdx.y];
    size_t token = input.token;
    if (input.previous_index != KNOWN) {
        token = input.previous_index < previous_count ? previous[input.previous_index] : vocabulary;
    }
    x[(size_t{blockIdx.y} * width) + i] = token < vocabulary ? __bfloat162float(table[(token * width) + i]) : NAN;
}

extern "C" __global__ void rotation_each(unsigned pairs, const Input* __restrict__ inputs,
                                         const float* __restrict__ frequencies, float* __restrict__ rotations) {
    const size_t i = thread_index();
    float* rotation = rotations + (size_t{blockIdx.y} * 2 * pairs);
    if (i < pairs) set_rotation(rotation, pairs, i, frequencies[i], inputs[blockIdx.y].position);
}

// A block for each sequence.
extern "C" __global__ void __launch_bounds__(LARGEST_BLOCK)
    rms_norm_each(unsigned width, float epsilon, const float* __restrict__ x, const __nv_bfloat16* __restrict__ gain,
                  float* __restrict__ out) {
    const size_t start = size_t{blockIdx.y} * width;
    normalize(width, epsilon, x + start, gain, out + start);
}

extern "C" __global__ void matvec_each(unsigned rows, unsigned columns, bool accumulate,
                                       const __nv_bfloat16* __restrict__ matrix, const float* __restrict__ x,
                                       float* __restrict__ out) {
    const size_t sequence = blockIdx.y;
    multiply_rows(rows, columns, accumulate, matrix, x + (sequence * columns), out + (sequence * rows));
}

extern "C" __global__ void rope_each(unsigned width, unsigned head_size, const float* __restrict__ rotations,
                                     const float* __restrict__ x, float* __restrict__ out) {
    const size_t i = thread_index();
    const size_t start = size_t{blockIdx.y} * width;
    if (i < width) out[start + i] = rotated(x + start, i, rotations + (size_t{blockIdx.y} * head_size), head_size);
}

extern "C" __global__ void store_in_pages(unsigned width, unsigned head_size, unsigned page_rows,
                                          const Input* __restrict__ inputs, const unsigned* __restrict__ pages,
                                          const float* __restrict__ rotations, const float* __restrict__ key,
                                          const float* __restrict__ value, __nv_bfloat16* __restrict__ keys,
                                          __nv_bfloat16* __restrict__ values) {
    const size_t i = thread_index();
    if (i >= width) return;
    const Input input = inputs[blockIdx.y];
    const size_t from = size_t{blockIdx.y} * width;
    const size_t to = paged_row(pages + input.first_page, page_rows, input.position) * width;
    keys[to + i] = __float2bfloat16(rotated(key + from, i, rotations + (size_t{blockIdx.y} * head_size), head_size));
    values[to + i] = __float2bfloat16(value[from + i]);
}

// A block for each head of each sequence.
extern "C" __global__ void __launch_bounds__(ATTEND_BLOCK)
    attend_to_pages(unsigned head_size, unsigned cache_heads, unsigned page_rows, const Input* __restrict__ inputs,
                    const unsigned* __restrict__ pages, const float* __restrict__ query,
                    const __nv_bfloat16* __restrict__ keys, const __nv_bfloat16* __restrict__ values,
                    float* __restrict__ out) {
    const Input input = inputs[blockIdx.y];
    const size_t start = size_t{blockIdx.y} * gridDim.x * head_size;
    const auto row_of = [&](size_t position) {
        return paged_row(pages + input.first_page, page_rows, min(position, size_t{input.position}));
    };
    attend_head(head_size, cache_heads, input.position, row_of, query + start, keys, values, out + start);
}

// A block for each sequence.
extern "C" __global__ void __launch_bounds__(LARGEST_BLOCK)
    argmax_each(unsigned n, const float* __restrict__ x, unsigned* __restrict__ out) {
    x += size_t{blockIdx.y} * n;
    unsigned long long best = 0;
#pragma unroll 8
    for (size_t i = threadIdx.x; i < n; i += blockDim.x) best = max(best, rank(x[i], i));
    best = block_reduce(best, Max{}, 0ULL);
    if (threadIdx.x == 0) out[blockIdx.y] = ~static_cast<unsigned>(best);
}
