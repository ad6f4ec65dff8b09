extern "C" __global__ void report_shape(unsigned* out) {
    if (blockIdx.x + blockIdx.y + blockIdx.z + threadIdx.x + threadIdx.y + threadIdx.z != 0) return;
    out[0] = gridDim.x;
    out[1] = gridDim.y;
    out[2] = gridDim.z;
    out[3] = blockDim.x;
    out[4] = blockDim.y;
    out[5] = blockDim.z;
}

extern "C" __global__ void __launch_bounds__(128) bounded(unsigned* count) { atomicAdd(count, 1U); }

extern "C" __global__ void visit(unsigned width, unsigned height, unsigned depth, unsigned* cells) {
    const unsigned x = blockIdx.x * blockDim.x + threadIdx.x;
    const unsigned y = blockIdx.y * blockDim.y + threadIdx.y;
    const unsigned z = blockIdx.z * blockDim.z + threadIdx.z;
    if (x < width && y < height && z < depth) atomicAdd(&cells[(z * height + y) * width + x], 1U);
}

// The last eight of `n` threads write their indices.
extern "C" __global__ void last_indices(size_t n, size_t* out) {
    const size_t i = size_t{blockIdx.x} * blockDim.x + threadIdx.x;
    if (i < n && n - i <= 8) out[8 - (n - i)] = i;
}

// Fills 4 KiB of static shared memory with ones and the dynamic part with twos, and sums both.
extern "C" __global__ void sum_shared(unsigned words, unsigned* sum) {
    __shared__ unsigned fixed[1024];
    extern __shared__ unsigned dynamic[];
    for (unsigned i = threadIdx.x; i < 1024; i += blockDim.x) fixed[i] = 1;
    for (unsigned i = threadIdx.x; i < words; i += blockDim.x) dynamic[i] = 2;
    __syncthreads();
    unsigned total = 0;
    for (unsigned i = threadIdx.x; i < 1024; i += blockDim.x) total += fixed[1023 - i];
    for (unsigned i = threadIdx.x; i < words; i += blockDim.x) total += dynamic[words - 1 - i];
    atomicAdd(sum, total);
}

// Keeps 32 KiB on its stack, since `index` is known only when it runs.
extern "C" __global__ void deep_stack(unsigned index, unsigned* out) {
    volatile unsigned words[8192];
    for (unsigned i = 0; i < 8192; ++i) words[i] = i;
    *out = words[index % 8192];
}
