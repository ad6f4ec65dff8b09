//! Parts of a buffer.

use std::any::type_name;
use std::marker::PhantomData;
use std::ops::RangeBounds;

use super::slice::{OnDevice, Region, Slice, deref_to_slice, resolve};
use crate::error::{Error, Result};
use crate::plain::Plain;

/// Part of a buffer, for reading. Pass it as `&view`.
///
/// ```
/// # let stream = kernelbind::Device::new(0)?.new_stream()?;
/// let x = stream.upload(&[1u32, 2, 3, 4])?;
/// assert_eq!(stream.download(&x.slice(1..3))?, [2, 3]);
/// assert!(x.try_slice(3..5).is_err());
/// # Ok::<(), kernelbind::Error>(())
/// ```
#[derive(Clone, Copy)]
pub struct View<'a, T, L = OnDevice> {
    region: Region,
    borrow: PhantomData<&'a Slice<T, L>>,
}

/// Part of a buffer, for reading or writing. Pass it as `&view` or `&mut view`.
///
/// ```
/// # let device = kernelbind::Device::new(0)?;
/// # let stream = device.new_stream()?;
/// let (other, mut x) = (device.new_stream()?, stream.zeros::<u32>(4)?);
/// let (mut left, mut right) = x.split_at_mut(2);
/// stream.fill(&mut left, 1)?;
/// other.fill(&mut right, 2)?; // may run beside the first
/// assert_eq!(stream.download(&x)?, [1, 1, 2, 2]);
/// # Ok::<(), kernelbind::Error>(())
/// ```
pub struct ViewMut<'a, T, L = OnDevice> {
    region: Region,
    borrow: PhantomData<&'a mut Slice<T, L>>,
}

deref_to_slice!(View<'_, T, L>);
deref_to_slice!(mut ViewMut<'_, T, L>);

impl<T, L> View<'_, T, L> {
    pub(super) fn of(region: Region) -> Self {
        Self {
            region,
            borrow: PhantomData,
        }
    }
}

impl<T, L> ViewMut<'_, T, L> {
    pub(super) fn of(region: Region) -> Self {
        Self {
            region,
            borrow: PhantomData,
        }
    }
}

impl<T, L> Slice<T, L> {
    /// A view of some elements. Work on ranges that do not overlap is not ordered.
    ///
    /// # Panics
    ///
    /// If the range is out of bounds. [`try_slice`](Self::try_slice) returns an error instead.
    #[track_caller]
    pub fn slice(&self, range: impl RangeBounds<usize>) -> View<'_, T, L> {
        View::of(self.part(range))
    }

    /// A view through which some elements can be written.
    ///
    /// # Panics
    ///
    /// If the range is out of bounds. [`try_slice_mut`](Self::try_slice_mut) returns an error instead.
    #[track_caller]
    pub fn slice_mut(&mut self, range: impl RangeBounds<usize>) -> ViewMut<'_, T, L> {
        ViewMut::of(self.part(range))
    }

    /// Like [`slice`](Self::slice), with an error for a range that is out of bounds.
    pub fn try_slice(&self, range: impl RangeBounds<usize>) -> Result<View<'_, T, L>> {
        self.try_part(range).map(View::of)
    }

    /// Like [`slice_mut`](Self::slice_mut), with an error for a range that is out of bounds.
    pub fn try_slice_mut(&mut self, range: impl RangeBounds<usize>) -> Result<ViewMut<'_, T, L>> {
        self.try_part(range).map(ViewMut::of)
    }

    /// The elements before `middle`, and the rest.
    ///
    /// # Panics
    ///
    /// If `middle` is past the end.
    #[track_caller]
    pub fn split_at(&self, middle: usize) -> (View<'_, T, L>, View<'_, T, L>) {
        (self.slice(..middle), self.slice(middle..))
    }

    /// Two parts that one launch, or two streams, can write at the same time.
    ///
    /// # Panics
    ///
    /// If `middle` is past the end.
    #[track_caller]
    pub fn split_at_mut(&mut self, middle: usize) -> (ViewMut<'_, T, L>, ViewMut<'_, T, L>) {
        (
            ViewMut::of(self.part(..middle)),
            ViewMut::of(self.part(middle..)),
        )
    }

    /// Views of `len` elements each. The last may be shorter.
    ///
    /// # Panics
    ///
    /// If `len` is 0.
    #[track_caller]
    pub fn chunks(
        &self,
        len: usize,
    ) -> impl ExactSizeIterator<Item = View<'_, T, L>> + DoubleEndedIterator {
        self.parts(len).map(View::of)
    }

    /// Like [`chunks`](Self::chunks), for parts that can be written at the same time.
    #[track_caller]
    pub fn chunks_mut(
        &mut self,
        len: usize,
    ) -> impl ExactSizeIterator<Item = ViewMut<'_, T, L>> + DoubleEndedIterator {
        self.parts(len).map(ViewMut::of)
    }

    #[track_caller]
    fn parts(
        &self,
        len: usize,
    ) -> impl ExactSizeIterator<Item = Region> + DoubleEndedIterator + use<T, L> {
        assert!(len > 0, "a chunk must have at least one element");
        let region = self.region;
        (0..region.len)
            .step_by(len)
            .map(move |start| region.part::<T>(start..start + len.min(region.len - start)))
    }

    #[track_caller]
    pub(super) fn part(&self, range: impl RangeBounds<usize>) -> Region {
        match self.try_part(range) {
            Ok(region) => region,
            Err(error) => panic!("{error}"),
        }
    }

    pub(super) fn try_part(&self, range: impl RangeBounds<usize>) -> Result<Region> {
        match resolve(range, self.len()) {
            (_, Some(elements)) => Ok(self.region.part::<T>(elements)),
            (range, None) => Err(Error::OutOfBounds {
                start: range.start,
                end: range.end,
                len: self.len(),
            }),
        }
    }
}

impl<T: Plain, L> Slice<T, L> {
    /// The same bytes as elements of another type.
    ///
    /// # Errors
    ///
    /// If they are not a whole number of aligned `U`s, if `U` holds a `bool`, or if the memory is
    /// pinned and `T` has padding.
    pub fn reinterpret<U: Plain>(&self) -> Result<View<'_, U, L>> {
        self.as_elements::<U>(false).map(View::of)
    }

    /// Like [`reinterpret`](Self::reinterpret), for writing, so the limits hold both ways.
    pub fn reinterpret_mut<U: Plain>(&mut self) -> Result<ViewMut<'_, U, L>> {
        self.as_elements::<U>(true).map(ViewMut::of)
    }

    pub(super) fn as_elements<U: Plain>(&self, both_ways: bool) -> Result<Region> {
        let (address, bytes) = (self.address(), self.size());
        let reason = if !U::ANY_BITS || (both_ways && !T::ANY_BITS) {
            "not every bit pattern is a valid value"
        } else if self.region.span.allocation().on_host && (T::PADDED || (both_ways && U::PADDED)) {
            "the host must not read padding"
        } else if size_of::<U>() == 0 || bytes % size_of::<U>() != 0 {
            "they are not a whole number of elements"
        } else if address % align_of::<U>() as u64 != 0 {
            "the address is not aligned for it"
        } else {
            return Ok(Region {
                len: bytes / size_of::<U>(),
                ..self.region
            });
        };
        Err(Error::Reinterpret {
            from: type_name::<T>(),
            to: type_name::<U>(),
            address,
            bytes,
            reason,
        })
    }
}
