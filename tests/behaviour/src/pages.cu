#include "delay.cuh"

struct PagedJob {
    unsigned* pool;
    const unsigned* from;
    const unsigned* to;
    unsigned from_count;
    unsigned to_count;
    unsigned page_len;
    unsigned salt;
};

// After a delay, mixes the pages of the table `from` into those of the table `to`. It has one block.
extern "C" __global__ void mix_pages(unsigned microseconds, PagedJob job) {
    if (threadIdx.x == 0 && microseconds > 0) delay(microseconds);
    __syncthreads();
    for (unsigned page = 0; page < job.to_count; ++page) {
        unsigned* out = job.pool + size_t{job.to[page]} * job.page_len;
        for (unsigned i = threadIdx.x; i < job.page_len; i += blockDim.x) {
            const unsigned input =
                job.from_count > 0 ? job.pool[size_t{job.from[page % job.from_count]} * job.page_len + i] : 0;
            out[i] = out[i] * 31 + job.salt + input * 7;
        }
    }
}

// Waits up to two seconds for a second launch to be running too, and stores how many have arrived.
extern "C" __global__ void meet(unsigned* arrivals, unsigned* pool, unsigned element) {
    atomicAdd(arrivals, 1);
    const unsigned long long end = nanoseconds() + 2000000000ULL;
    while (atomicAdd(arrivals, 0) < 2 && nanoseconds() < end) __nanosleep(1000);
    pool[element] = atomicAdd(arrivals, 0);
}
