//! Memory that is allocated in a capture.
//!
//! It is allocated at once, from the usual pool. If its buffer is dropped before the capture ends,
//! the graph keeps it. Otherwise the buffer is like any other, and has to be among the resources.

use std::collections::{HashMap, VecDeque};
use std::ptr;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, Weak};

use super::node::Recorded;
use crate::device::{Block, BlockOwner};
use crate::error::Result;
use crate::order::{Mode, OwnedAccess};
use crate::sync::lock;

/// Reuse orders nodes that could have run side by side, which is not worth it for less than this.
const SMALLEST_REUSED: usize = 1 << 20;

/// The blocks that one graph owns.
#[derive(Default)]
pub struct Arena(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    is_closed: bool,
    entries: Vec<Entry>,
    /// The entries that can serve another buffer, by size and pool, oldest first.
    spare: HashMap<(usize, usize), VecDeque<usize>>,
}

struct Entry {
    block: Arc<Block>,
    pool: &'static dyn BlockOwner,
    first_generation: u64,
    has_buffer: bool,
    /// How many nodes there were when it last passed from one buffer to another.
    reused_at: Option<usize>,
}

/// Takes back the block of one entry.
struct EntryOwner {
    arena: Weak<Mutex<State>>,
    index: usize,
    pool: &'static dyn BlockOwner,
}

/// What the end of a capture found.
pub struct Closed {
    /// The blocks that the graph owns, which last as long as the arena.
    pub owned: Vec<OwnedAccess>,
    /// Blocks whose buffers outlive the capture but served temporaries first, each with the number of
    /// nodes that came before its last buffer.
    pub inherited: Vec<(Arc<Block>, usize)>,
}

fn spare_key(size: usize, pool: &'static dyn BlockOwner) -> (usize, usize) {
    (size, ptr::from_ref(pool).addr())
}

impl Arena {
    /// A block of a dropped temporary, or else a new one. The graph has `node_count` nodes so far.
    pub fn allocate(
        &self,
        size: usize,
        pool: &'static dyn BlockOwner,
        new_block: &dyn Fn() -> Result<Arc<Block>>,
        node_count: usize,
    ) -> Result<(Arc<Block>, Arc<dyn BlockOwner>)> {
        let index = match self.reuse(size, pool, node_count) {
            Some(index) => index,
            None => self.add(new_block()?, pool),
        };
        let owner = EntryOwner {
            arena: Arc::downgrade(&self.0),
            index,
            pool,
        };
        let block = Arc::clone(&lock(&self.0).entries[index].block);
        Ok((block, Arc::new(owner)))
    }

    fn reuse(
        &self,
        size: usize,
        pool: &'static dyn BlockOwner,
        node_count: usize,
    ) -> Option<usize> {
        let mut state = lock(&self.0);
        let index = state.spare.get_mut(&spare_key(size, pool))?.pop_front()?;
        state.entries[index].has_buffer = true;
        state.entries[index].reused_at = Some(node_count);
        Some(index)
    }

    fn add(&self, block: Arc<Block>, pool: &'static dyn BlockOwner) -> usize {
        let entries = &mut lock(&self.0).entries;
        entries.push(Entry {
            first_generation: block.allocation.generation.load(Relaxed),
            block,
            pool,
            has_buffer: true,
            reused_at: None,
        });
        entries.len() - 1
    }

    /// Ends the capture. In `nodes`, the buffers that had a block in turn come to count as its last one.
    pub fn close(&self, nodes: &mut [Recorded]) -> Closed {
        let mut state = lock(&self.0);
        state.is_closed = true;

        let mut generations = HashMap::new();
        let mut closed = Closed {
            owned: Vec::new(),
            inherited: Vec::new(),
        };
        for entry in &state.entries {
            let whole = OwnedAccess::new("resources", entry.block.span(), Mode::Write);
            generations.insert(whole.memory(), (entry.first_generation, whole.generation));
            if !entry.has_buffer {
                closed.owned.push(whole);
            } else if let Some(node_count) = entry.reused_at {
                closed
                    .inherited
                    .push((Arc::clone(&entry.block), node_count));
            }
        }
        state.entries.retain(|entry| !entry.has_buffer);

        for access in nodes.iter_mut().flat_map(|node| &mut node.accesses) {
            if let Some(&(first, last)) = generations.get(&access.memory())
                && access.generation.wrapping_sub(first) <= last.wrapping_sub(first)
            {
                access.generation = last;
            }
        }
        closed
    }
}

impl Drop for State {
    fn drop(&mut self) {
        for entry in self.entries.drain(..).filter(|entry| !entry.has_buffer) {
            entry.pool.take_back(entry.block);
        }
    }
}

impl BlockOwner for EntryOwner {
    fn take_back(&self, block: Arc<Block>) {
        if let Some(arena) = self.arena.upgrade()
            && let state = &mut *lock(&arena)
            && !state.is_closed
        {
            state.entries[self.index].has_buffer = false;
            if block.size >= SMALLEST_REUSED {
                let key = spare_key(block.size, self.pool);
                state.spare.entry(key).or_default().push_back(self.index);
            }
            return;
        }
        self.pool.take_back(block);
    }
}
