// The kernels that the inputs beside this file declare.

extern "C" {

__global__ void scale(unsigned n, float by, const float* from, float* to) { to[n] = by * from[n]; }
__global__ void clear_f32(float* out) { *out = 0; }
__global__ void clear_f64(double* out) { *out = 0; }
__global__ void first_row(const float* const* table, float* out) { *out = *table[0]; }

__constant__ float taps[4];
__global__ void first_tap(float* out) { *out = taps[0]; }
}
