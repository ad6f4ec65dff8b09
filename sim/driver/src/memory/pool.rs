//! Memory pools, as accounts of bytes. Addresses are the heap's business.
//!
//! A pool's reserved bytes are *used*, from the call that allocates to the call that frees; then
//! *pending*, until the host has waited for the free; and then *idle*. Only idle bytes can go back
//! to the device.

use std::collections::{BTreeMap, BTreeSet};

use crate::error::{Error, Result, require};
use crate::order::{Clock, Stamp};
use crate::streams::StreamName;
use crate::table::{Handle, Table};

/// Pending frees that have run are merged when there are this many, and at each doubling.
const MERGE_AT: usize = 2048;

/// Bytes whose free the host has not waited for.
pub struct Pending {
    pub free: Stamp,
    /// `None` if the frees of several streams were merged.
    pub stream: Option<StreamName>,
    pub bytes: u64,
}

#[derive(Default)]
pub struct Pool {
    pub device: usize,
    pub max_size: u64,
    pub release_threshold: u64,
    pub follows_events: bool,
    pub opportunistic: bool,
    pub inserts_dependencies: bool,
    /// The other devices whose kernels may use its memory.
    pub peers: BTreeSet<usize>,
    pub used: u64,
    pub used_high: u64,
    pub reserved: u64,
    pub reserved_high: u64,
    destroyed: bool,
    idle: u64,
    pending: Vec<Pending>,
    merge_at: usize,
    /// The streams with a free that no `Synchronize` call on them has yet followed.
    freed_on: BTreeSet<StreamName>,
}

impl Pool {
    pub fn new(device: usize, max_size: u64) -> Self {
        Self {
            device,
            max_size,
            follows_events: true,
            opportunistic: true,
            inserts_dependencies: true,
            ..Self::default()
        }
    }

    /// Releases idle bytes, as long as `keep` stay reserved.
    pub fn trim_to(&mut self, keep: u64) {
        let released = self.idle.min(self.reserved.saturating_sub(keep));
        self.idle -= released;
        self.reserved -= released;
    }

    /// How many of `wanted` bytes the `reusable` pending frees can supply.
    pub fn recyclable(&self, wanted: u64, reusable: impl Fn(&Pending) -> bool) -> u64 {
        let mut found = 0;
        for pending in self.pending.iter().rev().filter(|&free| reusable(free)) {
            found += pending.bytes;
            if found >= wanted {
                return wanted;
            }
        }
        found
    }

    /// The bytes that it cannot release.
    pub fn committed(&self) -> u64 {
        self.reserved - self.idle
    }

    /// Takes bytes from `reusable` pending frees, then from the idle ones, then from the device.
    pub fn allocate(&mut self, bytes: u64, reusable: impl Fn(&Pending) -> bool) {
        let (mut missing, mut index) = (bytes, self.pending.len());
        while missing > 0
            && let Some(found) = self.pending[..index].iter().rposition(&reusable)
        {
            index = found;
            let taken = missing.min(self.pending[index].bytes);
            missing -= taken;
            self.pending[index].bytes -= taken;
            if self.pending[index].bytes == 0 {
                self.pending.remove(index);
            }
        }
        let from_idle = missing.min(self.idle);
        self.idle -= from_idle;
        self.reserved += missing - from_idle;
        self.used += bytes;
        self.reserved_high = self.reserved_high.max(self.reserved);
        self.used_high = self.used_high.max(self.used);
    }

    /// `done` is the work that has run.
    pub fn free(&mut self, freed: Pending, done: &Clock) {
        self.used -= freed.bytes;
        self.freed_on.extend(freed.stream);
        self.pending.push(freed);
        if self.pending.len() >= self.merge_at.max(MERGE_AT) {
            self.merge(done);
            self.merge_at = 2 * self.pending.len();
        }
    }

    /// Leaves one entry a lane for the frees that have run. The latest stands for them all.
    fn merge(&mut self, done: &Clock) {
        let mut lanes = BTreeMap::<usize, Pending>::new();
        for mut later in self.pending.extract_if(.., |old| done.covers(old.free)) {
            if let Some(earlier) = lanes.get(&later.free.lane) {
                later.bytes += earlier.bytes;
                later.stream = later.stream.filter(|_| later.stream == earlier.stream);
            }
            lanes.insert(later.free.lane, later);
        }
        self.pending.splice(..0, lanes.into_values());
    }
}

/// The pools of all devices.
pub struct Pools {
    pub table: Table<Pool>,
    pub default: Vec<Handle>,
    pub current: Vec<Handle>,
}

impl Pools {
    pub fn new(devices: usize) -> Self {
        let mut table = Table::new(7);
        let create = |device| table.insert(Pool::new(device, u64::MAX));
        let default: Vec<_> = (0..devices).map(create).collect();
        Self {
            table,
            current: default.clone(),
            default,
        }
    }

    /// Checks a `CUmemoryPool`.
    pub fn get(&mut self, handle: Handle) -> Result<&mut Pool> {
        let exists = self.table.get(handle).is_ok_and(|pool| !pool.destroyed);
        require(exists, Error::INVALID_VALUE)?;
        Ok(&mut self.table[handle])
    }

    /// How many have been created and not destroyed.
    pub fn created(&self) -> usize {
        self.table.values().filter(|pool| !pool.destroyed).count() - self.default.len()
    }

    /// The handle is invalid at once. The account lasts as long as its allocations do.
    pub fn destroy(&mut self, handle: Handle) -> Result {
        require(!self.default.contains(&handle), Error::INVALID_VALUE)?;
        let pool = self.get(handle)?;
        pool.destroyed = true;
        let device = pool.device;
        if self.current[device] == handle {
            self.current[device] = self.default[device];
        }
        self.settle(&Clock::default());
        Ok(())
    }

    /// Makes the bytes idle whose frees the host has waited for.
    pub fn settle(&mut self, host: &Clock) {
        for pool in self.table.values_mut() {
            let settled = pool.pending.extract_if(.., |old| host.covers(old.free));
            pool.idle += settled.map(|old| old.bytes).sum::<u64>();
            if pool.destroyed {
                pool.trim_to(0);
            }
        }
        self.table
            .retain(|pool| !pool.destroyed || pool.reserved > 0);
    }

    /// Trims each of the device's pools to its release threshold, unless all its frees since the
    /// last such trim were on streams that are not `synchronized`.
    pub fn release_surplus(&mut self, device: usize, synchronized: impl Fn(StreamName) -> bool) {
        for pool in self.table.values_mut().filter(|pool| pool.device == device) {
            if pool.freed_on.is_empty() || pool.freed_on.iter().copied().any(&synchronized) {
                pool.trim_to(pool.release_threshold);
                pool.freed_on = pool.pending.iter().filter_map(|free| free.stream).collect();
            }
        }
    }

    /// Keeps the pools' accounts from growing with every stream that has ever been.
    pub fn forget_stream(&mut self, destroyed: StreamName) {
        for pool in self.table.values_mut() {
            pool.freed_on.remove(&destroyed);
        }
    }

    /// Releases idle bytes until the device's pools reserve at most `room`.
    pub fn shrink_to(&mut self, device: usize, room: u64) {
        let mut excess = self
            .total(device, |pool| pool.reserved)
            .saturating_sub(room);
        for pool in self.table.values_mut().filter(|pool| pool.device == device) {
            let before = pool.reserved;
            pool.trim_to(before.saturating_sub(excess));
            excess -= before - pool.reserved;
        }
    }

    pub fn total(&self, device: usize, bytes: impl Fn(&Pool) -> u64) -> u64 {
        let pools = self.table.values().filter(|pool| pool.device == device);
        pools.map(bytes).sum()
    }
}
