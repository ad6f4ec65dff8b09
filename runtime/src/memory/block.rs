//! One allocation of the driver's, which serves one buffer after another.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};

use super::slice::Region;
use crate::recorder::{Allocation, DeviceState, PendingFree, PerDevice, background};
use crate::sync::lock;

/// What the driver aligns every allocation to. It is also the address of an empty buffer, which
/// a kernel must be able to tell from an absent one.
pub(super) const ALIGNMENT: u64 = 256;

/// Every block of device memory that has not been given back to the driver, by address.
static BLOCKS: PerDevice<Mutex<BTreeMap<u64, Arc<Block>>>> = PerDevice::new();

pub struct Block {
    pub(super) allocation: Arc<Allocation>,
    pub(super) address: u64,
    pub(super) size: usize,
}

impl Block {
    pub(super) fn new(allocation: Arc<Allocation>, address: u64, size: usize) -> Arc<Self> {
        let block = Arc::new(Self {
            allocation,
            address,
            size,
        });
        if size > 0 && !block.allocation.on_host {
            lock(BLOCKS.get(block.allocation.device)).insert(address, Arc::clone(&block));
        }
        block
    }

    /// Whether it has the byte at `address`.
    pub(super) fn has(&self, address: u64) -> bool {
        address.wrapping_sub(self.address) < self.size as u64
    }

    pub(super) fn empty(device: &'static DeviceState, on_host: bool) -> Arc<Self> {
        Self::new(Allocation::new(device, on_host).into(), ALIGNMENT, 0)
    }

    /// The block of `device` that has the byte at `address`.
    pub(super) fn at(device: &DeviceState, address: u64) -> Option<Arc<Self>> {
        let blocks = lock(BLOCKS.get(device));
        let (_, block) = blocks.range(..=address).next_back()?;
        block.has(address).then(|| Arc::clone(block))
    }

    /// Gives the block to a new buffer of `len` elements.
    #[inline]
    pub(super) fn occupy(&self, len: usize) -> Region {
        Region {
            span: self.allocation.span(self.size),
            address: self.address,
            len,
            generation: self.advance(),
        }
    }

    #[inline]
    pub(super) fn vacate(&self) {
        self.advance();
    }

    /// The generation of the buffer that has the block, if one has. Those are the odd ones.
    pub(super) fn occupant(&self) -> Option<u64> {
        Some(self.allocation.generation.load(Ordering::Relaxed))
            .filter(|generation| generation % 2 == 1)
    }

    /// Only the block's one owner does this.
    #[inline]
    fn advance(&self) -> u64 {
        let next = self
            .allocation
            .generation
            .load(Ordering::Relaxed)
            .wrapping_add(1);
        self.allocation.generation.store(next, Ordering::Relaxed);
        next
    }

    /// Takes vacated device memory off the register, ahead of its free.
    pub(super) fn into_pending_free(self: Arc<Self>) -> PendingFree {
        lock(BLOCKS.get(self.allocation.device)).remove(&self.address);
        // SAFETY: no buffer has the block, and no cache can hand it out again.
        unsafe { PendingFree::new(Arc::clone(&self.allocation), self.address) }
    }

    /// Gives vacated device memory back to the driver once its uses are done.
    pub(super) fn free(self: Arc<Self>) {
        let pending = self.into_pending_free();
        background::soon(move || pending.release());
    }
}
