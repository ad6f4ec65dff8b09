//! One allocation of the driver's, which serves one buffer after another.

use std::collections::BTreeMap;
use std::panic::RefUnwindSafe;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use super::{DeviceState, PerDevice, StreamSlots};
use crate::order::{Allocation, Clock, Span, StreamIndex};
use crate::sync::lock;

/// What the driver aligns every allocation to. It is also the address of an empty buffer, which
/// a kernel must be able to tell from an absent one.
pub const ALIGNMENT: u64 = 256;

/// Our blocks of device memory that a buffer or a cache has, by address.
static BLOCKS: PerDevice<Mutex<BTreeMap<u64, Arc<Block>>>> = PerDevice::new();

pub struct Block {
    pub size: usize,
    pub allocation: Allocation,
}

/// Whoever takes a block back when its buffer is dropped. It must not block or call the driver.
pub trait BlockOwner: Send + Sync + RefUnwindSafe {
    fn take_back(&self, block: Arc<Block>);
}

impl Block {
    pub fn new(device: &DeviceState, on_host: bool, address: u64, size: usize) -> Self {
        let mut allocation = Allocation::new(device.index, on_host);
        allocation.address = address;
        Self { size, allocation }
    }

    #[inline]
    pub fn address(&self) -> u64 {
        self.allocation.address
    }

    pub fn empty(device: &DeviceState, on_host: bool) -> Arc<Self> {
        Arc::new(Self::new(device, on_host, ALIGNMENT, 0))
    }

    pub fn device(&self) -> &'static DeviceState {
        DeviceState::with_index(self.allocation.device())
    }

    /// All of its bytes.
    pub fn span(&self) -> Span {
        self.allocation.span(self.size)
    }

    /// What must end before it can be freed. No buffer has the block.
    pub fn unfinished(&self) -> Clock {
        self.allocation.unfinished(&StreamSlots)
    }

    /// Whether `stream` could write it with no wait. No buffer has the block.
    #[inline]
    pub fn is_free_for(&self, stream: StreamIndex) -> bool {
        self.allocation.is_free_for(stream, &StreamSlots)
    }

    /// Lets [`at`](Self::at) find it.
    pub fn register(self: &Arc<Self>) {
        lock(BLOCKS.get(self.device())).insert(self.address(), Arc::clone(self));
    }

    /// This comes before its free, after which the driver may give the address to another block.
    pub fn unregister(&self) {
        lock(BLOCKS.get(self.device())).remove(&self.address());
    }

    /// The registered block of `device` that has the byte at `address`.
    pub fn at(device: &DeviceState, address: u64) -> Option<Arc<Self>> {
        let blocks = lock(BLOCKS.get(device));
        let (_, block) = blocks.range(..=address).next_back()?;
        let has_it = address - block.address() < block.size as u64;
        has_it.then(|| Arc::clone(block))
    }

    /// The generation of the buffer that has the block, if one has. Those are the odd generations.
    pub fn occupant(&self) -> Option<u64> {
        let generation = self.allocation.generation.load(Relaxed);
        (generation % 2 == 1).then_some(generation)
    }

    /// Starts the next generation, when a buffer gets the block or gives it up. Only the block's one
    /// owner does this, so it need not be one atomic step.
    #[inline]
    pub fn next_generation(&self) -> u64 {
        let next = self.allocation.generation.load(Relaxed).wrapping_add(1);
        self.allocation.generation.store(next, Relaxed);
        next
    }
}
