//! The benchmarks' kernels.

use kernelbind::{Buffer, DevicePtr, Pointees, Stream, kernel};

/// The PTX that the launchers embed, ending with a NUL.
pub const PTX: &str = include_str!(env!("BENCH_PTX"));

#[kernel]
unsafe extern "C" {
    #[launch(threads = n, block = 256)]
    pub safe fn add_salt(#[from(x.len())] n: usize, salt: u32, x: &mut [u32]);

    #[launch(threads = n, block = 256)]
    pub safe fn accumulate(
        #[from(to.len())] n: usize,
        #[len(n)] from: Option<&[u32]>,
        to: &mut [u32],
    );

    #[launch(grid = 1, block = 1)]
    pub safe fn tiny_1(#[len(1)] out: &mut [u32]);

    #[launch(grid = 1, block = 1)]
    pub fn tiny_listed(#[len(1)] out: &mut [u32], listed: Pointees);

    #[launch(grid = 1, block = 1)]
    pub fn last_page(
        pool: DevicePtr<u32>,
        table: &[u32],
        #[from(table.len())] count: usize,
        pages: Pointees,
    );

    #[launch(grid = 1, block = 1)]
    pub safe fn spin(nanoseconds: u64, #[len(1)] out: &mut [u32]);

    #[launch(grid = 1, block = 1)]
    pub safe fn tiny_3(#[len(1)] a: &[u32], #[len(1)] b: &[u32], #[len(1)] out: &mut [u32]);

    #[launch(grid = 1, block = 1)]
    pub safe fn tiny_8(
        #[len(1)] a: &[u32],
        #[len(1)] b: &[u32],
        #[len(1)] c: &[u32],
        #[len(1)] d: &[u32],
        #[len(1)] e: &[u32],
        #[len(1)] f: &[u32],
        #[len(1)] g: &[u32],
        #[len(1)] out: &mut [u32],
    );
}

/// Adds 1 to `out`, in a launch that is also ordered by all of `listed`.
pub fn launch_listing(stream: &Stream, out: &mut Buffer<u32>, listed: Pointees) {
    // SAFETY: the kernel follows no pointer but `out`, so any list is complete.
    unsafe { tiny_listed::launch(stream, (out, listed)) }.unwrap();
}
