//! What other streams may know of a stream: its unfinished operations, and how far it has got.

use std::collections::VecDeque;

use super::clock::Clock;
use super::events::{EventGuard, PooledEvent};
use super::{Stamp, StreamIndex};
use crate::sync::{AtomicU64, Mutex, Ordering, lock, pause, try_lock};

/// Every stream's timeline.
pub trait EventLogs {
    fn get(&self, stream: StreamIndex) -> &EventLog;

    #[inline]
    fn is_complete(&self, stamp: Stamp) -> bool {
        self.get(stamp.stream).completed() >= stamp.tick
    }

    /// Notes that these operations are complete. They include all that they follow.
    fn complete(&self, past: &Clock) {
        for done in past.stamps() {
            self.get(done.stream)
                .completed
                .fetch_max(done.tick, Ordering::Release);
        }
    }

    /// Calls `wait` on the event that covers `stamp`, and notes it if that says the work is done.
    /// Returns `None` if there is no such event: not yet, or no longer.
    fn observe<E>(
        &self,
        stamp: Stamp,
        wait: impl FnOnce(usize) -> Result<bool, E>,
    ) -> Option<Result<bool, E>> {
        let mut past = Clock::default();
        let (tick, event) = self
            .get(stamp.stream)
            .guard_event(stamp.tick, |stamp| past.insert(stamp))?;
        let result = wait(event.handle());
        if let Ok(true) = result {
            past.insert(Stamp { tick, ..stamp });
            self.complete(&past);
        }
        Some(result)
    }
}

#[derive(Default)]
pub struct EventLog {
    completed: AtomicU64,
    flushed: AtomicU64,
    log: Mutex<Log>,
}

#[derive(Default)]
struct Log {
    entries: VecDeque<Entry>,
    /// The tick of the last entry to be retired.
    retired: u64,
    /// The entries' clocks, end to end. A run of entries with no wait between them shares one.
    clocks: VecDeque<Stamp>,
    /// How many stamps have left the front of `clocks`.
    dropped: u64,
}

/// An event, recorded right after the operation `tick`.
#[derive(Clone, Copy)]
struct Entry {
    tick: u64,
    event: PooledEvent,
    clock_start: u64,
    clock_len: usize,
}

impl EventLog {
    #[inline]
    pub fn completed(&self) -> u64 {
        self.completed.load(Ordering::Acquire)
    }

    /// The tick of the latest operation that has had an event.
    #[inline]
    pub fn flushed(&self) -> u64 {
        self.flushed.load(Ordering::Acquire)
    }

    /// Makes sure that `tick` has an event or is complete, if need be by calling `flush` on the
    /// stream's state.
    ///
    /// This never blocks on that lock. A thread that holds it publishes what others need before it
    /// queues anything, and may then keep it for as long as a download takes. The exception, which
    /// has to be waited out, is a holder that began while it had the device to itself, and that is
    /// making one driver call which does not wait for the stream.
    #[inline]
    pub fn request_flush<S, E>(
        &self,
        tick: u64,
        state: &Mutex<S>,
        flush: impl FnOnce(&mut S) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut attempts = 0;
        while !self.covers(tick) {
            if let Some(mut state) = try_lock(state) {
                return if self.covers(tick) {
                    Ok(())
                } else {
                    flush(&mut state)
                };
            }
            attempts += 1;
            pause(attempts);
        }
        Ok(())
    }

    /// Whether `tick` has had an event, or needs none because it is complete.
    #[inline]
    pub fn covers(&self, tick: u64) -> bool {
        self.flushed() >= tick || self.completed() >= tick
    }

    /// Lends the first event at or after `tick`, with its own tick. Passes what that event follows
    /// to `implied`.
    #[inline]
    pub(super) fn guard_event(
        &self,
        tick: u64,
        implied: impl FnMut(Stamp),
    ) -> Option<(u64, EventGuard)> {
        let log = &mut *lock(&self.log);
        let entry = match log.entries.back() {
            _ if tick <= log.retired => return None,
            Some(last) if last.tick == tick => last,
            _ => log
                .entries
                .get(log.entries.partition_point(|entry| entry.tick < tick))?,
        };
        let start = (entry.clock_start - log.dropped) as usize;
        (start..start + entry.clock_len)
            .map(|index| log.clocks[index])
            .for_each(implied);
        Some((entry.tick, entry.event.guard_event()))
    }

    /// Appends an event. `changed` says whether `clock` differs from the last one's.
    #[inline]
    pub(super) fn record_event(&self, tick: u64, event: PooledEvent, clock: &Clock, changed: bool) {
        let log = &mut *lock(&self.log);
        let entry = match log.entries.back() {
            Some(&last) if !changed => Entry {
                tick,
                event,
                ..last
            },
            _ => {
                let clock_start = log.dropped + log.clocks.len() as u64;
                clock
                    .stamps()
                    .iter()
                    .for_each(|&stamp| log.clocks.push_back(stamp));
                Entry {
                    tick,
                    event,
                    clock_start,
                    clock_len: clock.stamps().len(),
                }
            }
        };
        log.entries.push_back(entry);
        self.flushed.store(tick, Ordering::Release);
    }

    /// Moves the events of completed operations to `idle`, and returns how many others remain.
    pub(super) fn retire(&self, idle: &mut Vec<PooledEvent>) -> usize {
        let log = &mut *lock(&self.log);
        let through = self.completed();
        let count = log.entries.partition_point(|entry| entry.tick <= through);
        if count > 0 {
            log.retired = log.entries[count - 1].tick;
            idle.extend(log.entries.range(..count).map(|entry| entry.event));
            log.entries.drain(..count);
        }
        let unused = log.entries.front().map_or(log.clocks.len(), |first| {
            (first.clock_start - log.dropped) as usize
        });
        log.clocks.drain(..unused);
        log.dropped += unused as u64;
        log.entries.len()
    }

    /// The tick of an event that has not been retired, counted from the oldest.
    pub(super) fn nth(&self, index: usize) -> Option<u64> {
        lock(&self.log).entries.get(index).map(|entry| entry.tick)
    }
}
