//! Owned memory.

use std::marker::PhantomData;
use std::sync::Arc;

use super::block::{ALIGNMENT, Block};
use super::slice::{OnDevice, Region, Slice, deref_to_slice};

/// Elements in device memory, which it owns.
///
/// A buffer belongs to a device, not to the stream that made it. Dropping it never blocks: the
/// memory is reused or freed only after all queued work that uses it.
pub struct Buffer<T, L = OnDevice> {
    region: Region,
    /// `None` only during the drop.
    block: Option<Arc<Block>>,
    block_owner: Option<Arc<dyn BlockOwner>>,
    element: PhantomData<(T, L)>,
}

/// Whoever takes a block back when its buffer is dropped.
pub(super) trait BlockOwner: Send + Sync + std::panic::RefUnwindSafe {
    fn take_back(&self, block: Arc<Block>);
}

deref_to_slice!(mut Buffer<T, L>);

impl<T, L> Buffer<T, L> {
    /// `block` has exactly the size of `len` elements. An empty one needs no owner.
    #[inline]
    pub(super) fn new(
        block: Arc<Block>,
        len: usize,
        block_owner: Option<Arc<dyn BlockOwner>>,
    ) -> Self {
        const {
            assert!(
                align_of::<T>() as u64 <= ALIGNMENT,
                "buffers are aligned to 256 bytes at most"
            )
        };
        Self {
            region: block.occupy(len),
            block: Some(block),
            block_owner,
            element: PhantomData,
        }
    }
}

impl<T> Buffer<T> {
    /// Has its block, which is returned unless it is empty, go to `block_owner` at the drop.
    pub(super) fn pass_to(&mut self, block_owner: Arc<dyn BlockOwner>) -> Option<Arc<Block>> {
        *self.block_owner.as_mut()? = block_owner;
        self.block.clone()
    }
}

impl<T, L> Drop for Buffer<T, L> {
    #[inline]
    fn drop(&mut self) {
        if let (Some(block), Some(block_owner)) = (self.block.take(), &self.block_owner) {
            block.vacate();
            block_owner.take_back(block);
        }
    }
}

/// The size of `len` elements, exactly and, if an allocation could be that large, as a `usize`.
#[inline]
pub(super) fn size_of_elements<T>(len: usize) -> (u128, Option<usize>) {
    let size = len as u128 * size_of::<T>() as u128;
    (size, isize::try_from(size).ok().map(isize::cast_unsigned))
}
