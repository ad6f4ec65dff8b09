//! One token's pass through a Llama-style transformer.
//!
//! Weights and caches are `bf16`, and vectors are `f32`. A cache has a row for each position. A
//! *rotation* is the rotary embedding at one position: half a head of cosines, then as many sines.

use kernelbind::{bf16, kernel};

/// The PTX of these kernels, ending with a NUL, for launching the same code by other means.
pub const PTX: &str = include_str!(env!("TRANSFORMER_PTX"));

/// The elements that a thread loads at a time. Widths are multiples of this.
pub const CHUNK: u32 = 8;

/// The longest head that [`attend`] takes.
pub const LONGEST_HEAD: u32 = WARP * CHUNK;

const WARP: u32 = 32;

/// The threads in a block that takes `chunks` in as few equal rounds as `most` threads can.
pub fn block_for(chunks: u32, most: u32) -> u32 {
    let chunks = chunks.max(1);
    let rounds = chunks.div_ceil(most);
    chunks.div_ceil(rounds).next_multiple_of(WARP)
}

#[kernel]
unsafe extern "C" {
    /// Sets `x` to row `tokens[position]` of `table`, or to NaNs if there is no such row.
    #[launch(threads = width, block = 128, requires = position < tokens.len())]
    pub safe fn embed(
        #[from(x.len())] width: u32,
        #[from(table.len() / width)] vocabulary: u32,
        position: u32,
        tokens: &[u32],
        table: &[bf16],
        x: &mut [f32],
    );

    /// Computes the rotation at `position`, from each pair's angle in radians for one position.
    #[launch(threads = pairs, block = 64)]
    pub safe fn rotation_at(
        #[from(frequencies.len())] pairs: u32,
        position: u32,
        frequencies: &[f32],
        #[len(2 * pairs)] rotation: &mut [f32],
    );

    /// Scales `x` to a root mean square of one, and multiplies it by `gain`.
    #[launch(grid = 1, block = block_for(width / CHUNK, 1024), requires = width % CHUNK == 0)]
    pub safe fn rms_norm(
        #[from(x.len())] width: u32,
        epsilon: f32,
        #[align(16)] x: &[f32],
        #[align(16)]
        #[len(width)]
        gain: &[bf16],
        #[align(16)]
        #[len(width)]
        out: &mut [f32],
    );

    /// Sets `out` to the product of `matrix`, stored by rows, and `x`, or adds the product to `out`.
    #[launch(grid = rows.div_ceil(2), block = block_for(columns / CHUNK, 256))]
    #[launch(requires = columns % CHUNK == 0)]
    pub safe fn matvec(
        #[from(out.len())] rows: u32,
        #[from(x.len())] columns: u32,
        accumulate: bool,
        #[align(16)]
        #[len(rows * columns)]
        matrix: &[bf16],
        #[align(16)] x: &[f32],
        out: &mut [f32],
    );

    /// Applies `rotation` to each head of `x`.
    #[launch(threads = width, block = 128)]
    #[launch(requires = head_size % 2 == 0, requires = width % head_size == 0)]
    pub safe fn rope(
        #[from(x.len())] width: u32,
        #[from(rotation.len())] head_size: u32,
        rotation: &[f32],
        x: &[f32],
        #[len(width)] out: &mut [f32],
    );

    /// Sets the position's row of `cache` to `x`, with `rotation` applied if there is one.
    #[launch(threads = width, block = 128, requires = position < cache.len() / width)]
    #[launch(requires = head_size % 2 == 0, requires = width % head_size == 0)]
    pub safe fn store_in_cache(
        #[from(x.len())] width: u32,
        head_size: u32,
        position: u32,
        #[len(head_size)] rotation: Option<&[f32]>,
        x: &[f32],
        cache: &mut [bf16],
    );

    /// Has each head of `query` attend to the caches' rows up to and including the position's. Equal
    /// groups of neighbouring heads share each of the `cache_heads`.
    #[launch(grid = query.len() / head_size, block = 512)]
    #[launch(requires = head_size % CHUNK == 0, requires = head_size <= LONGEST_HEAD)]
    #[launch(requires = query.len() % (cache_heads * head_size) == 0)]
    #[launch(requires = position < keys.len() / (cache_heads * head_size))]
    pub safe fn attend(
        head_size: u32,
        cache_heads: u32,
        position: u32,
        #[align(16)] query: &[f32],
        #[align(16)] keys: &[bf16],
        #[align(16)]
        #[len(keys.len())]
        values: &[bf16],
        #[len(query.len())] out: &mut [f32],
    );

    /// Sets `gate` to `gate * sigmoid(gate) * up`.
    #[launch(threads = n, block = 128)]
    pub safe fn swiglu(#[from(gate.len())] n: usize, #[len(n)] up: &[f32], gate: &mut [f32]);

    /// Sets `out[at]` to the index of the first of the largest of `x`. A NaN is below every number.
    #[launch(grid = 1, block = block_for(n / CHUNK, 1024))]
    #[launch(requires = n > 0, requires = at < out.len())]
    pub safe fn argmax(#[from(x.len())] n: u32, at: u32, #[align(16)] x: &[f32], out: &mut [u32]);
}
