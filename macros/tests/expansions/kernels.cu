// The kernels that the inputs beside this file declare.

extern "C" {

__global__ void scale(unsigned n, float by, const float* from, float* to) { to[n] = by * from[n]; }
__global__ void clear_f32(float* out) { *out = 0; }
__global__ void clear_f64(double* out) { *out = 0; }
__global__ void first_row(const float* const* table, float* out) { *out = *table[0]; }

__constant__ float taps[4];
__global__ void first_tap(float* out) { *out = taps[0]; }
}

struct Job {
    const float* in;
    float* out;
    int n;
};

extern "C" __global__ void run(Job job) { job.out[job.n] = *job.in; }

enum class Mode { Fast, Exact };  // NOLINT(performance-enum-size): the usual size is what is tested

extern "C" __global__ void choose(Mode mode, int first, int second, int* out) {
    *out = mode == Mode::Fast ? first : second;
}

extern "C" int clear_all(float* out, size_t* count, cudaStream_t stream) {
    clear_f32<<<1, 1, 0, stream>>>(out);
    *count = 1;
    return 0;
}
