//! A kernel on a paged cache, and what it must give.

use kernelbind::{DevicePtr, PagePool, PageSet, Params, Pointees, Result, Slice, Stream, kernel};

/// The argument of [`mix_pages`].
#[derive(Params)]
pub struct PagedJob<'a> {
    pool: DevicePtr<u32>,
    from: &'a Slice<u32>,
    to: &'a Slice<u32>,
    from_count: u32,
    to_count: u32,
    page_len: u32,
    salt: u32,
}

#[kernel]
unsafe extern "C" {
    /// After a delay, sets each page of `to` to `itself * 31 + salt + 7 * a page of from`, wrapping.
    #[launch(grid = 1, block = 32)]
    pub fn mix_pages(microseconds: u32, job: PagedJob<'_>, pages: Pointees);
}

impl<'a> PagedJob<'a> {
    /// A job on the pages that two tables name.
    pub fn new(pool: &PagePool<u32>, salt: u32, from: &'a Slice<u32>, to: &'a Slice<u32>) -> Self {
        Self {
            pool: pool.base(),
            from,
            to,
            from_count: from.len() as u32,
            to_count: to.len() as u32,
            page_len: pool.page_len() as u32,
            salt,
        }
    }
}

/// Runs [`mix_pages`] from one set to another of the same pool.
pub fn mix_sets(
    stream: &Stream,
    microseconds: u32,
    salt: u32,
    from: Option<&PageSet<u32>>,
    to: &mut PageSet<u32>,
) -> Result<()> {
    let from_table = stream.upload(from.map_or(&[][..], PageSet::pages))?;
    let to_table = stream.upload(to.pages())?;
    let job = PagedJob::new(to.pool(), salt, &from_table, &to_table);
    let pages = Pointees::new().read_pages(from).write_pages([to]);
    // SAFETY: the tables name only pages of the two sets.
    unsafe { mix_pages::launch(stream, (microseconds, job, pages)) }
}

/// What [`mix_pages`] does to a pool that is held as one array for each page.
pub fn mixed_pages<const LEN: usize>(pool: &mut [[u32; LEN]], salt: u32, from: &[u32], to: &[u32]) {
    for (index, &page) in to.iter().enumerate() {
        let mut input = [0; LEN];
        if !from.is_empty() {
            input = pool[from[index % from.len()] as usize];
        }
        crate::program::mixed(&mut pool[page as usize], salt, &input, None);
    }
}

/// A new set with `count` pages.
pub fn set_of(pool: &PagePool<u32>, count: usize) -> Result<PageSet<u32>> {
    let mut set = pool.new_set();
    set.grow(count)?;
    Ok(set)
}
