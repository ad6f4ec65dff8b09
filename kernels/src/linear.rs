use kernelbind::{f16, kernel};

/// `TILE` in matmul.cu.
const TILE: u32 = 16;
/// `TILE` in matmul_f16.cu.
const TILE_F16: u32 = 32;

#[kernel]
unsafe extern "C" {
    /// Sets `c` to the product of `a` (`m` by `k`) and `b` (`k` by `n`), all stored by rows.
    #[launch(threads = (m, n), block = (TILE, TILE))]
    pub safe fn matmul(
        m: u32,
        n: u32,
        k: u32,
        #[len(m * k)] a: &[f32],
        #[len(k * n)] b: &[f32],
        #[len(m * n)] c: &mut [f32],
    );

    /// Like `matmul`, on the tensor cores, with factors in `f16` and sums in `f32`.
    #[launch(grid = (m.div_ceil(TILE_F16), n.div_ceil(TILE_F16)), block = 128)]
    pub safe fn matmul_f16(
        m: u32,
        n: u32,
        k: u32,
        #[len(m * k)] a: &[f16],
        #[len(k * n)] b: &[f16],
        #[len(m * n)] c: &mut [f32],
    );
}
