//! The recorder's public face.

use std::ffi::c_void;
use std::sync::Arc;
use std::{fmt, ptr};

use smallvec::SmallVec;

use crate::device::Block;
use crate::driver;
use crate::error::{Error, Operation, Result};
use crate::memory::{RawSlice, Slice};
use crate::order::{Access, Mode, Span};
use crate::recorder::{self, ForeignWork, Work, thread, trace};
use crate::stream::Stream;

type Accesses<'a> = SmallVec<[Access<'a>; 8]>;

/// Orders work that you queue yourself, such as a library call, against all other uses of its
/// buffers. Generated launchers, copies and fills take the same steps.
///
/// Declare what the work reads and writes, call [`preflight`](Self::preflight), and queue the work
/// inside [`Preflight::commit`].
///
/// ```
/// # use cudarc::driver::sys::cuMemcpyDtoDAsync_v2 as library_copy;
/// # let stream = kernelbind::Device::new(0)?.new_stream()?;
/// let (x, mut y) = (stream.upload(&[1u8, 2])?, stream.zeros::<u8>(2)?);
///
/// let mut recorder = kernelbind::LaunchRecorder::new(&stream, "copy");
/// let (from, to) = (recorder.read("x", &x), recorder.write("y", &mut y));
/// // SAFETY: the call uses only the two slices, on the stream that it is given.
/// recorder.preflight()?.commit(|stream| unsafe { library_copy(to, from, 2, stream.cast()) })?.result()?;
/// drop(recorder);
/// assert_eq!(stream.download(&y)?, [1, 2]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct LaunchRecorder<'a> {
    stream: &'a Stream,
    operation: Operation,
    permissive: bool,
    capturable: bool,
    borrowed: Accesses<'a>,
    raw: Vec<(&'static str, RawSlice, Mode)>,
    /// The raw slices that the last preflight found in our buffers.
    found: Vec<(&'static str, Arc<Block>, Span, Mode)>,
}

/// An operation that has passed its checks.
///
/// It holds no lock and has queued nothing, so it may be dropped or forgotten.
///
/// ```
/// # let stream = kernelbind::Device::new(0)?.new_stream()?;
/// let x = stream.zeros::<u8>(2)?;
/// let mut recorder = kernelbind::LaunchRecorder::new(&stream, "library call");
/// recorder.read("x", &x);
/// let preflight = recorder.preflight()?; // nothing is queued yet
/// assert!(preflight.untracked().is_empty());
/// assert_eq!(preflight.commit(|handle| handle)?, stream.to_raw()?);
/// # Ok::<(), kernelbind::Error>(())
/// ```
#[must_use = "nothing is queued until `commit`"]
pub struct Preflight<'a> {
    stream: &'a Stream,
    operation: &'a Operation,
    accesses: Accesses<'a>,
    untracked: Vec<&'static str>,
    capturable: bool,
}

impl<'a> LaunchRecorder<'a> {
    /// Starts to describe an operation on `stream`. Errors refer to it by `name`.
    ///
    /// The recorder is strict: it refuses memory whose other uses it cannot see.
    pub fn new(stream: &'a Stream, name: &'static str) -> Self {
        let operation = Operation::new(name);
        Self {
            stream,
            operation,
            permissive: false,
            capturable: false,
            borrowed: SmallVec::new(),
            raw: Vec::new(),
            found: Vec::new(),
        }
    }

    /// Lets through raw slices that are not kernelbind's. They are not ordered against anything,
    /// and [`Preflight::untracked`] names them.
    #[must_use]
    pub fn permissive(self) -> Self {
        Self {
            permissive: true,
            ..self
        }
    }

    /// Lets the work be captured. Without this, [`preflight`](Self::preflight) in a capture is an error.
    ///
    /// The commit's handle is then that of a stream which the driver is capturing. What is queued
    /// there becomes one node, ordered against all others, and must not allocate or free.
    ///
    /// # Safety
    ///
    /// Whatever the work uses without declaring it, such as host memory or a library's handle, is
    /// valid and free of conflicting uses at every launch of the graph.
    #[must_use]
    pub unsafe fn capturable(self) -> Self {
        Self {
            capturable: true,
            ..self
        }
    }

    /// Declares that the work reads `slice`, and returns its address.
    ///
    /// The address may be used only by work that the commit's closure queues on its stream.
    pub fn read<T, L>(&mut self, argument: &'static str, slice: &'a Slice<T, L>) -> u64 {
        self.borrowed.push(slice.reading(argument));
        slice.address()
    }

    /// Like [`read`](Self::read), for a slice that the work may also write.
    pub fn write<T, L>(&mut self, argument: &'static str, slice: &'a mut Slice<T, L>) -> u64 {
        let address = slice.address();
        self.borrowed.push(slice.writing(argument));
        address
    }

    /// Like [`read`](Self::read), for memory that cannot be borrowed. If it is within a live buffer
    /// of the stream's device, it is ordered like any slice.
    ///
    /// # Safety
    ///
    /// From the preflight until the commit returns, nothing else drops that buffer or queues a
    /// write to those bytes.
    pub unsafe fn read_raw(&mut self, argument: &'static str, slice: RawSlice) -> u64 {
        self.raw.push((argument, slice, Mode::Read));
        slice.address()
    }

    /// Like [`read_raw`](Self::read_raw), for memory that the work may also write.
    ///
    /// # Safety
    ///
    /// As for [`read_raw`](Self::read_raw), and nothing else queues a read of those bytes either.
    pub unsafe fn write_raw(&mut self, argument: &'static str, slice: RawSlice) -> u64 {
        self.raw.push((argument, slice, Mode::Write));
        slice.address()
    }

    /// Checks the declared accesses. Nothing is queued, whether it succeeds or fails.
    ///
    /// # Errors
    ///
    /// If memory is on another device than the stream; if a raw slice is of a dropped buffer, runs
    /// past its buffer's end, or is not kernelbind's and the recorder is strict; or if this is
    /// called inside a commit.
    pub fn preflight(&mut self) -> Result<Preflight<'_>> {
        let (stream, operation) = (self.stream, &self.operation);
        // The commit would refuse these too, but users may act on a preflight that has passed.
        if !self.capturable || thread::active_sink().is_none() {
            stream.inner.check(operation)?;
        }
        drop(recorder::preflight(
            &stream.inner,
            operation,
            &self.borrowed,
        )?);

        let mut untracked = Vec::new();
        self.found.clear();
        for &(argument, slice, mode) in self.raw.iter().filter(|(_, slice, _)| slice.size() > 0) {
            match slice.look_up(stream.inner.device, operation, argument)? {
                Some((block, span)) => self.found.push((argument, block, span, mode)),
                None if self.permissive => untracked.push(argument),
                None => {
                    return Err(Error::Untracked {
                        operation: *operation,
                        argument,
                        address: slice.address(),
                        bytes: slice.size(),
                    });
                }
            }
        }
        let found = self
            .found
            .iter()
            .map(|&(argument, _, ref span, mode)| Access {
                argument,
                span: Some(span),
                mode,
            });
        let accesses = self.borrowed.iter().copied().chain(found).collect();
        Ok(Preflight {
            stream,
            operation,
            accesses,
            untracked,
            capturable: self.capturable,
        })
    }
}

impl Preflight<'_> {
    /// The arguments that a permissive recorder let through, and that will not be ordered.
    pub fn untracked(&self) -> &[&'static str] {
        &self.untracked
    }

    /// Orders the stream after every conflicting use, records the accesses, and calls `enqueue`
    /// with the `CUstream`. They stay recorded even if `enqueue` fails or panics.
    ///
    /// Inside `enqueue` the device's context is current, other threads cannot queue work on the
    /// stream through kernelbind, and this thread's kernelbind calls return [`Error::Reentry`].
    /// The handle is good only until it returns.
    ///
    /// # Errors
    ///
    /// If the driver fails, or if this is called inside another `commit`. Outside a capture,
    /// `enqueue` has then not run.
    #[track_caller]
    pub fn commit<R>(self, enqueue: impl FnOnce(*mut c_void) -> R) -> Result<R> {
        let _site = trace::called();
        let mut enqueue = Some(enqueue);
        let mut result = None;
        let mut work = Work::Foreign(ForeignWork {
            enqueue: &mut |stream: driver::Stream| {
                let handle = ptr::with_exposed_provenance_mut(stream.0);
                result = enqueue.take().map(|enqueue| enqueue(handle));
            },
            is_capturable: self.capturable,
        });
        // SAFETY: the closure needs `unsafe` of its own to queue anything, and answers for it there.
        unsafe {
            recorder::perform(
                &self.stream.inner,
                self.operation,
                &self.accesses,
                &mut work,
            )
        }?;
        Ok(result.expect("a commit that succeeds has called the closure"))
    }
}

impl fmt::Debug for LaunchRecorder<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LaunchRecorder")
            .field("operation", &self.operation)
            .finish_non_exhaustive()
    }
}

impl fmt::Debug for Preflight<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut preflight = f.debug_struct("Preflight");
        preflight
            .field("operation", self.operation)
            .field("untracked", &self.untracked)
            .finish_non_exhaustive()
    }
}
