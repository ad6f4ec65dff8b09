#include "delay.cuh"

// One block, so that other streams have the rest of the GPU to race with it.
extern "C" __global__ void slow_copy(unsigned microseconds, size_t n, const unsigned* from, unsigned* to) {
    if (threadIdx.x == 0) delay(microseconds);
    __syncthreads();
    for (size_t i = threadIdx.x; i < n; i += blockDim.x) to[i] = from[i];
}

// Depends on the order of its calls, and on every input.
extern "C" __global__ void mix(size_t n, unsigned salt, const unsigned* a, const unsigned* b, unsigned* out) {
    const size_t i = size_t{blockIdx.x} * blockDim.x + threadIdx.x;
    if (i < n) out[i] = out[i] * 31 + salt + (a ? a[i] * 7 : 0) + (b ? b[i] * 3 : 0);
}

extern "C" __global__ void exchange(size_t n, unsigned* a, unsigned* b) {
    const size_t i = size_t{blockIdx.x} * blockDim.x + threadIdx.x;
    if (i >= n) return;
    const unsigned first = a[i];
    a[i] = b[i];
    b[i] = first;
}

extern "C" __global__ void crash(unsigned* /*out*/) { __trap(); }
