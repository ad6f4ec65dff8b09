// Each adds its inputs to `out`, so the final value shows that every launch ran, and ran in order.

extern "C" __global__ void tiny_1(unsigned* out) { *out += 1; }

extern "C" __global__ void tiny_3(const unsigned* a, const unsigned* b, unsigned* out) { *out += *a + *b; }

extern "C" __global__ void tiny_8(const unsigned* a, const unsigned* b, const unsigned* c, const unsigned* d,
                                  const unsigned* e, const unsigned* f, const unsigned* g, unsigned* out) {
    *out += *a + *b + *c + *d + *e + *f + *g;
}

extern "C" __global__ void add_salt(size_t n, unsigned salt, unsigned* x) {
    const size_t i = size_t{blockIdx.x} * blockDim.x + threadIdx.x;
    if (i < n) x[i] += salt;
}

extern "C" __global__ void accumulate(size_t n, const unsigned* from, unsigned* to) {
    const size_t i = size_t{blockIdx.x} * blockDim.x + threadIdx.x;
    if (i < n) to[i] += 1 + (from != nullptr ? from[i] : 0);
}

// The launch lists memory that this kernel might reach.
extern "C" __global__ void tiny_listed(unsigned* out) { *out += 1; }

extern "C" __global__ void spin(unsigned long long nanoseconds, unsigned* out) {
    const auto now = [] {
        unsigned long long time = 0;
        asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
        return time;
    };
    const unsigned long long start = now();
    while (now() - start < nanoseconds) {
    }
    *out += 1;
}

// The twenty kernels of `mixed`.
#define MIX(K)                                                                                          \
    extern "C" __global__ void mix_##K(unsigned n, unsigned salt, const unsigned* a, const unsigned* b, \
                                       unsigned* out) {                                                 \
        const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;                                       \
        if (i < n) out[i] = a[i] * (2 * (K) + 1) + b[i] + salt;                                         \
    }
MIX(0)
MIX(1)
MIX(2)
MIX(3)
MIX(4)
MIX(5)
MIX(6)
MIX(7)
MIX(8)
MIX(9)
MIX(10)
MIX(11)
MIX(12)
MIX(13)
MIX(14)
MIX(15)
MIX(16)
MIX(17)
MIX(18)
MIX(19)

// Adds 1 to the page that the table's last entry names. A page has one element.
extern "C" __global__ void last_page(unsigned* pool, const unsigned* table, size_t count) {
    pool[table[count - 1]] += 1;
}
