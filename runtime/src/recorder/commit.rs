//! Preflight and commit.

use std::ptr;

use super::slot::{State, StreamSlots};
use super::trace::{self, Traced};
use super::{Access, DeviceState, Span, StreamRef, blame};
use crate::driver;
use crate::error::{Operation, Result};
use crate::order::{EventLogs, Stamp};
use crate::sync::{MutexGuard, lock};

/// Checks that `accesses` may be made on `queue`. Nothing is queued or locked.
#[inline]
pub fn preflight<'a>(
    queue: &'a StreamRef,
    operation: &'a Operation,
    accesses: &'a [Access<'a>],
) -> Result<Preflight<'a>> {
    queue.check(operation)?;
    check_memory(queue.device, operation, accesses)?;
    Ok(Preflight {
        queue,
        operation,
        accesses,
    })
}

/// Checks that a stream of `device` can reach the memory.
#[inline]
pub fn check_memory(
    device: &DeviceState,
    operation: &Operation,
    accesses: &[Access<'_>],
) -> Result<()> {
    for access in accesses {
        if let Some(memory) = access.span.map(Span::memory)
            && !ptr::eq(memory.device, device)
        {
            memory.device.check_health(operation)?;
            if !memory.on_host {
                return device.expect(operation, access.argument, memory.device);
            }
        }
    }
    Ok(())
}

/// An operation that has passed its checks. It holds no lock and has queued nothing.
#[must_use]
pub struct Preflight<'a> {
    queue: &'a StreamRef,
    operation: &'a Operation,
    accesses: &'a [Access<'a>],
}

impl<'a> Preflight<'a> {
    /// Swaps in accesses that the caller has checked, some of which are on another device.
    pub fn across_devices(self, accesses: &'a [Access<'a>]) -> Self {
        Self { accesses, ..self }
    }

    /// Whether the accesses cover no bytes.
    pub fn is_empty(&self) -> bool {
        self.accesses
            .iter()
            .filter_map(|access| access.span)
            .all(|span| span.size() == 0)
    }

    /// Orders the stream after every conflicting use, records the accesses, and calls `enqueue`
    /// with the stream locked and its context current.
    pub fn commit<R>(self, enqueue: impl FnOnce(driver::Stream) -> driver::Result<R>) -> Result<R> {
        let alone = self.queue.is_alone();
        self.commit_as(alone, enqueue)
    }

    /// Like [`commit`](Self::commit), for an `enqueue` that may take long. Nobody who needs the
    /// stream's earlier work has to wait for it.
    pub fn commit_slow<R>(
        self,
        enqueue: impl FnOnce(driver::Stream) -> driver::Result<R>,
    ) -> Result<R> {
        self.commit_as(false, enqueue)
    }

    fn commit_as<R>(
        self,
        alone: bool,
        enqueue: impl FnOnce(driver::Stream) -> driver::Result<R>,
    ) -> Result<R> {
        if self.queue.is_fenced() {
            return self.commit_fenced(None, enqueue).map(|(result, _)| result);
        }
        self.queue.device.call(self.operation, || {
            let mut state = lock(&self.queue.slot.state);
            let _traced = self.begin(&mut state, alone)?;
            enqueue(self.queue.stream)
        })
    }

    /// Like [`commit`](Self::commit), for a launch of `kernel`. `call` may be repeated.
    #[inline]
    #[track_caller]
    pub fn commit_launch(
        self,
        kernel: &'static Operation,
        mut call: impl FnMut(driver::Stream) -> driver::Result<()>,
    ) -> Result<()> {
        let StreamRef { device, slot, .. } = self.queue;
        if self.queue.is_fenced() {
            let call = |stream| call(stream).inspect(|()| slot.launches.push(kernel));
            return blame::watch(self.queue, kernel, || self.commit(call));
        }
        let mut state = lock(&slot.state);
        let launched = self
            .begin(&mut state, self.queue.is_alone())
            .and_then(|_traced| {
                slot.launches.push(kernel);
                state.backend.call(call)
            });
        drop(state);
        launched.map_err(|cause| device.blame(self.operation, cause))
    }

    /// Like [`commit`](Self::commit), for work on borrowed host memory, which is over on return.
    pub fn commit_and_wait(
        self,
        enqueue: impl FnOnce(driver::Stream) -> driver::Result<()>,
    ) -> Result<()> {
        self.queue.device.call(self.operation, || {
            let mut state = lock(&self.queue.slot.state);
            let queued = {
                let _traced = self.begin(&mut state, false)?;
                enqueue(self.queue.stream)
            };
            self.queue.drain()?;
            StreamSlots.complete(&state.tracker.past());
            queued
        })
    }

    /// Like [`commit`](Self::commit), with an event on either side, and following `after` too.
    ///
    /// This is for work that may stall, so that nobody waits for it who needs only earlier work;
    /// and for work whose event cannot be left for another thread or device to record. If that event
    /// fails, the work is queued all the same, and it is later calls that report the fault.
    #[inline(never)]
    pub fn commit_fenced<R>(
        self,
        after: Option<Stamp>,
        enqueue: impl FnOnce(driver::Stream) -> driver::Result<R>,
    ) -> Result<(R, Stamp)> {
        /// Records the event even if `enqueue` panics.
        struct Fence<'a>(MutexGuard<'a, State>);

        impl Drop for Fence<'_> {
            fn drop(&mut self) {
                if let Err(cause) = self.0.flush() {
                    self.0.backend.device.fail(cause);
                }
            }
        }

        self.queue.device.call(self.operation, || {
            let mut state = lock(&self.queue.slot.state);
            let State { tracker, backend } = &mut *state;
            tracker.flush_and_reserve(backend)?;
            after.into_iter().for_each(|stamp| tracker.require(stamp));
            let traced = self.begin(&mut state, false)?;
            let fence = Fence(state);
            // It ends before the fence, so that the operation is timed within what others wait for.
            let _traced = traced;
            Ok((enqueue(self.queue.stream)?, fence.0.tracker.latest()))
        })
    }

    /// Queues the waits and records the accesses. Recording comes before the work so that nothing
    /// can come between the two.
    #[inline]
    fn begin(&self, State { tracker, backend }: &mut State, alone: bool) -> driver::Result<Traced> {
        tracker.begin(
            backend,
            self.accesses.iter().filter_map(Access::as_use),
            alone,
        )?;
        Ok(trace::begin(
            self.queue,
            self.operation,
            self.accesses,
            tracker.latest(),
        ))
    }
}
