//! A stream's events, which are recorded again once their operations are complete.

use crate::sync::{AtomicU32, Ordering};

/// An event. It lives as long as its stream's index, which is for ever.
#[derive(Clone, Copy)]
pub struct PooledEvent(&'static Event);

struct Event {
    handle: usize,
    guards: AtomicU32,
}

/// Keeps an event from being recorded again, while another thread queries it or waits for it.
pub struct EventGuard(PooledEvent);

impl PooledEvent {
    pub fn new(handle: usize) -> Self {
        Self(Box::leak(Box::new(Event {
            handle,
            guards: AtomicU32::new(0),
        })))
    }

    #[inline]
    pub fn handle(self) -> usize {
        self.0.handle
    }

    #[inline]
    fn is_unguarded(self) -> bool {
        self.0.guards.load(Ordering::Acquire) == 0
    }

    /// Called under the event log's lock, so no guard can be made once the event has left the log.
    #[inline]
    pub fn guard(self) -> EventGuard {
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

/// The events that are not in a stream's log.
#[derive(Default)]
pub struct EventPool(Vec<PooledEvent>);

impl EventPool {
    /// The event that was put back last, among those that have no guard.
    #[inline]
    pub fn take(&mut self) -> Option<PooledEvent> {
        let index = self.0.iter().rposition(|event| event.is_unguarded())?;
        Some(self.0.swap_remove(index))
    }

    #[inline]
    pub fn can_take(&self) -> bool {
        self.0.iter().rev().any(|event| event.is_unguarded())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    #[inline]
    pub fn put(&mut self, event: PooledEvent) {
        self.0.push(event);
    }
}
