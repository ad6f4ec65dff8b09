//! One type for owned, DLPack and Arrow memory.

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use super::Imported;
use crate::error::ErrorWith;
use crate::error::{Error, Operation, Result};
use crate::graph::{Loans, Resources};
use crate::memory::{Buffer, Slice};
use crate::plain::Plain;

/// Contiguous elements on a device, whoever allocated them, with a row-major shape and perhaps a
/// validity bitmap.
///
/// This needs the `arrow` or the `dlpack` feature.
///
/// It dereferences to a [`Slice`] for reading, and [`try_mut`](Self::try_mut) gives one for
/// writing. It drops as the [`Buffer`] or [`Imported`] that it was made from.
///
/// ```
/// # let stream = kernelbind::Device::new(0)?.new_stream()?;
/// let mut column = kernelbind::Column::from(stream.zeros::<f32>(6)?);
/// column.reshape(&[2, 3])?;
/// stream.fill(column.try_mut()?, 1.0)?;
/// assert_eq!(stream.download(&column)?, [1.0; 6]);
/// # Ok::<(), kernelbind::Error>(())
/// ```
pub struct Column<T: Plain> {
    values: Storage<T>,
    pub(super) shape: Vec<usize>,
    pub(super) validity: Option<Storage<u8>>,
    /// The offset of the Arrow array that the bitmap came from. The values' allocation has this many
    /// elements before them, and the bitmap's has this many bits.
    pub(super) array_offset: usize,
    /// How many of the bitmap's bits are clear, if that is known.
    pub(super) null_count: Option<usize>,
}

pub(super) enum Storage<T: Plain> {
    Owned(Buffer<T>),
    Imported(Imported<T>),
}

/// What can be exported: a [`Column`], which the consumer then has to itself, or an `Arc` of one,
/// which it shares read-only.
///
/// This needs the `arrow` or the `dlpack` feature.
///
/// ```
/// use std::sync::Arc;
///
/// # let stream = kernelbind::Device::new(0)?.new_stream()?;
/// let column = Arc::new(kernelbind::Column::from(stream.upload(&[7i32])?));
/// let array = stream.export_arrow(Arc::clone(&column))?;
/// assert_eq!(stream.download(&column)?, [7]); // both sides may read it
/// drop(array);
/// assert!(Arc::into_inner(column).is_some());
/// # Ok::<(), kernelbind::Error>(())
/// ```
pub trait Exportable: sealed::Holder + Resources + Send + 'static {}

impl<T: Plain> Exportable for Column<T> {}
impl<T: Plain> Exportable for Arc<Column<T>> {}

mod sealed {
    use super::{Arc, Column, Plain};

    pub trait Holder {
        type Element: Plain;
        const IS_SHARED: bool;

        fn column(&self) -> &Column<Self::Element>;
    }

    impl<T: Plain> Holder for Column<T> {
        type Element = T;
        const IS_SHARED: bool = false;

        fn column(&self) -> &Self {
            self
        }
    }

    impl<T: Plain> Holder for Arc<Column<T>> {
        type Element = T;
        const IS_SHARED: bool = true;

        fn column(&self) -> &Column<T> {
            self
        }
    }
}

impl<T: Plain> Column<T> {
    fn new(values: Storage<T>) -> Self {
        Self {
            shape: vec![values.get().len()],
            values,
            validity: None,
            array_offset: 0,
            null_count: None,
        }
    }

    /// Its extents, outermost first. A scalar has none.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// Gives the same elements another shape.
    ///
    /// # Errors
    ///
    /// If the shape has another number of elements.
    pub fn reshape(&mut self, shape: &[usize]) -> Result<()> {
        if element_count(shape) != Some(self.len()) {
            return Err(Error::ColumnMismatch {
                operation: Operation::new("reshape"),
                len: self.len(),
                reason: format!("the shape is {shape:?}"),
            });
        }
        self.shape = shape.into();
        Ok(())
    }

    /// Whether its producer allows only reading.
    pub fn is_read_only(&self) -> bool {
        matches!(&self.values, Storage::Imported(values) if values.is_read_only())
    }

    /// The elements, for writing.
    ///
    /// # Errors
    ///
    /// If they are read-only.
    pub fn try_mut(&mut self) -> Result<&mut Slice<T>> {
        self.values.try_mut()
    }

    /// The elements and the validity bitmap, both for writing.
    ///
    /// # Errors
    ///
    /// If they are read-only.
    pub fn try_mut_with_validity(&mut self) -> Result<(&mut Slice<T>, Option<&mut Slice<u8>>)> {
        let validity = self.validity.as_mut().map(Storage::try_mut).transpose()?;
        self.null_count = None;
        Ok((self.values.try_mut()?, validity))
    }

    /// The bitmap, if elements may be null. Element `i` is valid if bit `validity_offset() + i` is
    /// set, counting from the least significant bit of the first byte.
    pub fn validity(&self) -> Option<&Slice<u8>> {
        self.validity.as_ref().map(Storage::get)
    }

    /// The bit of the bitmap's first byte that stands for the first element.
    pub fn validity_offset(&self) -> usize {
        self.array_offset % 8
    }

    /// How many elements are null, if that is known: there is no bitmap, an imported array said so,
    /// or [`set_null_count`](Self::set_null_count) did.
    pub fn null_count(&self) -> Option<usize> {
        match self.validity {
            Some(_) => self.null_count,
            None => Some(0),
        }
    }

    /// Says how many elements are null, for an Arrow export. Counting them would make the host wait,
    /// and some consumers, such as cuDF, take an unknown count for none.
    ///
    /// The count is forgotten when the bitmap is replaced or borrowed for writing.
    ///
    /// ```
    /// # let stream = kernelbind::Device::new(0)?.new_stream()?;
    /// let mut column = kernelbind::Column::from(stream.upload(&[7, 0, 9])?);
    /// column.set_validity(stream.upload(&[0b101u8])?)?;
    /// column.set_null_count(1)?;
    /// assert_eq!(column.null_count(), Some(1));
    /// # Ok::<(), kernelbind::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the count exceeds the length, or is not zero and there is no bitmap.
    pub fn set_null_count(&mut self, count: usize) -> Result<()> {
        let reason = if count > self.len() {
            format!("the null count is {count}")
        } else if count > 0 && self.validity.is_none() {
            format!("it has no validity bitmap for {count} nulls; call `set_validity` first")
        } else {
            self.null_count = Some(count);
            return Ok(());
        };
        Err(Error::ColumnMismatch {
            operation: Operation::new("set_null_count"),
            len: self.len(),
            reason,
        })
    }

    /// Sets or replaces the validity bitmap. Its first bit stands for the first element.
    ///
    /// # Errors
    ///
    /// If it is too short, or on another device.
    pub fn set_validity(&mut self, bitmap: Buffer<u8>) -> Result<(), ErrorWith<Buffer<u8>>> {
        const OPERATION: Operation = Operation::new("set_validity");
        if let Err(error) = (self.device().0).expect(&OPERATION, "bitmap", bitmap.device().0) {
            return Err(ErrorWith::new(error, bitmap));
        }
        if bitmap.len() < self.len().div_ceil(8) {
            let error = Error::ColumnMismatch {
                operation: OPERATION,
                len: self.len(),
                reason: format!("the bitmap has only {} bits", 8 * bitmap.len()),
            };
            return Err(ErrorWith::new(error, bitmap));
        }
        self.validity = Some(Storage::Owned(bitmap));
        self.array_offset = 0;
        self.null_count = None;
        Ok(())
    }
}

/// How many elements a shape has, unless that or one of its strides overflows an `isize`.
pub(super) fn element_count(shape: &[usize]) -> Option<usize> {
    let multiply =
        |count: isize, &extent: &usize| count.checked_mul(extent.max(1).try_into().ok()?);
    let count = shape.iter().try_fold(1, multiply)?.cast_unsigned();
    Some(if shape.contains(&0) { 0 } else { count })
}

impl<T: Plain> Storage<T> {
    fn get(&self) -> &Slice<T> {
        match self {
            Self::Owned(buffer) => buffer,
            Self::Imported(imported) => imported,
        }
    }

    fn try_mut(&mut self) -> Result<&mut Slice<T>> {
        match self {
            Self::Owned(buffer) => Ok(buffer),
            Self::Imported(imported) => imported.try_mut(),
        }
    }
}

impl<T: Plain> Resources for Storage<T> {
    fn lend<'a>(&'a self, loans: &mut Loans<'a>) {
        self.get().lend(loans);
    }

    fn lend_mut<'a>(&'a mut self, loans: &mut Loans<'a>) {
        match self {
            Self::Owned(buffer) => buffer.lend_mut(loans),
            Self::Imported(imported) => imported.lend_mut(loans),
        }
    }
}

impl<T: Plain> Resources for Column<T> {
    fn lend<'a>(&'a self, loans: &mut Loans<'a>) {
        self.values.lend(loans);
        self.validity.lend(loans);
    }

    fn lend_mut<'a>(&'a mut self, loans: &mut Loans<'a>) {
        self.values.lend_mut(loans);
        self.validity.lend_mut(loans);
    }
}

impl<T: Plain> From<Buffer<T>> for Column<T> {
    fn from(values: Buffer<T>) -> Self {
        Self::new(Storage::Owned(values))
    }
}

impl<T: Plain> From<Imported<T>> for Column<T> {
    fn from(values: Imported<T>) -> Self {
        Self::new(Storage::Imported(values))
    }
}

impl<T: Plain> Deref for Column<T> {
    type Target = Slice<T>;

    fn deref(&self) -> &Slice<T> {
        self.values.get()
    }
}

impl<T: Plain> fmt::Debug for Column<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Column")
            .field("values", &self.values.get())
            .field("shape", &self.shape)
            .field("validity", &self.validity())
            .finish_non_exhaustive()
    }
}
