//! A stream's own state: what it follows, and which of its operations still lack an event.

use super::access_tracker::Tick;
use super::clock::Clock;
use super::events::{Backend, Events};
use super::{Stamp, StreamIndex, Use};

/// How many uses of views may pass without an event. Each may add segments to a history, which go
/// only when the operation is known to be complete.
const VIEWS_BETWEEN_EVENTS: usize = 256;

/// A clock this short is cheaper to carry than to prune.
const SHORT_CLOCK: usize = 4;

pub struct StreamTracker {
    stream: StreamIndex,
    /// The latest operation.
    tick: u64,
    /// At most how many records in access trackers name the latest operation, or 0 if it has an event.
    records: usize,
    /// Whether access trackers may name an earlier operation that has no event.
    has_unflushed: bool,
    views: usize,
    /// What the stream follows on other streams.
    clock: Clock,
    clock_changed: bool,
    events: Events,
    /// Scratch space, kept so that planning does not allocate.
    needs: Clock,
}

impl StreamTracker {
    pub fn new(stream: StreamIndex) -> Self {
        Self {
            stream,
            tick: 0,
            records: 0,
            has_unflushed: false,
            views: 0,
            clock: Clock::default(),
            clock_changed: false,
            events: Events::new(),
            needs: Clock::default(),
        }
    }

    /// Makes the next operation follow `stamp`, whatever memory it uses.
    pub fn require(&mut self, stamp: Stamp) {
        self.needs.insert(stamp);
    }

    /// Starts an operation: queues the waits that `uses` call for, and records them. The caller
    /// then queues the work, before it lets go of the stream tracker.
    ///
    /// If the stream is `alone`, no event is recorded for the operation before. After an error
    /// nothing has been recorded, and the caller must not queue the work.
    #[inline]
    pub fn begin<'a, B: Backend>(
        &mut self,
        backend: &B,
        uses: impl Iterator<Item = Use<'a>> + Clone,
        alone: bool,
    ) -> Result<(), B::Error> {
        self.try_begin(backend, uses, alone).inspect_err(|_| {
            self.needs.clear();
            // Forgetting what the stream follows costs waits at worst.
            self.clock.clear();
            self.clock_changed = true;
        })
    }

    #[inline]
    fn try_begin<'a, B: Backend>(
        &mut self,
        backend: &B,
        uses: impl Iterator<Item = Use<'a>> + Clone,
        alone: bool,
    ) -> Result<(), B::Error> {
        let mut kept = self.records;
        for (index, one) in uses.clone().enumerate() {
            match one.fast_slot(self.stream) {
                None => one.dependencies(&mut self.needs),
                // A fast slot that is used twice replaces only one record.
                Some(fast_slot)
                    if kept > 0
                        && fast_slot.get() == self.tick
                        && !is_repeat(uses.clone().take(index), one) =>
                {
                    kept -= 1
                }
                Some(_) => {}
            }
        }
        // A stream that is about to request an event must owe none, or two could wait for each other.
        let has_event =
            |need: &Stamp| need.stream == self.stream || backend.get(need.stream).covers(need.tick);
        let alone = alone && self.needs.stamps().iter().all(has_event);
        let crowded = self.views >= VIEWS_BETWEEN_EVENTS;
        if crowded {
            self.events.poll(self.stream, backend)?;
        }
        if crowded || (!alone && (self.has_unflushed || kept > 0)) {
            self.flush(backend)?;
            kept = 0;
        }
        let latest = self.follow_needs(backend)?;

        self.has_unflushed |= kept > 0;
        (self.tick, self.records) = (self.tick.max(latest) + 1, 0);
        for one in uses {
            match one.fast_slot(self.stream) {
                Some(fast_slot) => _ = fast_slot.replace(self.tick),
                None => one.record(
                    Stamp {
                        stream: self.stream,
                        tick: self.tick,
                    },
                    backend,
                ),
            }
            self.records += 1;
            self.views += usize::from(!one.bytes.whole);
        }
        Ok(())
    }

    /// [`begin`](Self::begin) for an operation whose uses all have fast slots, and so need no wait.
    #[inline]
    pub fn begin_fast<'a, B: Backend>(
        &mut self,
        backend: &B,
        fast_slots: impl Iterator<Item = &'a Tick>,
        alone: bool,
    ) -> Result<(), B::Error> {
        let previous = self.tick;
        let (mut replaced, mut records) = (0, 0);
        for fast_slot in fast_slots {
            replaced += usize::from(fast_slot.replace(previous + 1) == previous);
            records += 1;
        }
        self.has_unflushed |= self.records > replaced;
        (self.tick, self.records) = (previous + 1, records);
        if self.has_unflushed && !alone {
            self.record_event(backend, previous)
        } else {
            Ok(())
        }
    }

    /// Waits for each need that is neither complete nor followed already, and returns the highest
    /// tick waited for. The highest goes first, since only it can imply the others.
    #[inline]
    fn follow_needs<B: Backend>(&mut self, backend: &B) -> Result<u64, B::Error> {
        let mut latest = 0;
        while let Some(need) = self.needs.pop_latest() {
            let event_log = backend.get(need.stream);
            if need.stream == self.stream
                || event_log.completed() >= need.tick
                || self.clock.covers(need)
            {
                continue;
            }
            if event_log.flushed() < need.tick {
                backend.request_flush(need)?;
            }
            self.clock_changed = true;
            let implied = |stamp: Stamp| {
                self.clock
                    .extend(Some(stamp).filter(|stamp| stamp.stream != self.stream))
            };
            let Some((tick, event)) = event_log.guard_event(need.tick, implied) else {
                debug_assert!(backend.is_complete(need), "{need:?} has no event");
                continue;
            };
            backend.wait(event.handle())?;
            backend.waited_for(need);
            self.clock.insert(Stamp { tick, ..need });
            latest = latest.max(tick);
        }
        if latest > 0 && self.clock.stamps().len() > SHORT_CLOCK {
            self.clock.retain(|stamp| !backend.is_complete(stamp));
        }
        Ok(latest)
    }

    /// Makes sure that every operation so far has an event or is complete.
    #[inline]
    pub fn flush<B: Backend>(&mut self, backend: &B) -> Result<(), B::Error> {
        self.record_event(backend, self.tick)?;
        self.records = 0;
        Ok(())
    }

    /// Closes, and makes sure that the next event needs no driver call but the one that records it.
    pub fn flush_and_reserve<B: Backend>(&mut self, backend: &B) -> Result<(), B::Error> {
        self.flush(backend)?;
        let event = self.events.take(self.stream, backend)?;
        self.events.idle.push(event);
        Ok(())
    }

    /// Records an event for `tick`, which is the last operation on the stream.
    #[inline(never)]
    fn record_event<B: Backend>(&mut self, backend: &B, tick: u64) -> Result<(), B::Error> {
        let event_log = backend.get(self.stream);
        if !event_log.covers(tick) {
            let event = self.events.take(self.stream, backend)?;
            backend
                .record(event.handle())
                .inspect_err(|_| self.events.idle.push(event))?;
            event_log.record_event(tick, event, &self.clock, self.clock_changed);
            self.clock_changed = false;
        }
        (self.has_unflushed, self.views) = (false, 0);
        Ok(())
    }

    pub fn latest(&self) -> Stamp {
        Stamp {
            stream: self.stream,
            tick: self.tick,
        }
    }

    /// The latest operation and all that it follows: what is complete once the stream has drained.
    pub fn past(&self) -> Clock {
        let mut past = self.clock.clone();
        past.insert(self.latest());
        past
    }
}

fn is_repeat<'a>(mut earlier: impl Iterator<Item = Use<'a>>, one: Use<'a>) -> bool {
    earlier.any(|other| std::ptr::eq(other.tracker, one.tracker) && other.bytes.whole)
}
