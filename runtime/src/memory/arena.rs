//! Memory that is allocated in a capture.
//!
//! It is allocated at once, from the usual pool. If its buffer is dropped before the capture ends,
//! the graph keeps it. Otherwise the buffer is like any other, and has to be among the resources.

use std::cell::RefCell;
use std::sync::{Arc, Mutex, Weak};

use super::block::Block;
use super::buffer::{BlockOwner, Buffer, size_of_elements};
use super::pool::Pool;
use crate::error::{Error, Operation, Result};
use crate::plain::Plain;
use crate::recorder::{Allocation, Span, capture};
use crate::stream::Stream;
use crate::sync::lock;

/// Reuse orders nodes that could have run side by side, which is not worth it for less than this.
const SMALLEST_REUSED: usize = 1 << 20;

thread_local! {
    static CURRENT: RefCell<Weak<Arena>> = const { RefCell::new(Weak::new()) };
}

/// The memory that one graph owns.
#[derive(Default)]
pub struct Arena(Mutex<State>);

#[derive(Default)]
struct State {
    is_closed: bool,
    /// Every block that was allocated, with its generation then, until the arena closes.
    born: Vec<(Arc<Block>, u64)>,
    /// Those whose buffers have been dropped, and which can serve another or cannot.
    spare: Vec<(Arc<Block>, Arc<Pool>)>,
    kept: Vec<(Arc<Block>, Arc<Pool>)>,
}

struct ArenaOwner {
    arena: Weak<Arena>,
    pool: Arc<Pool>,
    is_constant: bool,
}

impl Arena {
    /// Runs `code` with this as the arena of this thread's captured allocations.
    pub fn enter<R>(self: &Arc<Self>, code: impl FnOnce() -> R) -> R {
        struct Restore(Weak<Arena>);

        impl Drop for Restore {
            fn drop(&mut self) {
                CURRENT.set(self.0.clone());
            }
        }

        let _restore = Restore(CURRENT.replace(Arc::downgrade(self)));
        code()
    }

    /// Ends the capture. Shows `born` each block that it allocated, with its first generation, and
    /// returns those that the graph owns, which last as long as the arena.
    pub fn close(&self, mut born: impl FnMut(&Allocation, u64)) -> Vec<Span> {
        let state = &mut *lock(&self.0);
        state.is_closed = true;
        state
            .born
            .drain(..)
            .for_each(|(block, first)| born(&block.allocation, first));
        let owned = state.spare.iter().chain(&state.kept);
        owned
            .map(|(block, _)| block.allocation.span(block.size))
            .collect()
    }

    fn current(operation: &Operation) -> Result<Arc<Self>> {
        CURRENT.with_borrow(Weak::upgrade).ok_or(Error::InCapture {
            operation: *operation,
        })
    }

    fn block_owner(self: &Arc<Self>, pool: &Arc<Pool>, is_constant: bool) -> Arc<dyn BlockOwner> {
        Arc::new(ArenaOwner {
            arena: Arc::downgrade(self),
            pool: Arc::clone(pool),
            is_constant,
        })
    }

    fn adopt<T>(
        self: &Arc<Self>,
        mut buffer: Buffer<T>,
        pool: &Arc<Pool>,
        is_constant: bool,
    ) -> Buffer<T> {
        let block = buffer.pass_to(self.block_owner(pool, is_constant));
        lock(&self.0)
            .born
            .extend(block.map(|block| (block, (*buffer).region.generation)));
        buffer
    }
}

impl Drop for Arena {
    fn drop(&mut self) {
        let State { spare, kept, .. } = std::mem::take(&mut *lock(&self.0));
        spare
            .into_iter()
            .chain(kept)
            .for_each(|(block, pool)| pool.take_back(block));
    }
}

impl BlockOwner for ArenaOwner {
    fn take_back(&self, block: Arc<Block>) {
        if let Some(arena) = self.arena.upgrade()
            && let state = &mut *lock(&arena.0)
            && !state.is_closed
        {
            let reusable = !self.is_constant && block.size >= SMALLEST_REUSED;
            let list = if reusable {
                &mut state.spare
            } else {
                &mut state.kept
            };
            return list.push((block, Arc::clone(&self.pool)));
        }
        self.pool.take_back(block);
    }
}

impl Stream {
    #[cold]
    pub(super) fn allocate_in_capture<T>(
        &self,
        pool: Arc<Pool>,
        operation: &Operation,
        len: usize,
    ) -> Result<Buffer<T>> {
        let (arena, (_, size)) = (Arena::current(operation)?, size_of_elements::<T>(len));
        let mut state = lock(&arena.0);
        let fits = |(block, owner): &(Arc<Block>, Arc<Pool>)| {
            Some(block.size) == size && Arc::ptr_eq(owner, &pool)
        };
        let spare = state
            .spare
            .iter()
            .position(fits)
            .map(|index| state.spare.remove(index).0);
        drop(state);
        // What initialises it is captured too, and the buffer may be read before that has run.
        capture::suspend(|| {
            let mut buffer = match spare {
                Some(block) => Buffer::new(block, len, Some(arena.block_owner(&pool, false))),
                None => arena.adopt(
                    self.allocate_now(Arc::clone(&pool), operation, len)?,
                    &pool,
                    false,
                ),
            };
            self.write_pattern(operation, &mut buffer, &[0])
                .map(|()| buffer)
        })
    }

    /// A copy of `host` that the graph being captured keeps.
    pub(super) fn constant<T: Plain>(
        &self,
        operation: &Operation,
        host: &[T],
    ) -> Result<Buffer<T>> {
        let (arena, pool) = (Arena::current(operation)?, self.pool()?);
        let buffer = capture::suspend(|| self.upload_in(&pool, host))?;
        Ok(arena.adopt(buffer, &pool.0, true))
    }
}
