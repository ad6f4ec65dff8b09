//! An allocation's accesses, with a fast path that takes no lock.
//!
//! Most launches use whole buffers, on a stream that already follows the earlier accesses to them.
//! Such an access needs no wait, and locking each buffer would cost more than the rest of the launch.
//! So accesses to the whole allocation keep their stamps outside the lock, in *fast slots*: one for
//! the last write, and four for readers. Every other access goes into the [`History`], under the lock.
//!
//! Two invariants say when a stream may take the fast path, which is to store its new tick in a slot:
//!
//! 1. The `exclusive` stream follows every access so far. It may write.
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
//!   stays its own. They do clear `exclusive`, but only a whole write looks at that.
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

use super::history::History;
use super::{Bytes, Clock, EventLogs, Mode, Stamp, StreamIndex};
use crate::sync::Ordering::Relaxed;
use crate::sync::{AtomicBool, AtomicU32, AtomicU64, ShortLock};

const READERS: usize = 4;
const NOBODY: StreamIndex = StreamIndex::MAX;

#[repr(C)]
pub struct AccessTracker {
    /// The stream that last wrote the whole allocation, while all accesses since are in its fast slots.
    exclusive: AtomicU32,
    /// Whether `history` holds anything. Only a whole write clears it.
    has_history: AtomicBool,
    writer: FastSlot,
    readers: [FastSlot; READERS],
    /// Partial accesses, and whole reads that have no slot. All are later than the writer's. Most
    /// allocations never need a history, and without one a graph's many trackers fit in the caches.
    history: ShortLock<Option<Box<History>>>,
}

/// One stream's last read or write of the whole allocation.
pub struct FastSlot {
    stream: AtomicU32,
    /// 0 if the stream has made no such access yet.
    tick: AtomicU64,
}

impl Default for AccessTracker {
    fn default() -> Self {
        Self {
            exclusive: AtomicU32::new(NOBODY),
            has_history: AtomicBool::new(false),
            writer: FastSlot::empty(),
            readers: std::array::from_fn(|_| FastSlot::empty()),
            history: ShortLock::default(),
        }
    }
}

impl AccessTracker {
    /// The slot in which `stream` can record this access with no lock and no wait, if there is one.
    #[inline(always)]
    pub fn fast_slot(&self, stream: StreamIndex, bytes: &Bytes, mode: Mode) -> Option<&FastSlot> {
        if !bytes.whole {
            return None;
        }
        match mode {
            Mode::Write => self.is_exclusive_to(stream).then_some(&self.writer),
            Mode::Read => self.reader_slot(stream, stream),
        }
    }

    #[inline]
    pub fn is_exclusive_to(&self, stream: StreamIndex) -> bool {
        self.exclusive.load(Relaxed) == stream
    }

    /// Finds a reader's slot that `holder` has, trying the preferred slot of `stream` first.
    #[inline(always)]
    fn reader_slot(&self, stream: StreamIndex, holder: StreamIndex) -> Option<&FastSlot> {
        let preferred = self.preferred_slot(stream);
        if preferred.stream.load(Relaxed) == holder {
            return Some(preferred);
        }
        self.any_reader_slot(holder)
    }

    #[inline(never)]
    fn any_reader_slot(&self, holder: StreamIndex) -> Option<&FastSlot> {
        (self.readers.iter()).find(|slot| slot.stream.load(Relaxed) == holder)
    }

    #[inline(always)]
    fn preferred_slot(&self, stream: StreamIndex) -> &FastSlot {
        &self.readers[stream as usize % READERS]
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
        if let Some(write) = self.writer.stamp() {
            visit(write);
        }
        if mode == Mode::Write {
            self.readers
                .iter()
                .filter_map(FastSlot::stamp)
                .for_each(visit);
        }
    }

    /// The write follows every access so far, so it replaces them all.
    #[inline]
    fn record_whole_write(&self, history: Option<&mut History>, stamp: Stamp) {
        if let Some(history) = history {
            history.clear();
            self.has_history.store(false, Relaxed);
        }
        self.exclusive.store(stamp.stream, Relaxed);
        self.writer.set(stamp.stream, stamp.tick);
        for slot in &self.readers {
            slot.set(NOBODY, 0);
        }
        self.preferred_slot(stamp.stream).set(stamp.stream, 0);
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
        self.exclusive.store(NOBODY, Relaxed);
        if bytes.whole
            && let Some(slot) = self.reader_slot(stamp.stream, NOBODY)
        {
            slot.set(stamp.stream, stamp.tick);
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
        for slot in &self.readers {
            if slot.stream.load(Relaxed) == NOBODY {
                continue;
            }
            if let Some(read) = slot.stamp() {
                history.record(&Bytes::EVERYTHING, Mode::Read, read);
            }
            slot.set(NOBODY, 0);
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
        self.exclusive.store(NOBODY, Relaxed);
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

impl FastSlot {
    fn empty() -> Self {
        Self {
            stream: AtomicU32::new(NOBODY),
            tick: AtomicU64::new(0),
        }
    }

    /// Stores the holder's new tick, and returns the old one. This need not be one atomic step,
    /// since only the holder does it, under its stream's lock.
    #[inline(always)]
    pub fn replace(&self, tick: u64) -> u64 {
        let old = self.tick.load(Relaxed);
        self.tick.store(tick, Relaxed);
        old
    }

    #[inline]
    fn stamp(&self) -> Option<Stamp> {
        let tick = self.tick.load(Relaxed);
        (tick > 0).then(|| Stamp {
            stream: self.stream.load(Relaxed),
            tick,
        })
    }

    #[inline]
    fn set(&self, stream: StreamIndex, tick: u64) {
        self.stream.store(stream, Relaxed);
        self.tick.store(tick, Relaxed);
    }
}
