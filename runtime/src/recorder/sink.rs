//! Where a thread's operations go while it is capturing.
//!
//! Nothing is queued and no access tracker changes, since captured work has not run. The driver knows
//! of no capture either, so frees, queries and first launches go on as usual.

use std::sync::Arc;

use super::Work;
use crate::device::{Block, BlockOwner, StreamRef};
use crate::error::{Error, Operation, Result};
use crate::order::Access;

/// An operation that has passed its preflight.
pub struct Step<'a, 'w> {
    pub stream: &'a StreamRef,
    pub operation: &'a Operation,
    pub accesses: &'a [Access<'a>],
    /// Borrowed, because copying it would take a fifth of a node's update.
    pub work: &'a mut Work<'w>,
}

/// Operations that a sink itself makes are run, not captured.
pub trait Sink {
    /// Takes work that [can be captured](Work::can_be_captured).
    fn add(&mut self, step: Step<'_, '_>) -> Result<()>;

    /// Finds a block of `size` bytes for a buffer that the capture's body allocates, and says who gets
    /// the block when that buffer is dropped. `new_block` takes one from `pool`.
    fn allocate(
        &mut self,
        operation: &Operation,
        _size: usize,
        _pool: &'static dyn BlockOwner,
        _new_block: &dyn Fn() -> Result<Arc<Block>>,
    ) -> Result<(Arc<Block>, Arc<dyn BlockOwner>)> {
        Err(Error::InCapture {
            operation: *operation,
        })
    }
}
