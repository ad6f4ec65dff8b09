//! Memory as the recorder sees it.

use std::ptr::NonNull;
use std::sync::atomic::{AtomicU64, Ordering};

use super::slot::StreamSlots;
use super::{DeviceState, VariableLock};
use crate::order::plan::Touch;
use crate::order::{AccessTracker, Bytes, Clock, Mode, Use};

/// An allocation.
pub struct Allocation {
    pub device: &'static DeviceState,
    /// Whether it is pinned host memory, which a stream of any device may use.
    pub on_host: bool,
    pub tracker: AccessTracker,
    /// Which buffer has it, among all that have had any allocation.
    pub generation: AtomicU64,
    /// For a module's variable, what takes the place of a borrow.
    pub variable_lock: Option<&'static VariableLock>,
}

impl Allocation {
    pub fn new(device: &'static DeviceState, on_host: bool) -> Self {
        static SERIAL: AtomicU64 = AtomicU64::new(0);
        // A large odd multiplier spreads the allocations' runs of generations far apart.
        let first = SERIAL
            .fetch_add(2, Ordering::Relaxed)
            .wrapping_mul(0x9e37_79b9_7f4a_7c15);
        Self {
            device,
            on_host,
            tracker: AccessTracker::default(),
            generation: AtomicU64::new(first),
            variable_lock: None,
        }
    }

    /// Tells it from every other live allocation.
    #[inline]
    pub fn key(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }

    /// All of an allocation that has `size` bytes.
    #[inline]
    pub fn span(&self, size: usize) -> Span {
        Span {
            memory: self.into(),
            bytes: Bytes {
                start: 0,
                end: size,
                whole: size > 0,
            },
        }
    }

    /// The last use on each stream that is not known to be complete.
    #[inline]
    pub fn unfinished(&self) -> Clock {
        self.tracker.unfinished(&StreamSlots)
    }
}

/// Some bytes of an allocation. Whoever holds one keeps the allocation alive.
#[derive(Clone, Copy, PartialEq)]
pub struct Span {
    memory: NonNull<Allocation>,
    pub bytes: Bytes,
}

// SAFETY: a span is a shared reference to `Allocation`, which is `Sync`, and some numbers.
unsafe impl Send for Span {}
// SAFETY: as above.
unsafe impl Sync for Span {}

impl Span {
    #[inline]
    pub fn memory(&self) -> &Allocation {
        // SAFETY: the holder keeps it alive.
        unsafe { self.memory.as_ref() }
    }

    /// Its memory, if that is a module's variable.
    #[inline]
    pub fn variable(&self) -> Option<&'static Allocation> {
        // SAFETY: only variables have variable locks, and they are never freed.
        self.memory()
            .variable_lock
            .map(|_| unsafe { self.memory.as_ref() })
    }

    #[inline]
    pub fn size(&self) -> usize {
        self.bytes.end - self.bytes.start
    }

    /// `size` bytes from `offset` on, which lie within this span.
    #[inline]
    pub fn part(self, offset: usize, size: usize) -> Self {
        let start = self.bytes.start + offset;
        Self {
            bytes: Bytes {
                start,
                end: start + size,
                whole: self.bytes.whole && size == self.size(),
            },
            ..self
        }
    }

    /// Other bytes of the same allocation.
    pub fn with_bytes(self, bytes: Bytes) -> Self {
        Self { bytes, ..self }
    }

    /// The same bytes, for a use that must get no fast slot.
    pub fn without_fast_slot(self) -> Self {
        Self {
            bytes: Bytes {
                whole: false,
                ..self.bytes
            },
            ..self
        }
    }
}

/// One argument's use of memory. Whoever makes one holds the matching borrow of those bytes.
#[derive(Clone, Copy)]
pub struct Access<'a> {
    pub(crate) argument: &'static str,
    /// `None` for an optional argument that was left out.
    pub(crate) span: Option<&'a Span>,
    pub(crate) mode: Mode,
}

impl<'a> Access<'a> {
    /// The same in a form that outlasts the borrow, unless it has no bytes.
    #[inline]
    pub(crate) fn touch(&self) -> Option<Touch> {
        let span = self.span.filter(|span| span.size() > 0)?;
        Some(Touch {
            memory: span.memory().key(),
            bytes: span.bytes,
            mode: self.mode,
        })
    }

    #[inline]
    pub(super) fn as_use(&self) -> Option<Use<'a>> {
        let span = self.span?;
        Some(Use {
            tracker: &span.memory().tracker,
            bytes: &span.bytes,
            mode: self.mode,
        })
    }
}
