// Structs, enums and template instances, as `declare` should print them.
#include <cuda.h>

#include <cstddef>
#include <cstdint>

enum Blend : int8_t { BLEND_NONE = -1, BLEND_ADD, BLEND_MAX, BLEND_DEFAULT = BLEND_ADD };

struct Strides {
    int64_t row, column;
};
struct Inputs {
    const float* in;
    Strides strides[2];
};
struct Job : Inputs {
    float* out;
    float* spare;
    const int* rows[2];
    int seqLen;
    Blend blend;
    union {
        float scale;
        int shift;
    };
};
__global__ void run(Job job) { job.out[job.seqLen] = job.in[*job.rows[1] * job.strides[1].row] * job.scale; }

struct Options {
    Blend blend;
    bool exact;
};
struct Node {
    char tag;
    alignas(16) float2 at;
    const Node* next;
};
struct Flags {
    unsigned low : 3;
};
__global__ void walk(const Node* nodes, Options options, Flags flags, float* out) {
    *out = options.exact && flags.low > 0 ? nodes->at.x : 0;
}

struct Shape {
    __device__ virtual float area() const = 0;
};
__global__ void areas(Shape** shapes, const unsigned& count, float* out) { *out = shapes[count]->area(); }

__global__ void make_rows(float (*rows)[4]) { rows[threadIdx.x][0] = 1; }
__global__ void sum_rows(const float (*rows)[4], float* out) { *out = rows[threadIdx.x][3]; }

enum class Mode : uint8_t { Floor, Ceil };
template <class T, size_t Rows, size_t Columns, Mode M, int Step>
__global__ void round_tile(T* out) {
    *out = static_cast<int>(Rows + Columns) + static_cast<int>(M) + Step;
}
template __global__ void round_tile<float, 16, 32, Mode::Floor, 1>(float*);
template __global__ void round_tile<float, 16, 64, Mode::Floor, -1>(float*);
template __global__ void round_tile<float, 16, 64, Mode::Ceil, 1>(float*);

// `out` is the buffer that `map` describes.
__global__ void emit(float* out, const __grid_constant__ CUtensorMap map) {
#if __CUDA_ARCH__ >= 900
    __shared__ alignas(128) float tile[32];
    asm volatile("cp.async.bulk.tensor.1d.global.shared::cta.bulk_group [%0, {%1}], [%2];" ::"l"(&map), "r"(0),
                 "r"(static_cast<unsigned>(__cvta_generic_to_shared(tile)))
                 : "memory");
#endif
}

__global__ void future(int* out) {
#if __CUDA_ARCH__ >= 10000
    *out = 1;
#endif
}
