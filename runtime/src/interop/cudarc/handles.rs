//! Contexts and streams, each way.

use std::ffi::c_void;
use std::mem;
use std::sync::Arc;

use cudarc::driver::{CudaContext, CudaStream};

use super::context::{self, CONTEXTS};
use crate::error::{Operation, Result};
use crate::stream::{Device, Stream};

impl Device {
    /// The device of a cudarc context. One that is not primary is kept until the process ends.
    ///
    /// This needs the `cudarc` feature.
    pub fn from_cudarc(context: &Arc<CudaContext>) -> Result<Self> {
        if context.is_primary() {
            return Self::new(context.ordinal());
        }
        // SAFETY: the context is valid, and is kept from here on.
        let device = unsafe { Self::wrap_context(context.cu_ctx().cast()) }?;
        if !Arc::ptr_eq(
            CONTEXTS.get(device.0).get_or_init(|| Arc::clone(context)),
            context,
        ) {
            mem::forget(Arc::clone(context));
        }
        Ok(device)
    }
}

impl Stream {
    /// A cudarc stream as one of ours, which keeps it alive. Its per-thread stream becomes that of
    /// the calling thread.
    ///
    /// This needs the `cudarc` feature.
    pub fn from_cudarc(stream: &Arc<CudaStream>) -> Result<Self> {
        let device = Device::from_cudarc(stream.context())?;
        // SAFETY: the handle is valid, and its twin keeps it so.
        let ours = unsafe { device.wrap_stream(stream.cu_stream().cast()) }?;
        ours.twin().get_or_init(|| stream.clone());
        Ok(ours)
    }

    /// This stream as one of cudarc's, as for a `CudaBlas`. The note at [`to_raw`](Self::to_raw) applies,
    /// so a batched stream batches no more.
    ///
    /// This needs the `cudarc` feature.
    ///
    /// A device's streams share one cudarc context, whose tracking orders cudarc's slices among them.
    ///
    /// If the result outlives this stream, the driver's stream is never destroyed.
    pub fn to_cudarc(&self) -> Result<Arc<CudaStream>> {
        self.twin_for(self.to_raw()?)
    }

    /// Like [`to_cudarc`](Self::to_cudarc), for a library that is called only inside
    /// [`lend_to_cudarc`](Self::lend_to_cudarc). The stream stays as fast as it was, and a batched one
    /// goes on batching between those calls.
    ///
    /// This needs the `cudarc` feature.
    ///
    /// ```
    /// # let device = kernelbind::Device::new(0)?;
    /// let stream = device.new_stream_with(kernelbind::StreamOptions::new().batched(true))?;
    /// // SAFETY: it is used only in the closure below.
    /// let library = unsafe { stream.to_cudarc_for_lending() }?;
    /// let mut x = stream.upload(&[1u8, 2])?;
    /// stream.lend_to_cudarc("clear", &mut x, |_, mut x| library.memset_zeros(&mut x))??;
    /// assert!(stream.is_batched() && stream.download(&x)? == [0, 0]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Safety
    ///
    /// Outside this stream's lending closures and commits, nothing queues work on the result, waits for
    /// it or captures it. That includes the stream that a closure is given, and the drop of a
    /// `CudaSlice` that was allocated on either. A call of `to_cudarc` lifts this rule.
    pub unsafe fn to_cudarc_for_lending(&self) -> Result<Arc<CudaStream>> {
        // SAFETY: the caller uses the handle only in commits, and a lending closure runs in one.
        self.twin_for(unsafe { self.to_raw_for_commits() })
    }

    /// The cudarc stream that was given out or taken in earlier, if there is one.
    pub(super) fn existing_twin(&self) -> Option<Arc<CudaStream>> {
        let twin = Arc::clone(self.twin().get()?).downcast();
        Some(twin.expect("only cudarc's streams are twins"))
    }

    /// `handle` is this stream's own.
    fn twin_for(&self, handle: *mut c_void) -> Result<Arc<CudaStream>> {
        if self.twin().get().is_none() {
            let context = context::get(self.inner.device, &Operation::new("exporting a stream"))?;
            // SAFETY: the registration destroys the handle only if no other has its twin.
            let wrap = || unsafe { context.wrap_borrowed_stream(handle.cast()) };
            self.twin().get_or_init(|| wrap());
        }
        Ok(self.existing_twin().expect("it has just been set"))
    }

    /// Whether it came from [`from_cudarc`](Self::from_cudarc), and so keeps its handle alive.
    pub(in crate::interop) fn holds_cudarcs_own_stream(&self) -> bool {
        let twin = self.twin().get();
        let Some(twin) = twin.and_then(|twin| twin.downcast_ref::<CudaStream>()) else {
            return false;
        };
        let ours = CONTEXTS.get(self.inner.device).get();
        !ours.is_some_and(|ours| Arc::ptr_eq(ours, twin.context()))
    }
}
