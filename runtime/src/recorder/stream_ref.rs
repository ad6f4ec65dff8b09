//! A driver stream in a stream.

use std::sync::atomic::Ordering;
use std::thread::{self, ThreadId};

use super::DeviceState;
use super::slot::{StreamSlot, StreamSlots};
use crate::driver;
use crate::error::{Error, Operation, Result, fail};
use crate::order::{EventLogs, StreamIndex};
use crate::sync::{lock, try_lock};

/// A stream and its stream. It is good as long as its [`Registration`](super::Registration) lives.
#[derive(Clone, Copy)]
pub struct StreamRef {
    pub device: &'static DeviceState,
    pub(super) slot: &'static StreamSlot,
    pub(super) stream: driver::Stream,
    /// The only thread that may use it: that of a per-thread stream, or the one that is capturing.
    pub(super) thread: Option<ThreadId>,
    /// Whether it is fenced even while its stream is not open.
    pub(super) is_always_fenced: bool,
}

impl StreamRef {
    pub fn index(&self) -> StreamIndex {
        self.slot.index
    }

    /// Whether each operation's event is recorded at once. That is so for open streams, and for
    /// those that take turns with the legacy one, where a later event would cover other work too.
    #[inline]
    pub(super) fn is_fenced(&self) -> bool {
        self.is_always_fenced | self.is_open()
    }

    #[inline]
    pub(super) fn is_open(&self) -> bool {
        self.slot.is_open.load(Ordering::Relaxed)
    }

    /// Gives the handle out, once no earlier work needs an event to be recorded on it.
    pub fn open(&self, operation: &Operation) -> Result<driver::Stream> {
        if !self.is_open() {
            self.device.call(operation, || {
                let mut state = lock(&self.slot.state);
                state.flush()?;
                *lock(&self.slot.occupant) = None;
                self.slot.is_open.store(true, Ordering::Relaxed);
                Ok(())
            })?;
        }
        Ok(self.stream)
    }

    pub fn is_legacy(&self) -> bool {
        self.stream == driver::Stream::LEGACY
    }

    /// Whether the device has no other stream. A stale answer costs time, never order: any stream
    /// can have another record the event that it needs.
    #[inline]
    pub(super) fn is_alone(&self) -> bool {
        self.device.streams.load(Ordering::Relaxed) == 1
    }

    /// The same stream, for this thread alone.
    pub fn on_this_thread(self) -> Self {
        // The seated path does not look at the thread, and fenced streams do not take it.
        Self {
            thread: self.thread.or(Some(thread::current().id())),
            is_always_fenced: true,
            ..self
        }
    }

    /// Whether this thread may queue work on the stream, or wait for it, now.
    #[inline]
    pub fn check(&self, operation: &Operation) -> Result<()> {
        super::thread::check_uncaptured(operation)?;
        self.device.check_health(operation)?;
        if self.is_fenced() {
            self.check_shared(operation)
        } else {
            Ok(())
        }
    }

    fn check_shared(&self, operation: &Operation) -> Result<()> {
        self.check_thread(operation)?;
        let is_captured = || self.device.call(operation, || self.stream.is_captured());
        // A capture of our own lasts only while the stream is locked.
        let still = || {
            let _state = lock(&self.slot.state);
            is_captured()
        };
        if self.is_open() && is_captured()? && still()? {
            return Err(Error::ForeignCapture {
                operation: *operation,
            });
        }
        Ok(())
    }

    fn check_thread(&self, operation: &Operation) -> Result<()> {
        match self.thread {
            Some(owner) if owner != thread::current().id() => fail(Error::WrongThread {
                operation: *operation,
            }),
            _ => Ok(()),
        }
    }

    /// Asks the driver something about the stream that queues nothing.
    pub fn ask<R>(
        &self,
        operation: &Operation,
        question: impl FnOnce(driver::Stream) -> driver::Result<R>,
    ) -> Result<R> {
        self.check_thread(operation)?;
        self.device.call(operation, || question(self.stream))
    }

    pub fn synchronize(&self, operation: &Operation) -> Result<()> {
        self.check(operation)?;
        self.ask(operation, |stream| {
            let past = lock(&self.slot.state).tracker.past();
            stream.synchronize().map(|()| StreamSlots.complete(&past))
        })
    }

    pub fn is_idle(&self, operation: &Operation) -> Result<bool> {
        self.check(operation)?;
        self.ask(operation, |stream| {
            let past = try_lock(&self.slot.state).map(|state| state.tracker.past());
            let idle = stream.is_idle()?;
            past.iter()
                .filter(|_| idle)
                .for_each(|past| StreamSlots.complete(past));
            Ok(idle)
        })
    }

    /// Waits until the stream no longer uses borrowed host memory. Returning any earlier would
    /// leave it a dangling pointer, so a failure that has not stopped the device is tried again.
    pub fn drain(&self) -> driver::Result<()> {
        let again = |cause: driver::DriverError| {
            if cause.is_sticky() {
                Err(cause)
            } else {
                self.stream.synchronize()
            }
        };
        self.stream
            .synchronize()
            .or_else(again)
            .inspect_err(|&cause| self.device.fail(cause))
    }
}
