//! Frees device memory after its last use, without making the host or any user's stream wait.
//!
//! Memory that one stream may still be using is freed on that stream. Memory that several may be
//! using waits on a list that the host polls, since a stream that waited for them all would hold up
//! every free behind it.

use std::sync::{Arc, Mutex};
use std::{mem, ptr};

use super::background::CLEANER;
use super::slot::StreamSlot;
use super::{Access, Allocation, DeviceState, StreamRef, host, preflight};
use crate::driver::{self, Context, Stream};
use crate::error::{Operation, Result};
use crate::order::{Mode, Stamp};
use crate::sync::lock;

const FREE: Operation = Operation::new("freeing memory");

pub(super) struct FreeQueue {
    /// For memory whose uses are complete. It never waits, so waiting for it takes no time. It is
    /// made with the device, because making a stream can block and a drop must not.
    stream: Stream,
    waiting: Mutex<Waiting>,
}

#[derive(Default)]
struct Waiting {
    allocations: Vec<PendingFree>,
    /// Whether the cleaner has a job for them.
    is_watched: bool,
}

/// An allocation that nothing will use again.
pub struct PendingFree {
    memory: Arc<Allocation>,
    address: u64,
}

impl FreeQueue {
    pub fn new(context: Context) -> driver::Result<Self> {
        let _context = context.enter()?;
        Ok(Self {
            stream: Stream::create(false, 0)?,
            waiting: Mutex::default(),
        })
    }
}

impl PendingFree {
    /// # Safety
    ///
    /// `address` is the allocation that `memory` tracks, and nothing else uses or frees it afterwards.
    pub unsafe fn new(memory: Arc<Allocation>, address: u64) -> Self {
        Self { memory, address }
    }

    /// Frees it after its uses. If they cannot be shown to come first, it is leaked instead.
    pub fn release(self) {
        let (device, uses) = (self.memory.device, self.memory.unfinished());
        if !device.is_healthy() {
            return;
        }
        match uses.stamps() {
            // SAFETY: every use is complete.
            [] => {
                return device.tear_down(|| unsafe { device.free_queue.stream.free(self.address) });
            }
            [only] => {
                let slot = StreamSlot::get(only.stream);
                if ptr::eq(slot.device, device)
                    && let Some(stream) = *lock(&slot.occupant)
                {
                    // SAFETY: all unfinished uses are on this stream, and the lock keeps it alive.
                    return device.tear_down(|| unsafe { stream.free(self.address) });
                }
            }
            _ => {}
        }
        let waiting = &mut *lock(&device.free_queue.waiting);
        waiting.allocations.push(self);
        if !waiting.is_watched {
            waiting.is_watched = CLEANER.add(move || {
                let waiting = &mut *lock(&device.free_queue.waiting);
                waiting.sweep(device);
                waiting.is_watched = !waiting.allocations.is_empty();
                !waiting.is_watched
            });
        }
    }

    /// Makes `queue` wait for its uses and frees it there, so that it can be allocated there at once.
    pub fn release_on(self, queue: &StreamRef, operation: &Operation) -> Result<()> {
        let accesses = [Access {
            argument: "buffer",
            span: Some(&self.memory.span(usize::MAX)),
            mode: Mode::Write,
        }];
        // SAFETY: the write follows every use.
        let free = |stream: Stream| unsafe { stream.free(self.address) };
        preflight(queue, operation, &accesses)?.commit(free)
    }
}

impl Waiting {
    /// Frees what is no longer in use, and leaks what a fault has put beyond knowing.
    fn sweep(&mut self, device: &DeviceState) {
        // Operations found unfinished, so that later ones on their streams need no query.
        let mut busy: Vec<Stamp> = Vec::new();
        self.allocations.retain(|pending| {
            for &stamp in pending.memory.unfinished().stamps() {
                if !StreamSlot::get(stamp.stream).device.is_healthy() {
                    return false;
                }
                if busy
                    .iter()
                    .any(|known| known.stream == stamp.stream && known.tick <= stamp.tick)
                {
                    return true;
                }
                if !matches!(host::poll(stamp, &FREE), Ok(true)) {
                    busy.push(stamp);
                    return true;
                }
            }
            if device.is_healthy() {
                // SAFETY: every use is complete.
                device.tear_down(|| unsafe { device.free_queue.stream.free(pending.address) });
            }
            false
        });
    }
}

/// Frees all that is no longer in use and has the host see it, so that a pool can let it go.
pub fn drain_finished_frees(device: &DeviceState) -> driver::Result<()> {
    lock(&device.free_queue.waiting).sweep(device);
    device.free_queue.stream.synchronize()
}

/// Takes over the allocations that are waiting for their uses to end.
pub fn take_waiting(device: &DeviceState) -> Vec<PendingFree> {
    mem::take(&mut lock(&device.free_queue.waiting).allocations)
}
