//! A pool's accounts, and the blocks that it keeps for reuse. Nothing here calls the driver.
//!
//! A block is reused only at exactly its size, so no memory is lost to rounding and tools that
//! check bounds see each buffer's true end.

use std::collections::VecDeque;
use std::sync::Arc;

use super::block::Block;
use crate::order::{Clock, StreamIndex};

const DEFAULT_LIMIT: usize = 256 << 20;

/// Few enough that a search of all of them costs less than asking the driver.
const MOST_BLOCKS: usize = 256;

pub(super) struct Cache {
    /// Bytes in live buffers.
    pub used: usize,
    /// Bytes in `blocks`.
    pub cached: usize,
    pub limit: usize,
    pub budget: Option<usize>,
    /// With their sizes, oldest first.
    blocks: VecDeque<(usize, Arc<Block>)>,
}

impl Cache {
    pub fn new() -> Self {
        Self {
            used: 0,
            cached: 0,
            limit: DEFAULT_LIMIT,
            budget: None,
            blocks: VecDeque::new(),
        }
    }

    /// Takes the newest block of `size` that `slot` can use with no wait. Failing that, returns the
    /// uses that the oldest such block still waits on.
    ///
    /// A block that other streams may still be using would be safe too, since it keeps its history,
    /// but it would tie the new buffer to work that has nothing to do with it.
    #[inline]
    pub fn take(&mut self, size: usize, slot: StreamIndex) -> Result<Arc<Block>, Option<Clock>> {
        let mut busy = None;
        for (index, (_, block)) in self
            .blocks
            .iter()
            .enumerate()
            .rev()
            .filter(|(_, block)| block.0 == size)
        {
            let uses = block.allocation.unfinished();
            if uses.stamps().iter().all(|stamp| stamp.stream == slot) {
                return Ok(self.remove(index));
            }
            busy = Some(uses);
        }
        Err(busy)
    }

    #[inline]
    pub fn put(&mut self, block: Arc<Block>) {
        self.cached += block.size;
        self.blocks.push_back((block.size, block));
    }

    /// How many bytes the cache may hold now.
    #[inline]
    pub fn room(&self) -> usize {
        self.budget.map_or(self.limit, |budget| {
            self.limit.min(budget.saturating_sub(self.used))
        })
    }

    /// The oldest block, if the cache holds too much.
    #[inline]
    pub fn take_surplus(&mut self) -> Option<Arc<Block>> {
        (self.cached > self.room() || self.blocks.len() > MOST_BLOCKS).then(|| self.remove(0))
    }

    pub fn take_all(&mut self) -> Vec<Arc<Block>> {
        self.cached = 0;
        self.blocks.drain(..).map(|(_, block)| block).collect()
    }

    #[inline]
    fn remove(&mut self, index: usize) -> Arc<Block> {
        let (size, block) = self.blocks.remove(index).expect("the index is of a block");
        self.cached -= size;
        block
    }
}
