//! The host as one more user of memory: asking whether operations are complete, and waiting for them.
//!
//! These call the driver, so the caller has checked that this thread may.

use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};
use std::{ptr, thread};

use super::slot::{StreamSlot, StreamSlots};
use super::{DeviceState, free_queue};
use crate::driver::{self, Context, Event};
use crate::order::{Backend, Clock, EventLogs, Stamp};

/// A sleeping wait sleeps for this part of the time that it has waited so far, within these bounds.
const SLEEP_DIVISOR: u32 = 16;
const SHORTEST_SLEEP: Duration = Duration::from_micros(10);
const LONGEST_SLEEP: Duration = Duration::from_millis(1);

/// The device that an operation runs on.
pub fn device_of(stamp: Stamp) -> &'static DeviceState {
    StreamSlot::get(stamp.stream).device
}

/// Whether the operation is complete. This never blocks, and so never records an event or sends a
/// batch.
pub fn poll(stamp: Stamp) -> driver::Result<bool> {
    let slot = StreamSlot::get(stamp.stream);
    if slot.is_complete(stamp) {
        return Ok(true);
    }
    slot.device.first_fault()?;
    let is_done = if slot.order.log.covers(stamp.tick) {
        let asked = slot.observe(stamp, |event| slot.is_done(event));
        asked.unwrap_or(Ok(true))
    } else {
        poll_unflushed(slot, stamp)
    };
    is_done.inspect_err(|&cause| slot.device.notice(cause))
}

/// An operation with no event is complete if its whole stream is.
fn poll_unflushed(slot: &StreamSlot, stamp: Stamp) -> driver::Result<bool> {
    // With the lock, no thread can be blocked on the stream and hold up the query.
    if let Some(locked) = slot.order.try_lock()
        && !slot.order.log.covers(stamp.tick)
        && !slot.is_batch_open()
        && slot.device.in_context(|| slot.handle().is_idle())?
    {
        slot.complete(&locked.past());
    }
    let is_complete = slot.is_complete(stamp);
    if !is_complete {
        slot.order.log.want_event();
    }
    Ok(is_complete)
}

/// Whether the operation may be in its stream's open batch.
pub fn may_be_unsent(stamp: Stamp) -> bool {
    let slot = StreamSlot::get(stamp.stream);
    slot.is_batch_open() && !slot.order.log.covers(stamp.tick)
}

/// Has a background thread send the operation, if it may be in its stream's open batch.
pub fn request_send(stamp: Stamp) {
    if may_be_unsent(stamp) {
        StreamSlot::get(stamp.stream).request_send();
    }
}

/// Sends the operation's batch and records its event, unless that has been done.
#[cfg(feature = "dlpack")]
pub fn flush(stamp: Stamp) -> driver::Result<()> {
    let slot = StreamSlot::get(stamp.stream);
    slot.order.flush_through(slot, stamp.tick)
}

/// Whether they are all complete. This never blocks.
pub fn poll_all(operations: &Clock) -> driver::Result<bool> {
    for &stamp in operations.stamps() {
        if !poll(stamp)? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Blocks until the operation is complete.
pub fn wait(stamp: Stamp) -> driver::Result<()> {
    let slot = StreamSlot::get(stamp.stream);
    if !slot.is_complete(stamp) {
        slot.device.first_fault()?;
        slot.order.flush_through(slot, stamp.tick)?;
        if slot.device.sleeps.load(Relaxed) {
            sleep_until(stamp)?;
        } else {
            let synchronize = |event| slot.device.in_context(|| Event(event).synchronize());
            slot.observe(stamp, |event| synchronize(event).map(|()| true))
                .transpose()?;
        }
    }
    release_memory(slot.device);
    Ok(())
}

/// The driver sleeps only for events that were made for that, and those cost more to record.
fn sleep_until(stamp: Stamp) -> driver::Result<()> {
    let start = Instant::now();
    while !poll(stamp)? {
        thread::sleep((start.elapsed() / SLEEP_DIVISOR).clamp(SHORTEST_SLEEP, LONGEST_SLEEP));
    }
    Ok(())
}

/// Blocks until all work on the device is done, other libraries' too.
pub fn wait_for_device(device: &'static DeviceState) -> driver::Result<()> {
    let mut past = Clock::default();
    for slot in slots_of(device).filter(|slot| !slot.is_known_idle()) {
        let locked = slot.order.lock();
        slot.send_batch()?;
        past.insert(locked.latest());
    }
    if device.sleeps.load(Relaxed) {
        past.stamps().iter().try_for_each(|&stamp| wait(stamp))?;
    }
    device.in_context(Context::synchronize)?;
    StreamSlots.complete(&past);
    release_memory(device);
    Ok(())
}

fn slots_of(device: &DeviceState) -> impl Iterator<Item = &'static StreamSlot> {
    StreamSlot::all().filter(move |slot| ptr::eq(slot.device, device))
}

/// Gives dropped memory back to the driver, after a wait that may have ended its uses.
pub(super) fn release_memory(device: &'static DeviceState) {
    free_queue::release_finished(device);
    for cache in [&device.pinned, &device.plain] {
        if cache.is_over_limit() && slots_of(device).all(StreamSlot::is_known_idle) {
            cache.free_finished(device, cache.limit());
        }
    }
}
