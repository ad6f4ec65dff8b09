//! Finds which of many operations an access conflicts with.

use std::collections::HashMap;

use super::{Intervals, Mode, OwnedAccess};

/// The accesses of numbered operations, by allocation.
#[derive(Default)]
pub struct AccessIndex(HashMap<usize, ByMode>);

/// Each value is an operation's number, and the position of the access in that operation's list.
#[derive(Default)]
struct ByMode {
    reads: Intervals<(usize, usize)>,
    writes: Intervals<(usize, usize)>,
}

impl ByMode {
    fn of(&mut self, mode: Mode) -> &mut Intervals<(usize, usize)> {
        match mode {
            Mode::Read => &mut self.reads,
            Mode::Write => &mut self.writes,
        }
    }
}

fn id(operation: usize, position: usize) -> usize {
    operation << u32::BITS | position
}

impl AccessIndex {
    pub fn insert(&mut self, operation: usize, accesses: &[OwnedAccess]) {
        for (position, access) in accesses.iter().enumerate() {
            let ranges = self.0.entry(access.memory()).or_default().of(access.mode);
            let range = access.bytes().range();
            ranges.insert(range, id(operation, position), (operation, position));
        }
    }

    /// Undoes the `insert` that had the same arguments.
    pub fn remove(&mut self, operation: usize, accesses: &[OwnedAccess]) {
        for (position, access) in accesses.iter().enumerate() {
            let Some(both) = self.0.get_mut(&access.memory()) else {
                continue;
            };
            (both.of(access.mode)).remove(access.bytes().range(), id(operation, position));
            if both.reads.is_empty() && both.writes.is_empty() {
                self.0.remove(&access.memory());
            }
        }
    }

    /// The operation and the position of each access that conflicts with `access`.
    pub fn conflicts(&self, access: &OwnedAccess) -> impl Iterator<Item = (usize, usize)> {
        let both = self.0.get(&access.memory());
        let writes = both.map(|both| &both.writes);
        let reads = both
            .filter(|_| access.mode == Mode::Write)
            .map(|both| &both.reads);
        let range = access.bytes().range();
        (writes.into_iter().chain(reads))
            .flat_map(move |ranges| ranges.overlapping(range.clone()).copied())
    }
}
