#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_select.cuh>

extern "C" int sort_keys(void* scratch, size_t* bytes, const int* x, int* y, int n, cudaStream_t stream) {
    return cub::DeviceRadixSort::SortKeys(scratch, *bytes, x, y, n, 0, 32, stream);
}

extern "C" int running_sum(void* scratch, size_t* bytes, const int* x, int* y, int n, cudaStream_t stream) {
    return cub::DeviceScan::InclusiveSum(scratch, *bytes, x, y, n, stream);
}

struct IsEven {
    __device__ bool operator()(int value) const { return value % 2 == 0; }
};

extern "C" int select_even(void* scratch, size_t* bytes, const int* x, int* y, int* count, int n, cudaStream_t stream) {
    return cub::DeviceSelect::If(scratch, *bytes, x, y, count, n, IsEven{}, stream);
}
