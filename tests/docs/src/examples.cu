// The kernels that the rustdoc examples run, beside the README's `saxpy`.

struct CopyJob {
    const float* in;
    float* out;
    int n;
    bool negate;
};

extern "C" __global__ void run_copy(CopyJob job) {
    const int i = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
    if (i < job.n) job.out[i] = job.negate ? -job.in[i] : job.in[i];
}

enum class Rounding : int { Down, Up };  // NOLINT(performance-enum-size)

extern "C" __global__ void round_all(unsigned n, Rounding rounding, float* x) {
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) x[i] = rounding == Rounding::Up ? ceilf(x[i]) : floorf(x[i]);
}

extern "C" __global__ void first_of_each(unsigned n, const float* const* table, float* out) {
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[i] = table[i][0];
}
