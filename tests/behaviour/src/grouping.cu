// The header hides clusters from compilers other than nvcc, such as the linter's, unless it is told otherwise.
#define _CG_CLUSTER_INTRINSICS_AVAILABLE  // NOLINT(bugprone-reserved-identifier)

#include <cooperative_groups.h>

namespace cg = cooperative_groups;

// Each block takes the value that the next one wrote, which needs the whole grid to meet.
extern "C" __global__ void rotate_blocks(unsigned* scratch, unsigned* out) {
    scratch[blockIdx.x] = blockIdx.x;
    cg::this_grid().sync();
    out[blockIdx.x] = scratch[(blockIdx.x + 1) % gridDim.x];
}

__device__ void describe(unsigned* out) {
    const cg::cluster_group cluster = cg::this_cluster();
    out[blockIdx.x] = 10 * cluster.num_blocks() + cluster.block_rank();
}

extern "C" __global__ void cluster_ranks(unsigned /*size*/, unsigned* out) { describe(out); }

extern "C" __global__ void __cluster_dims__(2, 1, 1) pair_ranks(unsigned* out) { describe(out); }

extern "C" __global__ void __cluster_dims__(16, 1, 1) sixteen_ranks(unsigned* out) { describe(out); }

// Older releases of nvcc lack the attribute. Without it the kernel has no block size of its own.
#ifdef __block_size__
#define PAIRS_OF_128 __block_size__((128, 1, 1), (2, 1, 1))
constexpr unsigned has_block_size = 1;
#else
#define PAIRS_OF_128 __cluster_dims__(2, 1, 1)
constexpr unsigned has_block_size = 0;
#endif

extern "C" __global__ void PAIRS_OF_128 count_blocks(unsigned* blocks, unsigned* facts) {
    if (threadIdx.x == 0) atomicAdd(blocks, 1);
    if (threadIdx.x == 0 && blockIdx.x == 0) {
        facts[0] = has_block_size;
        facts[1] = blockDim.x;
    }
}
