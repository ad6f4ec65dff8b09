// Kernels that take structs with pointers inside.

#include <cuda_fp16.h>

struct Job {
    const float* in;
    float* out;
    int n;
    bool negate;
};

extern "C" __global__ void run_job(Job job) {
    const int i = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
    if (i < job.n) job.out[i] = job.negate ? -job.in[i] : job.in[i];
}

// Two structs, with a slice of its own between them.
extern "C" __global__ void chain_jobs(Job first, const float* offset, Job second) {
    const unsigned i = threadIdx.x;
    first.out[i] = first.in[i] + offset[0];
    second.out[i] = second.in[i] + first.out[i];
}

enum class Rounding : unsigned char { Down = 3, Up = 7 };

struct Range {
    short low;
    double high;
};

struct Column {
    char tag;
    const int* values;
    int weight;
};

struct Counted {
    unsigned count;
};

// One of each kind of field, with padding between most.
struct Everything : Counted {
    char small;
    long long strides[2][3];
    Rounding rounding;
    float2 point;
    Range range;
    Column columns[2];
    const int* extras[2][2];
    Rounding roundings[3];
    __half scale;
    int numRows;
    union {
        float as_float;
        int as_int;
    };
    double* out;
    int* count_out;
};

extern "C" __global__ void list_fields(const __grid_constant__ Everything all) {
    double* out = all.out;
    *out++ = all.count;
    *out++ = all.small;
    *out++ = static_cast<double>(all.strides[0][1] + all.strides[1][2]);
    *out++ = static_cast<int>(all.rounding);
    *out++ = all.point.x - all.point.y;
    *out++ = all.range.low + all.range.high;
    *out++ = all.columns[0].tag + all.columns[0].values[0] * all.columns[0].weight;
    *out++ = all.columns[1].tag + all.columns[1].values[0] * all.columns[1].weight;
    *out++ = all.extras[0][1] ? all.extras[0][1][0] : -1;
    *out++ = all.extras[1][0] ? all.extras[1][0][0] : -1;
    *out++ = static_cast<int>(all.roundings[2]);
    *out++ = __half2float(all.scale);
    *out++ = all.numRows;
    *out++ = all.as_float;
    if (all.count_out) *all.count_out = static_cast<int>(out - all.out);
}

struct Sparse {
    int before[5];
    unsigned flag : 3;
    const float* unused;
    long long* out;
    long long after;
};

extern "C" __global__ void sum_sparse(Sparse sparse) {
    *sparse.out = 100 + sparse.before[0] + sparse.before[4] + sparse.flag + (sparse.unused ? 1 : 0) + sparse.after;
}

// Each instance has other offsets.
template <class T>
struct Affine {
    T mul;
    T add;
    T* data;
    unsigned n;
};

template <class T>
__global__ void affine_in_place(Affine<T> affine) {
    if (threadIdx.x < affine.n) affine.data[threadIdx.x] = affine.data[threadIdx.x] * affine.mul + affine.add;
}

template __global__ void affine_in_place(Affine<unsigned char>);
template __global__ void affine_in_place(Affine<double>);

extern "C" __global__ void put_range(Range range, double* out) { *out = range.low + range.high; }

extern "C" __global__ void block_size(unsigned* out) {
    if (threadIdx.x == 0) *out = blockDim.x;
}
