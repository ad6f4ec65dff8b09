#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_reduce.cuh>

extern "C" __global__ void magnitudes(int n, const float* x, float* out) {
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[i] = fabsf(x[i]);
}

extern "C" __global__ void divide(float* x, float divisor) { *x /= divisor; }

// With no scratch memory, each of these only stores how many bytes of it are needed.

extern "C" int sort_keys(void* scratch, size_t* bytes, const float* x, float* sorted, int n, cudaStream_t stream) {
    return cub::DeviceRadixSort::SortKeys(scratch, *bytes, x, sorted, n, 0, 32, stream);
}

extern "C" int sum(void* scratch, size_t* bytes, const float* x, float* total, int n, cudaStream_t stream) {
    return cub::DeviceReduce::Sum(scratch, *bytes, x, total, n, stream);
}
