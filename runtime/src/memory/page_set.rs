//! Pages that are owned and tracked together.
//!
//! Each set has an allocation record of its own, although the memory is the pool's. A launch accesses
//! all of that record, which costs the same for any number of pages. A view of one page accesses the
//! page's bytes of it. When pages change hands, the set that gets them inherits the unfinished uses of
//! the set that had them.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::slice::Region;
use super::{PagePool, View, ViewMut};
use crate::device::{Block, StreamSlots};
use crate::error::{Error, Operation, Result};
use crate::order::{Access, Clock, Mode, OwnedAccess, Span};

/// Some pages of a [`PagePool`], in order, which a launch reads or writes as one unit.
///
/// A set can move between threads. Dropping it gives its pages back and never blocks: the next set that
/// gets one of them is ordered behind this set's queued work. Several requests share a prefix for reading
/// through an `Arc<PageSet<T>>`.
///
/// ```
/// # let stream = kernelbind::Device::new(0)?.new_stream()?;
/// let pool = kernelbind::PagePool::new(stream.zeros::<u32>(8 * 2)?, 2)?;
/// let mut request = pool.new_set();
/// request.grow(2)?;
/// stream.fill(&mut request.page_mut(1), 7)?;
/// let table = stream.upload(request.pages())?; // for a kernel
/// assert_eq!(stream.download(&request.page(1))?, [7, 7]);
/// # Ok::<(), kernelbind::Error>(())
/// ```
pub struct PageSet<T> {
    pool: PagePool<T>,
    pages: Vec<u32>,
    /// It covers the pool's addresses, and owns none of them.
    block: Arc<Block>,
    /// All of `block`.
    span: Span,
}

impl<T> PageSet<T> {
    pub(super) fn new(pool: PagePool<T>) -> Self {
        let buffer = &pool.0.buffer;
        let mut block = Block::new(buffer.device().0, false, buffer.address(), buffer.size());
        block.allocation.page_pool = Some(Box::new(buffer.span()));
        let block = Arc::new(block);
        Self {
            pool,
            pages: Vec::new(),
            span: block.span(),
            block,
        }
    }

    /// The pool that its pages come from.
    pub fn pool(&self) -> &PagePool<T> {
        &self.pool
    }

    /// The numbers of its pages, for a kernel's table.
    pub fn pages(&self) -> &[u32] {
        &self.pages
    }

    /// The number of pages.
    pub fn len(&self) -> usize {
        self.pages.len()
    }

    /// Whether it has no pages.
    pub fn is_empty(&self) -> bool {
        self.pages.is_empty()
    }

    /// Adds `count` pages at the end. They hold what was last written to them. This makes no driver call.
    ///
    /// # Errors
    ///
    /// [`Error::OutOfPages`], and then the set is as it was.
    pub fn grow(&mut self, count: usize) -> Result<()> {
        let earlier_uses = self.pool.0.take(count, &mut self.pages)?;
        self.span.inherit(&earlier_uses);
        Ok(())
    }

    /// Keeps the first `len` pages, and gives the others back to the pool.
    pub fn truncate(&mut self, len: usize) {
        if len < self.len() {
            let uses = self.lose_pages();
            self.pool.0.give_back(&self.pages[len..], uses);
            self.pages.truncate(len);
        }
    }

    /// Moves the pages from index `at` on to a new set. What stays can then be shared as a prefix.
    ///
    /// # Panics
    ///
    /// If `at` is past the end.
    #[track_caller]
    #[must_use = "`truncate` gives pages back"]
    pub fn split_off(&mut self, at: usize) -> Self {
        let mut rest = self.pool.new_set();
        rest.pages = self.pages.split_off(at);
        if !rest.is_empty() {
            rest.span.inherit(&self.lose_pages());
        }
        rest
    }

    /// Moves all pages of `other` to the end of this set.
    ///
    /// # Errors
    ///
    /// If the two are of different pools.
    pub fn append(&mut self, other: &mut Self) -> Result<()> {
        if !Arc::ptr_eq(&self.pool.0, &other.pool.0) {
            return Err(Error::Pages {
                operation: Operation::new("joining page sets"),
                reason: "the two sets are of different pools".into(),
            });
        }
        if !other.is_empty() {
            self.span.inherit(&other.lose_pages());
            self.pages.append(&mut other.pages);
        }
        Ok(())
    }

    /// The set's page at `index`, as a slice for copies and kernels. Work on it is ordered against work
    /// on the whole set.
    ///
    /// # Panics
    ///
    /// If `index` is out of bounds, or the pool has several [planes](PagePool::with_planes).
    #[track_caller]
    pub fn page(&self, index: usize) -> View<'_, T> {
        self.page_in(self.only_plane(), index)
    }

    /// Like [`page`](Self::page), for writing.
    #[track_caller]
    pub fn page_mut(&mut self, index: usize) -> ViewMut<'_, T> {
        self.page_in_mut(self.only_plane(), index)
    }

    /// What the set's page at `index` has in one [plane](PagePool::with_planes).
    ///
    /// # Panics
    ///
    /// If `plane` or `index` is out of bounds.
    #[track_caller]
    pub fn page_in(&self, plane: usize, index: usize) -> View<'_, T> {
        View::of(self.region(plane, index))
    }

    /// Like [`page_in`](Self::page_in), for writing.
    #[track_caller]
    pub fn page_in_mut(&mut self, plane: usize, index: usize) -> ViewMut<'_, T> {
        ViewMut::of(self.region(plane, index))
    }

    #[track_caller]
    fn only_plane(&self) -> usize {
        let planes = self.pool.0.planes;
        assert!(
            planes == 1,
            "the pool has {planes} planes; name one with `page_in` or `page_in_mut`"
        );
        0
    }

    #[track_caller]
    fn region(&self, plane: usize, index: usize) -> Region {
        let pool = &self.pool.0;
        let Some(&page) = self.pages.get(index) else {
            panic!("there is no page {index} in a set of {}", self.len());
        };
        let start = pool.start_of(plane, page);
        let all = Region {
            span: self.span.as_part(),
            address: self.block.address(),
            len: pool.buffer.len(),
            generation: self.block.allocation.generation.load(Relaxed),
        };
        all.part::<T>(start..start + pool.page_len)
    }

    /// Returns what the pages' next owner must follow. A graph that uses one of the set's pages by its
    /// address is refused from now on.
    fn lose_pages(&mut self) -> Clock {
        self.block.next_generation();
        let uses = self.block.allocation.unfinished(&StreamSlots);
        // A stream records no event for an operation whose stamps the next one replaces on the fast
        // path. These stamps are about to be copied, so the set's next access must take the slow path.
        self.span.inherit(&uses);
        uses
    }

    /// What a graph keeps of a borrow of it.
    pub(crate) fn loan(&self, mode: Mode) -> OwnedAccess {
        OwnedAccess::new("resources", self.span, mode)
    }

    pub(crate) fn reading(&self, argument: &'static str) -> Access<'_> {
        Access::new(argument, &self.span, Mode::Read)
    }

    pub(crate) fn writing(&mut self, argument: &'static str) -> Access<'_> {
        Access::new(argument, &self.span, Mode::Write)
    }
}

impl<T> Drop for PageSet<T> {
    fn drop(&mut self) {
        let uses = self.block.allocation.unfinished(&StreamSlots);
        self.pool.0.give_back(&self.pages, uses);
    }
}

impl<T> fmt::Debug for PageSet<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("PageSet").field(&self.pages).finish()
    }
}
