//! Every kind of operation, and what follows from its kind.

use std::ffi::c_void;

use super::callback::Callback;
use super::thread;
use crate::driver::{self, Context, Function, Geometry, Transfer, ValueTest};
use crate::error::Operation;
use crate::order::{EventPolicy, Stamp};
use crate::variant::Variants;

/// The driver takes this much pageable memory at once. For more, it may first wait for the stream. It is
/// also the largest upload that joins a batch.
pub const LARGEST_QUICK_UPLOAD: usize = 64 << 10;

pub enum Work<'a> {
    /// Nothing, and in a graph an empty node.
    Empty,
    /// Nothing, but its event is recorded at once. It marks a point in the stream.
    Mark,
    /// Has the stream follow an operation that no access names.
    WaitFor(Stamp),
    /// Records an event that is not one of the stream's own.
    RecordEvent(driver::Event),
    WaitEvent(driver::Event),
    Kernel(KernelWork<'a>),
    /// A copy or fill of device memory and pinned memory.
    Transfer(Transfer),
    /// A copy to the first access from the `size` bytes of host memory at the copy's source. Those last
    /// only for the call, so a graph keeps its own copy.
    Upload {
        copy: Transfer,
        size: usize,
        /// Whether the source is a pinned buffer of ours, which the second access keeps alive.
        is_staged: bool,
    },
    /// A copy to host memory for which the caller then waits.
    Download(Transfer),
    /// Each side is an address and its context.
    PeerCopy {
        from: (u64, Context),
        to: (u64, Context),
        size: usize,
    },
    Graph {
        operation: &'static Operation,
        executable: driver::Executable,
        has_callbacks: bool,
    },
    /// Whoever queues or captures the callback takes it. Otherwise the caller drops it, with the
    /// stream unlocked.
    Callback(&'a mut Option<Callback>),
    Foreign(ForeignWork<'a>),
    /// What the driver has captured of a library's calls, in a capture of ours. It cannot run by itself.
    Captured(driver::Graph),
    /// Sets `address`.
    Allocate {
        pool: driver::Pool,
        size: usize,
        address: &'a mut u64,
    },
    Free {
        address: u64,
    },
    WriteValue {
        address: u64,
        value: u32,
    },
    WaitValue {
        address: u64,
        value: u32,
        test: ValueTest,
    },
}

pub struct KernelWork<'a> {
    /// It lies in the declaration's static, so its address tells one declaration from another.
    pub operation: &'static Operation,
    pub function: Function,
    /// What a graph can run in place of `function`, to start it early.
    pub variants: Option<&'static Variants>,
    /// `None` for a launch of no threads.
    pub geometry: Option<&'a Geometry>,
    /// One value of the right type for each parameter.
    pub params: &'a mut [*mut c_void],
    /// Whether it may touch memory that its accesses do not list.
    pub is_opaque: bool,
}

impl KernelWork<'_> {
    /// The size of each parameter, if that is known.
    #[inline]
    pub fn param_sizes(&self) -> Option<&'static [u32]> {
        let sizes = self.variants?.param_sizes()?;
        (sizes.len() == self.params.len()).then_some(sizes)
    }
}

/// Work that the user's closure queues.
pub struct ForeignWork<'a> {
    pub enqueue: &'a mut dyn FnMut(driver::Stream),
    pub is_capturable: bool,
}

impl ForeignWork<'_> {
    pub fn call(&mut self, stream: driver::Stream) {
        thread::in_commit(|| (self.enqueue)(stream));
    }
}

impl Work<'_> {
    /// Whether it has no threads or no bytes, so that it is checked and then skipped.
    #[inline(always)]
    pub fn is_skipped(&self) -> bool {
        match self {
            Self::Kernel(kernel) => kernel.geometry.is_none(),
            Self::Transfer(copy) | Self::Upload { copy, .. } | Self::Download(copy) => {
                copy.is_empty()
            }
            Self::PeerCopy { size, .. } => *size == 0,
            _ => false,
        }
    }

    /// Whether a graph can repeat it.
    #[inline(always)]
    pub fn can_be_captured(&self) -> bool {
        match self {
            Self::Empty | Self::Kernel(_) | Self::Transfer(_) | Self::Upload { .. } => true,
            Self::Captured(_) => true,
            Self::Callback(callback) => callback.as_ref().is_some_and(Callback::is_repeatable),
            Self::Foreign(foreign) => foreign.is_capturable,
            _ => false,
        }
    }

    /// Whether its driver call can be put off, and can become a node of a graph that needs no owner.
    #[inline(always)]
    pub fn can_be_batched(&self) -> bool {
        match self {
            Self::Kernel(kernel) => kernel.param_sizes().is_some(),
            Self::Transfer(_) => true,
            Self::Upload {
                is_staged, size, ..
            } => *is_staged && *size <= LARGEST_QUICK_UPLOAD,
            _ => false,
        }
    }

    /// Whether it may hold its stream back until the program does something.
    #[inline(always)]
    pub(super) fn may_stall(&self) -> bool {
        match self {
            Self::Callback(_) | Self::WaitValue { .. } => true,
            Self::Graph { has_callbacks, .. } => *has_callbacks,
            _ => false,
        }
    }

    /// What to call it in the report of a fault, if it runs kernels.
    #[inline(always)]
    pub(super) fn launch(&self) -> Option<&'static Operation> {
        match self {
            Self::Kernel(KernelWork { operation, .. }) | Self::Graph { operation, .. } => {
                Some(operation)
            }
            _ => None,
        }
    }

    /// An operation that it must follow, besides those that its accesses conflict with.
    #[inline(always)]
    pub(super) fn after(&self) -> Option<Stamp> {
        match self {
            Self::WaitFor(stamp) => Some(*stamp),
            _ => None,
        }
    }

    #[inline(always)]
    pub(super) fn event_policy(&self) -> EventPolicy {
        match self {
            Self::Upload { size, .. } if *size > LARGEST_QUICK_UPLOAD => EventPolicy::FlushBefore,
            Self::Download(_) | Self::Foreign(_) | Self::Captured(_) => EventPolicy::FlushBefore,

            // Nobody who needs only earlier work may be made to wait for a stall.
            Self::Callback(_)
            | Self::WaitValue { .. }
            | Self::Graph {
                has_callbacks: true,
                ..
            } => EventPolicy::FlushAround,
            // These are points in a stream, which their events must mark exactly.
            Self::Mark | Self::WaitFor(_) | Self::RecordEvent(_) | Self::WaitEvent(_) => {
                EventPolicy::FlushAround
            }
            // The other device must get the event even if this one has no other stream.
            Self::PeerCopy { .. } => EventPolicy::FlushAround,

            Self::Empty
            | Self::Kernel(_)
            | Self::Transfer(_)
            | Self::Upload { .. }
            | Self::Graph { .. }
            | Self::Allocate { .. }
            | Self::Free { .. }
            | Self::WriteValue { .. } => EventPolicy::Lazy,
        }
    }

    /// Makes the driver call that queues it. If the driver refuses a launch, the call may be repeated.
    ///
    /// # Safety
    ///
    /// The work is sound as [`commit`](super::commit::Preflight::commit) requires, and `stream` follows every
    /// operation that it conflicts with.
    #[inline(always)]
    pub unsafe fn enqueue(&mut self, stream: driver::Stream) -> driver::Result<()> {
        // SAFETY: each call does just what the variant says, to memory that no other work is using.
        unsafe {
            match self {
                Self::Empty | Self::Mark | Self::WaitFor(_) => Ok(()),
                Self::RecordEvent(event) => stream.record(*event),
                Self::WaitEvent(event) => stream.wait(*event),
                Self::Kernel(kernel) => match kernel.geometry {
                    Some(geometry) => kernel.function.launch(stream, geometry, kernel.params),
                    None => Ok(()),
                },
                Self::Transfer(copy) | Self::Upload { copy, .. } | Self::Download(copy) => {
                    stream.transfer(*copy)
                }
                Self::PeerCopy { from, to, size } => stream.copy_peer(*from, *to, *size),
                Self::Graph { executable, .. } => executable.launch(stream),
                Self::Callback(callback) => Callback::enqueue(callback, stream),
                Self::Foreign(foreign) => {
                    foreign.call(stream);
                    Ok(())
                }
                Self::Captured(_) => unreachable!("captured work is committed only in a capture"),
                Self::Allocate {
                    pool,
                    size,
                    address,
                } => {
                    **address = stream.allocate(*pool, *size)?;
                    Ok(())
                }
                Self::Free { address } => stream.free(*address),
                Self::WriteValue { address, value } => stream.write_value(*address, *value),
                Self::WaitValue {
                    address,
                    value,
                    test,
                } => stream.wait_value(*address, *value, *test),
            }
        }
    }
}
