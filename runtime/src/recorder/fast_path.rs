//! Preflight and commit for the usual launch: whole buffers, on a stream that already follows
//! their other uses. A fast slot on a stream also proves that the memory is on that stream's device.

use super::slot::State;
use super::thread::{self, Place};
use super::{Access, StreamRef, trace};
use crate::driver;
use crate::error::{Operation, Result};
use crate::order::Tick;
use crate::sync::lock;

/// Where an access is recorded. An absent argument has nothing to record.
pub type FastSlot<'a> = Option<&'a Tick>;

/// The fast slots of `accesses`, if all have one. They last as long as the accesses' borrows.
#[inline(always)]
pub fn preflight<'a, const N: usize>(
    queue: &StreamRef,
    accesses: &[Access<'a>; N],
) -> Option<[FastSlot<'a>; N]> {
    let (slot, mut fast_slots) = (queue.slot.index, [None; N]);
    for index in 0..N {
        if let Some(one) = accesses[index].as_use() {
            fast_slots[index] = Some(one.usual_fast_slot(slot)?);
        }
    }
    (!trace::IS_ON && !queue.is_fenced() && thread::is_in(Place::Outside)).then_some(fast_slots)
}

/// Records the accesses and launches. `call` may be repeated.
#[inline(always)]
pub fn commit(
    queue: &StreamRef,
    operation: &'static Operation,
    fast_slots: &[FastSlot<'_>],
    call: impl FnMut(driver::Stream) -> driver::Result<()>,
) -> Result<()> {
    queue.device.check_health(operation)?;
    let launched = {
        let State { tracker, backend } = &mut *lock(&queue.slot.state);
        queue.slot.launches.push(operation);
        tracker
            .begin_fast(
                backend,
                fast_slots.iter().flatten().copied(),
                queue.is_alone(),
            )
            .and_then(|()| backend.call(call))
    };
    launched.map_err(|cause| queue.device.blame(operation, cause))
}
