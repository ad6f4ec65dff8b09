//! A driver stream together with its slot.

use std::sync::atomic::Ordering::Relaxed;
use std::thread::{self, ThreadId};

use super::slot::StreamSlot;
use super::{DeviceState, host};
use crate::driver;
use crate::error::{Error, Operation, Result, fail};
use crate::order::{Backend, Clock, EventLogs, LockedStream, StreamIndex};

/// How often a query tries the stream's lock before it concludes that work is being queued.
const LOCK_ATTEMPTS: usize = 16;

/// It is valid as long as the stream's [`Registration`](super::Registration) lives.
#[derive(Clone, Copy)]
pub struct StreamRef {
    pub device: &'static DeviceState,
    pub slot: &'static StreamSlot,
    pub handle: driver::Stream,
    /// Whether it was made as a batched stream. It batches only while it is not restricted.
    pub is_batched: bool,
    /// The only thread that may use it: that of a per-thread stream, or the one that is capturing.
    pub(super) thread: Option<ThreadId>,
    /// Whether it [is restricted](Self::is_restricted) even if it is not exposed.
    pub(super) is_always_restricted: bool,
}

impl StreamRef {
    #[inline]
    pub fn index(&self) -> StreamIndex {
        self.slot.index
    }

    /// Whether each operation needs [`check_restrictions`](Self::check_restrictions) before it, and its
    /// event directly after it.
    ///
    /// That is so for an exposed stream and for a blocking one, where an event that was recorded later
    /// would cover other work too. It is also so for a stream that only one thread may use, and for
    /// all streams under `KERNELBIND_SYNC=1`.
    #[inline]
    pub fn is_restricted(&self) -> bool {
        self.is_always_restricted | self.is_exposed()
    }

    /// Whether its operations go into batches.
    #[inline]
    pub fn is_batching(&self) -> bool {
        self.is_batched && !self.is_restricted()
    }

    /// Whether other code has its handle.
    #[inline]
    pub fn is_exposed(&self) -> bool {
        self.slot.is_exposed.load(Relaxed)
    }

    /// Lets the handle be given out, once no earlier work needs an event to be recorded on the stream.
    pub fn expose(&self) -> driver::Result<()> {
        let mut locked = self.slot.order.lock();
        locked.flush(self.slot)?;
        self.slot.is_exposed.store(true, Relaxed);
        Ok(())
    }

    /// Notes that a library has its handle, for use inside commits alone.
    pub fn lend(&self) {
        self.slot.is_lent.store(true, Relaxed);
    }

    /// Whether a library may be bound to its handle, so that no other stream can stand in for it.
    pub fn is_known_to_others(&self) -> bool {
        self.is_exposed() || self.slot.is_lent.load(Relaxed)
    }

    pub fn is_legacy(&self) -> bool {
        self.handle == driver::Stream::LEGACY
    }

    /// Whether the handle means a stream of whichever context is current.
    #[inline]
    pub fn is_default(&self) -> bool {
        self.is_legacy() || self.handle == driver::Stream::PER_THREAD
    }

    #[inline]
    pub fn is_for_any_thread(&self) -> bool {
        self.thread.is_none()
    }

    /// The same stream, for this thread alone.
    pub fn on_this_thread(self) -> Self {
        Self {
            thread: self.thread.or(Some(thread::current().id())),
            is_always_restricted: true,
            ..self
        }
    }

    /// Refuses a stream that is another thread's, or that other code is capturing.
    #[inline]
    pub fn check_restrictions(&self, operation: &Operation) -> Result<()> {
        self.check_thread(operation)?;
        if self.is_exposed() && self.is_captured(operation)? {
            // A capture of our own lasts only while the stream is locked.
            let _locked = self.slot.order.lock();
            self.refuse_capture(operation)?;
        }
        Ok(())
    }

    #[inline]
    pub fn check_thread(&self, operation: &Operation) -> Result<()> {
        match self.thread {
            Some(owner) if owner != thread::current().id() => fail(Error::WrongThread {
                operation: *operation,
            }),
            _ => Ok(()),
        }
    }

    #[inline]
    fn is_captured(&self, operation: &Operation) -> Result<bool> {
        let ask = || self.handle.is_captured();
        let answer = if self.is_default() {
            self.device.in_context(ask)
        } else {
            self.device.context.on_demand(ask)
        };
        answer.map_err(|cause| self.device.blame(operation, cause))
    }

    fn refuse_capture(&self, operation: &Operation) -> Result<()> {
        if self.is_exposed() && self.is_captured(operation)? {
            return fail(Error::ForeignCapture {
                operation: *operation,
            });
        }
        Ok(())
    }

    /// Blocks until the work so far is done.
    pub fn synchronize(&self) -> driver::Result<()> {
        let locked = self.slot.order.lock();
        self.slot.send_batch()?;
        let past = locked.past();
        drop(locked);
        self.device.in_context(|| self.handle.synchronize())?;
        self.finish_wait(&past);
        Ok(())
    }

    /// Like [`synchronize`](Self::synchronize), for a stream that may be using borrowed host memory.
    /// Returning early would leave it a dangling pointer, so a failure that has not stopped the
    /// device is tried again, and a second one marks the device as unusable.
    pub fn drain(&self) -> driver::Result<()> {
        let drained = match self.synchronize() {
            Err(cause) if !cause.is_sticky() => self.synchronize(),
            result => result,
        };
        drained.inspect_err(|&cause| self.device.fail(cause))
    }

    fn finish_wait(&self, past: &Clock) {
        self.slot.complete(past);
        host::release_memory(self.device);
    }

    /// The stream's lock, unless another thread keeps it for more than a moment.
    pub fn lock_unless_busy(&self) -> Option<LockedStream<'static>> {
        for _ in 0..LOCK_ATTEMPTS {
            if let Some(locked) = self.slot.order.try_lock() {
                return Some(locked);
            }
            thread::yield_now();
        }
        None
    }

    /// Whether all work so far is done. This never blocks.
    pub fn is_idle(&self, operation: &Operation) -> Result<bool> {
        self.check_thread(operation)?;
        let blame = |cause| self.device.blame(operation, cause);
        // With the lock, no thread of ours can be blocked on the stream and hold up the query.
        let Some(locked) = self.lock_unless_busy() else {
            return Ok(!self.is_restricted() && self.slot.is_known_idle());
        };
        self.refuse_capture(operation)?;
        if self.slot.is_batch_open() {
            self.slot.request_send();
            return Ok(false);
        }
        // Other code may be blocked on an exposed stream, so its last event is asked first.
        if self.is_exposed() && !host::poll(self.slot.latest()).map_err(blame)? {
            return Ok(false);
        }
        let is_idle = (self.device.in_context(|| self.handle.is_idle())).map_err(blame)?;
        if is_idle {
            self.slot.complete(&locked.past());
        }
        Ok(is_idle)
    }
}
