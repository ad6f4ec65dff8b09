//! Which page sets a launch of a graph uses.
//!
//! Requests come and go between launches, and a table on the device says which pages the kernels touch.
//! So a node is not tied to the sets that it was captured with. It stands for every set of their pool
//! that is among the resources when the graph is launched.

use std::collections::{BTreeMap, HashSet};

use super::resources::{NOT_LENT, ONLY_SHARED};
use crate::error::{Error, Operation, Result};
use crate::order::{Access, BufferKey, Mode, OwnedAccess, StandsFor};

const NO_SET: &str = "uses a page pool of which no set is among the graph's resources; \
                      a graph that may run with no requests can hold an empty set";

/// A pool's buffer and its first byte. Several pools may be parts of one buffer.
type PoolKey = (BufferKey, usize);

fn key(pool: &OwnedAccess) -> PoolKey {
    (pool.buffer(), pool.bytes().start)
}

#[derive(Default)]
pub struct PageClaims(BTreeMap<PoolKey, Pool>);

#[derive(Default)]
struct Pool {
    /// How many of the nodes' accesses read its sets, and how many write them.
    reads: isize,
    writes: isize,
    /// The most that a loan of one of its sets allows.
    lent: Option<Mode>,
}

impl PageClaims {
    /// Counts an access that stands for a page set, or with a `change` of -1 stops counting it.
    pub fn count(&mut self, access: &OwnedAccess, change: isize) {
        let pool = self.0.entry(key(access)).or_default();
        match access.mode {
            Mode::Read => pool.reads += change,
            Mode::Write => pool.writes += change,
        }
        if pool.reads == 0 && pool.writes == 0 {
            self.0.remove(&key(access));
        }
    }

    /// Adds a claim for each lent set whose pool the nodes use, and says why that is too little, if it is.
    ///
    /// # Safety
    ///
    /// The resources that `loans` came from are still borrowed.
    pub unsafe fn claim(
        &mut self,
        loans: &[OwnedAccess],
        claims: &mut Vec<OwnedAccess>,
    ) -> Option<&'static str> {
        if self.0.is_empty() {
            return None;
        }
        self.0.values_mut().for_each(|pool| pool.lent = None);
        for loan in loans {
            // SAFETY: the loan's borrow has not ended.
            let Some(set) = unsafe { loan.borrowed() }.for_edges() else {
                continue;
            };
            if set.stands_for == StandsFor::PageSet
                && let Some(pool) = self.0.get_mut(&key(&set))
            {
                if pool.lent != Some(Mode::Write) {
                    pool.lent = Some(loan.mode);
                }
                let mode = if pool.writes > 0 {
                    loan.mode
                } else {
                    Mode::Read
                };
                claims.push(loan.with(*loan.bytes(), mode));
            }
        }
        (self.0.values()).find_map(|pool| pool.refusal(pool.writes > 0))
    }

    /// After [`claim`](Self::claim), why an access that stands for a page set is not allowed, if it is not.
    pub fn refusal(&self, access: &OwnedAccess) -> Option<&'static str> {
        let pool = self.0.get(&key(access))?;
        pool.refusal(access.mode == Mode::Write)
    }
}

impl Pool {
    fn refusal(&self, is_written: bool) -> Option<&'static str> {
        match self.lent {
            None => Some(NO_SET),
            Some(Mode::Read) if is_written => Some(ONLY_SHARED),
            Some(_) => None,
        }
    }
}

/// The page sets that a recording's nodes were given. A launch would overlook one that is not among the
/// resources, so the end of the recording checks for that.
#[derive(Default)]
pub struct RecordedSets(Vec<(usize, Operation, OwnedAccess)>);

impl RecordedSets {
    pub fn note(&mut self, node: usize, work: &Operation, accesses: &[Access<'_>]) {
        for access in accesses {
            if let Some(span) = access.span
                && span.allocation().page_pool.is_some()
                && span.bytes.whole
            {
                self.0.extend(access.owned().map(|set| (node, *work, set)));
            }
        }
    }

    pub fn check(&self, operation: &Operation, loans: &[OwnedAccess]) -> Result<()> {
        if self.0.is_empty() {
            return Ok(());
        }
        let whole = loans.iter().filter(|loan| loan.bytes().whole);
        let lent: HashSet<_> = whole.map(|loan| (loan.memory(), loan.mode)).collect();
        for &(node, work, set) in &self.0 {
            let is_shared = lent.contains(&(set.memory(), Mode::Read));
            let is_exclusive = lent.contains(&(set.memory(), Mode::Write));
            if is_exclusive || (is_shared && set.mode == Mode::Read) {
                continue;
            }
            return Err(Error::NotInResources {
                operation: *operation,
                node,
                work,
                argument: set.argument,
                reason: if is_shared { ONLY_SHARED } else { NOT_LENT },
            });
        }
        Ok(())
    }
}
