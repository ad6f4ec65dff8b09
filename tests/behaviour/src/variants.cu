// Compiled twice, with another VARIANT each time.
#ifndef VARIANT
#define VARIANT 0
#endif

extern "C" __global__ void variant(unsigned* out) { *out = VARIANT; }

// Its symbol is in every image, but its body is only in those from sm_80 on.
extern "C" __global__ void guarded_body(unsigned* out) {
#if __CUDA_ARCH__ >= 800
    *out = 80;
#endif
}
