// Kernels that reach global memory only through tensor maps.

#include <cuda.h>

namespace {

__device__ unsigned shared_address(const void* pointer) {
    return static_cast<unsigned>(__cvta_generic_to_shared(pointer));
}

// Every thread of the block calls this, and can then read the tile.
__device__ void load_tile(void* tile, unsigned bytes, const CUtensorMap* map, unsigned x, unsigned y) {
    __shared__ unsigned long long barrier;
    const unsigned at = shared_address(&barrier);
    if (threadIdx.x == 0) {
        asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;" ::"r"(at) : "memory");
        asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
        asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(at), "r"(bytes) : "memory");
        asm volatile(
            "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%2, %3}], [%4];"
            :
            : "r"(shared_address(tile)), "l"(map), "r"(x), "r"(y), "r"(at)
            : "memory");
    }
    __syncthreads();
    for (unsigned done = 0; done == 0;) {  // NOLINT(bugprone-infinite-loop): the assembly sets it
        asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], 0; selp.u32 %0, 1, 0, p; }"
                     : "=r"(done)
                     : "r"(at)
                     : "memory");
    }
}

// Every thread of the block calls this, once it has written its part of the tile.
__device__ void store_tile(const void* tile, const CUtensorMap* map, unsigned x, unsigned y) {
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
    __syncthreads();
    if (threadIdx.x == 0) {
        asm volatile("cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%0, {%1, %2}], [%3];"
                     :
                     : "l"(map), "r"(x), "r"(y), "r"(shared_address(tile))
                     : "memory");
        asm volatile("cp.async.bulk.commit_group;" ::: "memory");
        asm volatile("cp.async.bulk.wait_group 0;" ::: "memory");
    }
}

constexpr unsigned side = 16;

}  // namespace

// Sets `to` to `by` times the transpose of `from`. A block has one thread for each element of a tile.
extern "C" __global__ void transpose(const __grid_constant__ CUtensorMap from, const __grid_constant__ CUtensorMap to,
                                     float by) {
    __shared__ alignas(128) float loaded[side][side];
    __shared__ alignas(128) float turned[side][side];
    load_tile(loaded, sizeof loaded, &from, blockIdx.x * side, blockIdx.y * side);
    turned[threadIdx.x / side][threadIdx.x % side] = by * loaded[threadIdx.x % side][threadIdx.x / side];
    store_tile(turned, &to, blockIdx.y * side, blockIdx.x * side);
}

struct Peek {  // NOLINT(clang-analyzer-optin.performance.Padding): the padding is what is tested
    unsigned x, y;
    CUtensorMap map;
    float* out;
};

// Copies one tile of 256 floats to `out`, as it lies in shared memory.
extern "C" __global__ void peek(const __grid_constant__ Peek job) {
    __shared__ alignas(1024) float tile[256];
    load_tile(tile, sizeof tile, &job.map, job.x, job.y);
    job.out[threadIdx.x] = tile[threadIdx.x];
}
