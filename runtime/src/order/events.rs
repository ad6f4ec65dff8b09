//! A stream's stock of events.

use super::{EventLogs, Stamp, StreamIndex};
use crate::sync::{AtomicU32, Ordering};

/// How many events a stream gathers before it asks which are idle. One query costs up to a third of
/// a launch and frees most of them; a larger stock falls out of the processor's caches.
const RESERVE: usize = 64;

/// What one stream's stream tracker needs done on its stream. Only the backend knows what an event's number means.
pub trait Backend: EventLogs {
    type Error;

    fn create(&self) -> Result<usize, Self::Error>;
    fn is_done(&self, event: usize) -> Result<bool, Self::Error>;
    fn record(&self, event: usize) -> Result<(), Self::Error>;
    fn wait(&self, event: usize) -> Result<(), Self::Error>;

    /// Is told which operation each wait was for.
    #[inline(always)]
    fn waited_for(&self, _need: Stamp) {}

    /// Returns once another stream's operation has an event or is complete, closing that stream's
    /// stream tracker if need be. The caller has no operation of its own that lacks one and is needed.
    fn request_flush(&self, stamp: Stamp) -> Result<(), Self::Error>;
}

/// An event. It lives as long as its stream, which is for ever.
#[derive(Clone, Copy)]
pub struct PooledEvent(&'static Event);

struct Event {
    handle: usize,
    guards: AtomicU32,
}

/// Keeps an event from being recorded again, even once its operation is complete.
pub struct EventGuard(PooledEvent);

impl PooledEvent {
    #[inline]
    pub fn handle(self) -> usize {
        self.0.handle
    }

    /// Called under the timeline's lock, so that no loan can start once the event is retired.
    #[inline]
    pub fn guard_event(self) -> EventGuard {
        self.0.guards.fetch_add(1, Ordering::Relaxed);
        EventGuard(self)
    }
}

impl EventGuard {
    #[inline]
    pub fn handle(&self) -> usize {
        self.0.handle()
    }
}

impl Drop for EventGuard {
    #[inline]
    fn drop(&mut self) {
        self.0.0.guards.fetch_sub(1, Ordering::Release);
    }
}

pub struct Events {
    pub idle: Vec<PooledEvent>,
    /// How many must be in use before the next query.
    poll_at: usize,
}

impl Events {
    pub fn new() -> Self {
        Self {
            idle: Vec::new(),
            poll_at: RESERVE,
        }
    }

    /// An idle event: a completed one if there is any, else a new one.
    #[inline]
    pub fn take<B: Backend>(
        &mut self,
        stream: StreamIndex,
        backend: &B,
    ) -> Result<PooledEvent, B::Error> {
        self.take_idle()
            .map_or_else(|| self.restock(stream, backend), Ok)
    }

    #[inline]
    fn take_idle(&mut self) -> Option<PooledEvent> {
        let free = self
            .idle
            .iter()
            .rposition(|event| event.0.guards.load(Ordering::Acquire) == 0)?;
        Some(self.idle.swap_remove(free))
    }

    #[cold]
    fn restock<B: Backend>(
        &mut self,
        stream: StreamIndex,
        backend: &B,
    ) -> Result<PooledEvent, B::Error> {
        let busy = backend.get(stream).retire(&mut self.idle);
        if self.idle.is_empty() && busy >= self.poll_at {
            self.poll(stream, backend)?;
            self.poll_at = if self.idle.is_empty() {
                busy + busy / 4
            } else {
                RESERVE
            };
        }
        match self.take_idle() {
            Some(event) => Ok(event),
            None => Ok(PooledEvent(Box::leak(Box::new(Event {
                handle: backend.create()?,
                guards: AtomicU32::new(0),
            })))),
        }
    }

    /// Takes back the older three quarters of the events in use if they are done, or else the
    /// oldest quarter. So the stock grows only while most of it is truly in flight.
    #[cold]
    pub fn poll<B: Backend>(&mut self, stream: StreamIndex, backend: &B) -> Result<(), B::Error> {
        let event_log = backend.get(stream);
        let busy = event_log.retire(&mut self.idle);
        for tick in [busy * 3 / 4, busy / 4]
            .into_iter()
            .filter_map(|index| event_log.nth(index))
        {
            if backend
                .observe(Stamp { stream, tick }, |event| backend.is_done(event))
                .transpose()?
                == Some(true)
            {
                event_log.retire(&mut self.idle);
                break;
            }
        }
        Ok(())
    }
}
