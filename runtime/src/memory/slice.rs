//! The borrowed form of memory.

use std::marker::PhantomData;
use std::ops::{Bound, Range, RangeBounds};
use std::{fmt, ptr};

use crate::device::DeviceState;
use crate::order::{Access, Mode, OwnedAccess, Span};
use crate::stream::Device;

/// Where a [`Slice`] lies: [`OnDevice`] or [`OnHost`].
///
/// ```
/// use kernelbind::{Location, Slice};
///
/// fn bytes<T, L: Location>(slice: &Slice<T, L>) -> usize {
///     slice.len() * size_of::<T>()
/// }
///
/// # let device = kernelbind::Device::new(0)?;
/// # let stream = device.new_stream()?;
/// assert_eq!(bytes(&stream.zeros::<u32>(2)?), bytes(&device.pinned_zeros::<u8>(8)?));
/// # Ok::<(), kernelbind::Error>(())
/// ```
pub trait Location: sealed::Sealed + Copy + Send + Sync + 'static {}

/// In a device's memory.
///
/// ```
/// use kernelbind::{Buffer, OnDevice};
///
/// # let device = kernelbind::Device::new(0)?;
/// # let stream = device.new_stream()?;
/// let x: Buffer<u32, OnDevice> = stream.zeros(2)?; // the same as `Buffer<u32>`
/// assert_eq!(x.device(), device);
/// # Ok::<(), kernelbind::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub enum OnDevice {}

/// In pinned host memory.
///
/// ```
/// use kernelbind::{OnHost, View};
///
/// # let device = kernelbind::Device::new(0)?;
/// let pinned = device.pinned_from(&[1u32, 2, 3])?;
/// let tail: View<'_, u32, OnHost> = pinned.slice(1..);
/// assert_eq!(tail.host()?, [2, 3]);
/// # Ok::<(), kernelbind::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub enum OnHost {}

impl Location for OnDevice {}
impl Location for OnHost {}

mod sealed {
    pub trait Sealed {}

    impl Sealed for super::OnDevice {}
    impl Sealed for super::OnHost {}
}

/// A run of elements within an allocation.
#[derive(Clone, Copy)]
pub(super) struct Region {
    pub span: Span,
    pub address: u64,
    pub len: usize,
    /// Which buffer this is, among all that have had the address.
    pub generation: u64,
}

/// Elements in device memory, or in pinned host memory: what `[T]` is to `Vec<T>`.
///
/// [`Buffer`](crate::Buffer)s and views dereference to this. A launch or copy reads through
/// `&Slice<T>` and writes through `&mut Slice<T>`. The borrow lasts only while the work is queued;
/// from then on the recorder orders later uses behind it.
///
/// ```
/// use kernelbind::{Result, Slice, Stream};
///
/// fn sum(stream: &Stream, x: &Slice<u32>) -> Result<u32> {
///     Ok(stream.download(x)?.iter().sum())
/// }
///
/// # let stream = kernelbind::Device::new(0)?.new_stream()?;
/// let x = stream.upload(&[1, 2, 3])?;
/// assert_eq!((sum(&stream, &x)?, sum(&stream, &x.slice(1..))?), (6, 5));
/// # Ok::<(), kernelbind::Error>(())
/// ```
#[repr(C)]
pub struct Slice<T, L = OnDevice> {
    pub(super) region: Region,
    element: PhantomData<(T, L)>,
    /// Keeps `mem::swap` from exchanging an owner's memory with a view's.
    unsize: [()],
}

impl Region {
    #[inline]
    pub fn as_slice<T, L>(&self) -> &Slice<T, L> {
        // SAFETY: `Slice` is `repr(C)` and adds only empty fields to the region.
        unsafe {
            &*(ptr::slice_from_raw_parts(ptr::from_ref(self).cast::<()>(), 0) as *const Slice<T, L>)
        }
    }

    #[inline]
    pub fn as_mut_slice<T, L>(&mut self) -> &mut Slice<T, L> {
        // SAFETY: `Slice` is `repr(C)` and adds only empty fields to the region.
        unsafe {
            &mut *(ptr::slice_from_raw_parts_mut(ptr::from_mut(self).cast::<()>(), 0)
                as *mut Slice<T, L>)
        }
    }

    /// Elements of type `T`, which lie within the region.
    #[inline]
    pub fn part<T>(self, elements: Range<usize>) -> Self {
        let (offset, len) = (elements.start * size_of::<T>(), elements.len());
        Self {
            span: self.span.part(offset, len * size_of::<T>()),
            address: self.address + offset as u64,
            len,
            ..self
        }
    }
}

impl<T> Slice<T> {
    /// The device that holds it.
    pub fn device(&self) -> Device {
        Device(DeviceState::with_index(
            self.region.span.allocation().device(),
        ))
    }
}

impl<T, L> Slice<T, L> {
    /// The number of elements.
    #[inline]
    pub fn len(&self) -> usize {
        self.region.len
    }

    /// Whether there are no elements.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    #[inline]
    pub(crate) fn address(&self) -> u64 {
        self.region.address
    }

    #[inline]
    pub(crate) fn span(&self) -> Span {
        self.region.span
    }

    /// What a graph keeps of a borrow of it.
    #[inline]
    pub(crate) fn loan(&self, mode: Mode) -> OwnedAccess {
        OwnedAccess::of_buffer("resources", self.region.span, mode, self.region.generation)
    }

    /// Its address, and whether that is on the host.
    pub(crate) fn place(&self) -> (u64, bool) {
        (self.address(), self.region.span.allocation().on_host)
    }

    #[inline]
    pub(super) fn size(&self) -> usize {
        self.region.span.size()
    }

    #[inline]
    pub(crate) fn reading(&self, argument: &'static str) -> Access<'_> {
        Access {
            argument,
            span: Some(&self.region.span),
            mode: Mode::Read,
        }
    }

    #[inline]
    pub(crate) fn writing(&mut self, argument: &'static str) -> Access<'_> {
        Access {
            mode: Mode::Write,
            ..self.reading(argument)
        }
    }
}

/// `range` with both ends spelt out, and as indices if it lies within `len` elements.
pub(super) fn resolve(
    range: impl RangeBounds<usize>,
    len: usize,
) -> (Range<u128>, Option<Range<usize>>) {
    let start = match range.start_bound() {
        Bound::Included(&start) => start as u128,
        Bound::Excluded(&before) => before as u128 + 1,
        Bound::Unbounded => 0,
    };
    let end = match range.end_bound() {
        Bound::Included(&last) => last as u128 + 1,
        Bound::Excluded(&end) => end as u128,
        Bound::Unbounded => len as u128,
    };
    (
        start..end,
        (start <= end && end <= len as u128).then_some(start as usize..end as usize),
    )
}

impl<T, L> fmt::Debug for Slice<T, L> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "[{}; {}] at {:#x} ",
            std::any::type_name::<T>(),
            self.len(),
            self.address()
        )?;
        match self.region.span.allocation() {
            memory if memory.on_host => f.write_str("in pinned memory"),
            memory => write!(
                f,
                "on device {}",
                DeviceState::with_index(memory.device()).ordinal
            ),
        }
    }
}

/// Lets a type with a `region` field stand for its [`Slice`].
macro_rules! deref_to_slice {
    (mut $ty:ty) => {
        deref_to_slice!($ty);

        impl<T, L> std::ops::DerefMut for $ty {
            #[inline]
            fn deref_mut(&mut self) -> &mut Slice<T, L> {
                self.region.as_mut_slice()
            }
        }
    };
    ($ty:ty) => {
        impl<T, L> std::ops::Deref for $ty {
            type Target = Slice<T, L>;

            #[inline]
            fn deref(&self) -> &Slice<T, L> {
                self.region.as_slice()
            }
        }

        impl<T, L> std::fmt::Debug for $ty {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                Slice::fmt(self, f)
            }
        }
    };
}
pub(super) use deref_to_slice;
