//! Preflight and commit.
//!
//! Both are inlined into their callers. There the kind of work is known, so a launch pays for none of
//! the branches that other kinds take.

use super::{Step, Work, blame, thread, trace};
use crate::device::{DeviceState, StreamRef, stalls};
use crate::error::{Error, Operation, Result, fail};
use crate::order::{Access, Allocation, EventPolicy, Stamp};

/// An operation that has passed its checks. It holds no lock and has queued nothing.
#[must_use]
pub struct Preflight<'a> {
    stream: &'a StreamRef,
    operation: &'a Operation,
    accesses: &'a [Access<'a>],
}

/// Checks that this thread may make `accesses` on `stream`.
#[inline(always)]
pub fn preflight<'a>(
    stream: &'a StreamRef,
    operation: &'a Operation,
    accesses: &'a [Access<'a>],
) -> Result<Preflight<'a>> {
    stream.device.check(operation)?;
    for access in accesses {
        if let Some(span) = access.span
            && span.allocation().device as usize != stream.device.index
        {
            check_elsewhere(stream.device, operation, access.argument, span.allocation())?;
        }
    }
    Ok(Preflight {
        stream,
        operation,
        accesses,
    })
}

/// A preflight and its commit in one call that is not inlined, for work that is not as frequent as a launch.
///
/// # Safety
///
/// As for [`Preflight::commit`].
#[inline(never)]
#[track_caller]
pub unsafe fn perform(
    stream: &StreamRef,
    operation: &Operation,
    accesses: &[Access<'_>],
    work: &mut Work<'_>,
) -> Result<Option<Stamp>> {
    // SAFETY: the caller has vouched for the work.
    unsafe { preflight(stream, operation, accesses)?.commit(work) }
}

/// Of another device's memory, a stream can use only what is pinned.
#[cold]
fn check_elsewhere(
    device: &DeviceState,
    operation: &Operation,
    argument: &'static str,
    allocation: &Allocation,
) -> Result<()> {
    let other = DeviceState::with_index(allocation.device);
    other.check_health(operation)?;
    if allocation.on_host {
        return Ok(());
    }
    device.expect(operation, argument, other)
}

impl<'a> Preflight<'a> {
    /// Swaps in accesses that the caller has checked, some of which are on another device.
    pub fn across_devices(self, accesses: &'a [Access<'a>]) -> Self {
        Self { accesses, ..self }
    }

    /// Runs `work` after every use that its accesses conflict with, or adds it to this thread's capture.
    /// Returns the operation's stamp, unless it was captured or skipped.
    ///
    /// # Safety
    ///
    /// Doing `work` is sound whenever the memory of the accesses is valid and free of conflicting uses.
    /// If it can be captured, that also holds each time a graph repeats it.
    #[inline(always)]
    #[track_caller]
    pub unsafe fn commit(self, work: &mut Work<'_>) -> Result<Option<Stamp>> {
        if let Some(sink) = thread::active_sink() {
            if !work.can_be_captured() {
                return fail(Error::InCapture {
                    operation: *self.operation,
                });
            }
            let step = Step {
                stream: self.stream,
                operation: self.operation,
                accesses: self.accesses,
                work,
            };
            return sink.with(|sink| sink.add(step)).map(|()| None);
        }

        let mut policy = work.event_policy();
        if self.stream.is_restricted() {
            self.stream.check_restrictions(self.operation)?;
            policy = EventPolicy::FlushAround;
        }
        if work.is_skipped() {
            return Ok(None);
        }
        // SAFETY: both calls need what this function's caller has promised of `work`.
        let stamp = unsafe {
            if work.may_stall() || self.stream.is_blamed {
                self.submit_watched(work, policy)
            } else {
                self.submit(work, policy)
            }
        };
        stamp.map(Some)
    }

    /// Locks the stream, queues the waits, records the accesses, and queues the work.
    ///
    /// # Safety
    ///
    /// As for [`commit`](Self::commit).
    #[inline(always)]
    unsafe fn submit(&self, work: &mut Work<'_>, policy: EventPolicy) -> Result<Stamp> {
        let StreamRef {
            device,
            slot,
            handle,
            ..
        } = *self.stream;
        let blame = |cause| device.blame(self.operation, cause);
        // Asking which context is current would add a few percent to a launch, and is seldom needed.
        let launch = work.launch();
        let _context = if launch.is_none() || self.stream.is_default() {
            Some(device.context.enter().map_err(blame)?)
        } else {
            None
        };

        let after = work.after();
        let queued = (slot.order).submit(slot, self.accesses, after, policy, |submitted| {
            slot.set_latest(submitted.stamp);
            let _traced = trace::begin(self.stream, self.operation, self.accesses, &submitted);
            // SAFETY: the caller has vouched for the work, and the waits that order it are queued.
            let mut enqueue = || unsafe { work.enqueue(handle) };
            match launch {
                Some(launch) => {
                    slot.launches.push(launch);
                    device.context.on_demand(enqueue)?
                }
                None => enqueue()?,
            }
            Ok(submitted.stamp)
        });
        queued.map_err(blame)
    }

    /// Like [`submit`](Self::submit), where others must be told of the work: [`stalls`] of a stall, or
    /// [`blame`] of a launch.
    ///
    /// # Safety
    ///
    /// As for [`commit`](Self::commit).
    #[inline(never)]
    #[track_caller]
    unsafe fn submit_watched(&self, work: &mut Work<'_>, policy: EventPolicy) -> Result<Stamp> {
        let is_blamed = self.stream.is_blamed && work.launch().is_some();
        let mut submit = || {
            let mut stall = work.may_stall().then(stalls::Queueing::begin);
            // SAFETY: this function's caller has vouched for the work.
            let stamp = unsafe { self.submit(work, policy) }?;
            if let Some(stall) = &mut stall {
                stall.queued_as(stamp);
            }
            Ok(stamp)
        };
        if is_blamed {
            blame::watch(self.stream, self.operation, submit)
        } else {
            submit()
        }
    }
}
