#include <cublas_v2.h>

static __global__ void add_one(float* x, int n) {
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) x[i] += 1;
}

// Sets `y` to `2 * x + y + 1`, and returns cuBLAS's status.
extern "C" int axpy_plus_one(const float* x, float* y, int n, cudaStream_t stream) {
    static cublasHandle_t handle = nullptr;
    if (!handle) cublasCreate(&handle);
    const float two = 2;
    cublasSetStream(handle, stream);
    const cublasStatus_t status = cublasSaxpy(handle, n, &two, x, 1, y, 1);
    add_one<<<(n + 255) / 256, 256, 0, stream>>>(y, n);
    return status;
}
