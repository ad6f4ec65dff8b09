//! Streams, and the driver calls that the ordering core asks of them.

use std::ptr;
use std::sync::atomic::AtomicBool;

use super::fault::Launches;
use super::{DeviceState, trace};
use crate::driver::{self, DriverError, Event};
use crate::order::{Backend, EventLog, EventLogs, Stamp, StreamIndex, StreamTracker};
use crate::sync::{Mutex, try_lock};

/// Every stream of every device. A stream is reused, with its events, and never removed.
static SLOTS: boxcar::Vec<StreamSlot> = boxcar::Vec::new();

pub(super) struct StreamSlots;

impl EventLogs for StreamSlots {
    #[inline]
    fn get(&self, slot: StreamIndex) -> &EventLog {
        &StreamSlot::get(slot).event_log
    }
}

/// Aligned so that threads on different streams share no cache line.
#[repr(C, align(128))]
pub(super) struct StreamSlot {
    pub index: StreamIndex,
    /// Whether other code can name the stream, and so may queue work on it or capture it.
    pub is_open: AtomicBool,
    pub device: &'static DeviceState,
    /// The stream's lock, which covers an operation's waits, work and event.
    pub state: Mutex<State>,
    pub launches: Launches,
    pub event_log: EventLog,
    /// The stream in this stream, for those who cannot wait for `state`. An open one is left out:
    /// it may be capturing, and a default stream's handle does not say which stream it is.
    pub occupant: Mutex<Option<driver::Stream>>,
}

pub(super) struct State {
    pub tracker: StreamTracker,
    pub backend: StreamBackend,
}

/// A stream's stream. It is stale once that is dropped, but by then the stream tracker has nothing to close.
#[derive(Clone, Copy)]
pub(super) struct StreamBackend {
    pub device: &'static DeviceState,
    pub stream: driver::Stream,
}

impl StreamSlot {
    pub fn create(backend: StreamBackend) -> &'static Self {
        &SLOTS[SLOTS.push_with(|index| Self {
            index: index as StreamIndex,
            is_open: AtomicBool::new(false),
            device: backend.device,
            state: Mutex::new(State {
                tracker: StreamTracker::new(index as StreamIndex),
                backend,
            }),
            launches: Launches::default(),
            event_log: EventLog::default(),
            occupant: Mutex::default(),
        })]
    }

    #[inline]
    pub fn get(index: StreamIndex) -> &'static Self {
        &SLOTS[index as usize]
    }

    pub fn all() -> impl Iterator<Item = &'static Self> {
        SLOTS.iter().map(|(_, slot)| slot)
    }

    pub fn is_known_idle(&self) -> bool {
        try_lock(&self.state).is_some_and(|state| StreamSlots.is_complete(state.tracker.latest()))
    }
}

impl State {
    #[inline]
    pub fn flush(&mut self) -> driver::Result<()> {
        // After a failure the stream may be gone, or may be a default stream of another thread.
        self.backend
            .device
            .fault()
            .map_or_else(|| self.tracker.flush(&self.backend), Err)
    }
}

impl StreamBackend {
    /// Makes one call on the stream, which may be repeated if it needs the context.
    #[inline]
    pub fn call(
        &self,
        mut call: impl FnMut(driver::Stream) -> driver::Result<()>,
    ) -> driver::Result<()> {
        self.device.context.on_demand(move || call(self.stream))
    }
}

impl EventLogs for StreamBackend {
    #[inline]
    fn get(&self, slot: StreamIndex) -> &EventLog {
        StreamSlots.get(slot)
    }
}

impl Backend for StreamBackend {
    type Error = DriverError;

    fn create(&self) -> driver::Result<usize> {
        let _context = self.device.context.enter()?;
        Event::create(false).map(|event| event.0)
    }

    fn is_done(&self, event: usize) -> driver::Result<bool> {
        self.device.context.on_demand(|| Event(event).is_done())
    }

    #[inline]
    fn record(&self, event: usize) -> driver::Result<()> {
        self.call(move |stream| stream.record(Event(event)))
    }

    #[inline]
    fn wait(&self, event: usize) -> driver::Result<()> {
        self.call(move |stream| stream.wait(Event(event)))
    }

    #[inline(always)]
    fn waited_for(&self, need: Stamp) {
        trace::waited_for(need);
    }

    #[inline]
    fn request_flush(&self, stamp: Stamp) -> driver::Result<()> {
        let slot = StreamSlot::get(stamp.stream);
        let request_flush = slot
            .event_log
            .request_flush(stamp.tick, &slot.state, State::flush);
        request_flush.map_err(|mut cause| {
            cause.elsewhere =
                Some(slot.device.index as u16).filter(|_| !ptr::eq(slot.device, self.device));
            cause
        })
    }
}
