//! Making device buffers.

use std::sync::Arc;

use super::block::Block;
use super::buffer::{Buffer, size_of_elements};
use super::pool::{MemoryPool, Pool};
use crate::driver::{self, DriverError};
use crate::error::{Error, Operation, Result};
use crate::order::{Mode, Stamp};
use crate::plain::Plain;
use crate::recorder::{self, Access, Allocation, PendingFree, StreamRef, capture, host, trace};
use crate::stream::Stream;
use crate::sync::lock;

impl Stream {
    /// Allocates `len` elements whose bytes are all zero, from the device's current pool.
    ///
    /// # Errors
    ///
    /// If the device is out of memory, or the pool is past its budget.
    #[track_caller]
    pub fn zeros<T: Plain>(&self, len: usize) -> Result<Buffer<T>> {
        let _site = trace::called();
        self.zeros_in(&self.pool()?, len)
    }

    /// Allocates a copy of host data, which has been read when this returns.
    ///
    /// # Errors
    ///
    /// As for [`zeros`](Self::zeros).
    #[track_caller]
    pub fn upload<T: Plain>(&self, from: &[T]) -> Result<Buffer<T>> {
        let _site = trace::called();
        self.upload_in(&self.pool()?, from)
    }

    /// Allocates `len` elements and leaves whatever the memory held.
    ///
    /// # Safety
    ///
    /// Unless every bit pattern is a valid `T`, as with numbers, an element must be written before
    /// it is read.
    ///
    /// # Errors
    ///
    /// As for [`zeros`](Self::zeros).
    #[inline]
    #[track_caller]
    pub unsafe fn uninit<T: Plain>(&self, len: usize) -> Result<Buffer<T>> {
        let _site = trace::called();
        self.allocate(self.pool()?.0, &Operation::new("uninit"), len)
    }

    /// Like [`zeros`](Self::zeros), from `pool`.
    #[track_caller]
    pub fn zeros_in<T: Plain>(&self, pool: &MemoryPool, len: usize) -> Result<Buffer<T>> {
        let _site = trace::called();
        const OPERATION: Operation = Operation::new("zeros");
        let mut buffer = self.allocate(Arc::clone(&pool.0), &OPERATION, len)?;
        self.write_pattern(&OPERATION, &mut buffer, &[0])?;
        Ok(buffer)
    }

    /// Like [`upload`](Self::upload), from `pool`.
    #[track_caller]
    pub fn upload_in<T: Plain>(&self, pool: &MemoryPool, from: &[T]) -> Result<Buffer<T>> {
        let _site = trace::called();
        let mut buffer =
            self.allocate(Arc::clone(&pool.0), &Operation::new("upload"), from.len())?;
        self.upload_to(from, &mut buffer)?;
        Ok(buffer)
    }

    /// Like [`uninit`](Self::uninit), from `pool`.
    ///
    /// # Safety
    ///
    /// As for [`uninit`](Self::uninit).
    #[track_caller]
    pub unsafe fn uninit_in<T: Plain>(&self, pool: &MemoryPool, len: usize) -> Result<Buffer<T>> {
        let _site = trace::called();
        self.allocate(Arc::clone(&pool.0), &Operation::new("uninit"), len)
    }

    #[inline]
    pub(super) fn pool(&self) -> Result<MemoryPool> {
        Pool::current(self.device()).map(MemoryPool)
    }

    #[inline]
    fn allocate<T>(&self, pool: Arc<Pool>, operation: &Operation, len: usize) -> Result<Buffer<T>> {
        if capture::is_active() {
            return self.allocate_in_capture(pool, operation, len);
        }
        self.allocate_now(pool, operation, len)
    }

    #[inline]
    pub(super) fn allocate_now<T>(
        &self,
        pool: Arc<Pool>,
        operation: &Operation,
        len: usize,
    ) -> Result<Buffer<T>> {
        self.queue.check(operation)?;
        self.queue.device.expect(operation, "pool", pool.device)?;
        match size_of_elements::<T>(len) {
            (_, Some(0)) => Ok(Buffer::new(Block::empty(pool.device, false), len, None)),
            (_, Some(size)) => Ok(Buffer::new(
                pool.take_block(&self.queue, operation, size)?,
                len,
                Some(pool),
            )),
            (requested, None) => Err(pool.out_of_memory(operation, requested)),
        }
    }
}

impl Pool {
    fn take_block(
        &self,
        queue: &StreamRef,
        operation: &Operation,
        size: usize,
    ) -> Result<Arc<Block>> {
        let mut cache = lock(&self.cache);
        let used = cache.used;
        if let Some(budget) = cache
            .budget
            .filter(|budget| size > budget.saturating_sub(used))
        {
            let blocks = cache.take_all();
            drop(cache);
            blocks.into_iter().for_each(Block::free);
            return Err(Error::OverBudget {
                operation: *operation,
                requested: size as u128,
                used,
                budget,
            });
        }
        let Some(total) = used.checked_add(size) else {
            drop(cache);
            return Err(self.out_of_memory(operation, size as u128));
        };
        cache.used = total;
        let busy = match cache.take(size, queue.index()) {
            Ok(block) => return Ok(block),
            Err(busy) => busy,
        };
        drop(cache);

        let done = |&stamp: &Stamp| is_behind(queue, stamp, operation);
        if busy.is_some_and(|uses| uses.stamps().iter().all(done))
            && let Ok(block) = lock(&self.cache).take(size, queue.index())
        {
            return Ok(block);
        }
        self.evict();
        self.grow(queue, operation, size).map_err(|error| {
            lock(&self.cache).used -= size;
            if is_out_of_memory(&error) {
                self.out_of_memory(operation, size as u128)
            } else {
                error
            }
        })
    }

    /// Asks the driver. If it has no room, asks again with every cache given back, and then once
    /// more behind the work that still uses dropped memory.
    fn grow(&self, queue: &StreamRef, operation: &Operation, size: usize) -> Result<Arc<Block>> {
        let attempt = || match self.allocate(queue, operation, size) {
            Err(error) if is_out_of_memory(&error) => Ok(Err(error)),
            result => result.map(Ok),
        };
        if let Ok(block) = attempt()? {
            return Ok(block);
        }
        let needs_no_wait = |block: &Arc<Block>| {
            let uses = block.allocation.unfinished();
            uses.stamps()
                .iter()
                .all(|&stamp| is_behind(queue, stamp, operation))
        };
        let cached = lock(&self.cache).take_all();
        let (ready, busy): (Vec<_>, Vec<_>) = cached.into_iter().partition(needs_no_wait);
        let pending = |blocks: Vec<Arc<Block>>| blocks.into_iter().map(Block::into_pending_free);

        let trim = || {
            Self::all(self.device)
                .iter()
                .try_for_each(|pool| pool.trim(0, operation))
        };
        match release_on(queue, operation, pending(ready))
            .and_then(|()| trim())
            .and_then(|()| attempt())
        {
            Ok(Err(_)) => {}
            outcome => {
                busy.into_iter().for_each(Block::free);
                return outcome?;
            }
        }
        release_on(
            queue,
            operation,
            pending(busy).chain(recorder::take_waiting(self.device)),
        )?;
        attempt()?
    }

    /// An allocation counts as a write: no other stream may use the memory beside it.
    fn allocate(
        &self,
        queue: &StreamRef,
        operation: &Operation,
        size: usize,
    ) -> Result<Arc<Block>> {
        let allocation = Arc::new(Allocation::new(self.device, false));
        let accesses = [Access {
            argument: "buffer",
            span: Some(&allocation.span(size)),
            mode: Mode::Write,
        }];
        let address = recorder::preflight(queue, operation, &accesses)?
            .commit(|stream| stream.allocate(self.handle, size))?;
        Ok(Block::new(allocation, address, size))
    }

    #[cold]
    fn out_of_memory(&self, operation: &Operation, requested: u128) -> Error {
        let (device, used) = (self.device.ordinal, lock(&self.cache).used);
        let error = |(free, total)| Error::OutOfMemory {
            operation: *operation,
            device,
            requested,
            used,
            free,
            total,
        };
        self.device
            .call(operation, driver::memory_info)
            .map_or_else(|other| other, error)
    }
}

/// Whether `queue` can follow the operation with no wait.
fn is_behind(queue: &StreamRef, stamp: Stamp, operation: &Operation) -> bool {
    stamp.stream == queue.index() || matches!(host::poll(stamp, operation), Ok(true))
}

/// Frees them all: on `queue`, or after an error in the usual way.
fn release_on(
    queue: &StreamRef,
    operation: &Operation,
    mut all: impl Iterator<Item = PendingFree>,
) -> Result<()> {
    let released = all.try_for_each(|pending| pending.release_on(queue, operation));
    all.for_each(PendingFree::release);
    released
}

fn is_out_of_memory(error: &Error) -> bool {
    matches!(error, Error::Driver { cause, .. } if cause.code() == DriverError::OUT_OF_MEMORY)
}
