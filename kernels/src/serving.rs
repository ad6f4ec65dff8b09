//! The [transformer](crate::transformer)'s kernels for a batch of sequences, with paged caches.
//!
//! Each sequence has one vector in each slice, and the vectors lie end to end. A sequence's results
//! have the same bits as on its own.

use kernelbind::{DevicePtr, Plain, Pointees, bf16, kernel};

use crate::transformer::{CHUNK, LONGEST_HEAD, block_for};

/// What a pass needs to know about one sequence.
#[derive(Clone, Copy, Debug, Plain)]
#[repr(C)]
pub struct Input {
    /// The position of its token.
    pub position: u32,
    /// The token, if the host knows it.
    pub token: u32,
    /// Where the token is among those that the previous pass chose, or [`Input::KNOWN`].
    pub previous_index: u32,
    /// Where the sequence's page numbers start in the table.
    pub first_page: u32,
}

impl Input {
    /// The `previous_index` of a sequence whose `token` is to be used.
    pub const KNOWN: u32 = u32::MAX;
}

#[kernel]
unsafe extern "C" {
    /// Sets each vector of `x` to its token's row of `table`, or to NaNs if there is no such row.
    #[launch(grid = (width.div_ceil(128), inputs.len()), block = 128)]
    pub safe fn embed_each(
        #[from(x.len() / inputs.len())] width: u32,
        #[from(table.len() / width)] vocabulary: u32,
        #[from(previous.len())] previous_count: u32,
        inputs: &[Input],
        previous: &[u32],
        table: &[bf16],
        x: &mut [f32],
    );

    /// Computes the rotation at each sequence's position.
    #[launch(grid = (pairs.div_ceil(64), inputs.len()), block = 64)]
    pub safe fn rotation_each(
        #[from(frequencies.len())] pairs: u32,
        inputs: &[Input],
        frequencies: &[f32],
        #[len(inputs.len() * 2 * pairs)] rotations: &mut [f32],
    );

    /// [`rms_norm`](crate::transformer::rms_norm) for each vector.
    #[launch(grid = (1, x.len() / width), block = block_for(width / CHUNK, 1024))]
    #[launch(requires = width % CHUNK == 0)]
    pub safe fn rms_norm_each(
        #[from(gain.len())] width: u32,
        epsilon: f32,
        #[align(16)] x: &[f32],
        #[align(16)] gain: &[bf16],
        #[align(16)]
        #[len(x.len())]
        out: &mut [f32],
    );

    /// [`matvec`](crate::transformer::matvec) for each vector. The vectors share the matrix only
    /// through the L2 cache, so this suits small batches.
    #[launch(grid = (rows.div_ceil(2), x.len() / columns), block = block_for(columns / CHUNK, 256))]
    #[launch(requires = columns % CHUNK == 0)]
    pub safe fn matvec_each(
        #[from(matrix.len() / columns)] rows: u32,
        columns: u32,
        accumulate: bool,
        #[align(16)] matrix: &[bf16],
        #[align(16)] x: &[f32],
        #[len(x.len() / columns * rows)] out: &mut [f32],
    );

    /// [`rope`](crate::transformer::rope) for each vector, with a rotation of its own.
    #[launch(grid = (width.div_ceil(128), x.len() / width), block = 128)]
    #[launch(requires = head_size % 2 == 0, requires = width % head_size == 0)]
    pub safe fn rope_each(
        width: u32,
        head_size: u32,
        #[len(x.len() / width * head_size)] rotations: &[f32],
        x: &[f32],
        #[len(x.len())] out: &mut [f32],
    );

    /// Stores each sequence's rotated key and its value in the rows of its position.
    ///
    /// # Safety
    ///
    /// `keys` and `values` are planes of a pool whose pages have `page_rows` rows of `width`. For each
    /// input, `pages` has the pages up to its position, and `sets` writes them. No two inputs share a page.
    #[launch(grid = (width.div_ceil(128), inputs.len()), block = 128)]
    #[launch(requires = head_size % 2 == 0, requires = width % head_size == 0)]
    pub fn store_in_pages(
        #[from(key.len() / inputs.len())] width: u32,
        head_size: u32,
        page_rows: u32,
        inputs: &[Input],
        pages: &[u32],
        #[len(inputs.len() * head_size)] rotations: &[f32],
        key: &[f32],
        #[len(key.len())] value: &[f32],
        keys: DevicePtr<bf16>,
        values: DevicePtr<bf16>,
        sets: Pointees,
    );

    /// [`attend`](crate::transformer::attend) for each sequence.
    ///
    /// # Safety
    ///
    /// `keys` and `values` are planes of a pool whose pages have `page_rows` rows of `cache_heads`
    /// heads. For each input, `pages` has the pages up to its position, and `sets` reads them.
    #[launch(grid = (query.len() / inputs.len() / head_size, inputs.len()), block = 512)]
    #[launch(requires = head_size % CHUNK == 0, requires = head_size <= LONGEST_HEAD)]
    #[launch(requires = query.len() % (inputs.len() * cache_heads * head_size) == 0)]
    pub fn attend_to_pages(
        head_size: u32,
        cache_heads: u32,
        page_rows: u32,
        inputs: &[Input],
        pages: &[u32],
        #[align(16)] query: &[f32],
        keys: DevicePtr<bf16>,
        values: DevicePtr<bf16>,
        #[len(query.len())] out: &mut [f32],
        sets: Pointees,
    );

    /// Sets each of `out` to the index of the first of the largest in its vector.
    #[launch(grid = (1, out.len()), block = block_for(n / CHUNK, 1024), requires = n > 0)]
    pub safe fn argmax_each(#[from(x.len() / out.len())] n: u32, x: &[f32], out: &mut [u32]);
}
