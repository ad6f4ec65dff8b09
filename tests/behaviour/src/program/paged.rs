//! The part of a random program in which page sets grow, shrink and change hands.

use kernelbind::{Error, PagePool, PageSet, Result, Stream};
use rand::Rng;

use super::Program;
use crate::pages::{mix_sets, mixed_pages};

/// Few, so that pages soon pass to another set.
const PAGES: usize = 6;
const PAGE_LEN: usize = 4;
const MOST_SETS: usize = 4;

pub(super) struct Paged {
    pool: PagePool<u32>,
    sets: Vec<PageSet<u32>>,
    /// What each page of the pool must hold once all work so far has run.
    model: [[u32; PAGE_LEN]; PAGES],
}

impl Program<'_> {
    pub(super) fn on_pages(&mut self, stream: &Stream) -> Result<()> {
        let mut paged = match self.paged.take() {
            Some(paged) => paged,
            None => Paged::new(stream)?,
        };
        match self.random.random_range(0..100) {
            0..2 => return Ok(()),
            2..45 => self.move_pages(&mut paged)?,
            45..55 if stream.is_batched() => {
                // The same operations on whichever sets then have the pages.
                for _ in 0..4 {
                    stream.flush()?;
                    for kind in [0, 4, 0] {
                        self.use_pages(stream, &mut paged, kind)?;
                        self.move_pages(&mut paged)?;
                    }
                }
            }
            _ => {
                let kind = self.random.random_range(0..8);
                self.use_pages(stream, &mut paged, kind)?;
            }
        }
        self.paged = Some(paged);
        Ok(())
    }

    fn move_pages(&mut self, Paged { pool, sets, .. }: &mut Paged) -> Result<()> {
        let mut set = sets.swap_remove(self.random.random_range(0..sets.len()));
        let within = self.random.random_range(0..=set.len());
        match self.random.random_range(0..8) {
            0 => set = pool.new_set(),
            1 => set.truncate(within),
            2 if sets.len() + 1 < MOST_SETS => sets.push(set.split_off(within)),
            3 => set.append(&mut sets[0])?,
            _ => match set.grow(self.random.random_range(1..3)) {
                Err(Error::OutOfPages { .. }) => set.truncate(within / 2),
                grown => grown?,
            },
        }
        sets.push(set);
        let taken: usize = sets.iter().map(PageSet::len).sum();
        assert_eq!(taken + pool.free_page_count(), PAGES, "seed {}", self.seed);
        Ok(())
    }

    fn use_pages(&mut self, stream: &Stream, paged: &mut Paged, kind: u32) -> Result<()> {
        let Paged { sets, model, .. } = paged;
        let turn = self.random.random_range(0..sets.len());
        sets.rotate_left(turn);
        let [from, to, ..] = &mut sets[..] else {
            unreachable!("there are always two sets");
        };
        let salt = self.random.random_range(1..200);
        let pick = |set: &PageSet<u32>| {
            let index = salt as usize % set.len().max(1);
            Some((index, *set.pages().get(index)? as usize))
        };
        match (kind, pick(from), pick(to)) {
            (4, Some((source, source_page)), Some((target, target_page))) => {
                model[target_page] = model[source_page];
                stream.copy(&from.page(source), &mut to.page_mut(target))
            }
            (5, _, Some((target, page))) => {
                model[page] = [salt; PAGE_LEN];
                stream.fill(&mut to.page_mut(target), salt)
            }
            (6, Some((source, page)), _) => {
                let found = stream.download(&from.page(source))?;
                assert_eq!(found, model[page], "seed {}", self.seed);
                Ok(())
            }
            (7, ..) => {
                mixed_pages(model, salt, from.pages(), to.pages());
                let mut graph = stream.capture((&*from, to), |(from, to), stream| {
                    mix_sets(stream, 0, salt, Some(from), to)
                })?;
                graph.launch(stream)
            }
            _ => {
                mixed_pages(model, salt, from.pages(), to.pages());
                mix_sets(stream, salt % 2 * salt, salt, Some(from), to)
            }
        }
    }

    pub(super) fn check_pages(&mut self) -> Result<()> {
        let Some(Paged { pool, sets, model }) = self.paged.take() else {
            return Ok(());
        };
        drop(sets);
        let mut all = pool.new_set();
        all.grow(PAGES)?;
        for (index, &page) in all.pages().iter().enumerate() {
            let found = self.stream()?.download(&all.page(index))?;
            assert_eq!(found, model[page as usize], "seed {}", self.seed);
        }
        Ok(())
    }
}

impl Paged {
    fn new(stream: &Stream) -> Result<Self> {
        let pool = PagePool::new(stream.zeros(PAGES * PAGE_LEN)?, PAGE_LEN)?;
        Ok(Self {
            sets: vec![pool.new_set(), pool.new_set()],
            pool,
            model: Default::default(),
        })
    }
}
