//! Other libraries' contexts and streams as ours, and our streams as raw handles.

use std::collections::BTreeMap;
use std::ffi::c_void;
use std::ptr;
use std::sync::{Arc, Mutex, Weak};

use super::handle::Shared;
use super::{Device, Stream};
use crate::device::{DeviceState, Ownership, PerDevice};
use crate::driver;
use crate::error::{Error, Operation, Result};
use crate::recorder::thread;
use crate::sync::lock;

/// The created streams that other code can name, by handle, so that each has one identity.
static EXPOSED: PerDevice<Mutex<Exposed>> = PerDevice::new();

#[derive(Default)]
struct Exposed {
    streams: BTreeMap<usize, Weak<Shared>>,
    /// How many were alive when the dropped ones were last removed.
    alive: usize,
}

fn with_entry<R>(
    device: &DeviceState,
    handle: driver::Stream,
    change: impl FnOnce(&mut Weak<Shared>) -> R,
) -> R {
    let Exposed { streams, alive } = &mut *lock(EXPOSED.get(device));
    if streams.len() > 2 * *alive {
        streams.retain(|_, stream| stream.strong_count() > 0);
        *alive = streams.len();
    }
    change(streams.entry(handle.0).or_default())
}

impl Device {
    /// The device of a `CUcontext`, without owning that. A context other than the primary one
    /// counts as a device of its own, with the same ordinal.
    ///
    /// # Safety
    ///
    /// The context is valid, and is not destroyed or reset before the process ends.
    ///
    /// # Errors
    ///
    /// If eight contexts that are not primary have been wrapped already.
    pub unsafe fn wrap_context(context: *mut c_void) -> Result<Self> {
        const OPERATION: Operation = Operation::new("wrapping a context");
        thread::check(&OPERATION)?;
        DeviceState::wrap(driver::Context(context.expose_provenance()), &OPERATION).map(Self)
    }

    /// A `CUstream` or `cudaStream_t` of this device, without owning it. Null and 1 are the legacy
    /// stream, and 2 is this thread's.
    ///
    /// ```
    /// # let device = kernelbind::Device::new(0)?;
    /// # let stream = device.new_stream()?;
    /// // SAFETY: `stream` keeps the handle valid.
    /// let wrapped = unsafe { device.wrap_stream(stream.to_raw()?) }?;
    /// assert_eq!(wrapped, stream);
    /// # Ok::<(), kernelbind::Error>(())
    /// ```
    ///
    /// # Safety
    ///
    /// The handle stays valid until the result and its clones are dropped. Graphs captured on it and
    /// hand-offs hold clones. A hand-off that is dropped in any host function or in a commit, or while
    /// the stream is being captured, holds its clone for an unknown time, so use `finish` where that
    /// can happen.
    ///
    /// # Errors
    ///
    /// If the stream is another device's or context's.
    pub unsafe fn wrap_stream(&self, stream: *mut c_void) -> Result<Stream> {
        const OPERATION: Operation = Operation::new("wrapping a stream");
        let handle = match driver::Stream(stream.expose_provenance()) {
            driver::Stream(0) | driver::Stream::LEGACY => return self.legacy_stream(),
            driver::Stream::PER_THREAD => return self.per_thread_stream(),
            created => created,
        };
        let context = self.0.call(&OPERATION, || handle.context())?;
        if context != self.0.context {
            let (operation, argument, expected) = (OPERATION, "stream", self.ordinal());
            return Err(match self.0.call(&OPERATION, || context.ordinal())? {
                device if device == expected => Error::WrongContext {
                    operation,
                    argument,
                    device,
                },
                found => Error::WrongDevice {
                    operation,
                    argument,
                    expected,
                    found,
                },
            });
        }
        Ok(with_entry(self.0, handle, |known| {
            self.adopt(handle, Ownership::Borrowed, known)
        }))
    }
}

impl Stream {
    /// Its `CUstream`, which is good until the last clone is dropped.
    ///
    /// From now on each operation on it records its event at once, and checks that no other code
    /// is capturing it. A batched stream sends its batch, and batches no more. Work that others queue there is not recorded unless it is in a
    /// [`Preflight::commit`](crate::Preflight::commit) or a hand-off.
    pub fn to_raw(&self) -> Result<*mut c_void> {
        const OPERATION: Operation = Operation::new("exporting a stream");
        if !self.inner.is_exposed() {
            self.inner.device.call(&OPERATION, || self.inner.expose())?;
        }
        Ok(self.register_handle())
    }

    /// Like [`to_raw`](Self::to_raw), for a library that is called only inside
    /// [`Preflight::commit`](crate::Preflight::commit). The stream stays as fast as it was, and a batched
    /// one goes on batching between those calls.
    ///
    /// # Safety
    ///
    /// Outside the closures of this stream's commits, nothing queues work on the handle, waits for it
    /// or captures it.
    pub unsafe fn to_raw_for_commits(&self) -> *mut c_void {
        self.inner.lend();
        self.register_handle()
    }

    fn register_handle(&self) -> *mut c_void {
        let handle = self.inner.handle;
        with_entry(self.inner.device, handle, |known| {
            *known = Arc::downgrade(&self.shared)
        });
        ptr::with_exposed_provenance_mut(handle.0)
    }

    /// Whether kernelbind created the driver's stream.
    pub(crate) fn owns_its_handle(&self) -> bool {
        self.shared.registration.is_owned()
    }

    /// Where another library's object for this stream is kept.
    #[cfg(feature = "cudarc")]
    pub(crate) fn twin(&self) -> &std::sync::OnceLock<crate::device::Twin> {
        &self.shared.registration.twin
    }
}
