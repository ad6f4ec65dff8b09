//! The host as one more user of memory: asking for and waiting for operations.

use std::mem::ManuallyDrop;

use super::background::CLEANER;
use super::slot::{State, StreamSlot, StreamSlots};
use super::{Access, thread};
use crate::driver::{self, Event};
use crate::error::{Operation, Result};
use crate::order::{Clock, EventLogs, Stamp};
use crate::sync::try_lock;

/// Whether the operation is complete. This never blocks.
pub fn poll(stamp: Stamp, operation: &Operation) -> Result<bool> {
    let slot = StreamSlot::get(stamp.stream);
    ask(stamp, operation, || {
        if !slot.event_log.covers(stamp.tick) {
            let Some(mut state) = try_lock(&slot.state) else {
                return Ok(false);
            };
            state.flush()?;
        }
        StreamSlots
            .observe(stamp, |event| Event(event).is_done())
            .unwrap_or(Ok(true))
    })
}

/// Blocks until the operation is complete.
pub fn wait(stamp: Stamp, operation: &Operation) -> Result<()> {
    let slot = StreamSlot::get(stamp.stream);
    let waited = ask(stamp, operation, || {
        slot.event_log
            .request_flush(stamp.tick, &slot.state, State::flush)?;
        StreamSlots
            .observe(stamp, |event| Event(event).synchronize().map(|()| true))
            .unwrap_or(Ok(true))
    });
    waited.map(drop)
}

fn ask(
    stamp: Stamp,
    operation: &Operation,
    query: impl FnOnce() -> driver::Result<bool>,
) -> Result<bool> {
    let device = StreamSlot::get(stamp.stream).device;
    device.check(operation)?;
    if StreamSlots.is_complete(stamp) {
        Ok(true)
    } else {
        device.call(operation, query)
    }
}

/// Blocks until the host may make `access`. The borrow then keeps out all that conflicts with it,
/// so there is nothing to record.
pub fn wait_for_access(access: &Access<'_>, operation: &Operation) -> Result<()> {
    thread::check_uncaptured(operation)?;
    let Some(one) = access.as_use() else {
        return Ok(());
    };
    one.unfinished(&StreamSlots)
        .stamps()
        .iter()
        .try_for_each(|&stamp| wait(stamp, operation))
}

/// Whether they are all complete. This never blocks.
pub fn poll_all(operations: &Clock, operation: &Operation) -> Result<bool> {
    let poll = |done: bool, &stamp| Ok(done && poll(stamp, operation)?);
    operations.stamps().iter().try_fold(true, poll)
}

/// Drops `value` once `uses` are complete, or leaks it if they cannot be shown to be.
pub fn drop_after(uses: Clock, operation: &'static Operation, value: impl Send + 'static) {
    if thread::check_uncaptured(operation).is_ok() && matches!(poll_all(&uses, operation), Ok(true))
    {
        return drop(value);
    }
    let mut value = ManuallyDrop::new(Some(value));
    CLEANER.add(move || match poll_all(&uses, operation) {
        Ok(done) => value.take_if(|_| done).is_some(),
        Err(_) => true,
    });
}
