//! cudarc's slices in our launchers.

use std::mem::ManuallyDrop;
use std::sync::{Arc, Mutex};

use cudarc::driver::{
    CudaSlice, CudaStream, CudaView, CudaViewMut, DevicePtr, DevicePtrMut, DeviceSlice, SyncOnDrop,
};

use super::for_tuples;
use crate::error::ErrorWith;
use crate::error::{Operation, Result};
use crate::interop::fence::{fence, give_up};
use crate::interop::{ForeignMemory, Imported, Readiness};
use crate::memory::{Buffer, Slice};
use crate::plain::Plain;
use crate::recorder::{host, trace};
use crate::stream::Stream;
use crate::sync::lock;

const BORROW: Operation = Operation::new("borrowing from cudarc");

/// What [`Stream::borrow_from_cudarc`] takes: `&` or `&mut` of a `CudaSlice` or one of its views, or a tuple of those.
///
/// ```
/// # let cuda = cudarc::driver::CudaContext::new(0)?.new_stream()?;
/// # let stream = kernelbind::Stream::from_cudarc(&cuda)?;
/// let mut x = cuda.alloc_zeros::<u32>(3)?;
/// stream.borrow_from_cudarc(&mut x.slice_mut(1..), |tail| stream.fill(tail, 7))?;
/// assert_eq!(cuda.clone_dtoh(&x)?, [0, 7, 7]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub trait CudarcSlices: sealed::CudarcSlices {
    /// The same with a `&Slice` for each `&`, and a `&mut Slice` for each `&mut`.
    type Slices<'a>;

    #[doc(hidden)]
    fn __slices(held: &mut Self::Held) -> Self::Slices<'_>;
}

mod sealed {
    use super::{Arc, Borrowed, CudaStream, Plain, Result, Stream};

    pub trait CudarcSlices {
        type Held;

        /// # Safety
        ///
        /// The result is dropped, not forgotten.
        unsafe fn hold(self, stream: &Stream) -> Result<Self::Held>;
    }

    /// The guard refers to `_home`, so it is dropped first.
    pub struct Held<'a, T: Plain> {
        pub(super) memory: Borrowed<'a, T>,
        pub(super) _home: Arc<CudaStream>,
    }
}

/// A slice of cudarc's, and the streams on which cudarc may use it once this is dropped.
struct Borrowed<'a, T: Plain> {
    buffer: Buffer<T>,
    streams: Vec<Stream>,
    /// Its drop has cudarc note a use on the slice's own stream.
    guard: SyncOnDrop<'a>,
}

impl<T: Plain> Drop for Borrowed<'_, T> {
    /// This is the end of `borrow_from_cudarc`, which may wait as any operation may. The slice may be
    /// freed next, so if a stream cannot be fenced now, the host has to wait.
    fn drop(&mut self) {
        let fenced = self
            .streams
            .iter()
            .try_for_each(|stream| fence(stream, &BORROW, &mut self.buffer).map(drop));
        if fenced.is_ok() {
            return follow_event(&self.guard);
        }
        // After the wait there is no use left to note.
        if let SyncOnDrop::Record(note) = &mut self.guard {
            *note = None;
        }
        if let Err(error) = host::wait_for_access(&self.buffer.writing("slices"), &BORROW) {
            give_up(self.buffer.device().0, &error);
        }
    }
}

/// cudarc has one event for all reads of a slice, and `guard` is about to record it again. So its
/// stream first waits for the event, which may stand for a read on another stream.
fn follow_event(guard: &SyncOnDrop<'_>) {
    if let SyncOnDrop::Record(Some((event, home))) = guard
        && home.context().is_managing_stream_synchronization()
    {
        home.context().record_err(home.wait(event));
    }
}

impl Stream {
    /// Runs `code` with cudarc's `slices` as ours. The host waits only if one of the streams is
    /// being captured when `code` returns.
    ///
    /// This needs the `cudarc` feature.
    ///
    /// ```
    /// # use kernelbind_docs::saxpy;
    /// let cuda = cudarc::driver::CudaContext::new(0)?.new_stream()?;
    /// let (x, mut y) = (cuda.clone_htod(&[1.0f32, 2.0])?, cuda.alloc_zeros::<f32>(2)?);
    ///
    /// let stream = kernelbind::Stream::from_cudarc(&cuda)?;
    /// stream.borrow_from_cudarc((&x, &mut y), |(x, y)| saxpy::launch(&stream, (2, 2.0, x, y)))?;
    /// assert_eq!(cuda.clone_dtoh(&y)?, [2.0, 4.0]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// What `code` queues, on any stream, follows the earlier work of this stream and of each slice's
    /// own, and precedes their later work. That holds whether cudarc's tracking is on or off. With
    /// it on, cudarc's other streams are ordered too, as far as cudarc knows of their work: it keeps
    /// only a slice's last write and last read.
    ///
    /// # Errors
    ///
    /// If a slice is another device's, if this is called in a capture, or if `code` fails.
    #[track_caller]
    pub fn borrow_from_cudarc<S: CudarcSlices, R>(
        &self,
        slices: S,
        code: impl FnOnce(S::Slices<'_>) -> Result<R>,
    ) -> Result<R> {
        let mut held = {
            let _site = trace::called();
            // SAFETY: it is a local.
            unsafe { slices.hold(self) }?
        };
        let result = code(S::__slices(&mut held));
        let _site = trace::called();
        drop(held);
        result.and_then(|value| self.device().check_health().map(|()| value))
    }

    /// Takes over a cudarc slice, as for a graph. It is dropped once the result is, and its uses are over.
    ///
    /// This needs the `cudarc` feature.
    ///
    /// # Errors
    ///
    /// As for [`import`](Self::import).
    #[track_caller]
    pub fn import_from_cudarc<T: Plain>(
        &self,
        mut slice: CudaSlice<T>,
    ) -> Result<Imported<T>, ErrorWith<CudaSlice<T>>> {
        let _site = trace::called();
        let (home, len) = (Arc::clone(slice.stream()), slice.len());
        let (address, _) = slice.device_ptr_mut(&home);
        let owner = Arc::new(Mutex::new(Some(slice)));
        let imported = Self::from_cudarc(&home).and_then(|home| {
            // SAFETY: the slice is ours alone, and its stream now follows its earlier uses.
            let memory = unsafe { ForeignMemory::new(address, len, Readiness::Stream(home)) };
            self.import(memory.owner(Arc::clone(&owner)))
        });
        imported.map_err(|error| {
            ErrorWith::new(error, lock(&owner).take().expect("only this takes it"))
        })
    }

    /// # Safety
    ///
    /// `home` follows the earlier uses of the elements, which stay borrowed until the result is dropped.
    unsafe fn hold<'a, T: Plain>(
        &self,
        home: &Arc<CudaStream>,
        address: u64,
        len: usize,
        guard: SyncOnDrop<'a>,
    ) -> Result<Borrowed<'a, T>> {
        // If this fails, nothing has used the slice, and cudarc's event must stay as it is.
        let guard = ManuallyDrop::new(guard);
        // With tracking off, this stream may have cudarc's work on the slice too.
        let mut streams = vec![Self::from_cudarc(home)?, self.clone()];
        streams.dedup();
        self.inner
            .device
            .expect(&BORROW, "slices", streams[0].inner.device)?;
        // SAFETY: the elements stay borrowed as long as the result. `home` follows their earlier uses,
        // and the fences here and at the drop order all later ones.
        let mut buffer = unsafe { Buffer::foreign(self.inner.device, address, len, None) };
        for stream in &streams {
            fence(stream, &BORROW, &mut buffer)?;
        }
        streams.reverse();
        Ok(Borrowed {
            buffer,
            streams,
            guard: ManuallyDrop::into_inner(guard),
        })
    }
}

macro_rules! slices {
    ($method:ident as $slice:ty: $($ty:ty),*) => {$(
        impl<'r, T: Plain> sealed::CudarcSlices for $ty {
            type Held = sealed::Held<'r, T>;

            unsafe fn hold(self, stream: &Stream) -> Result<Self::Held> {
                let (home, len) = (Arc::clone(DeviceSlice::stream(self)), self.len());
                // SAFETY: `home` outlives the guard, here and in the result.
                let (address, guard) = self.$method(unsafe { &*Arc::as_ptr(&home) });
                // SAFETY: that has had `home` follow the tracked uses, and the guard holds the borrow.
                let memory = unsafe { stream.hold(&home, address, len, guard) }?;
                Ok(sealed::Held { memory, _home: home })
            }
        }

        impl<'r, T: Plain> CudarcSlices for $ty {
            type Slices<'a> = $slice;

            fn __slices(held: &mut Self::Held) -> Self::Slices<'_> {
                &mut held.memory.buffer
            }
        }
    )*};
}

slices!(device_ptr as &'a Slice<T>: &'r CudaSlice<T>, &'r CudaView<'_, T>, &'r CudaViewMut<'_, T>);
slices!(device_ptr_mut as &'a mut Slice<T>: &'r mut CudaSlice<T>, &'r mut CudaViewMut<'_, T>);

macro_rules! tuple {
    ($($ty:ident $name:ident)*) => {
        impl<$($ty: CudarcSlices),*> sealed::CudarcSlices for ($($ty,)*) {
            type Held = ($($ty::Held,)*);

            unsafe fn hold(self, stream: &Stream) -> Result<Self::Held> {
                let ($($name,)*) = self;
                // SAFETY: each member needs what the caller has promised for the tuple: that the result
                // is dropped.
                Ok(unsafe { ($($name.hold(stream)?,)*) })
            }
        }

        impl<$($ty: CudarcSlices),*> CudarcSlices for ($($ty,)*) {
            type Slices<'a> = ($($ty::Slices<'a>,)*);

            fn __slices(($($name,)*): &mut Self::Held) -> Self::Slices<'_> {
                ($($ty::__slices($name),)*)
            }
        }
    };
}

for_tuples!(tuple);
