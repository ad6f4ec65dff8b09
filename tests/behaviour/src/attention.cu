// Attention with the kind of parameter that flash-attention has: one inherited struct of untyped
// pointers and strides, in which a feature that is off has a null pointer.

#include <cuda_fp16.h>

struct Inputs {
    using Index = long long;

    void* __restrict__ q;
    void* __restrict__ k;
    void* __restrict__ v;
    Index q_batch_stride, k_batch_stride, v_batch_stride;
    Index q_row_stride, k_row_stride, v_row_stride;
    Index q_head_stride, k_head_stride, v_head_stride;
    int heads, kv_heads;
    int heads_per_kv_head;
};

struct Attention : Inputs {
    void* __restrict__ out;
    void* __restrict__ partial_out;
    Index out_batch_stride, out_row_stride, out_head_stride;
    void* __restrict__ probabilities;
    void* __restrict__ log_sum_exp;
    void* __restrict__ partial_log_sum_exp;
    int batch, q_len, k_len, new_k_len, head_size, rounded_q_len, rounded_k_len, rounded_head_size, rotary_size;
    float scale;
    float scale_log2;
    int* __restrict__ q_starts;
    int* __restrict__ k_starts;
    int* __restrict__ used_k_lens;
    int* __restrict__ block_mask;
    void* __restrict__ new_k;
    void* __restrict__ new_v;
    void* __restrict__ rotary_cos;
    void* __restrict__ rotary_sin;
    int* __restrict__ page_table;
    Index page_table_stride;
    int page_size;
    float keep_probability;
    unsigned char keep_threshold;
    int window_left, window_right;
    float soft_cap;
    unsigned long long* random_state;
    bool is_bf16;
    bool is_causal;
    int splits;
    void* __restrict__ alibi_slopes;
    Index alibi_batch_stride;
};

constexpr int max_head_size = 16;

// One thread takes one query of one head, and goes over the keys once with a running softmax.
extern "C" __global__ void attend(const __grid_constant__ Attention p) {
    const int row = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
    const int head = static_cast<int>(blockIdx.y);
    const int batch = static_cast<int>(blockIdx.z);
    if (row >= p.q_len) return;

    const int kv_head = head / p.heads_per_kv_head;
    const auto* q = static_cast<const __half*>(p.q) + batch * p.q_batch_stride + head * p.q_head_stride;
    const auto* k = static_cast<const __half*>(p.k) + batch * p.k_batch_stride + kv_head * p.k_head_stride;
    const auto* v = static_cast<const __half*>(p.v) + batch * p.v_batch_stride + kv_head * p.v_head_stride;
    const float slope = p.alibi_slopes ? static_cast<const float*>(p.alibi_slopes)[head] : 0;
    const int k_len = p.used_k_lens ? min(p.used_k_lens[batch], p.k_len) : p.k_len;
    const int diagonal = row + p.k_len - p.q_len;
    const int end = p.is_causal ? min(k_len, diagonal + 1) : k_len;

    float largest = -INFINITY;
    float total = 0;
    float sums[max_head_size] = {};
    for (int key = 0; key < end; key++) {
        float score = 0;
        for (int i = 0; i < p.head_size; i++) {
            score += __half2float(q[row * p.q_row_stride + i]) * __half2float(k[key * p.k_row_stride + i]);
        }
        score = score * p.scale - slope * static_cast<float>(abs(diagonal - key));
        const float next = fmaxf(largest, score);
        const float decay = expf(largest - next);
        const float weight = expf(score - next);
        for (int i = 0; i < p.head_size; i++) {
            sums[i] = sums[i] * decay + weight * __half2float(v[key * p.v_row_stride + i]);
        }
        total = total * decay + weight;
        largest = next;
    }

    auto* out = static_cast<__half*>(p.out) + batch * p.out_batch_stride + head * p.out_head_stride;
    for (int i = 0; i < p.head_size; i++) out[row * p.out_row_stride + i] = __float2half(sums[i] / total);
    if (p.log_sum_exp) {
        static_cast<float*>(p.log_sum_exp)[(batch * p.heads + head) * p.q_len + row] = largest + logf(total);
    }
}
