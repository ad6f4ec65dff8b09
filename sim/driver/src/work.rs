//! What a queued operation does when its turn comes.

use std::sync::Arc;

use crate::callbacks::Callback;
use crate::check::{Accessor, Finding, Origin, Use};
use crate::error::Error;
use crate::kernel::KernelRun;
use crate::memory::{Allocation, Block, SlotId};
use crate::order::Clock;
use crate::pitched::{Pitched, Source, Target};
use crate::values::{Condition, Word};
use crate::writes::Writes;

/// The virtual time of the smallest operation, in nanoseconds.
pub const LEAST_DURATION: u64 = 1000;

/// The bytes that a copy moves, or the threads that a kernel runs, in a virtual nanosecond.
const RATE: u64 = 32;

pub struct Job {
    pub origin: Arc<Origin>,
    pub device: usize,
    pub work: Work,
}

pub enum Work {
    Allocate(SlotId, Arc<Allocation>),
    Free(SlotId, Arc<Allocation>),
    Copy {
        to: u64,
        from: u64,
        len: usize,
    },
    /// A copy from pageable memory, whose bytes were taken when it was queued.
    Upload {
        to: u64,
        bytes: Vec<u8>,
    },
    /// A copy to pageable memory.
    Download {
        to: Pageable,
        from: u64,
        len: usize,
    },
    Pitched(Pitched),
    WriteValue {
        word: Word,
        releases: bool,
    },
    WaitValue(Word, Condition),
    Callback(Callback),
    Kernel(KernelRun),
    /// A kernel that a test has chosen to fault.
    Fault(Error),
}

/// The caller's own memory, lent to one copy or to a node of a graph.
#[derive(Clone, Copy)]
pub struct Pageable(*mut u8);

// SAFETY: whoever queues the copy or makes the node lends the memory until it has run, to whichever
// thread runs it.
unsafe impl Send for Pageable {}

impl Pageable {
    /// # Safety
    ///
    /// `to` must be valid for the copy that is given it, whenever that copy runs.
    pub unsafe fn new(to: *mut u8) -> Self {
        Self(to)
    }

    pub fn get(&self) -> *mut u8 {
        self.0
    }
}

/// Writes `len` bytes of `pattern`, over and over.
///
/// # Safety
///
/// `to` must have `len` writable bytes, to which nothing else refers.
pub unsafe fn fill(to: *mut u8, len: usize, pattern: [u8; 4]) {
    // SAFETY: the caller vouches for the bytes.
    let bytes = unsafe { std::slice::from_raw_parts_mut(to, len) };
    let (words, rest) = bytes.as_chunks_mut();
    words.fill(pattern);
    rest.copy_from_slice(&pattern[..rest.len()]);
}

impl Work {
    pub fn held_bytes(&self) -> usize {
        match self {
            Self::Upload { bytes, .. } => bytes.len(),
            Self::Pitched(Pitched {
                from: Source::Staged(bytes),
                ..
            }) => bytes.len(),
            _ => 0,
        }
    }

    pub fn may_block(&self) -> bool {
        matches!(self, Self::WaitValue(..) | Self::Callback(_))
    }

    /// In virtual nanoseconds. It grows with the work, and predicts nothing about a real device.
    pub fn duration(&self) -> u64 {
        let size = match self {
            Self::Copy { len, .. } | Self::Download { len, .. } => *len as u64,
            Self::Upload { bytes, .. } => bytes.len() as u64,
            Self::Pitched(rows) => (rows.width * rows.height) as u64,
            Self::Kernel(run) => {
                let sides = run.shape.grid.into_iter().chain(run.shape.block);
                sides.fold(1, u32::saturating_mul).into()
            }
            _ => 0,
        };
        LEAST_DURATION + size / RATE
    }

    /// Visits each argument that might be an address, and says whether it might be written.
    pub fn addresses(&self, mut visit: impl FnMut(u64, bool)) {
        match self {
            Self::Allocate(_, memory) | Self::Free(_, memory) => visit(memory.address, true),
            Self::Copy { to, from, .. } => {
                visit(*from, false);
                visit(*to, true);
            }
            Self::Upload { to, .. } => visit(*to, true),
            Self::Download { from, .. } => visit(*from, false),
            Self::Kernel(run) => {
                let words = run
                    .params
                    .as_chunks()
                    .0
                    .iter()
                    .map(|&word| u64::from_le_bytes(word));
                // Looking up every variable of a module would slow each launch; one stands for all.
                words
                    .chain(run.variables.first().copied())
                    .for_each(|address| visit(address, true));
            }
            Self::Pitched(Pitched { from, to, .. }) => {
                if let Source::Memory(rows) = from {
                    visit(rows.address, false);
                }
                if let Target::Memory(rows) = to {
                    visit(rows.address, true);
                }
            }
            Self::WriteValue { word, .. } => visit(word.address, true),
            Self::WaitValue(word, _) => visit(word.address, false),
            Self::Callback(_) | Self::Fault(_) => {}
        }
    }

    /// Whether it must run even in a faulted context, to keep the heap's two views in step.
    pub fn is_bookkeeping(&self) -> bool {
        matches!(self, Self::Allocate(..) | Self::Free(..))
    }

    /// Returns what the operation has turned out to follow, if that is more than was known.
    pub fn run(
        self,
        device: usize,
        mut memory: Accessor<'_>,
        writes: &mut Writes,
    ) -> Result<Option<Clock>, Box<Finding>> {
        match self {
            Self::Allocate(slot, allocation) => {
                memory.heap.slot_mut(slot).block = Some(Block::new(allocation));
            }
            Self::Free(slot, allocation) => {
                if !memory.after.covers(allocation.origin.stamp) {
                    let access = format!("{} frees all", memory.origin);
                    return Err(Finding::use_before_allocation(access, &allocation));
                }
                memory.heap.block(slot).free(memory.origin, memory.after)?;
            }
            Self::Copy { to, from, len } => {
                let from = memory.range(from, len, Use::Read)?;
                let to = memory.range(to, len, Use::Write)?;
                // SAFETY: `range` found `len` bytes at each. They may overlap.
                unsafe { std::ptr::copy(from, to, len) };
            }
            Self::Upload { to, bytes } => {
                let to = memory.range(to, bytes.len(), Use::Write)?;
                // SAFETY: `range` found that many bytes, and they are not our vector's.
                unsafe { std::ptr::copy_nonoverlapping(bytes.as_ptr(), to, bytes.len()) };
            }
            Self::Download { to, from, len } => {
                let from = memory.range(from, len, Use::Read)?;
                // SAFETY: `range` found `len` bytes, and `Pageable::new` vouches for the rest.
                unsafe { std::ptr::copy(from, to.0, len) };
            }
            Self::Pitched(rows) => rows.run(&mut memory)?,
            Self::WriteValue { word, releases } => word.write(releases, &mut memory)?,
            Self::WaitValue(word, _) => return word.acquire(&mut memory),
            Self::Callback(_) => unreachable!("a callback is called by its own thread, or skipped"),
            Self::Kernel(run) => run.run(device, memory, writes)?,
            Self::Fault(_) => unreachable!("the driver applies injected faults itself"),
        }
        Ok(None)
    }
}
