//! A lock that stands in for a borrow.

use std::sync::{PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use crate::order::Mode;

/// Gives memory that nobody borrows, a module's variables, what [`Use`](crate::order::Use) asks
/// for. It is opened before any other lock is taken, and only while work is being queued.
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
