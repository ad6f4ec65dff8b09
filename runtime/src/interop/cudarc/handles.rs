//! Contexts and streams, each way.

use std::mem;
use std::sync::{Arc, OnceLock};

use cudarc::driver::{CudaContext, CudaStream};

use crate::device::PerDevice;
use crate::driver::DriverError;
use crate::error::{Operation, Result};
use crate::stream::{Device, Stream};

/// Never dropped, since a device lasts as long as the process.
static CONTEXTS: PerDevice<OnceLock<Arc<CudaContext>>> = PerDevice::new();

impl Device {
    /// The device of a cudarc context. One that is not primary is kept until the process ends.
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

    pub(super) fn cudarc(&self, operation: &Operation) -> Result<&'static Arc<CudaContext>> {
        let slot = CONTEXTS.get(self.0);
        if let Some(context) = slot.get() {
            return Ok(context);
        }
        let (ordinal, handle) = (
            self.ordinal(),
            std::ptr::with_exposed_provenance_mut(self.0.context.0),
        );
        let context = self.0.call(operation, || {
            // SAFETY: the context is never destroyed, because this object is never dropped.
            let made = unsafe { CudaContext::from_raw_context(ordinal, self.0.gpu.0, handle) };
            made.map_err(|error| DriverError::new("cudarc", error.0 as u32))
        })?;
        // One that loses a race must not be dropped either.
        mem::forget(Arc::clone(&context));
        Ok(slot.get_or_init(|| context))
    }
}

impl Stream {
    /// A cudarc stream as one of ours, which keeps it alive. Its per-thread stream becomes that of
    /// the calling thread.
    pub fn from_cudarc(stream: &Arc<CudaStream>) -> Result<Self> {
        let device = Device::from_cudarc(stream.context())?;
        // SAFETY: the handle is valid, and its twin keeps it so.
        let ours = unsafe { device.wrap_stream(stream.cu_stream().cast()) }?;
        ours.twin().get_or_init(|| stream.clone());
        Ok(ours)
    }

    /// This stream as one of cudarc's, as for a `CudaBlas`. The note at [`to_raw`](Self::to_raw) applies.
    ///
    /// If the result outlives this stream, the driver's stream is never destroyed.
    pub fn to_cudarc(&self) -> Result<Arc<CudaStream>> {
        let twin = match self.twin().get() {
            Some(twin) => twin,
            None => {
                let (context, handle) = (
                    self.device()
                        .cudarc(&Operation::new("exporting a stream"))?,
                    self.to_raw()?,
                );
                // SAFETY: the registration destroys the handle only if no other has its twin.
                self.twin()
                    .get_or_init(|| unsafe { context.wrap_borrowed_stream(handle.cast()) })
            }
        };
        Ok(Arc::clone(twin)
            .downcast()
            .expect("only cudarc's streams are twins"))
    }
}
