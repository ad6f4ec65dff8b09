//! A stream's hold on its slot, from its creation until its work is done.

use std::any::Any;
use std::collections::VecDeque;
use std::panic::AssertUnwindSafe;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};
use std::thread::{self, ThreadId};

use super::background::DESTROYER;
use super::slot::StreamSlot;
use super::{DeviceState, StreamRef, drop_after, host};
use crate::driver;
use crate::order::{EventLogs, Stamp};
use crate::sync::lock;

/// How many dropped streams a new stream checks. With two, they are reused faster than they pile up.
const TRIES: usize = 2;

/// How many of the latest dropped streams a borrowed stream searches for its former slot.
const RECENT: usize = 16;

/// Another library's object for a stream.
pub type Twin = Arc<dyn Any + Send + Sync>;

/// Whose a stream is.
#[derive(Clone, Copy, PartialEq)]
pub enum Ownership {
    /// A new stream, which is destroyed after the drop.
    Owned { blocking: bool, batched: bool },
    /// A default stream, or another library's.
    Borrowed,
}

/// Keeps a stream in its slot.
pub struct Registration {
    stream: StreamRef,
    ownership: Ownership,
    /// It is kept as long as the registration. If others still have it then, even an owned stream
    /// is left alive for them.
    pub twin: AssertUnwindSafe<OnceLock<Twin>>,
}

/// A device's dropped streams, each oldest first.
#[derive(Default)]
pub(super) struct FormerStreams {
    /// Streams of ours that may still have work. They stay alive so that they can be flushed.
    to_destroy: VecDeque<StreamRef>,
    /// Streams whose handles we no longer use, and whose work all has events.
    vacated: VecDeque<StreamRef>,
    /// Whether the destroyer has a job for `to_destroy`.
    is_watched: bool,
}

impl Registration {
    /// `is_restricted` makes it so [whatever kind it is](StreamRef::is_restricted).
    pub fn new(
        device: &'static DeviceState,
        handle: driver::Stream,
        ownership: Ownership,
        is_restricted: bool,
    ) -> Self {
        let is_borrowed = ownership == Ownership::Borrowed;
        let thread = (handle == driver::Stream::PER_THREAD).then(|| thread::current().id());
        let former = if is_borrowed {
            former_slot(device, handle, thread)
        } else {
            destroy_finished(device, TRIES);
            None
        };
        let slot = former
            .or_else(|| finished_slot(device))
            .unwrap_or_else(|| StreamSlot::create(device));
        slot.assign(handle, is_borrowed);
        device.streams.fetch_add(1, Relaxed);
        Self {
            stream: StreamRef {
                device,
                slot,
                handle,
                is_batched: matches!(ownership, Ownership::Owned { batched: true, .. }),
                thread,
                is_always_restricted: is_restricted
                    || !matches!(
                        ownership,
                        Ownership::Owned {
                            blocking: false,
                            ..
                        }
                    ),
            },
            ownership,
            twin: AssertUnwindSafe::default(),
        }
    }

    pub fn is_owned(&self) -> bool {
        self.ownership != Ownership::Borrowed
    }

    pub fn stream(&self) -> StreamRef {
        self.stream
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        let device = self.stream.device;
        device.streams.fetch_sub(1, Relaxed);
        self.stream.slot.request_send();
        let twin = self.twin.take();
        let is_twin_shared = twin
            .as_ref()
            .is_some_and(|twin| Arc::strong_count(twin) > 1);
        if let Some(twin) = twin.filter(|_| !is_twin_shared) {
            // The last drop of a twin calls the driver.
            DESTROYER.run(move || drop(drop_after::now(device, twin)));
        }

        let mut former = lock(&device.former_streams);
        if self.ownership == Ownership::Borrowed || is_twin_shared {
            former.vacated.push_back(self.stream);
            return;
        }
        former.to_destroy.push_back(self.stream);
        if !former.is_watched {
            former.is_watched = DESTROYER.repeat(move || {
                destroy_finished(device, usize::MAX);
                let mut former = lock(&device.former_streams);
                former.is_watched = !former.to_destroy.is_empty();
                !former.is_watched
            });
        }
    }
}

/// The last operation that access trackers may name. One that failed to begin counts too.
fn last_operation(slot: &StreamSlot) -> Stamp {
    slot.order.lock().latest()
}

/// Whether all work of a dropped stream is done. A thread that is sending its last batch may keep the
/// stream locked for long, so this does not wait for the lock.
fn is_finished(slot: &StreamSlot) -> bool {
    let last = slot.order.try_lock().map(|locked| locked.latest());
    last.is_some_and(|last| host::poll(last) == Ok(true))
}

/// Checks up to `most` dropped streams, and destroys those whose work is done or has failed.
fn destroy_finished(device: &'static DeviceState, most: usize) {
    let count = lock(&device.former_streams).to_destroy.len().min(most);
    for _ in 0..count {
        let Some(stream) = lock(&device.former_streams).to_destroy.pop_front() else {
            return;
        };
        if !is_finished(stream.slot) && device.is_healthy() {
            lock(&device.former_streams).to_destroy.push_back(stream);
            continue;
        }
        // SAFETY: no `Stream` has the handle. The slot uses it only for work that is neither
        // flushed nor complete, and not after a fault.
        device.tear_down(|| unsafe { stream.handle.destroy() });
        stream.slot.set_batch(None);
        lock(&device.former_streams).vacated.push_back(stream);
    }
}

/// A slot whose stream is gone and whose work is done.
fn finished_slot(device: &DeviceState) -> Option<&'static StreamSlot> {
    for _ in 0..TRIES {
        let left = lock(&device.former_streams).vacated.pop_front()?;
        if is_finished(left.slot) {
            left.slot.launches.clear();
            left.slot.set_batch(None);
            return Some(left.slot);
        }
        lock(&device.former_streams).vacated.push_back(left);
    }
    None
}

/// The slot that this handle has just left, so that borrowing a stream for each call takes one slot.
fn former_slot(
    device: &DeviceState,
    handle: driver::Stream,
    thread: Option<ThreadId>,
) -> Option<&'static StreamSlot> {
    let left = {
        let vacated = &mut lock(&device.former_streams).vacated;
        let is_same =
            |left: &StreamRef| left.handle == handle && left.thread == thread && left.is_exposed();
        let age = vacated.iter().rev().take(RECENT).position(is_same)?;
        vacated.remove(vacated.len() - 1 - age)?
    };
    // The driver reuses handles, so this may be another stream, which must follow the slot's work.
    let follows = device.in_context(|| {
        device.first_fault()?;
        if handle.is_captured()? {
            return Ok(false);
        }
        let wait = |event| handle.wait(driver::Event(event)).map(|()| false);
        let waited = left.slot.observe(last_operation(left.slot), wait);
        waited.transpose().map(|_| true)
    });
    if follows == Ok(true) {
        return Some(left.slot);
    }
    lock(&device.former_streams).vacated.push_back(left);
    None
}
