// The tests define this, as a library would: it queues a copy that kernelbind cannot see.
extern "C" void library_copy(const int* from, int* to, int n, cudaStream_t stream);

static __global__ void add_one(const int* x, int* y) { y[threadIdx.x] = x[threadIdx.x] + 1; }

// Sets `y` to `x + 2`, by way of the library.
extern "C" void around_library(const int* x, int* y, int n, cudaStream_t stream) {
    int* between = nullptr;
    cudaMallocAsync(&between, n * sizeof(int), stream);
    add_one<<<1, n, 0, stream>>>(x, between);
    library_copy(between, y, n, stream);
    add_one<<<1, n>>>(y, y);
    cudaFreeAsync(between, stream);
}
