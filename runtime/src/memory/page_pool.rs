//! A buffer that is handed out in pages.

use std::collections::VecDeque;
use std::fmt;
use std::sync::{Arc, Mutex};

use super::{Buffer, DevicePtr, PageSet};
use crate::device::StreamSlots;
use crate::error::{Error, ErrorWith, Operation, Result};
use crate::order::{Clock, EventLogs};
use crate::stream::Device;
use crate::sync::lock;

/// A paged cache: one buffer whose pages belong to [`PageSet`]s, such as one for each request.
///
/// A kernel takes the pool's [`base`](Self::base) and a table of page numbers, and the launch lists
/// the sets in [`Pointees`](crate::Pointees). Launches on different sets do not order each other.
/// Clones are handles to the same pool. The buffer is dropped with the last handle or set.
///
/// ```
/// # let stream = kernelbind::Device::new(0)?.new_stream()?;
/// let pool = kernelbind::PagePool::new(stream.zeros::<f32>(64 * 16)?, 16)?;
/// let mut request = pool.new_set();
/// request.grow(3)?;
/// assert_eq!((pool.free_page_count(), pool.page_count()), (61, 64));
/// drop(request);
/// assert_eq!(pool.free_page_count(), 64);
/// # Ok::<(), kernelbind::Error>(())
/// ```
pub struct PagePool<T>(pub(super) Arc<Shared<T>>);

pub(super) struct Shared<T> {
    pub buffer: Buffer<T>,
    pub page_len: usize,
    pub page_count: usize,
    pub planes: usize,
    free: Mutex<FreePages>,
}

/// The pages that no set has. The longest free goes first, since its uses are the likeliest to be over.
struct FreePages {
    pages: VecDeque<u32>,
    /// Those pages in runs, each with its length and the operations that may still be using it.
    runs: VecDeque<(usize, Clock)>,
    /// The unfinished uses of all sets, up to when they last gave pages back.
    all_uses: Clock,
}

impl<T> PagePool<T> {
    /// Divides `buffer` into pages of `page_len` elements. Page `p` starts at element `p * page_len`.
    ///
    /// # Errors
    ///
    /// If the buffer is not a whole number of pages. The error hands the buffer back.
    pub fn new(buffer: Buffer<T>, page_len: usize) -> Result<Self, ErrorWith<Buffer<T>>> {
        Self::with_planes(buffer, 1, page_len)
    }

    /// For a cache that has an array of pages for each layer's keys and another for its values. Such an
    /// array is a *plane*. The planes lie end to end, and a page has `page_len` elements in each.
    ///
    /// # Errors
    ///
    /// As for [`new`](Self::new).
    pub fn with_planes(
        buffer: Buffer<T>,
        planes: usize,
        page_len: usize,
    ) -> Result<Self, ErrorWith<Buffer<T>>> {
        let page_count = match count_pages(&buffer, planes, page_len) {
            Ok(page_count) => page_count,
            Err(reason) => {
                let operation = Operation::new("making a page pool");
                return Err(ErrorWith::new(Error::Pages { operation, reason }, buffer));
            }
        };
        let mut buffer = buffer;
        let earlier_uses = buffer.writing("buffer").unfinished(&StreamSlots);
        let free = FreePages {
            pages: (0..page_count as u32).collect(),
            runs: [(page_count, earlier_uses)].into(),
            all_uses: Clock::default(),
        };
        Ok(Self(Arc::new(Shared {
            buffer,
            page_len,
            page_count,
            planes,
            free: Mutex::new(free),
        })))
    }

    /// A set with no pages yet.
    pub fn new_set(&self) -> PageSet<T> {
        PageSet::new(self.clone())
    }

    /// The address of page 0, from which a kernel finds the others.
    pub fn base(&self) -> DevicePtr<T> {
        self.0.buffer.device_ptr()
    }

    /// The address of page 0 in one [plane](Self::with_planes).
    ///
    /// # Panics
    ///
    /// If there is no such plane.
    #[track_caller]
    pub fn plane_base(&self, plane: usize) -> DevicePtr<T> {
        let start = self.0.start_of(plane, 0);
        self.0.buffer.slice(start..).device_ptr()
    }

    /// The number of elements that a page has in each plane.
    pub fn page_len(&self) -> usize {
        self.0.page_len
    }

    /// The number of pages, free or not.
    pub fn page_count(&self) -> usize {
        self.0.page_count
    }

    /// The number of pages that no set has.
    pub fn free_page_count(&self) -> usize {
        lock(&self.0.free).pages.len()
    }

    /// The device that holds it.
    pub fn device(&self) -> Device {
        self.0.buffer.device()
    }
}

fn count_pages<T>(buffer: &Buffer<T>, planes: usize, page_len: usize) -> Result<usize, String> {
    let len = buffer.len();
    let per_page = planes.saturating_mul(page_len);
    if per_page == 0 || size_of::<T>() == 0 {
        return Err("a page must have at least one byte".into());
    }
    if len == 0 {
        return Err("the buffer is empty".into());
    }
    if !len.is_multiple_of(per_page) {
        return Err(format!(
            "the buffer's {len} elements are not a whole number of pages of {per_page}"
        ));
    }
    // Kernels often take their tables as `int`.
    let page_count = len / per_page;
    if i32::try_from(page_count).is_err() {
        return Err(format!(
            "{page_count} pages cannot be numbered with an `int`; make the pages larger"
        ));
    }
    Ok(page_count)
}

impl<T> Shared<T> {
    /// The index in the buffer of a page's first element in `plane`.
    #[track_caller]
    pub fn start_of(&self, plane: usize, page: u32) -> usize {
        let planes = self.planes;
        assert!(plane < planes, "there is no plane {plane} among {planes}");
        (plane * self.page_count + page as usize) * self.page_len
    }

    /// Adds `count` free pages to `pages`, and returns the operations that may still be using them.
    pub fn take(&self, count: usize, pages: &mut Vec<u32>) -> Result<Clock> {
        let free = &mut *lock(&self.free);
        if count > free.pages.len() {
            return Err(Error::OutOfPages {
                operation: Operation::new("growing a page set"),
                requested: count,
                free: free.pages.len(),
                total: self.page_count,
            });
        }
        pages.extend(free.pages.drain(..count));
        let mut uses = Clock::default();
        let mut left = count;
        while left > 0 {
            let (run_len, run_uses) = &mut free.runs[0];
            run_uses.retain(|stamp| !StreamSlots.is_complete(stamp));
            uses.merge(run_uses);
            let taken = left.min(*run_len);
            left -= taken;
            *run_len -= taken;
            if *run_len == 0 {
                free.runs.pop_front();
            }
        }
        Ok(uses)
    }

    /// Takes back pages that `uses` may still be using.
    pub fn give_back(&self, pages: &[u32], uses: Clock) {
        let free = &mut *lock(&self.free);
        free.all_uses.merge(&uses);
        (free.all_uses).retain(|stamp| !StreamSlots.is_complete(stamp));
        if !pages.is_empty() {
            free.pages.extend(pages);
            free.runs.push_back((pages.len(), uses));
        }
    }
}

impl<T> Drop for Shared<T> {
    /// Every set has been dropped, so the buffer's free is to follow the uses of all of them.
    fn drop(&mut self) {
        self.buffer.span().inherit(&lock(&self.free).all_uses);
    }
}

// Deriving these would ask the same of `T`.
impl<T> Clone for PagePool<T> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

impl<T> fmt::Debug for PagePool<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PagePool")
            .field("page_len", &self.page_len())
            .field("page_count", &self.page_count())
            .field("free_page_count", &self.free_page_count())
            .finish_non_exhaustive()
    }
}
