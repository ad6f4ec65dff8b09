//! Host code that also queues work through another library, such as cuBLAS.
//!
//! That work goes straight to the stream's handle, at any moment between two of the calls that reach us. So
//! before each of our own steps, and at the end, whatever a library may have queued is recorded as one foreign
//! operation with the launcher's accesses. In a capture the driver captures it, and it becomes one node. On a
//! batched stream each such operation sends the batch, so a library never overtakes our own steps.

use std::mem;

use super::call::Call;
use crate::device::DeviceState;
use crate::driver::{self, CaptureMode, Entered};
use crate::error::Result;
use crate::recorder::{self, ForeignWork, Work, thread};

pub struct Library {
    device: &'static DeviceState,
    handle: driver::Stream,
    /// Whether `handle` was made for this call, to be captured in place of the caller's stream.
    is_stand_in: bool,
    /// Whether the driver is capturing `handle` now.
    is_captured: bool,
    /// Libraries work on the current context.
    _context: Entered,
}

impl Drop for Library {
    fn drop(&mut self) {
        // SAFETY: the graph and the stand-in were made for this call, which is over.
        self.device.tear_down(|| unsafe {
            if self.is_captured {
                let _ = self.handle.end_capture().and_then(|graph| graph.destroy());
            }
            if self.is_stand_in {
                self.handle.destroy()?;
            }
            Ok(())
        });
    }
}

impl Call<'_> {
    /// Returns the handle on which libraries may queue work from now on.
    #[cold]
    pub(super) fn admit_libraries(&mut self) -> Result<driver::Stream> {
        let (stream, operation) = (&self.stream.inner, &self.launcher.operation);
        let device = stream.device;
        let context = device.context.enter();
        let context = context.map_err(|cause| device.blame(operation, cause))?;
        // A library may already hold the handle of an exposed stream, so that one is captured itself.
        let is_stand_in =
            thread::active_sink().is_some() && (!stream.is_exposed() || stream.is_legacy());
        let handle = if is_stand_in {
            device.call(operation, || driver::Stream::create(false, 0))?
        } else {
            thread::outside_capture(|| stream.check(operation))?;
            stream.handle
        };
        self.library = Some(Library {
            device,
            handle,
            is_stand_in,
            is_captured: false,
            _context: context,
        });
        self.resume_libraries()?;
        Ok(handle)
    }

    /// Takes a step of our own, in its place among the libraries' work.
    #[inline]
    pub(super) fn between_libraries<T>(
        &mut self,
        step: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        if self.library.is_none() {
            return step(self);
        }
        self.with_libraries_paused(step)
    }

    #[cold]
    fn with_libraries_paused<T>(&mut self, step: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let result = self.record_libraries().and_then(|()| step(self));
        // Even after a failure, a library's work must not escape from a capture.
        let resumed = self.resume_libraries();
        result.and_then(|value| resumed.map(|()| value))
    }

    /// Makes the stream ready for a library's work.
    fn resume_libraries(&mut self) -> Result<()> {
        if let (Some(library), Some(_)) = (&mut self.library, thread::active_sink()) {
            let begin = || library.handle.begin_capture(CaptureMode::Relaxed);
            library.device.call(&self.launcher.operation, begin)?;
            library.is_captured = true;
            return Ok(());
        }
        self.mark_foreign()
    }

    /// Records what libraries have queued since they were resumed.
    pub(super) fn record_libraries(&mut self) -> Result<()> {
        let Some(library) = &mut self.library else {
            return Ok(());
        };
        if !mem::take(&mut library.is_captured) {
            return self.mark_foreign();
        }
        let (device, operation) = (library.device, &self.launcher.operation);
        let graph = device.call(operation, || library.handle.end_capture())?;
        let mut work = Work::Captured(graph);
        // SAFETY: the launcher's caller has vouched for all that its host code queues.
        let added = unsafe {
            recorder::perform(&self.stream.inner, operation, &self.accesses(), &mut work)
        };
        // SAFETY: the node has a copy of the graph.
        device.tear_down(|| unsafe { graph.destroy() });
        added.map(drop)
    }

    /// A foreign operation that queues nothing. The stream then follows every conflicting use of the
    /// launcher's memory, and later uses follow all that is in the stream. In a capture it is a barrier.
    pub(super) fn mark_foreign(&self) -> Result<()> {
        let mut work = Work::Foreign(ForeignWork {
            enqueue: &mut |_| {},
            is_capturable: true,
        });
        let (stream, operation) = (&self.stream.inner, &self.launcher.operation);
        // SAFETY: the work does nothing.
        unsafe { recorder::perform(stream, operation, &self.accesses(), &mut work) }.map(drop)
    }
}
