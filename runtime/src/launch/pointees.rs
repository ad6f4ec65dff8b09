//! Memory that a kernel reaches through pointers in other memory.

use std::fmt;

use smallvec::SmallVec;

use crate::memory::{PageSet, Slice};
use crate::order::Access;

/// The slices that a kernel reaches without a parameter of their own, as through a pointer table.
///
/// A declaration takes one as a further parameter, of this type, which the kernel does not receive.
/// The launch is then ordered against other
/// uses of each slice, as if it were an argument.
///
/// ```
/// use kernelbind::{DevicePtr, Pointees, kernel};
///
/// #[kernel]
/// unsafe extern "C" {
///     /// Sets `out[i]` to the first element of row `i`.
///     #[launch(threads = n)]
///     pub fn first_of_each(n: u32, #[len(n)] table: &[DevicePtr<f32>], #[len(n)] out: &mut [f32], rows: Pointees);
/// }
///
/// # fn main() -> kernelbind::Result<()> {
/// # let stream = kernelbind::Device::new(0)?.new_stream()?;
/// let (a, b, mut out) = (stream.upload(&[1.0])?, stream.upload(&[2.0])?, stream.zeros(2)?);
/// let table = stream.upload(&[a.device_ptr(), b.device_ptr()])?;
/// // SAFETY: the table points only to the slices that are listed.
/// unsafe { first_of_each::launch(&stream, (2, &table, &mut out, Pointees::new().read(&a).read(&b))) }?;
/// assert_eq!(stream.download(&out)?, [1.0, 2.0]);
/// # Ok(())
/// # }
/// ```
#[derive(Default)]
#[must_use]
pub struct Pointees<'a>(pub(super) SmallVec<[Access<'a>; 8]>);

impl<'a> Pointees<'a> {
    /// An empty list.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a slice that the kernel reads.
    pub fn read<T>(self, slice: &'a Slice<T>) -> Self {
        self.read_all([slice])
    }

    /// Adds a slice that the kernel may also write.
    pub fn write<T>(self, slice: &'a mut Slice<T>) -> Self {
        self.write_all([slice])
    }

    /// Adds slices that the kernel reads.
    pub fn read_all<T: 'a>(mut self, slices: impl IntoIterator<Item = &'a Slice<T>>) -> Self {
        self.0
            .extend(slices.into_iter().map(|slice| slice.reading("pointees")));
        self
    }

    /// Adds slices that the kernel may also write.
    pub fn write_all<T: 'a>(mut self, slices: impl IntoIterator<Item = &'a mut Slice<T>>) -> Self {
        self.0
            .extend(slices.into_iter().map(|slice| slice.writing("pointees")));
        self
    }

    /// Adds [page sets](PageSet) that the kernel reads.
    pub fn read_pages<T: 'a>(mut self, sets: impl IntoIterator<Item = &'a PageSet<T>>) -> Self {
        self.0
            .extend(sets.into_iter().map(|set| set.reading("pages")));
        self
    }

    /// Adds [page sets](PageSet) that the kernel may also write.
    pub fn write_pages<T: 'a>(
        mut self,
        sets: impl IntoIterator<Item = &'a mut PageSet<T>>,
    ) -> Self {
        self.0
            .extend(sets.into_iter().map(|set| set.writing("pages")));
        self
    }
}

impl fmt::Debug for Pointees<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pointees")
            .field("len", &self.0.len())
            .finish_non_exhaustive()
    }
}
