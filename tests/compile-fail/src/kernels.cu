#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

struct alignas(16) Quad {
    float lanes[4];
};

struct Tag {};

enum class Mode : unsigned char { Fast };

extern "C" {

__global__ void saxpy(int n, float a, const float* x, float* y) { y[n] += a * x[n]; }
__global__ void fill(unsigned n, float* out) { out[n] = 0; }
__global__ void halves(__half, __nv_bfloat16, bool) {}
__global__ void quads(Quad, const Quad*) {}
__global__ void untyped(const void*) {}
__global__ void casts_const_away(const float* x) { *const_cast<float*>(x) = 0; }
__global__ void leaks(const float* x, size_t* address) { *address = reinterpret_cast<size_t>(x); }
__global__ void table(float**) {}
__global__ void takes_method(void (Quad::*)()) {}
__global__ void special(float4, __nv_fp8_e4m3, Tag, Mode) {}
__global__ void modes(Mode*, Tag*) {}
__global__ void copy_f32(int n, const float* from, float* to) { to[n] = from[n]; }
__global__ void copy_f64(int n, const double* from, double* to) { to[n] = from[n]; }
__global__ void copy_i32(int n, int* from, int* to) { to[n] = from[n]++; }
__global__ void twin() {}
}

__global__ void overloaded(int) {}
__global__ void overloaded(float) {}

namespace ns {

__global__ void inner() {}

template <class T, int N>
__global__ void scale(T*) {}

}  // namespace ns

__constant__ float taps[4];
__device__ int counter;
__device__ int both;
