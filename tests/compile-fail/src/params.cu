#include <cuda.h>

struct Job {
    const float* in;
    float* out;
    int n;
};

struct Pair {
    float first;
    float second;
};

struct Batch {
    Job jobs[2];
    Pair pair;
};

struct Table {
    int* rows[3];
};

struct Flags {
    unsigned on : 1;
    union {
        float* data;
        long long bits;
    };
};

extern "C" {

__global__ void run(Job job) { job.out[job.n] = job.in[0]; }
__global__ void leak(Job job, const float** kept) { *kept = job.in; }
__global__ void run_batch(Batch batch) { *const_cast<float*>(batch.jobs[1].in) = batch.pair.first; }
__global__ void last_row(Table table) { *table.rows[2] = *table.rows[0]; }
__global__ void flagged(Flags flags) { *flags.data = static_cast<float>(flags.on); }
__global__ void by_reference(const int& n, const float (*)[4], float (*)(float)) {}

__global__ void store_tile(const __grid_constant__ CUtensorMap map) {
    asm volatile("cp.async.bulk.tensor.1d.global.shared::cta.bulk_group [%0, {%1}], [%1];" ::"l"(&map), "r"(0));
}
}
