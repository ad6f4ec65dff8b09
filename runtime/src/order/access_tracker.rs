//! An allocation's accesses, with a fast path that takes no lock.
//!
//! Most launches use whole buffers, on a stream that already follows the earlier accesses to them.
//! Such an access needs no wait, and locking each buffer would cost more than the rest of the launch.
//! So accesses to the whole allocation keep their stamps outside the lock, in *fast slots*: one for
//! the last write, and four for readers. Every other access goes into the [`History`], under the lock.
//!
//! Two invariants say when a stream may take the fast path, which is to store its new tick in a slot:
//!
//! 1. While `is_exclusive` is set, the writer's stream follows every access so far. It may write.
//! 2. A stream that holds a reader's slot follows every write so far. It may read.
//!
//! # Why relaxed atomics are enough
//!
//! The [borrow rule](super) leaves three cases for what may run beside an access:
//!
//! - **A whole write** runs alone. It may read and change everything, with no lock, so it also sees each
//!   slot's stream and tick as a pair. A drop, `host_mut` and a page set that gains or loses pages have
//!   the same exclusive borrow, and count as writes here.
//! - **A whole read** runs beside reads only. Those never look at another stream's tick, never change the
//!   writer's slot, and take only an empty reader's slot, under the lock. So the stream's own slot
//!   stays its own. They do clear `is_exclusive`, but only a whole write looks at that.
//! - **A partial access** runs beside partial accesses and, if it is a read, beside whole reads. It
//!   holds the lock. A partial write breaks invariant 2, so it empties the readers' slots. No whole
//!   read can be using one then.
//!
//! So whoever reads a tick, or takes a slot from its holder, conflicts with the access that stored
//! it. The two held conflicting borrows, and whatever passed the borrow from one thread to the other
//! (a mutex, a channel, a join) has ordered the store before the load. Two threads that read on the
//! same stream store to the same slot, and the stream's lock orders those.
//!
//! `tests/model` checks this code under loom, for each of the three cases.

use std::ops::Range;
use std::{array, iter, mem};

use super::history::History;
use super::{Bytes, Clock, EventLogs, Mode, Stamp, StreamIndex};
use crate::sync::Ordering::Relaxed;
use crate::sync::{AtomicBool, AtomicU32, AtomicU64, ShortLock};

/// The readers have the slots below this number, and the writer has this one.
const WRITER: usize = 4;
const READERS: Range<usize> = 0..WRITER;
const NOBODY: StreamIndex = StreamIndex::MAX;

/// All but the history fill one cache line, the only one that the fast path reads. An operation on
/// thousands of buffers spends most of its time waiting for such lines.
#[repr(C)]
pub struct AccessTracker {
    /// The tick in each slot, which is 0 if its stream has made no such access yet.
    ticks: [AtomicU64; WRITER + 1],
    /// The stream that holds each slot.
    streams: [AtomicU32; WRITER + 1],
    /// Whether all accesses since the last whole write are in the fast slots of the writer's stream.
    is_exclusive: AtomicBool,
    /// Whether `history` holds anything. Only a whole write clears it.
    has_history: AtomicBool,
    /// The index of the allocation's device. It is kept here because every launch checks it.
    pub device: u16,
    /// Partial accesses, and whole reads that have no slot. All are later than the writer's. Most
    /// allocations never need a history.
    history: ShortLock<Option<Box<History>>>,
}

// The model checker's atomics are larger.
const _: () = assert!(size_of::<AtomicBool>() > 1 || mem::offset_of!(AccessTracker, history) == 64);

/// The tick of one stream's last read or write of the whole allocation.
pub struct FastSlot<'a>(&'a AtomicU64);

impl AccessTracker {
    pub fn new(device: u16) -> Self {
        Self {
            ticks: array::from_fn(|_| AtomicU64::new(0)),
            streams: array::from_fn(|_| AtomicU32::new(NOBODY)),
            is_exclusive: AtomicBool::new(false),
            has_history: AtomicBool::new(false),
            device,
            history: ShortLock::default(),
        }
    }

    /// The slot in which `stream` can record this access with no lock and no wait, if there is one.
    #[inline(always)]
    pub fn fast_slot(
        &self,
        stream: StreamIndex,
        bytes: &Bytes,
        mode: Mode,
    ) -> Option<FastSlot<'_>> {
        if !bytes.whole {
            return None;
        }
        if mode == Mode::Write {
            return self
                .is_exclusive_to(stream)
                .then(|| FastSlot(&self.ticks[WRITER]));
        }
        let preferred = preferred_slot(stream);
        if self.holder(preferred) == stream {
            return Some(FastSlot(&self.ticks[preferred]));
        }
        self.other_reader_slot(stream)
    }

    #[cold]
    #[inline(never)]
    fn other_reader_slot(&self, stream: StreamIndex) -> Option<FastSlot<'_>> {
        let slot = READERS
            .into_iter()
            .find(|&slot| self.holder(slot) == stream)?;
        Some(FastSlot(&self.ticks[slot]))
    }

    #[inline]
    pub fn is_exclusive_to(&self, stream: StreamIndex) -> bool {
        self.is_exclusive.load(Relaxed) && self.holder(WRITER) == stream
    }

    /// Finds a reader's slot that nobody holds, trying the preferred slot of `stream` first.
    fn empty_reader_slot(&self, stream: StreamIndex) -> Option<usize> {
        let mut slots = iter::once(preferred_slot(stream)).chain(READERS);
        slots.find(|&slot| self.holder(slot) == NOBODY)
    }

    #[inline(always)]
    fn holder(&self, slot: usize) -> StreamIndex {
        self.streams[slot].load(Relaxed)
    }

    #[inline]
    fn stamp(&self, slot: usize) -> Option<Stamp> {
        let tick = self.ticks[slot].load(Relaxed);
        (tick > 0).then(|| Stamp {
            stream: self.holder(slot),
            tick,
        })
    }

    #[inline]
    fn set(&self, slot: usize, stream: StreamIndex, tick: u64) {
        self.streams[slot].store(stream, Relaxed);
        self.ticks[slot].store(tick, Relaxed);
    }

    /// The slow path. Shows `must_wait` each other stream's operation that the access depends on, and records the
    /// access if it returns `false` for all of them. Returns whether the history gained a segment.
    #[inline]
    pub fn record_unless(
        &self,
        stamp: Stamp,
        bytes: &Bytes,
        mode: Mode,
        logs: &impl EventLogs,
        mut must_wait: impl FnMut(Stamp) -> bool,
    ) -> bool {
        if bytes.start == bytes.end {
            return false;
        }
        let is_whole_write = bytes.whole && mode == Mode::Write;
        let mut locked = if is_whole_write && !self.has_history.load(Relaxed) {
            None
        } else {
            Some(self.history.lock())
        };
        // A stream follows its own operations, so a history that has no others need not be searched.
        let searched = locked.as_ref().and_then(|history| history.as_deref());
        let searched = searched.filter(|history| !history.is_only_of(stamp.stream));
        let mut waits = false;
        self.dependencies(searched, bytes, mode, &mut |earlier| {
            waits |= must_wait(earlier)
        });
        if waits {
            return false;
        }
        match locked.as_deref_mut() {
            Some(history) if !is_whole_write => {
                self.record_shared(history, stamp, bytes, mode, logs)
            }
            history => {
                self.record_whole_write(history.and_then(|history| history.as_deref_mut()), stamp);
                false
            }
        }
    }

    /// What an access must follow, less what is known to be complete.
    pub fn unfinished(&self, bytes: &Bytes, mode: Mode, logs: &impl EventLogs) -> Clock {
        let mut unfinished = Clock::default();
        if bytes.start == bytes.end {
            return unfinished;
        }
        // Beside a whole access, other threads can only be adding reads, and only if this is a read too.
        let needs_lock = !bytes.whole || self.has_history.load(Relaxed);
        let locked = needs_lock.then(|| self.history.lock());
        let history = locked.as_ref().and_then(|history| history.as_deref());
        self.dependencies(history, bytes, mode, &mut |earlier| {
            if !logs.is_complete(earlier) {
                unfinished.insert(earlier);
            }
        });
        unfinished
    }

    #[inline]
    fn dependencies(
        &self,
        history: Option<&History>,
        bytes: &Bytes,
        mode: Mode,
        visit: &mut impl FnMut(Stamp),
    ) {
        if let Some(history) = history {
            history.dependencies(bytes, mode, visit);
        }
        if let Some(write) = self.stamp(WRITER) {
            visit(write);
        }
        if mode == Mode::Write {
            READERS.filter_map(|slot| self.stamp(slot)).for_each(visit);
        }
    }

    /// The write follows every access so far, so it replaces them all.
    #[inline]
    fn record_whole_write(&self, history: Option<&mut History>, stamp: Stamp) {
        if let Some(history) = history {
            history.clear();
            self.has_history.store(false, Relaxed);
        }
        self.is_exclusive.store(true, Relaxed);
        self.set(WRITER, stamp.stream, stamp.tick);
        for slot in READERS {
            self.set(slot, NOBODY, 0);
        }
        self.set(preferred_slot(stamp.stream), stamp.stream, 0);
    }

    /// Records a partial access or a whole read, which other threads' accesses may be running beside.
    #[inline]
    fn record_shared(
        &self,
        history: &mut Option<Box<History>>,
        stamp: Stamp,
        bytes: &Bytes,
        mode: Mode,
        logs: &impl EventLogs,
    ) -> bool {
        self.is_exclusive.store(false, Relaxed);
        if bytes.whole
            && let Some(slot) = self.empty_reader_slot(stamp.stream)
        {
            self.set(slot, stamp.stream, stamp.tick);
            return false;
        }
        let history = history.get_or_insert_with(new_history);
        if mode == Mode::Write {
            self.evict_readers(history);
        }
        self.has_history.store(true, Relaxed);
        let has_grown = history.record(bytes, mode, stamp);
        if has_grown {
            history.compact(logs);
        }
        has_grown
    }

    /// Moves the readers' stamps into the history, so that their next reads look for new writes.
    #[inline]
    fn evict_readers(&self, history: &mut History) {
        for slot in READERS {
            if self.holder(slot) == NOBODY {
                continue;
            }
            if let Some(read) = self.stamp(slot) {
                history.record(&Bytes::EVERYTHING, Mode::Read, read);
            }
            self.set(slot, NOBODY, 0);
        }
    }

    /// Notes `earlier` as writes of `bytes`, beside those that are known. For the borrow rule, and for
    /// the two invariants, this is a partial write.
    pub fn inherit(&self, bytes: &Bytes, earlier: &Clock) {
        if earlier.is_empty() || bytes.start == bytes.end {
            return;
        }
        let mut locked = self.history.lock();
        let history = locked.get_or_insert_with(new_history);
        self.is_exclusive.store(false, Relaxed);
        self.evict_readers(history);
        self.has_history.store(true, Relaxed);
        history.add_writes(bytes, earlier);
    }

    #[cfg(test)]
    pub fn segments(&self) -> usize {
        self.history.lock().as_deref().map_or(0, History::len)
    }
}

#[cold]
fn new_history() -> Box<History> {
    Box::default()
}

#[inline(always)]
fn preferred_slot(stream: StreamIndex) -> usize {
    stream as usize % READERS.end
}

impl FastSlot<'_> {
    /// Stores the holder's new tick, and returns the old one. This need not be one atomic step,
    /// since only the holder does it, under its stream's lock.
    #[inline(always)]
    pub fn replace(self, tick: u64) -> u64 {
        let old = self.0.load(Relaxed);
        self.0.store(tick, Relaxed);
        old
    }
}
