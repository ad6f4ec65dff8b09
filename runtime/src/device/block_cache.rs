//! Dropped blocks that are kept for reuse because freeing them stalls the device.
//!
//! `cuMemFreeHost` and `cuMemFree` wait until the device is idle, and hold up every launch meanwhile.
//! So they run only at a trim, after a host wait that left the device idle, or in an allocation that
//! finds the cache over its limit. Until then, the cache may hold more than its limit.

use std::collections::{BTreeMap, VecDeque};
use std::ops::RangeBounds;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use super::{Block, BlockOwner, DeviceState, host, stalls};
use crate::driver;
use crate::sync::lock;

/// How many blocks of one size a search looks at. Blocks are finished in about the order of their drops.
const MOST_TRIED: usize = 4;

pub struct BlockCache {
    /// By size, oldest first.
    blocks: Mutex<BTreeMap<usize, VecDeque<Arc<Block>>>>,
    bytes: AtomicUsize,
    limit: AtomicUsize,
}

impl BlockOwner for BlockCache {
    fn take_back(&self, block: Arc<Block>) {
        self.bytes.fetch_add(block.size, Relaxed);
        let mut blocks = lock(&self.blocks);
        blocks.entry(block.size).or_default().push_back(block);
    }
}

impl BlockCache {
    pub(super) fn new(limit: usize) -> Self {
        Self {
            blocks: Mutex::default(),
            bytes: AtomicUsize::new(0),
            limit: AtomicUsize::new(limit),
        }
    }

    pub fn bytes(&self) -> usize {
        self.bytes.load(Relaxed)
    }

    pub fn limit(&self) -> usize {
        self.limit.load(Relaxed)
    }

    pub fn set_limit(&self, bytes: usize) {
        self.limit.store(bytes, Relaxed);
    }

    #[inline]
    pub fn is_over_limit(&self) -> bool {
        self.bytes() > self.limit()
    }

    /// Takes a block of `size` bytes that `is_usable` accepts. That may call the driver, so it runs
    /// with the cache unlocked. A block that it refuses goes behind the others.
    pub fn take(&self, size: usize, is_usable: impl Fn(&Block) -> bool) -> Option<Arc<Block>> {
        let count = lock(&self.blocks).get(&size)?.len();
        for _ in 0..count.min(MOST_TRIED) {
            let block = self.take_oldest(size)?;
            if is_usable(&block) {
                return Some(block);
            }
            self.take_back(block);
        }
        None
    }

    /// Takes the smallest block, among those of these sizes, whose uses are over.
    pub fn take_finished(&self, sizes: impl RangeBounds<usize>) -> Option<Arc<Block>> {
        let mut from = sizes.start_bound().cloned();
        loop {
            let size = *lock(&self.blocks)
                .range((from, sizes.end_bound().cloned()))
                .next()?
                .0;
            if let Some(block) = self.take_finished_of(size) {
                return Some(block);
            }
            from = std::ops::Bound::Excluded(size);
        }
    }

    /// Unlike [`take`](Self::take), this keeps the order, so that a host which is far ahead of the
    /// GPU finds each block as soon as it is finished.
    fn take_finished_of(&self, size: usize) -> Option<Arc<Block>> {
        for index in 0..MOST_TRIED {
            let mut blocks = lock(&self.blocks);
            let same_size = blocks.get_mut(&size)?;
            // The newest is tried last, in case the oldest are all held by one stalled stream.
            let index = if index + 1 == MOST_TRIED && same_size.len() > MOST_TRIED {
                same_size.len() - 1
            } else {
                index
            };
            let block = same_size.remove(index)?;
            drop(blocks);
            if is_finished(&block) {
                self.bytes.fetch_sub(size, Relaxed);
                return Some(block);
            }
            let mut blocks = lock(&self.blocks);
            let same_size = blocks.entry(size).or_default();
            same_size.insert(index.min(same_size.len()), block);
        }
        None
    }

    fn take_oldest(&self, size: usize) -> Option<Arc<Block>> {
        let block = lock(&self.blocks).get_mut(&size)?.pop_front()?;
        self.bytes.fetch_sub(size, Relaxed);
        Some(block)
    }

    /// Frees blocks whose uses are over, the largest first, until at most `keep` bytes are left. It
    /// frees nothing while a value wait or a callback is queued.
    pub fn free_finished(&self, device: &DeviceState, keep: usize) {
        stalls::if_none(|| {
            let sizes: Vec<usize> = lock(&self.blocks).keys().rev().copied().collect();
            for size in sizes {
                let count = lock(&self.blocks).get(&size).map_or(0, VecDeque::len);
                for _ in 0..count {
                    if self.bytes() <= keep || !device.is_healthy() {
                        return;
                    }
                    match self.take_oldest(size) {
                        Some(block) if is_finished(&block) => free(device, &block),
                        Some(block) => self.take_back(block),
                        None => break,
                    }
                }
            }
        });
        lock(&self.blocks).retain(|_, same_size| !same_size.is_empty());
    }

    /// Blocks until the uses of all blocks are over.
    pub fn wait_for_all(&self) -> driver::Result<()> {
        let mut uses = crate::order::Clock::default();
        for block in lock(&self.blocks).values().flatten() {
            uses.merge(&block.unfinished());
        }
        uses.stamps()
            .iter()
            .try_for_each(|&stamp| host::wait(stamp))
    }
}

fn is_finished(block: &Block) -> bool {
    host::poll_all(&block.unfinished()) == Ok(true)
}

fn free(device: &DeviceState, block: &Block) {
    if block.allocation.on_host {
        // SAFETY: every use is complete, and no buffer or cache has the block.
        device.tear_down(|| unsafe { driver::free_pinned(block.address) });
    } else {
        block.unregister();
        // SAFETY: every use is complete, and no buffer or cache has the block.
        device.tear_down(|| unsafe { driver::free_plain(block.address) });
    }
}
