//! Taking over foreign memory.

use std::ffi::c_void;
use std::fmt;
use std::marker::PhantomData;
use std::ops::Deref;

use super::fence::fence;
use super::handoff::{Direction, Handoff};
use crate::device::{DeviceState, drop_after};
use crate::driver::{self, Residence};
use crate::error::ErrorWith;
use crate::error::{Error, Operation, Result};
use crate::graph::{Loans, Resources};
use crate::memory::{Buffer, Slice};
use crate::order::Clock;
use crate::plain::Plain;
use crate::recorder::{host, thread, trace};
use crate::stream::{Device, Event, Stream};

const IMPORT: Operation = Operation::new("import");

/// When a producer's work on its memory is over.
///
/// ```
/// use kernelbind::{ForeignMemory, Readiness};
///
/// # let device = kernelbind::Device::new(0)?;
/// # let stream = device.new_stream()?;
/// let producer = device.new_stream()?;
/// let theirs = producer.upload(&[7u32])?;
/// // SAFETY: the element is written by the producer's work so far, and its owner is kept.
/// let memory = unsafe { ForeignMemory::<u32>::new(theirs.as_raw().address(), 1, Readiness::Stream(producer)) };
/// let x = stream.import(memory.owner(theirs))?;
/// assert_eq!(stream.download(&x)?, [7]);
/// # Ok::<(), kernelbind::Error>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Readiness {
    /// It is already.
    Now,
    /// After all that the stream has queued by the import. See [`Device::wrap_stream`].
    Stream(Stream),
    /// After this `CUevent` or `cudaEvent_t`, as it was last recorded. It is used only during the import.
    Event(*mut c_void),
}

// SAFETY: the pointer is a handle, which any thread may pass to the driver.
unsafe impl Send for Readiness {}
// SAFETY: a shared reference only lets the handle be copied, and any thread may use that copy.
unsafe impl Sync for Readiness {}

/// Device memory that another library allocated, for [`Stream::import`] or [`Device::import_ready`].
///
/// ```
/// use kernelbind::{ForeignMemory, Readiness};
///
/// # let stream = kernelbind::Device::new(0)?.new_stream()?;
/// # let theirs = stream.upload(&[1u32, 2])?;
/// # stream.synchronize()?;
/// # let address = theirs.as_raw().address();
/// // SAFETY: `theirs` owns two finished elements at this address.
/// let memory = unsafe { ForeignMemory::<u32>::new(address, 2, Readiness::Now) };
/// let x = stream.import(memory.read_only().owner(theirs))?;
/// assert!(x.is_read_only() && stream.download(&x)? == [1, 2]);
/// # Ok::<(), kernelbind::Error>(())
/// ```
#[must_use]
pub struct ForeignMemory<T> {
    address: u64,
    len: usize,
    readiness: Readiness,
    is_read_only: bool,
    owner: Option<Box<dyn Send>>,
    element: PhantomData<T>,
}

/// Foreign memory that is tracked like a [`Buffer`], and dereferences to a [`Slice`] like one.
///
/// Dropping it does not wait for its uses. If its readiness was a stream, that stream's later work
/// then follows them all. Where some are unfinished on other streams, the drop queues a fence on the
/// producer's stream, which needs room in that stream's queue.
///
/// In a callback or a commit, or while that stream is being captured, the fence comes some time after
/// the drop, so use [`finish`](Self::finish) there. If the stream cannot be fenced, the owner is
/// leaked and the device is marked unhealthy.
///
/// ```
/// # let stream = kernelbind::Device::new(0)?.new_stream()?;
/// let cuda = cudarc::driver::CudaContext::new(0)?.new_stream()?;
/// let mut x = stream.import_from_cudarc(cuda.alloc_zeros::<u32>(2)?)?;
/// stream.fill(x.try_mut()?, 7)?;
/// assert_eq!(stream.download(&x)?, [7, 7]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Imported<T: Plain> {
    handoff: Handoff<Buffer<T>>,
    is_read_only: bool,
}

/// The owner of memory that has a producer's stream. Its drop may queue a free there, and so may block.
struct DropInBackground(&'static DeviceState, Option<Box<dyn Send>>);

impl Drop for DropInBackground {
    fn drop(&mut self) {
        if let Some(owner) = self.1.take() {
            drop_after::later(self.0, Clock::default(), owner);
        }
    }
}

impl<T: Plain> ForeignMemory<T> {
    /// `len` elements at the device address `address`.
    ///
    /// # Safety
    ///
    /// From `readiness` on they are valid values, and nothing else writes them, or reads them
    /// unless this is [`read_only`](Self::read_only). That holds, and they stay allocated, until
    /// the import has ended and its uses are over. An event is valid until the import is made.
    pub unsafe fn new(address: u64, len: usize, readiness: Readiness) -> Self {
        Self {
            address,
            len,
            readiness,
            is_read_only: false,
            owner: None,
            element: PhantomData,
        }
    }

    /// Allows only reading.
    pub fn read_only(self) -> Self {
        Self {
            is_read_only: true,
            ..self
        }
    }

    /// Keeps `owner` until the import has ended and its uses are over, and then drops it, perhaps
    /// on another thread. If the import fails, it is dropped at once.
    pub fn owner(self, owner: impl Send + 'static) -> Self {
        Self {
            owner: Some(Box::new((self.owner, owner))),
            ..self
        }
    }

    /// Checks the memory, records the producer's work if that is on a stream, and has `consume`
    /// wait for it or for the event that it is given.
    fn take_over(
        self,
        device: &Device,
        consume: impl FnOnce(&mut Buffer<T>, &Readiness) -> Result<()>,
    ) -> Result<Imported<T>> {
        let kind = match self.readiness {
            Readiness::Now => "nothing",
            Readiness::Stream(_) => "a stream",
            Readiness::Event(_) => "an event",
        };
        let refuse = |reason, cause| Error::Handoff {
            operation: IMPORT,
            device: device.ordinal(),
            readiness: kind,
            reason,
            cause,
        };
        let explain = |error| match error {
            Error::Driver { cause, .. } => refuse(cause.to_string(), Some(cause)),
            other => other,
        };
        thread::check_uncaptured(&IMPORT)?;
        if let Some(reason) = self.fault(device).map_err(explain)? {
            return Err(refuse(reason, None));
        }

        let mut owner = self.owner;
        let mut producer = None;
        if let Readiness::Stream(stream) = &self.readiness {
            stream.inner.check(&IMPORT).map_err(explain)?;
            producer = Some(stream.clone());
            if owner.is_some() {
                owner = Some(Box::new(DropInBackground(device.0, owner)));
            }
        }
        // SAFETY: the promise of `new`, and the size has been checked.
        let mut buffer = unsafe { Buffer::foreign(device.0, self.address, self.len, owner) };
        let produced = producer
            .iter()
            .try_for_each(|stream| fence(stream, &IMPORT, &mut buffer).map(drop));
        produced
            .and_then(|()| consume(&mut buffer, &self.readiness))
            .map_err(explain)?;
        Ok(Imported {
            handoff: Handoff::new(Direction::Import, producer, buffer),
            is_read_only: self.is_read_only,
        })
    }

    /// What is wrong with it, if anything.
    fn fault(&self, device: &Device) -> Result<Option<String>> {
        device.0.check(&IMPORT)?;
        let (address, len) = (self.address, self.len);
        let size = len
            .checked_mul(size_of::<T>())
            .filter(|&size| isize::try_from(size).is_ok());
        let Some(end) = size.and_then(|size| address.checked_add(size as u64)) else {
            return Ok(Some(format!(
                "{len} elements at {address:#x} overflow the address space"
            )));
        };
        Ok(Some(match &self.readiness {
            Readiness::Event(event) if event.is_null() => "the event is null".into(),
            Readiness::Stream(stream) if stream.device().ordinal() != device.ordinal() => {
                format!("the stream is on device {}", stream.device().ordinal())
            }
            _ if end == address => return Ok(None),
            _ if address == 0 => "the address is null".into(),
            _ if address % align_of::<T>() as u64 != 0 => {
                format!(
                    "{address:#x} is not aligned to the {} bytes of `{}`",
                    align_of::<T>(),
                    std::any::type_name::<T>()
                )
            }
            _ => {
                for byte in [address, end - 1] {
                    match device.0.call(&IMPORT, || driver::residence(byte))? {
                        Residence::Device(found) if found == device.ordinal() => {}
                        Residence::Managed => {}
                        Residence::Device(found) => {
                            return Ok(Some(format!("the memory is on device {found}")));
                        }
                        _ => return Ok(Some(format!("{byte:#x} is not in device memory"))),
                    }
                }
                return Ok(None);
            }
        }))
    }
}

impl Stream {
    /// Takes over foreign memory. This stream waits for its readiness, and the host goes on. Uses on
    /// other streams are ordered as for any buffer.
    ///
    /// # Errors
    ///
    /// If the memory is null, misaligned, or not wholly on this stream's device, or in a capture.
    #[track_caller]
    pub fn import<T: Plain>(&self, memory: ForeignMemory<T>) -> Result<Imported<T>> {
        let _site = trace::called();
        memory.take_over(self.device(), |buffer, readiness| match readiness {
            Readiness::Now => Ok(()),
            Readiness::Stream(producer) if producer == self => Ok(()),
            Readiness::Stream(_) => self.mark(&IMPORT, &[buffer.reading("memory")]).map(drop),
            Readiness::Event(event) => {
                let event = driver::Event(event.expose_provenance());
                self.wait_event(&IMPORT, &[buffer.writing("memory")], event)
                    .map(drop)
            }
        })
    }
}

impl Device {
    /// Like [`Stream::import`], but blocks until the data is ready, and orders no stream.
    #[track_caller]
    pub fn import_ready<T: Plain>(&self, memory: ForeignMemory<T>) -> Result<Imported<T>> {
        let _site = trace::called();
        memory.take_over(self, |buffer, readiness| match readiness {
            Readiness::Event(event) => self.0.call(&IMPORT, || {
                driver::Event(event.expose_provenance()).synchronize()
            }),
            _ => host::wait_for_access(&buffer.reading("memory"), &IMPORT),
        })
    }
}

impl<T: Plain> Imported<T> {
    /// Whether its producer allows only reading.
    pub fn is_read_only(&self) -> bool {
        self.is_read_only
    }

    /// The elements, for writing.
    ///
    /// # Errors
    ///
    /// If they are read-only.
    pub fn try_mut(&mut self) -> Result<&mut Slice<T>> {
        if self.is_read_only {
            return Err(Error::ReadOnly {});
        }
        Ok(self.handoff.get_mut())
    }

    /// Ends the import, has `stream` follow all uses of the memory, and returns that point as the
    /// producer's witness: to poll, to wait for, or to order a stream after. Unlike a drop, this
    /// leaves the producer's stream alone.
    ///
    /// # Errors
    ///
    /// If `stream` is another device's, or cannot be used here and now. The import then goes on.
    #[track_caller]
    pub fn finish(mut self, stream: &Stream) -> Result<Event, ErrorWith<Self>> {
        let _site = trace::called();
        match fence(
            stream,
            &Operation::new("finishing an import"),
            self.handoff.get_mut(),
        ) {
            Ok(done) => {
                self.handoff.stream = None;
                Ok(done)
            }
            Err(error) => Err(ErrorWith::new(error, self)),
        }
    }
}

impl<T: Plain> Deref for Imported<T> {
    type Target = Slice<T>;

    fn deref(&self) -> &Slice<T> {
        self.handoff.get()
    }
}

impl<T: Plain> Resources for Imported<T> {
    fn lend<'a>(&'a self, loans: &mut Loans<'a>) {
        self.handoff.get().lend(loans);
    }

    fn lend_mut<'a>(&'a mut self, loans: &mut Loans<'a>) {
        loans.has_producer |= self.handoff.stream.is_some();
        if self.is_read_only {
            Self::lend(self, loans);
        } else {
            self.handoff.get_mut().lend_mut(loans);
        }
    }
}

impl<T: Plain> fmt::Debug for Imported<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Slice::fmt(self, f)
    }
}

impl<T> fmt::Debug for ForeignMemory<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ForeignMemory")
            .field("address", &self.address)
            .field("len", &self.len)
            .field("readiness", &self.readiness)
            .finish_non_exhaustive()
    }
}
