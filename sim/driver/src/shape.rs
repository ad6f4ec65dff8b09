//! The shape of a launch, and its limits.

use kernelbind_sim_ptx::Kernel;

use crate::driver::Function;
use crate::error::{Error, Result, require};
use crate::limits;

#[derive(Clone, Copy)]
pub struct Shape {
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub shared_bytes: u32,
    pub cooperative: bool,
    /// The cluster shape that the launch asks for, or zeros.
    pub cluster: [u32; 3],
}

/// A real driver enforces `.reqntid` at launch, but does not count it here.
pub fn max_threads(kernel: &Kernel) -> u32 {
    let threads = kernel.max_threads().map_or(u32::MAX, volume);
    threads.min(limits::THREADS_PER_BLOCK)
}

fn volume(shape: [u32; 3]) -> u32 {
    shape.into_iter().fold(1, u32::saturating_mul)
}

impl Shape {
    pub fn new(grid: [u32; 3], block: [u32; 3], shared_bytes: u32) -> Self {
        Self {
            grid,
            block,
            shared_bytes,
            cooperative: false,
            cluster: [0; 3],
        }
    }

    /// The grid in blocks, also for a kernel whose launches count clusters.
    pub fn blocks(&self, kernel: &Kernel) -> [u32; 3] {
        let directives = kernel.cluster();
        match directives.required {
            Some(cluster) if directives.grid_counts_clusters => {
                std::array::from_fn(|axis| self.grid[axis].saturating_mul(cluster[axis]))
            }
            _ => self.grid,
        }
    }

    /// Returns the shape of the launch's clusters, which the function may supply.
    pub fn check(&self, function: &Function) -> Result<Option<[u32; 3]>> {
        let fits =
            |shape: [u32; 3], limit: [u32; 3]| (0..3).all(|i| (1..=limit[i]).contains(&shape[i]));
        let (kernel, threads) = (&function.kernel, volume(self.block));
        let valid = fits(self.grid, limits::GRID)
            && fits(self.block, limits::BLOCK)
            && threads <= max_threads(kernel)
            && kernel
                .required_threads()
                .is_none_or(|shape| shape == self.block)
            && self.shared_bytes <= function.max_dynamic_shared_bytes;
        require(valid, Error::INVALID_VALUE)?;
        if self.cooperative {
            let room =
                limits::resident_blocks(threads, self.shared_bytes + kernel.static_shared_bytes());
            require(
                volume(self.grid) <= room,
                Error::COOPERATIVE_LAUNCH_TOO_LARGE,
            )?;
        }
        self.check_cluster(function)
    }

    fn check_cluster(&self, function: &Function) -> Result<Option<[u32; 3]>> {
        let directives = function.kernel.cluster();
        let shape = match (self.cluster, function.required_cluster) {
            ([0, 0, 0], [0, 0, 0]) if !directives.explicit => return Ok(None),
            (shape, [0, 0, 0]) | ([0, 0, 0], shape) => shape,
            (asked, required) if asked == required => asked,
            _ => return Err(Error::INVALID_CLUSTER_SIZE),
        };
        let most = if function.non_portable_clusters {
            limits::CLUSTER_BLOCKS
        } else {
            limits::PORTABLE_CLUSTER_BLOCKS
        };
        let most = most.min(directives.max_blocks.unwrap_or(most));
        let blocks = self.blocks(&function.kernel);
        let tiles = (0..3).all(|axis| blocks[axis].is_multiple_of(shape[axis]));
        require(tiles && volume(shape) <= most, Error::INVALID_CLUSTER_SIZE)?;
        Ok(Some(shape))
    }
}
