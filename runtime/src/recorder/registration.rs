//! A stream's stay in its stream, from creation to drop.

use std::any::Any;
use std::panic::AssertUnwindSafe;
use std::sync::atomic::Ordering;
use std::sync::{Arc, OnceLock};
use std::thread::{self, ThreadId};

use super::slot::{StreamBackend, StreamSlot, StreamSlots};
use super::{DeviceState, StreamRef, background, blame, host};
use crate::driver;
use crate::error::Operation;
use crate::order::{EventLogs, Stamp};
use crate::sync::lock;

const CREATE: Operation = Operation::new("creating a stream");

/// How many vacated streams a new stream tries. With two, they are reused faster than they pile up.
const TRIES: usize = 2;

/// How far back a borrowed stream looks for the stream that it left.
const RECENT: usize = 16;

/// Whose a stream is.
#[derive(Clone, Copy, PartialEq)]
pub enum Ownership {
    /// A new one, which the registration destroys.
    Owned { blocking: bool },
    /// A default stream, or another library's.
    Borrowed,
}

/// Keeps a stream in its stream.
pub struct Registration {
    queue: StreamRef,
    ownership: Ownership,
    /// Another library's object for the stream, which is kept as long. If others still have it
    /// then, even an owned stream is left alive for them.
    pub twin: AssertUnwindSafe<OnceLock<Arc<dyn Any + Send + Sync>>>,
}

impl Registration {
    pub fn new(device: &'static DeviceState, stream: driver::Stream, ownership: Ownership) -> Self {
        let (backend, is_borrowed) = (
            StreamBackend { device, stream },
            ownership == Ownership::Borrowed,
        );
        let thread = (stream == driver::Stream::PER_THREAD).then(|| thread::current().id());
        let former = is_borrowed
            .then(|| former_slot(device, stream, thread))
            .flatten();
        let slot = former
            .or_else(|| finished_slot(device).inspect(|slot| slot.launches.clear()))
            .unwrap_or_else(|| StreamSlot::create(backend));
        lock(&slot.state).backend = backend;
        slot.is_open.store(is_borrowed, Ordering::Relaxed);
        *lock(&slot.occupant) = Some(stream).filter(|_| !is_borrowed);
        device.streams.fetch_add(1, Ordering::Relaxed);
        // Only a fenced stream's launches are watched.
        let is_always_fenced = ownership != Ownership::Owned { blocking: false } || blame::is_on();

        Self {
            queue: StreamRef {
                device,
                slot,
                stream,
                thread,
                is_always_fenced,
            },
            ownership,
            twin: AssertUnwindSafe::default(),
        }
    }

    pub fn queue(&self) -> StreamRef {
        self.queue
    }
}

fn last_event(slot: &StreamSlot) -> Stamp {
    Stamp {
        stream: slot.index,
        tick: slot.event_log.flushed(),
    }
}

/// A stream whose stream is gone and whose work is done.
fn finished_slot(device: &DeviceState) -> Option<&'static StreamSlot> {
    for _ in 0..TRIES {
        let left = lock(&device.vacated).pop_front()?;
        if let Ok(true) = host::poll(last_event(left.slot), &CREATE) {
            return Some(left.slot);
        }
        lock(&device.vacated).push_back(left);
    }
    None
}

/// The stream that this handle has just left, so that borrowing it for each call takes only one.
fn former_slot(
    device: &DeviceState,
    stream: driver::Stream,
    thread: Option<ThreadId>,
) -> Option<&'static StreamSlot> {
    let left = {
        let mut vacated = lock(&device.vacated);
        let is_same =
            |left: &StreamRef| (left.stream, left.thread) == (stream, thread) && left.is_open();
        let age = vacated.iter().rev().take(RECENT).position(is_same)?;
        let index = vacated.len() - 1 - age;
        vacated.remove(index)?
    };
    // The driver reuses handles, so this may be another stream, which must follow the stream's work.
    let follows = device.call(&CREATE, || {
        if stream.is_captured()? {
            return Ok(false);
        }
        let wait = |event| stream.wait(driver::Event(event)).map(|()| false);
        StreamSlots
            .observe(last_event(left.slot), wait)
            .transpose()
            .map(|_| true)
    });
    if let Ok(true) = follows {
        return Some(left.slot);
    }
    lock(&device.vacated).push_back(left);
    None
}

impl Drop for Registration {
    fn drop(&mut self) {
        let (queue, ownership, mut twin) = (self.queue, self.ownership, self.twin.take());
        let StreamRef {
            device,
            slot,
            stream,
            ..
        } = queue;
        background::soon(move || {
            device.streams.fetch_sub(1, Ordering::Relaxed);
            // The last event outlives the stream, for those who still have to follow its work.
            let mut state = lock(&slot.state);
            if let Err(cause) = state.flush() {
                device.fail(cause);
            }
            drop(state);
            *lock(&slot.occupant) = None;
            if ownership != Ownership::Borrowed
                && twin
                    .as_mut()
                    .is_none_or(|twin| Arc::get_mut(twin).is_some())
            {
                // SAFETY: the handle has left the stream, whose stream tracker will not be closed again.
                device.tear_down(|| unsafe { stream.destroy() });
            }
            // Its drop may make its own context current.
            if twin.is_some() {
                let _restore = device.context.push();
                drop(twin);
            }
            lock(&device.vacated).push_back(queue);
        });
    }
}
