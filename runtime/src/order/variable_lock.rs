//! A lock that stands in for a borrow.

use std::sync::{PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use super::Mode;

/// Keeps the [borrow rule](super) for a module's variables, which no Rust value borrows.
///
/// It is taken before any other lock, and is held only while work is being queued.
#[derive(Default)]
pub struct VariableLock(RwLock<()>);

pub enum Guard<'a> {
    Shared { _guard: RwLockReadGuard<'a, ()> },
    Exclusive { _guard: RwLockWriteGuard<'a, ()> },
}

impl VariableLock {
    pub fn lock(&self, mode: Mode) -> Guard<'_> {
        match mode {
            Mode::Read => Guard::Shared {
                _guard: self.0.read().unwrap_or_else(PoisonError::into_inner),
            },
            Mode::Write => Guard::Exclusive {
                _guard: self.0.write().unwrap_or_else(PoisonError::into_inner),
            },
        }
    }
}
