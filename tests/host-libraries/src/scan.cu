// build.rs compiles this twice: as a host file, and with plain nvcc for the real libcudart.
#include <cub/device/device_scan.cuh>

extern "C" int running_sum(void* scratch, size_t* bytes, const int* x, int* y, int n, cudaStream_t stream) {
    return cub::DeviceScan::InclusiveSum(scratch, *bytes, x, y, n, stream);
}
