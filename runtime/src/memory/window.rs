//! Memory in rows, and copies of rectangles.

use std::ops::{Deref, DerefMut, Range, RangeBounds};

use super::slice::{Location, Slice, resolve};
use super::{Buffer, View, ViewMut};
use crate::driver::{Rows, Transfer};
use crate::error::{Error, Operation, Result};
use crate::plain::Plain;
use crate::recorder::trace;
use crate::stream::Stream;

/// Each row of a pitched buffer starts at a multiple of this many bytes.
const ROW_ALIGNMENT: usize = 256;

/// A device buffer of rows, each padded so that the next is aligned.
///
/// It dereferences to the whole [`Slice`], padding included, for kernels that take the pitch.
///
/// ```
/// # let stream = kernelbind::Device::new(0)?.new_stream()?;
/// let mut image = stream.pitched_zeros::<u8>(3, 2)?;
/// stream.upload_2d(&[1, 2, 3, 4, 5, 6], 3, &mut image.window_mut(.., ..)?)?;
/// assert_eq!((image.width(), image.height(), image.pitch()), (3, 2, 256));
/// # Ok::<(), kernelbind::Error>(())
/// ```
#[derive(Debug)]
pub struct Pitched<T> {
    buffer: Buffer<T>,
    layout: Layout,
}

/// A rectangle of elements in rows, through a [`View`] or a [`ViewMut`].
///
/// The recorder treats it as everything from its first element to its last.
///
/// ```
/// # let stream = kernelbind::Device::new(0)?.new_stream()?;
/// let matrix = stream.upload(&[1u32, 2, 3, 4, 5, 6])?; // two rows of three
/// let mut corner = [0; 4];
/// stream.download_2d(&matrix.window_with_pitch(3, 1..3, 0..2)?, &mut corner, 2)?;
/// assert_eq!(corner, [2, 3, 5, 6]);
/// # Ok::<(), kernelbind::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Window<V> {
    view: V,
    layout: Layout,
}

/// In elements.
#[derive(Clone, Copy, Debug)]
struct Layout {
    width: usize,
    height: usize,
    pitch: usize,
}

impl Layout {
    /// All the whole rows of `len` elements.
    fn dense(len: usize, pitch: usize) -> Self {
        Self {
            width: pitch,
            height: len.checked_div(pitch).unwrap_or(0),
            pitch,
        }
    }

    /// A rectangle within this one, and the elements from its first to its last.
    fn cut(
        self,
        columns: impl RangeBounds<usize>,
        rows: impl RangeBounds<usize>,
    ) -> Result<(Self, Range<usize>)> {
        let Self {
            width,
            height,
            pitch,
        } = self;
        match (resolve(columns, width), resolve(rows, height)) {
            ((_, Some(columns)), (_, Some(rows))) => {
                let empty = columns.is_empty() || rows.is_empty();
                let elements = if empty {
                    0..0
                } else {
                    rows.start * pitch + columns.start..(rows.end - 1) * pitch + columns.end
                };
                Ok((
                    Self {
                        width: columns.len(),
                        height: rows.len(),
                        pitch,
                    },
                    elements,
                ))
            }
            ((columns, _), (rows, _)) => Err(Error::Window {
                columns,
                rows,
                width,
                height,
            }),
        }
    }

    /// Checks that `len` elements on the host hold this rectangle in rows that are `pitch` apart.
    fn on_host<T>(self, host: *const T, len: usize, pitch: usize) -> Result<Rows> {
        let last_row_starts = len.checked_sub(self.width).filter(|_| self.width <= pitch);
        let height = last_row_starts.map_or(0, |start| start / pitch.max(1) + 1);
        if self.width > 0 && height < self.height {
            return Err(Error::Window {
                columns: 0..self.width as u128,
                rows: 0..self.height as u128,
                width: pitch,
                height,
            });
        }
        Ok(Rows {
            on_host: true,
            address: host.expose_provenance() as u64,
            pitch: self.pitch_bytes::<T>(pitch),
        })
    }

    /// A window of no rows may have any width, however large.
    fn row_bytes<T>(self) -> usize {
        if self.height == 0 {
            0
        } else {
            self.width * size_of::<T>()
        }
    }

    /// The bytes from one row to the next, for rows that are `pitch` elements apart. With one row or no
    /// columns the pitch is unused, and has not been bounded by any length.
    fn pitch_bytes<T>(self, pitch: usize) -> usize {
        if self.height > 1 && self.width > 0 {
            pitch * size_of::<T>()
        } else {
            self.row_bytes::<T>()
        }
    }

    fn copy<T>(self, from: Rows, to: Rows) -> Transfer {
        Transfer::Copy {
            from,
            to,
            width: self.row_bytes::<T>(),
            height: self.height,
        }
    }

    fn rows<T, L>(self, slice: &Slice<T, L>) -> Rows {
        Rows {
            on_host: slice.region.span.allocation().on_host,
            address: slice.address(),
            pitch: self.pitch_bytes::<T>(self.pitch),
        }
    }

    fn view<T, L>(
        self,
        slice: &Slice<T, L>,
        columns: impl RangeBounds<usize>,
        rows: impl RangeBounds<usize>,
    ) -> Result<Window<View<'_, T, L>>> {
        let (layout, elements) = self.cut(columns, rows)?;
        Ok(Window {
            view: slice.slice(elements),
            layout,
        })
    }

    fn view_mut<T, L>(
        self,
        slice: &mut Slice<T, L>,
        columns: impl RangeBounds<usize>,
        rows: impl RangeBounds<usize>,
    ) -> Result<Window<ViewMut<'_, T, L>>> {
        let (layout, elements) = self.cut(columns, rows)?;
        Ok(Window {
            view: slice.slice_mut(elements),
            layout,
        })
    }
}

impl<T> Pitched<T> {
    /// Elements in a row, without the padding.
    pub fn width(&self) -> usize {
        self.layout.width
    }

    /// The number of rows.
    pub fn height(&self) -> usize {
        self.layout.height
    }

    /// Elements from the start of one row to the start of the next.
    pub fn pitch(&self) -> usize {
        self.layout.pitch
    }

    /// Some columns of some rows, or an error if they are out of bounds.
    pub fn window(
        &self,
        columns: impl RangeBounds<usize>,
        rows: impl RangeBounds<usize>,
    ) -> Result<Window<View<'_, T>>> {
        self.layout.view(&self.buffer, columns, rows)
    }

    /// Like [`window`](Self::window), for writing.
    pub fn window_mut(
        &mut self,
        columns: impl RangeBounds<usize>,
        rows: impl RangeBounds<usize>,
    ) -> Result<Window<ViewMut<'_, T>>> {
        self.layout.view_mut(&mut self.buffer, columns, rows)
    }
}

impl<T> Deref for Pitched<T> {
    type Target = Slice<T>;

    fn deref(&self) -> &Slice<T> {
        &self.buffer
    }
}

impl<T> DerefMut for Pitched<T> {
    fn deref_mut(&mut self) -> &mut Slice<T> {
        &mut self.buffer
    }
}

impl<T, L> Slice<T, L> {
    /// Like [`Pitched::window`], taking the slice as whole rows of `pitch` elements.
    pub fn window_with_pitch(
        &self,
        pitch: usize,
        columns: impl RangeBounds<usize>,
        rows: impl RangeBounds<usize>,
    ) -> Result<Window<View<'_, T, L>>> {
        Layout::dense(self.len(), pitch).view(self, columns, rows)
    }

    /// Like [`window_with_pitch`](Self::window_with_pitch), for writing.
    pub fn window_with_pitch_mut(
        &mut self,
        pitch: usize,
        columns: impl RangeBounds<usize>,
        rows: impl RangeBounds<usize>,
    ) -> Result<Window<ViewMut<'_, T, L>>> {
        Layout::dense(self.len(), pitch).view_mut(self, columns, rows)
    }
}

impl<V> Window<V> {
    /// The number of columns.
    pub fn width(&self) -> usize {
        self.layout.width
    }

    /// The number of rows.
    pub fn height(&self) -> usize {
        self.layout.height
    }
}

impl Stream {
    /// Allocates `height` rows of `width` zeroed elements, each aligned to 256 bytes.
    ///
    /// # Errors
    ///
    /// As for [`zeros`](Self::zeros).
    #[track_caller]
    pub fn pitched_zeros<T: Plain>(&self, width: usize, height: usize) -> Result<Pitched<T>> {
        let _site = trace::called();
        let step =
            (ROW_ALIGNMENT >> size_of::<T>().trailing_zeros().min(ROW_ALIGNMENT.ilog2())).max(1);
        // A size that saturates is too large to allocate in any case.
        let pitch = width.div_ceil(step).saturating_mul(step);
        Ok(Pitched {
            buffer: self.zeros(pitch.saturating_mul(height))?,
            layout: Layout {
                width,
                height,
                pitch,
            },
        })
    }

    /// Queues a copy between two windows, each on the device or in pinned memory. If both are
    /// pinned, the driver copies on the host, and this returns only when it has.
    ///
    /// # Errors
    ///
    /// If they differ in width or height, or one is on another device.
    #[track_caller]
    pub fn copy_2d<T: Plain, A: Location, B: Location>(
        &self,
        from: &Window<View<'_, T, A>>,
        to: &mut Window<ViewMut<'_, T, B>>,
    ) -> Result<()> {
        let _site = trace::called();
        const OPERATION: Operation = Operation::new("copy_2d");
        let size = (from.width(), from.height());
        if size != (to.width(), to.height()) {
            return Err(Error::WindowMismatch {
                operation: OPERATION,
                from: size,
                to: (to.width(), to.height()),
            });
        }
        let (source, target) = (from.layout.rows(&from.view), to.layout.rows(&to.view));
        let copy = to.layout.copy::<T>(source, target);
        let accesses = [from.view.reading("from"), to.view.writing("to")];
        // SAFETY: each window's rows lie within its view, and the borrows rule out overlap.
        unsafe { self.transfer(&OPERATION, &accesses, copy) }
    }

    /// Fills a window from rows on the host that are `pitch` elements apart. They have been read
    /// when this returns.
    ///
    /// # Errors
    ///
    /// If `from` has too few rows or too narrow ones, or `to` is on another device.
    #[track_caller]
    pub fn upload_2d<T: Plain>(
        &self,
        from: &[T],
        pitch: usize,
        to: &mut Window<ViewMut<'_, T>>,
    ) -> Result<()> {
        let _site = trace::called();
        let layout = to.layout;
        let (source, target) = (
            layout.on_host(from.as_ptr(), from.len(), pitch)?,
            layout.rows(&to.view),
        );
        const OPERATION: Operation = Operation::new("upload_2d");
        let copy = layout.copy::<T>(source, target);
        // SAFETY: both sides hold the rectangle.
        unsafe { self.copy_from_host(&OPERATION, copy, size_of_val(from), &mut to.view) }
    }

    /// Waits for a window, and copies it to rows on the host that are `pitch` elements apart.
    ///
    /// # Errors
    ///
    /// As for [`upload_2d`](Self::upload_2d), and if earlier work fails.
    #[track_caller]
    pub fn download_2d<T: Plain>(
        &self,
        from: &Window<View<'_, T>>,
        to: &mut [T],
        pitch: usize,
    ) -> Result<()> {
        let _site = trace::called();
        let layout = from.layout;
        let (source, target) = (
            layout.rows(&from.view),
            layout.on_host(to.as_mut_ptr(), to.len(), pitch)?,
        );
        // SAFETY: both sides hold the rectangle.
        unsafe {
            self.copy_to_host(
                &Operation::new("download_2d"),
                from.view.reading("from"),
                layout.copy::<T>(source, target),
            )
        }
    }
}
