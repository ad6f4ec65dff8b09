//! The host's waits and queries, with the checks that a public call needs.

use std::sync::atomic::Ordering::Relaxed;

use super::{Work, perform, thread};
use crate::device::{StreamRef, StreamSlots, host};
use crate::error::{Operation, Result};
use crate::order::{Access, Stamp};

/// Whether the operation `stamp` is complete. This never blocks.
pub fn poll(stamp: Stamp, operation: &Operation) -> Result<bool> {
    let device = host::device_of(stamp);
    device.check(operation)?;
    host::poll(stamp).map_err(|cause| device.blame(operation, cause))
}

/// Blocks until the operation `stamp` is complete.
pub fn wait(stamp: Stamp, operation: &Operation) -> Result<()> {
    let device = host::device_of(stamp);
    device.check(operation)?;
    host::wait(stamp).map_err(|cause| device.blame(operation, cause))
}

/// Blocks until the host may make `access`. The borrow then keeps out all that conflicts with it,
/// so there is nothing to record.
pub fn wait_for_access(access: &Access<'_>, operation: &Operation) -> Result<()> {
    thread::check_uncaptured(operation)?;
    for &stamp in access.unfinished(&StreamSlots).stamps() {
        wait(stamp, operation)?;
    }
    Ok(())
}

/// Whether the host may make `access` now. This never blocks, but has an open batch sent that is in the way.
pub fn poll_access(access: &Access<'_>, operation: &Operation) -> Result<bool> {
    thread::check_uncaptured(operation)?;
    let mut is_free = true;
    for &stamp in access.unfinished(&StreamSlots).stamps() {
        if !poll(stamp, operation)? {
            host::request_send(stamp);
            is_free = false;
        }
    }
    Ok(is_free)
}

/// Blocks until the stream's work so far is done.
pub fn synchronize(stream: &StreamRef, operation: &Operation) -> Result<()> {
    stream.check(operation)?;
    if !stream.device.sleeps.load(Relaxed) {
        return (stream.synchronize()).map_err(|cause| stream.device.blame(operation, cause));
    }
    // SAFETY: a mark does nothing.
    let mark = unsafe { perform(stream, operation, &[], &mut Work::Mark) }?;
    wait(
        mark.expect("a mark is never captured or skipped"),
        operation,
    )
}
