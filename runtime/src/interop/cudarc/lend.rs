//! Our slices in cudarc's libraries.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use cudarc::driver::{CudaStream, DevicePtr, DevicePtrMut, DeviceSlice, SyncOnDrop};

use self::sealed::Lender;
use super::context::PausedTracking;
use super::for_tuples;
use crate::error::{Error, Operation, Result};
use crate::launch::LaunchRecorder;
use crate::memory::{Buffer, Slice, View, ViewMut};
use crate::recorder::thread;
use crate::stream::Stream;

/// A slice that cudarc may read, in the closure of [`Stream::lend_to_cudarc`].
///
/// ```compile_fail
/// fn send(lent: kernelbind::cudarc::Lent<'_, u8>) -> impl Send { lent }
/// ```
///
/// ```
/// use cudarc::driver::DeviceSlice;
///
/// # let stream = kernelbind::Device::new(0)?.new_stream()?;
/// let x = stream.zeros::<f32>(8)?;
/// assert_eq!(stream.lend_to_cudarc("measure", &x, |_, lent| lent.len())?, 8);
/// # Ok::<(), kernelbind::Error>(())
/// ```
pub struct Lent<'a, T> {
    address: u64,
    len: usize,
    lender: &'a Lender,
    /// It stays on this thread, since the per-thread stream's handle names another on any other.
    element: PhantomData<(&'a [T], *const ())>,
}

/// A slice that cudarc may read and write, in the closure of [`Stream::lend_to_cudarc`].
///
/// ```
/// # let stream = kernelbind::Device::new(0)?.new_stream()?;
/// let mut x = stream.upload(&[1u8, 2])?;
/// stream.lend_to_cudarc("clear", &mut x, |cuda, mut lent| cuda.memset_zeros(&mut lent))??;
/// assert_eq!(stream.download(&x)?, [0, 0]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct LentMut<'a, T>(Lent<'a, T>);

/// What [`Stream::lend_to_cudarc`] takes: `&` or `&mut` of a buffer, view or slice, or a tuple of those.
///
/// ```
/// # let stream = kernelbind::Device::new(0)?.new_stream()?;
/// let mut x = stream.upload(&[1u8, 2])?;
/// let (left, mut right) = x.split_at_mut(1);
/// stream.lend_to_cudarc("copy", (&left, &mut right), |cuda, (from, mut to)| cuda.memcpy_dtod(&from, &mut to))??;
/// assert_eq!(stream.download(&x)?, [1, 1]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub trait Lendable<'r>: sealed::Lendable<'r> {
    /// The same with a [`Lent`] for each `&`, and a [`LentMut`] for each `&mut`.
    type Lent<'a>;

    /// # Safety
    ///
    /// It is called in the commit of the recorder that `declared` came from.
    #[doc(hidden)]
    unsafe fn __lend<'a>(declared: Self::Declared, lender: &'a Lender) -> Self::Lent<'a>;
}

mod sealed {
    use super::{Arc, AtomicBool, CudaStream};

    /// What the slices of one call share.
    pub struct Lender {
        pub(super) stream: Arc<CudaStream>,
        pub(super) is_capturing: bool,
        /// Whether a slice was used on another stream.
        pub(super) is_used_elsewhere: AtomicBool,
    }

    pub trait Lendable<'r> {
        type Declared;

        fn declare(self, recorder: &mut crate::launch::LaunchRecorder<'r>) -> Self::Declared;
    }
}

impl Stream {
    /// Lends `slices` to work that `enqueue` queues through cudarc, and orders that work like a
    /// launch. Errors refer to it by `name`.
    ///
    /// This needs the `cudarc` feature.
    ///
    /// ```
    /// # let stream = kernelbind::Device::new(0)?.new_stream()?;
    /// let (x, mut y) = (stream.upload(&[1.0f32, 2.0])?, stream.zeros::<f32>(2)?);
    /// stream.lend_to_cudarc("copy", (&x, &mut y), |cuda, (x, mut y)| cuda.memcpy_dtod(&x, &mut y))??;
    /// assert_eq!(stream.download(&y)?, [1.0, 2.0]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// Make a library's handle on [`to_cudarc`](Self::to_cudarc), which is the stream that `enqueue`
    /// is given. A call on any other stream is still ordered, but blocks until it is over. Lending ends a
    /// stream's batching, unless [`to_cudarc_for_lending`](Self::to_cudarc_for_lending) came first.
    ///
    /// The rest is as for [`Preflight::commit`](crate::Preflight::commit).
    ///
    /// # Errors
    ///
    /// As there, and in a capture, which takes [`lend_to_cudarc_capturable`](Self::lend_to_cudarc_capturable).
    #[track_caller]
    pub fn lend_to_cudarc<'r, S: Lendable<'r>, R>(
        &'r self,
        name: &'static str,
        slices: S,
        enqueue: impl for<'a> FnOnce(&'a Arc<CudaStream>, S::Lent<'a>) -> R,
    ) -> Result<R> {
        self.lend_with(LaunchRecorder::new(self, name), slices, enqueue)
    }

    /// Like [`lend_to_cudarc`](Self::lend_to_cudarc), and in a capture the work becomes a node.
    ///
    /// This needs the `cudarc` feature.
    ///
    /// # Safety
    ///
    /// As for [`LaunchRecorder::capturable`]. During the call in a capture, cudarc does not order its
    /// own slices between streams from [`to_cudarc`](Self::to_cudarc), so no other thread may rely on that.
    /// Nor may a lent slice be used there on the legacy stream, where the work would run at once, unordered.
    ///
    /// # Errors
    ///
    /// Also in a capture on the legacy stream, which the driver cannot capture, and if a lent slice is
    /// used there on another stream.
    #[track_caller]
    pub unsafe fn lend_to_cudarc_capturable<'r, S: Lendable<'r>, R>(
        &'r self,
        name: &'static str,
        slices: S,
        enqueue: impl for<'a> FnOnce(&'a Arc<CudaStream>, S::Lent<'a>) -> R,
    ) -> Result<R> {
        if thread::active_sink().is_some() && self.inner.is_legacy() {
            return Err(Error::InCapture {
                operation: Operation::new("lending on the legacy stream"),
            });
        }
        // SAFETY: the caller has promised that the work can be repeated, as `capturable` asks.
        self.lend_with(
            unsafe { LaunchRecorder::new(self, name).capturable() },
            slices,
            enqueue,
        )
    }

    #[track_caller]
    fn lend_with<'r, S: Lendable<'r>, R>(
        &self,
        mut recorder: LaunchRecorder<'r>,
        slices: S,
        enqueue: impl for<'a> FnOnce(&'a Arc<CudaStream>, S::Lent<'a>) -> R,
    ) -> Result<R> {
        // `enqueue` could keep the stream and use it later. If a twin exists, then either batching
        // has ended or the caller of `to_cudarc_for_lending` has ruled that out.
        let stream = match self.existing_twin() {
            Some(twin) => twin,
            None => self.to_cudarc()?,
        };
        let lender = Lender {
            stream,
            is_capturing: thread::active_sink().is_some(),
            is_used_elsewhere: AtomicBool::new(false),
        };
        let declared = slices.declare(&mut recorder);
        let preflight = recorder.preflight()?;
        let _paused = (lender.is_capturing).then(|| PausedTracking::new(self.inner.device));
        // SAFETY: this is that commit.
        let enqueue = |_| enqueue(&lender.stream, unsafe { S::__lend(declared, &lender) });
        let mut result = preflight.commit(enqueue);
        if let Err(Error::ForeignWorkNotCaptured { reason, .. }) = &mut result
            && lender.is_used_elsewhere.load(Relaxed)
        {
            *reason = "a lent slice was used on another stream; make the library's handle on this stream's `to_cudarc`";
        }
        result
    }
}

impl<T> Lent<'_, T> {
    fn on<'a>(&self, stream: &'a CudaStream) -> (u64, SyncOnDrop<'a>) {
        let ours = &self.lender.stream;
        let handle =
            |stream: &CudaStream| (stream.cu_stream().addr().max(1), stream.context().cu_ctx());
        if handle(stream) == handle(ours) {
            return (self.address, SyncOnDrop::Sync(None));
        }
        self.lender.is_used_elsewhere.store(true, Relaxed);
        // The recorder will not see this stream, which may be gone by the end of the scope.
        let ordered = stream.join(ours).or_else(|_| ours.synchronize());
        if self.lender.is_capturing && ordered.is_ok() {
            // The stream has joined the capture and never leaves it, so its work does not run and
            // the capture fails.
            return (self.address, SyncOnDrop::Sync(None));
        }
        stream.context().record_err(ordered);
        (self.address, SyncOnDrop::sync_stream(stream))
    }
}

macro_rules! readable {
    ($($ty:ident $(.$inner:tt)?),*) => {$(
        impl<T> DeviceSlice<T> for $ty<'_, T> {
            fn len(&self) -> usize {
                self$(.$inner)?.len
            }

            fn stream(&self) -> &Arc<CudaStream> {
                &self$(.$inner)?.lender.stream
            }
        }

        impl<T> DevicePtr<T> for $ty<'_, T> {
            fn device_ptr<'a>(&'a self, stream: &'a CudaStream) -> (u64, SyncOnDrop<'a>) {
                self$(.$inner)?.on(stream)
            }
        }

        impl<T> fmt::Debug for $ty<'_, T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_struct(stringify!($ty)).field("len", &self.len()).finish_non_exhaustive()
            }
        }
    )*};
}

readable!(Lent, LentMut.0);

impl<T> DevicePtrMut<T> for LentMut<'_, T> {
    fn device_ptr_mut<'a>(&'a mut self, stream: &'a CudaStream) -> (u64, SyncOnDrop<'a>) {
        self.0.on(stream)
    }
}

macro_rules! slices {
    ($method:ident as $lent:ident by $wrap:path: $($ty:ty),*) => {$(
        impl<'r, T: 'static> sealed::Lendable<'r> for $ty {
            type Declared = (u64, usize);

            fn declare(self, recorder: &mut LaunchRecorder<'r>) -> Self::Declared {
                let len = self.len();
                (recorder.$method("slices", self), len)
            }
        }

        impl<'r, T: 'static> Lendable<'r> for $ty {
            type Lent<'a> = $lent<'a, T>;

            unsafe fn __lend<'a>((address, len): Self::Declared, lender: &'a Lender) -> Self::Lent<'a> {
                $wrap(Lent { address, len, lender, element: PhantomData })
            }
        }
    )*};
}

slices!(read as Lent by std::convert::identity: &'r Slice<T>, &'r Buffer<T>, &'r View<'_, T>, &'r ViewMut<'_, T>);
slices!(write as LentMut by LentMut: &'r mut Slice<T>, &'r mut Buffer<T>, &'r mut ViewMut<'_, T>);

macro_rules! tuple {
    ($($ty:ident $name:ident)*) => {
        impl<'r, $($ty: Lendable<'r>),*> sealed::Lendable<'r> for ($($ty,)*) {
            type Declared = ($($ty::Declared,)*);

            fn declare(self, recorder: &mut LaunchRecorder<'r>) -> Self::Declared {
                let ($($name,)*) = self;
                ($($name.declare(recorder),)*)
            }
        }

        impl<'r, $($ty: Lendable<'r>),*> Lendable<'r> for ($($ty,)*) {
            type Lent<'a> = ($($ty::Lent<'a>,)*);

            unsafe fn __lend<'a>(($($name,)*): Self::Declared, lender: &'a Lender) -> Self::Lent<'a> {
                // SAFETY: all members were declared on one recorder, and the caller is in that
                // recorder's commit.
                unsafe { ($($ty::__lend($name, lender),)*) }
            }
        }
    };
}

for_tuples!(tuple);
