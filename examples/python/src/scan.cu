#include <cub/device/device_scan.cuh>

// With no `scratch`, this only sets `bytes` to the size that it needs.
extern "C" int running_sum(void* scratch, size_t* bytes, const float* x, float* y, size_t n, cudaStream_t stream) {
    return cub::DeviceScan::InclusiveSum(scratch, *bytes, x, y, n, stream);
}
