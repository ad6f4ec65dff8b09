// Host launchers, which the cases misdeclare.

extern "C" __global__ void touch(float* x) { *x = 1; }

extern "C" int touch_all(float* x, size_t* bytes, int n, cudaStream_t stream) {
    touch<<<n, 1, *bytes, stream>>>(x);
    return 0;
}

extern "C" void resize(int rows, int columns) {}

struct Owner {
    ~Owner() {}  // NOLINT(performance-trivially-destructible): such a class is passed by its address.
};
extern "C" void consume(Owner owner) {}  // NOLINT(performance-unnecessary-value-param)

struct Batch {
    float* x;
};
extern "C" void run_batch(const Batch* batch) {}
