//! What the caller supplies to run a kernel.

use std::io::Write;

/// Global memory, as a kernel sees it. `.const` variables live here too.
///
/// The interpreter checks alignment itself, so an implementation only has to find the bytes.
///
/// Neighbouring threads of a warp that touch neighbouring (or, for a load, the same) bytes are merged into one call,
/// which covers exactly the bytes that they touch. If a merged call fails, its error is dropped and the accesses are
/// repeated thread by thread, to find the thread at fault. So a call that fails must have no effect, and may fail
/// merely because its range spans two allocations.
pub trait Memory {
    /// Why an access was refused.
    type Error;

    /// Fills `bytes` from `address`.
    fn load(&mut self, address: u64, bytes: &mut [u8]) -> Result<(), Self::Error>;

    /// Writes `bytes` at `address`.
    fn store(&mut self, address: u64, bytes: &[u8]) -> Result<(), Self::Error>;

    /// One thread's `atom` or `red`: lets `change` rewrite the `size` bytes at `address`. `size` is at most 16.
    fn atomic(
        &mut self,
        address: u64,
        size: usize,
        change: impl FnOnce(&mut [u8]),
    ) -> Result<(), Self::Error> {
        let bytes = &mut [0; 16][..size];
        self.load(address, bytes)?;
        change(bytes);
        self.store(address, bytes)
    }

    /// Says whether the accesses that follow may come before their threads' `griddepcontrol.wait`. Only a kernel that
    /// [has that instruction](crate::Kernel::has_grid_wait) calls this.
    fn set_before_grid_wait(&mut self, _is_before: bool) {}

    /// Takes the output of one `printf`. By default it goes to standard output.
    fn print(&mut self, text: &[u8]) {
        // A kernel cannot see that its output was lost.
        let _ = std::io::stdout().write_all(text);
    }
}

/// The shape and arguments of one launch. The default is one thread with no arguments.
///
/// A device's limits, and the kernel's `.maxntid`, `.reqntid` and cluster directives, are for the caller to enforce.
#[derive(Clone, Copy, Debug)]
pub struct Launch<'a> {
    /// Blocks in the grid.
    pub grid: [u32; 3],
    /// Threads in a block.
    pub block: [u32; 3],
    /// Bytes of shared memory that each block has beyond the kernel's own.
    pub dynamic_shared_bytes: u32,
    /// The arguments, laid out as [`Kernel::params`](crate::Kernel::params) says.
    pub params: &'a [u8],
    /// The address of each of [`Module::variables`](crate::Module::variables), in order.
    pub variables: &'a [u64],
    /// Picks the order of blocks and warps.
    pub seed: u64,
    /// Keeps every block alive at once, so that blocks may wait for each other.
    pub cooperative: bool,
    /// Blocks in a cluster, at most 16 in all, if the launch has clusters. Each extent divides the grid's.
    pub cluster: Option<[u32; 3]>,
}

impl Launch<'_> {
    pub(crate) fn cluster_shape(&self) -> [u32; 3] {
        self.cluster.unwrap_or([1; 3])
    }

    pub(crate) fn cluster_blocks(&self) -> usize {
        self.cluster_shape()
            .into_iter()
            .fold(1, u32::saturating_mul) as usize
    }
}

impl Default for Launch<'_> {
    fn default() -> Self {
        Self {
            grid: [1; 3],
            block: [1; 3],
            dynamic_shared_bytes: 0,
            params: &[],
            variables: &[],
            seed: 0,
            cooperative: false,
            cluster: None,
        }
    }
}
