//! What a graph's resources lent last time, kept so that a launch can tell cheaply that nothing has changed.

use std::ops::Deref;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use crate::order::OwnedAccess;

#[derive(Default)]
pub struct LoanList {
    loans: Vec<OwnedAccess>,
    /// While it is being refilled, how many loans have come so far.
    filled: usize,
    has_changed: bool,
    /// Two lists with the same version have the same loans.
    version: u64,
}

impl LoanList {
    pub fn version(&self) -> u64 {
        self.version
    }

    /// Adds the next loan. Nothing is written while the loans are those of the last time.
    #[inline]
    pub fn push(&mut self, loan: OwnedAccess) {
        let old = self.loans.get(self.filled);
        if !old.is_some_and(|old| old.is_same_as(&loan)) {
            self.loans.truncate(self.filled);
            self.loans.push(loan);
            self.has_changed = true;
        }
        self.filled += 1;
    }

    /// Ends the refilling.
    #[inline]
    pub fn finish(&mut self) {
        static VERSIONS: AtomicU64 = AtomicU64::new(1);
        if self.has_changed || self.filled < self.loans.len() {
            self.loans.truncate(self.filled);
            self.version = VERSIONS.fetch_add(1, Relaxed);
        }
        self.filled = 0;
        self.has_changed = false;
    }
}

impl Deref for LoanList {
    type Target = [OwnedAccess];

    fn deref(&self) -> &[OwnedAccess] {
        &self.loans
    }
}
