//! An allocation's history, with a shortcut that takes no lock.
//!
//! Most launches use whole buffers on a stream that already follows their earlier uses. Locking
//! each buffer would cost more than the rest of the launch path, so uses of the whole allocation
//! keep their ticks in *fast slots* outside the lock. The exclusive stream follows every use of the
//! allocation; a stream with a reader's fast slot follows every write. Such a stream needs no wait, and
//! records a use by storing its tick.
//!
//! A fast slot is taken away only on behalf of a use that conflicts with the seated kind. By the rule on
//! [`Use`] no seated use is then in progress, and whatever passed the borrow between threads has
//! ordered the stores, so relaxed atomics suffice.

use super::clock::Clock;
use super::history::History;
use super::{Bytes, EventLogs, Mode, Stamp, StreamIndex, Use};
use crate::sync::Ordering::Relaxed;
use crate::sync::{AtomicBool, AtomicU32, AtomicU64, Mutex, lock};

const READERS: usize = 4;
const NOBODY: StreamIndex = StreamIndex::MAX;
const EMPTY: Stamp = Stamp {
    stream: NOBODY,
    tick: 0,
};
const EVERYTHING: Bytes = Bytes {
    start: 0,
    end: usize::MAX,
    whole: true,
};

pub struct AccessTracker {
    /// The writer, as long as no other stream has read since.
    exclusive: AtomicU32,
    /// Whether `history` holds anything. If not, the fast slots tell all.
    has_history: AtomicBool,
    writer: FastSlot,
    readers: [FastSlot; READERS],
    /// Uses of parts, and reads that found no fast slot. All are later than the writer's.
    history: Mutex<History>,
}

struct FastSlot {
    stream: AtomicU32,
    tick: Tick,
}

/// A fast slot's holder's last use of that kind, or 0 if it has made none.
pub struct Tick(AtomicU64);

impl Tick {
    #[inline]
    pub(super) fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }

    /// Not one atomic step, since only the holder does this, under its stream's lock.
    #[inline]
    pub(super) fn replace(&self, tick: u64) -> u64 {
        let old = self.get();
        self.0.store(tick, Relaxed);
        old
    }
}

impl Default for AccessTracker {
    fn default() -> Self {
        Self {
            exclusive: AtomicU32::new(NOBODY),
            has_history: AtomicBool::new(false),
            writer: FastSlot::empty(),
            readers: std::array::from_fn(|_| FastSlot::empty()),
            history: Mutex::default(),
        }
    }
}

impl AccessTracker {
    /// The last unfinished use on each stream: what must end before the memory can go.
    #[inline]
    pub fn unfinished(&self, event_logs: &impl EventLogs) -> Clock {
        Use {
            tracker: self,
            bytes: &EVERYTHING,
            mode: Mode::Write,
        }
        .unfinished(event_logs)
    }

    /// A reader's fast slot that `holder` has, by choice the usual one of `stream`.
    #[inline]
    fn reader(&self, stream: StreamIndex, holder: StreamIndex) -> Option<&FastSlot> {
        [&self.readers[usual(stream)]]
            .into_iter()
            .chain(&self.readers)
            .find(|fast_slot| fast_slot.stream.load(Relaxed) == holder)
    }

    #[cfg(test)]
    pub(super) fn segments(&self) -> usize {
        lock(&self.history).len()
    }
}

#[inline]
fn usual(stream: StreamIndex) -> usize {
    stream as usize % READERS
}

impl<'a> Use<'a> {
    /// Where `stream` keeps its tick for this use, if it has a fast slot.
    #[inline]
    pub(super) fn fast_slot(self, stream: StreamIndex) -> Option<&'a Tick> {
        match self.mode {
            Mode::Read if self.bytes.whole => self
                .tracker
                .reader(stream, stream)
                .map(|fast_slot| &fast_slot.tick),
            _ => self.usual_fast_slot(stream),
        }
    }

    /// Like [`fast_slot`](Self::fast_slot), looking only where the stream would choose to sit.
    #[inline(always)]
    pub fn usual_fast_slot(self, stream: StreamIndex) -> Option<&'a Tick> {
        let (holder, fast_slot) = match self.mode {
            Mode::Read => (
                &self.tracker.readers[usual(stream)].stream,
                &self.tracker.readers[usual(stream)],
            ),
            Mode::Write => (&self.tracker.exclusive, &self.tracker.writer),
        };
        (self.bytes.whole && holder.load(Relaxed) == stream).then_some(&fast_slot.tick)
    }

    /// What this use must follow, less what is known to be complete.
    #[inline]
    pub fn unfinished(self, event_logs: &impl EventLogs) -> Clock {
        let mut needs = Clock::default();
        self.dependencies(&mut needs);
        needs.retain(|stamp| !event_logs.is_complete(stamp));
        needs
    }

    /// Adds to `needs` what this use must follow.
    #[inline]
    pub(super) fn dependencies(self, needs: &mut Clock) {
        let Self {
            tracker,
            bytes,
            mode,
        } = self;
        if bytes.start == bytes.end {
            return;
        }
        let exclusive = tracker.exclusive.load(Relaxed);
        if bytes.whole && exclusive != NOBODY {
            let read = if mode == Mode::Write {
                tracker.readers[usual(exclusive)].tick.get()
            } else {
                0
            };
            return needs.insert(Stamp {
                stream: exclusive,
                tick: tracker.writer.tick.get().max(read),
            });
        }
        self.shared_dependencies(needs);
    }

    #[inline(never)]
    fn shared_dependencies(self, needs: &mut Clock) {
        let Self {
            tracker,
            bytes,
            mode,
        } = self;
        // Beside a use of the whole there can be only reads, and they move nothing that it needs.
        let history =
            (!bytes.whole || tracker.has_history.load(Relaxed)).then(|| lock(&tracker.history));
        if let Some(history) = &history {
            history.dependencies(bytes, mode, needs);
        }
        needs.extend(tracker.writer.last_use());
        if mode == Mode::Write {
            needs.extend(tracker.readers.iter().filter_map(FastSlot::last_use));
        }
    }

    /// Records this use, which has no fast slot and follows its dependencies.
    #[inline]
    pub(super) fn record(self, stamp: Stamp, event_logs: &impl EventLogs) {
        let Self {
            tracker,
            bytes,
            mode,
        } = self;
        if bytes.whole && mode == Mode::Write {
            if tracker.has_history.load(Relaxed) {
                lock(&tracker.history).clear();
                tracker.has_history.store(false, Relaxed);
            }
            tracker.exclusive.store(stamp.stream, Relaxed);
            tracker.writer.give(stamp);
            tracker
                .readers
                .iter()
                .for_each(|fast_slot| fast_slot.give(EMPTY));
            tracker.readers[usual(stamp.stream)].give(Stamp { tick: 0, ..stamp });
        } else if bytes.start != bytes.end {
            self.record_shared(stamp, event_logs);
        }
    }

    #[inline(never)]
    fn record_shared(self, stamp: Stamp, event_logs: &impl EventLogs) {
        let Self {
            tracker,
            bytes,
            mode,
        } = self;
        let mut history = lock(&tracker.history);
        tracker.exclusive.store(NOBODY, Relaxed);
        if mode == Mode::Write {
            // The seated uses now differ from byte to byte. The write goes under the reads so far.
            if let Some(write) = tracker.writer.vacate() {
                history.underlay(write);
            }
            for read in tracker.readers.iter().filter_map(FastSlot::vacate) {
                history.record(&EVERYTHING, Mode::Read, read);
            }
        } else if bytes.whole
            && let Some(fast_slot) = tracker.reader(stamp.stream, NOBODY)
        {
            return fast_slot.give(stamp);
        }
        tracker.has_history.store(true, Relaxed);
        history.record(bytes, mode, stamp);
        history.compact(event_logs);
    }
}

impl FastSlot {
    fn empty() -> Self {
        Self {
            stream: AtomicU32::new(NOBODY),
            tick: Tick(AtomicU64::new(0)),
        }
    }

    #[inline]
    fn last_use(&self) -> Option<Stamp> {
        let tick = self.tick.get();
        (tick > 0).then(|| Stamp {
            stream: self.stream.load(Relaxed),
            tick,
        })
    }

    #[inline]
    fn give(&self, stamp: Stamp) {
        self.stream.store(stamp.stream, Relaxed);
        self.tick.0.store(stamp.tick, Relaxed);
    }

    #[inline]
    fn vacate(&self) -> Option<Stamp> {
        let last = self.last_use();
        self.give(EMPTY);
        last
    }
}
