#include <cuda_fp16.h>

#include <cstddef>

constexpr unsigned TILE = 32;
constexpr unsigned THREADS = 128;
// Rows stay 16-byte aligned, as `ldmatrix` needs, and eight of them in a row use all the banks.
constexpr unsigned PITCH = TILE + 8;

using Tile = __half[TILE][PITCH];

// Copies the tile whose corner is at (`top`, `left`), with zeros beyond the matrix's edges.
__device__ void fill(Tile& tile, const __half* matrix, size_t rows, size_t columns, size_t top, size_t left) {
    for (unsigned i = threadIdx.x; i < TILE * TILE; i += THREADS) {
        const size_t row = top + i / TILE;
        const size_t column = left + i % TILE;
        tile[i / TILE][i % TILE] = row < rows && column < columns ? matrix[row * columns + column] : __half{};
    }
}

// The address that this lane gives to `ldmatrix`, which then reads the 16 by 16 square at (`top`, `left`) as four
// quarters: upper left, lower left, upper right and lower right.
__device__ unsigned row_address(const Tile& tile, unsigned top, unsigned left) {
    const unsigned lane = threadIdx.x % 32;
    return static_cast<unsigned>(__cvta_generic_to_shared(&tile[top + lane % 16][left + lane / 16 * 8]));
}

// Adds the product of a 16 by 8 matrix and an 8 by 8 matrix to `sums`.
__device__ void multiply_add(float (&sums)[4], unsigned a_upper, unsigned a_lower, unsigned b) {
    asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
        : "r"(a_upper), "r"(a_lower), "r"(b));
}

// A block computes one tile of `c` on the tensor cores, and each of its four warps a quarter of that tile.
extern "C" __global__ void __launch_bounds__(THREADS)
    matmul_f16(unsigned m, unsigned n, unsigned k, const __half* a, const __half* b, float* c) {
    __shared__ __align__(16) Tile a_tile;
    __shared__ __align__(16) Tile b_tile;

    const size_t block_top = size_t{blockIdx.x} * TILE;
    const size_t block_left = size_t{blockIdx.y} * TILE;
    const unsigned warp_top = threadIdx.x / 64 * 16;
    const unsigned warp_left = threadIdx.x / 32 % 2 * 16;

    // The left and right halves of the warp's quarter.
    float sums[2][4] = {};
    for (size_t start = 0; start < k; start += TILE) {
        fill(a_tile, a, m, k, block_top, start);
        fill(b_tile, b, k, n, start, block_left);
        __syncthreads();
        for (unsigned step = 0; step < TILE; step += 16) {
            unsigned x[4];
            unsigned y[4];
            asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                         : "=r"(x[0]), "=r"(x[1]), "=r"(x[2]), "=r"(x[3])
                         : "r"(row_address(a_tile, warp_top, step))
                         : "memory");
            // `mma` takes its second factor by columns.
            asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                         : "=r"(y[0]), "=r"(y[1]), "=r"(y[2]), "=r"(y[3])
                         : "r"(row_address(b_tile, step, warp_left))
                         : "memory");
            multiply_add(sums[0], x[0], x[1], y[0]);
            multiply_add(sums[0], x[2], x[3], y[1]);
            multiply_add(sums[1], x[0], x[1], y[2]);
            multiply_add(sums[1], x[2], x[3], y[3]);
        }
        __syncthreads();
    }

    // In each half, a lane holds two neighbouring sums, and the two that are eight rows below them.
    const size_t lane = threadIdx.x % 32;
    for (size_t half = 0; half < 2; half++) {
        for (size_t i = 0; i < 4; i++) {
            const size_t row = block_top + warp_top + lane / 4 + i / 2 * 8;
            const size_t column = block_left + warp_left + half * 8 + lane % 4 * 2 + i % 2;
            if (row < m && column < n) c[row * n + column] = sums[half][i];
        }
    }
}
