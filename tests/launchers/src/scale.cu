// Two crates compile this, each with its own FACTOR, so every symbol here has a rival in the program.
#ifndef FACTOR
#define FACTOR 1
#endif

template <class T>
__global__ void multiply(const T* x, T* y, int n, T factor) {
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = factor * x[i] + FACTOR - factor;
}

template <class T>
void scale_any(const T* x, T* y, int n, cudaStream_t stream) {
    static T factor = FACTOR;
    multiply<<<(n + 127) / 128, 128, 0, stream>>>(x, y, n, factor);
}

extern "C" void scale(const int* x, int* y, int n, cudaStream_t stream) { scale_any(x, y, n, stream); }
extern "C" void scale_f32(const float* x, float* y, int n, void* stream) {
    scale_any(x, y, n, static_cast<cudaStream_t>(stream));
}
extern "C" void scale_u8(const unsigned char* x, unsigned char* y, int n, void* stream) {
    scale_any(x, y, n, static_cast<cudaStream_t>(stream));
}
