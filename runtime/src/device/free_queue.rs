//! A pool's dropped blocks that are waiting to be freed.
//!
//! A block is freed once the host has seen its uses end, on a stream that does nothing else. Freeing
//! it earlier on a user's stream could block the drop, and a stream that waited for the uses would
//! hold up every free behind it. Meanwhile an allocation may take the block: see `memory::take_block`.

use std::cmp::Reverse;
use std::mem;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Mutex};

use super::background::CLEANER;
use super::watchlist::Watchlist;
use super::{Block, DeviceState, Outcome};
use crate::driver::{self, Stream};
use crate::order::StreamIndex;
use crate::sync::{lock, try_lock};

/// What the free queues of one device share.
pub(super) struct Frees {
    /// It is made with the device, because making a stream can block.
    stream: Stream,
    queues: boxcar::Vec<&'static FreeQueue>,
    /// Held from taking a block off a queue until it is freed, so that a host wait misses none.
    sweeping: Mutex<()>,
    /// How many blocks are in the queues, or have been freed since the host last waited for `stream`.
    unreleased: AtomicUsize,
    /// How many of those have been freed.
    freed: AtomicUsize,
}

pub struct FreeQueue {
    device: &'static DeviceState,
    /// Blocks whose uses are over.
    finished: Mutex<Vec<Arc<Block>>>,
    /// Blocks that one stream may be using, by their last use.
    on_one_stream: Watchlist<Arc<Block>>,
    /// Blocks that several streams may be using, by one of those uses.
    on_several_streams: Watchlist<Arc<Block>>,
    bytes: AtomicUsize,
    /// Whether the cleaner has a job for it.
    is_watched: AtomicBool,
}

impl Frees {
    /// The device's context is current.
    pub fn new() -> driver::Result<Self> {
        Ok(Self {
            stream: Stream::create(false, 0)?,
            queues: boxcar::Vec::new(),
            sweeping: Mutex::default(),
            unreleased: AtomicUsize::new(0),
            freed: AtomicUsize::new(0),
        })
    }
}

impl FreeQueue {
    pub fn new(device: &'static DeviceState) -> &'static Self {
        let queue = Box::leak(Box::new(Self {
            device,
            finished: Mutex::default(),
            on_one_stream: Watchlist::new(),
            on_several_streams: Watchlist::new(),
            bytes: AtomicUsize::new(0),
            is_watched: AtomicBool::new(false),
        }));
        device.frees.queues.push(queue);
        queue
    }

    pub fn bytes(&self) -> usize {
        self.bytes.load(SeqCst)
    }

    /// Takes a block that no buffer or cache has. This makes no driver call.
    pub fn push(&'static self, block: Arc<Block>) {
        block.unregister();
        self.bytes.fetch_add(block.size, SeqCst);
        self.device.frees.unreleased.fetch_add(1, SeqCst);
        self.sort_in(block);
        if !self.is_watched.swap(true, SeqCst) && !CLEANER.repeat(|| self.sweep_in_background()) {
            self.is_watched.store(false, SeqCst);
        }
    }

    fn sort_in(&self, block: Arc<Block>) {
        match *block.unfinished().stamps() {
            [] => lock(&self.finished).push(block),
            [only] => _ = self.on_one_stream.insert(only, block),
            [first, ..] => _ = self.on_several_streams.insert(first, block),
        }
    }

    /// Returns whether the job is finished.
    fn sweep_in_background(&self) -> bool {
        self.try_sweep();
        if self.bytes() > 0 {
            return false;
        }
        self.is_watched.store(false, SeqCst);
        // A block that came just now may have found the flag still set.
        self.bytes() == 0 || self.is_watched.swap(true, SeqCst)
    }

    /// Frees the blocks whose uses are over, unless another thread is doing that.
    pub fn try_sweep(&self) {
        if let Some(_sweeping) = try_lock(&self.device.frees.sweeping) {
            self.sweep();
        }
    }

    /// A block that a fault has put beyond knowing is leaked.
    fn sweep(&self) {
        let mut advance = |block: Arc<Block>, outcome| match outcome {
            Outcome::Complete => self.sort_in(block),
            // Another device's batch may still look at the block.
            Outcome::Failed => mem::forget(self.hand_over(block)),
        };
        self.on_several_streams.sweep(&mut advance);
        self.on_one_stream.sweep(&mut advance);
        let frees = &self.device.frees;
        while let Some(block) = self.take_finished_block() {
            if self.device.is_healthy() {
                // SAFETY: every use is complete, and no buffer or cache has the block.
                let free = || unsafe { frees.stream.free(block.address()) };
                self.device.tear_down(free);
            }
            frees.freed.fetch_add(1, Relaxed);
            self.bytes.fetch_sub(block.size, SeqCst);
        }
    }

    fn take_finished_block(&self) -> Option<Arc<Block>> {
        lock(&self.finished).pop()
    }

    /// Takes a block that `stream` could write with no wait.
    pub fn take_free_for(&self, stream: StreamIndex) -> Option<Arc<Block>> {
        let block = self.on_one_stream.take_first_of(stream);
        Some(self.hand_over(block.or_else(|| self.take_finished_block())?))
    }

    /// Takes a block that is still in use, and whose uses are likely to end first.
    pub fn take_oldest(&self) -> Option<Arc<Block>> {
        let block = self.on_several_streams.take_oldest();
        Some(self.hand_over(block.or_else(|| self.on_one_stream.take_oldest())?))
    }

    /// Takes all blocks that are still in use, the latest first, since a wait for that one may cover
    /// the others.
    pub fn take_busy(&self) -> Vec<Arc<Block>> {
        let all = (self.on_one_stream.take_all()).chain(self.on_several_streams.take_all());
        let mut blocks: Vec<_> = all.map(|block| self.hand_over(block)).collect();
        blocks.sort_by_cached_key(|block| {
            Reverse(
                block
                    .unfinished()
                    .stamps()
                    .iter()
                    .map(|stamp| stamp.tick)
                    .max(),
            )
        });
        blocks
    }

    fn hand_over(&self, block: Arc<Block>) -> Arc<Block> {
        self.bytes.fetch_sub(block.size, SeqCst);
        self.device.frees.unreleased.fetch_sub(1, SeqCst);
        block
    }
}

/// Frees all blocks whose uses are over, and waits for those frees. Only then does the driver let a
/// pool's memory go.
#[inline]
pub fn release_finished(device: &DeviceState) {
    let frees = &device.frees;
    if frees.unreleased.load(SeqCst) == 0 {
        return;
    }
    let _sweeping = lock(&frees.sweeping);
    for (_, queue) in frees.queues.iter().filter(|(_, queue)| queue.bytes() > 0) {
        queue.sweep();
    }
    let freed = frees.freed.swap(0, Relaxed);
    if freed > 0 && device.is_healthy() {
        device.tear_down(|| frees.stream.synchronize());
    }
    frees.unreleased.fetch_sub(freed, SeqCst);
}
