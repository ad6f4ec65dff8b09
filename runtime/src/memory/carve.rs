//! Carving one allocation into parts that outlast the value which they were cut from.

use std::ops::{Range, RangeBounds};

use super::{Buffer, Slice, View, ViewMut};
use crate::error::{Error, ErrorWith, Result};
use crate::plain::Plain;

impl<T, L> Slice<T, L> {
    /// A view of each range, in the order given. All can be written at the same time.
    ///
    /// ```
    /// # let stream = kernelbind::Device::new(0)?.new_stream()?;
    /// let mut x = stream.zeros::<u32>(5)?;
    /// for (value, mut part) in (1..).zip(x.disjoint_mut([3..5, 0..2])?) {
    ///     stream.fill(&mut part, value)?;
    /// }
    /// assert_eq!(stream.download(&x)?, [2, 2, 0, 1, 1]);
    /// # Ok::<(), kernelbind::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If a range is out of bounds, or two overlap.
    pub fn disjoint_mut(
        &mut self,
        ranges: impl IntoIterator<Item = Range<usize>>,
    ) -> Result<Vec<ViewMut<'_, T, L>>> {
        let mut ranges = Vec::from_iter(ranges);
        let mut views = Vec::with_capacity(ranges.len());
        for range in &ranges {
            views.push(ViewMut::of(self.try_part(range.clone())?));
        }
        ranges.retain(|range| !range.is_empty());
        ranges.sort_unstable_by_key(|range| range.start);
        match ranges.windows(2).find(|pair| pair[0].end > pair[1].start) {
            Some(pair) => Err(Error::Overlap {
                first: pair[0].clone(),
                second: pair[1].clone(),
            }),
            None => Ok(views),
        }
    }
}

impl<'a, T, L> View<'a, T, L> {
    /// Like [`slice`](Slice::slice), but the result lasts as long as this view could.
    #[track_caller]
    pub fn into_slice(self, range: impl RangeBounds<usize>) -> Self {
        Self::of(self.part(range))
    }

    /// Like [`split_at`](Slice::split_at), but the results last as long as this view could.
    #[track_caller]
    pub fn into_split(self, middle: usize) -> (Self, Self) {
        (Self::of(self.part(..middle)), Self::of(self.part(middle..)))
    }

    /// Like [`reinterpret`](Slice::reinterpret), but the result lasts as long as this view could.
    pub fn into_reinterpreted<U: Plain>(self) -> Result<View<'a, U, L>>
    where
        T: Plain,
    {
        self.as_elements::<U>(false).map(View::of)
    }
}

impl<'a, T, L> ViewMut<'a, T, L> {
    /// Like [`slice_mut`](Slice::slice_mut), but the result lasts as long as this view could.
    #[track_caller]
    pub fn into_slice(self, range: impl RangeBounds<usize>) -> Self {
        Self::of(self.part(range))
    }

    /// Like [`split_at_mut`](Slice::split_at_mut), but the results last as long as this view could. So
    /// a function can return them, and a loop can go on cutting the rest.
    ///
    /// ```
    /// # let stream = kernelbind::Device::new(0)?.new_stream()?;
    /// let mut arena = stream.zeros::<u8>(64)?;
    /// let mut rest = arena.slice_mut(..);
    /// let mut tensors = Vec::new();
    /// for bytes in [16, 32] {
    ///     let first;
    ///     (first, rest) = rest.into_split(bytes);
    ///     tensors.push(first.into_reinterpreted::<f32>()?);
    /// }
    /// assert_eq!((tensors[0].len(), tensors[1].len(), rest.len()), (4, 8, 16));
    /// # Ok::<(), kernelbind::Error>(())
    /// ```
    #[track_caller]
    pub fn into_split(self, middle: usize) -> (Self, Self) {
        (Self::of(self.part(..middle)), Self::of(self.part(middle..)))
    }

    /// Like [`reinterpret_mut`](Slice::reinterpret_mut), but the result lasts as long as this view could.
    pub fn into_reinterpreted<U: Plain>(self) -> Result<ViewMut<'a, U, L>>
    where
        T: Plain,
    {
        self.as_elements::<U>(true).map(ViewMut::of)
    }
}

impl<T, L> Buffer<T, L> {
    /// Two buffers, of the elements before `middle` and of the rest. Nothing is copied, and the memory
    /// is given back when the last part has been dropped. A part is aligned only for its element type.
    ///
    /// ```
    /// # let stream = kernelbind::Device::new(0)?.new_stream()?;
    /// let (keys, values) = stream.upload(&[1u32, 2, 3])?.into_split(1);
    /// drop(keys);
    /// assert_eq!(stream.download(&values)?, [2, 3]);
    /// # Ok::<(), kernelbind::Error>(())
    /// ```
    ///
    /// # Panics
    ///
    /// If `middle` is past the end.
    #[track_caller]
    pub fn into_split(self, middle: usize) -> (Self, Self) {
        let (first, second) = (self.part(..middle), self.part(middle..));
        let parent = self.into_parent();
        (
            Self::part_of(parent.clone(), first),
            Self::part_of(parent, second),
        )
    }

    /// The same memory as a buffer of another type.
    ///
    /// # Errors
    ///
    /// As for [`reinterpret_mut`](Slice::reinterpret_mut). The error hands the buffer back.
    pub fn into_reinterpreted<U: Plain>(self) -> Result<Buffer<U, L>, ErrorWith<Self>>
    where
        T: Plain,
    {
        match self.as_elements::<U>(true) {
            Ok(region) => Ok(self.with_region(region)),
            Err(error) => Err(ErrorWith::new(error, self)),
        }
    }
}
