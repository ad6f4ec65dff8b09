// build.rs compiles this twice: as a host file, and with plain nvcc for the real libcudart.

static __global__ void add_both(const unsigned* a, const unsigned* b, unsigned* out) { *out += *a + *b; }

extern "C" int launch_tiny(const unsigned* a, const unsigned* b, unsigned* out, cudaStream_t stream) {
    add_both<<<1, 1, 0, stream>>>(a, b, out);
    return cudaGetLastError();
}
