//! Dropped blocks that are kept for reuse because freeing them stalls the device.
//!
//! `cuMemFreeHost` and `cuMemFree` wait until the device is idle, and hold up every launch meanwhile.
//! So they run only at a trim, after a host wait that left the device idle, or in an allocation that
//! finds the cache over its limit. Until then, the cache may hold more than its limit.

use std::collections::{BTreeMap, VecDeque};
use std::ops::{Bound, RangeInclusive};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use super::{Block, BlockOwner, DeviceState, host, stalls};
use crate::driver;
use crate::order::{Clock, StreamIndex};
use crate::sync::lock;

pub struct BlockCache {
    /// Each queue has the oldest first. A stream's operations end in order, so a search looks only at
    /// the first block of each queue, and a stalled stream hides no other stream's blocks.
    queues: Mutex<BTreeMap<QueueKey, VecDeque<Arc<Block>>>>,
    bytes: AtomicUsize,
    limit: AtomicUsize,
}

/// The size of the queue's blocks, and a stream that may still be using each of them.
type QueueKey = (usize, Option<StreamIndex>);

fn queue_key(block: &Block) -> QueueKey {
    let uses = block.unfinished();
    (block.size, uses.stamps().first().map(|used| used.stream))
}

impl BlockOwner for BlockCache {
    fn take_back(&self, block: Arc<Block>) {
        self.bytes.fetch_add(block.size, Relaxed);
        let key = queue_key(&block);
        lock(&self.queues).entry(key).or_default().push_back(block);
    }
}

impl BlockCache {
    pub(super) fn new(limit: usize) -> Self {
        Self {
            queues: Mutex::default(),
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

    /// Takes the smallest block, among those of these sizes, that `is_usable` accepts. That may call the
    /// driver, so it runs with the cache unlocked.
    pub fn take(
        &self,
        sizes: RangeInclusive<usize>,
        is_usable: impl Fn(&Block) -> bool,
    ) -> Option<Arc<Block>> {
        let mut from = Bound::Included((*sizes.start(), None));
        loop {
            let key = self.next_queue(from)?;
            if !sizes.contains(&key.0) {
                return None;
            }
            let Some(block) = self.take_oldest(key) else {
                continue;
            };
            if is_usable(&block) {
                return Some(block);
            }
            if queue_key(&block) == key {
                self.bytes.fetch_add(block.size, Relaxed);
                lock(&self.queues).entry(key).or_default().push_front(block);
                from = Bound::Excluded(key);
            } else {
                // Another stream holds it up now. The block behind it may be usable.
                self.take_back(block);
            }
        }
    }

    /// Takes the smallest block, among those of these sizes, whose uses are over.
    pub fn take_finished(&self, sizes: RangeInclusive<usize>) -> Option<Arc<Block>> {
        self.take(sizes, is_finished)
    }

    fn next_queue(&self, from: Bound<QueueKey>) -> Option<QueueKey> {
        let queues = lock(&self.queues);
        let mut later = queues.range((from, Bound::Unbounded));
        let (&key, _) = later.find(|(_, queue)| !queue.is_empty())?;
        Some(key)
    }

    fn take_oldest(&self, key: QueueKey) -> Option<Arc<Block>> {
        let block = lock(&self.queues).get_mut(&key)?.pop_front()?;
        self.bytes.fetch_sub(block.size, Relaxed);
        Some(block)
    }

    /// Frees blocks whose uses are over, the largest first, until at most `keep` bytes are left. It
    /// frees nothing while a value wait or a callback is queued.
    pub fn free_finished(&self, device: &DeviceState, keep: usize) {
        stalls::if_none(|| {
            let keys: Vec<QueueKey> = lock(&self.queues).keys().rev().copied().collect();
            for key in keys {
                let count = lock(&self.queues).get(&key).map_or(0, VecDeque::len);
                for _ in 0..count {
                    if self.bytes() <= keep || !device.is_healthy() {
                        return;
                    }
                    match self.take_oldest(key) {
                        Some(block) if is_finished(&block) => free(device, &block),
                        Some(block) => self.take_back(block),
                        None => break,
                    }
                }
            }
        });
        lock(&self.queues).retain(|_, queue| !queue.is_empty());
    }

    /// Blocks until the uses of all blocks are over.
    pub fn wait_for_all(&self) -> driver::Result<()> {
        let mut uses = Clock::default();
        for block in lock(&self.queues).values().flatten() {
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
        device.tear_down(|| unsafe { driver::free_pinned(block.address()) });
    } else {
        block.unregister();
        // SAFETY: every use is complete, and no buffer or cache has the block.
        device.tear_down(|| unsafe { driver::free_plain(block.address()) });
    }
}
