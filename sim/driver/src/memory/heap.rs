//! Hands out addresses, and reuses them as early as stream order allows.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::pool::{Pending, Pool, Pools};
use super::window::Window;
use super::{Allocation, Block, Place, Region};
use crate::check::{Footprint, Mentions, Origin};
use crate::error::{Error, Result, require};
use crate::limits;
use crate::order::{Clock, Stamp};
use crate::streams::StreamName;
use crate::table::Handle;

/// Unused addresses on each side of a slot, so that an overrun does not land in a neighbour. Slots
/// are aligned to it, which suits every page size.
const GUARD: u64 = 64 << 10;
const MIN_CAPACITY: usize = 512;

pub type SlotId = usize;

/// A range of addresses that allocations of one size class take in turn.
pub struct Slot {
    pub latest: Arc<Allocation>,
    /// Whether the host has yet to free `latest`.
    pub held: bool,
    pub block: Option<Block>,
    pub mentions: Mentions,
}

pub struct Request {
    pub size: usize,
    pub place: Place,
    pub pool: Option<Handle>,
    pub device: usize,
    pub garbage_seed: u64,
}

/// Addresses that are set aside for a request.
pub struct Reservation {
    request: Request,
    address: u64,
    reused: Option<SlotId>,
}

pub struct Heap {
    window: Window,
    slots: Vec<Slot>,
    /// The start of each slot's lower guard, ascending.
    starts: Vec<u64>,
    /// Slots that the host has freed, by region and capacity, each with its free.
    vacant: BTreeMap<(Region, usize), Vec<(SlotId, Stamp)>>,
    /// The bytes that are allocated outside pools.
    used: BTreeMap<Region, u64>,
    pub pools: Pools,
    /// Each device that has enabled access to another's memory outside pools, with that other.
    pub peers: BTreeSet<(usize, usize)>,
    allocations: u64,
    /// The bytes that each device can hold.
    pub limit: u64,
    pub spare_footprints: Vec<Footprint>,
}

fn capacity(size: usize) -> usize {
    size.max(MIN_CAPACITY).next_power_of_two()
}

/// A large allocation gets wide guards, since its overruns are long too.
fn guard(size: usize) -> u64 {
    (capacity(size) as u64).clamp(GUARD, 1 << 28)
}

fn extent(size: usize) -> u64 {
    (capacity(size) as u64).max(GUARD) + 2 * guard(size)
}

/// A module's variables are free of charge, so that a test can set a limit to the byte. Pools keep
/// their own accounts.
fn charge(place: Place, size: usize) -> u64 {
    match place {
        Place::Global | Place::Constant | Place::Pool => 0,
        Place::Plain | Place::Pinned => size as u64,
    }
}

impl Heap {
    pub fn new(devices: usize) -> Self {
        Self {
            window: Window::default(),
            slots: Vec::new(),
            starts: Vec::new(),
            vacant: BTreeMap::new(),
            used: BTreeMap::new(),
            pools: Pools::new(devices),
            peers: BTreeSet::new(),
            allocations: 0,
            limit: limits::MEMORY_BYTES,
            spare_footprints: Vec::new(),
        }
    }

    pub fn open(&mut self) -> Result {
        Window::reserve().map(|window| self.window = window)
    }

    pub fn slot(&self, id: SlotId) -> &Slot {
        &self.slots[id]
    }

    pub fn slot_mut(&mut self, id: SlotId) -> &mut Slot {
        &mut self.slots[id]
    }

    /// The block of a slot whose allocation has run.
    pub fn block(&mut self, id: SlotId) -> &mut Block {
        self.slots[id]
            .block
            .as_mut()
            .expect("the allocation has run")
    }

    /// The slot that has `address` in it or in its guards.
    pub fn near(&self, address: u64) -> Option<SlotId> {
        let id = self
            .starts
            .partition_point(|&start| start <= address)
            .checked_sub(1)?;
        (address - self.starts[id] < extent(self.slots[id].latest.size)).then_some(id)
    }

    /// The allocation that has `address` in it, if the host has not freed it.
    pub fn held_at(&self, address: u64) -> Option<(SlotId, &Arc<Allocation>)> {
        let id = self.near(address)?;
        let slot = &self.slots[id];
        (slot.held && slot.latest.contains(address, 1)).then_some((id, &slot.latest))
    }

    /// Whether a kernel on `device` can use `memory`.
    pub fn is_reachable(&self, memory: &Allocation, device: usize) -> bool {
        if memory.region() == Region::Host || memory.device == device {
            return true;
        }
        match memory.pool {
            Some(pool) => {
                let pool = self.pools.table.get(pool);
                pool.is_ok_and(|pool| pool.peers.contains(&device))
            }
            None => self.peers.contains(&(device, memory.device)),
        }
    }

    /// All that the host has not freed.
    pub fn held(&self) -> impl Iterator<Item = (SlotId, &Allocation)> {
        let held = self.slots.iter().enumerate().filter(|(_, slot)| slot.held);
        held.map(|(id, slot)| (id, &*slot.latest))
    }

    /// The bytes of a device that are neither allocated nor reserved by a pool.
    pub fn free_bytes(&self, device: usize) -> u64 {
        let reserved = self.pools.total(device, |pool| pool.reserved);
        self.room(Region::Device(device)).saturating_sub(reserved)
    }

    /// The bytes that allocations outside pools leave.
    fn room(&self, region: Region) -> u64 {
        let limit = if region == Region::Host {
            limits::MEMORY_BYTES
        } else {
            self.limit
        };
        limit.saturating_sub(self.used.get(&region).copied().unwrap_or(0))
    }

    /// Whether there are enough bytes, once the pools have released all that they can.
    fn fits(&self, request: &Request, recyclable: impl Fn(&Pending) -> bool) -> bool {
        let region = Region::of(request.place, request.device);
        let mut needed = charge(request.place, request.size);
        if let Some(pool) = request.pool {
            let (pool, size) = (&self.pools.table[pool], request.size as u64);
            needed = size - pool.recyclable(size, recyclable);
            if pool.committed() + needed > pool.max_size {
                return false;
            }
        }
        let committed = match region {
            Region::Device(device) => self.pools.total(device, Pool::committed),
            Region::Host => 0,
        };
        needed <= self.room(region).saturating_sub(committed)
    }

    /// Finds addresses, among them those whose free is `reusable`, and bytes, among them the
    /// `recyclable` ones of the request's pool.
    pub fn reserve(
        &mut self,
        request: Request,
        reusable: impl Fn(Stamp) -> bool,
        recyclable: impl Fn(&Pending) -> bool,
    ) -> Result<Reservation> {
        let (region, size) = (Region::of(request.place, request.device), request.size);
        let charge = charge(request.place, size);
        let fits = size as u64 <= limits::MEMORY_BYTES && self.fits(&request, &recyclable);
        require(fits, Error::OUT_OF_MEMORY)?;
        let reused = self
            .vacant
            .get_mut(&(region, capacity(size)))
            .and_then(|vacant| {
                // Only queued frees are passed over, so the search is as bounded as the queue.
                let index = vacant.iter().rposition(|&(_, free)| reusable(free))?;
                Some(vacant.remove(index).0)
            });
        let address = match reused {
            Some(id) => self.slots[id].latest.address,
            None => self.window.take(extent(size))? + guard(size),
        };
        *self.used.entry(region).or_default() += charge;
        if let Some(pool) = request.pool {
            self.pools.table[pool].allocate(size as u64, recyclable);
        }
        if let Region::Device(device) = region {
            self.pools.shrink_to(device, self.room(region));
        }
        Ok(Reservation {
            request,
            address,
            reused,
        })
    }

    /// Gives the reserved addresses to the host. The block is made when `origin` runs.
    pub fn hand_out(
        &mut self,
        reservation: Reservation,
        origin: Arc<Origin>,
        known_after: u64,
    ) -> (SlotId, Arc<Allocation>) {
        let Reservation {
            request,
            address,
            reused,
        } = reservation;
        let Request {
            size,
            place,
            pool,
            device,
            garbage_seed,
        } = request;
        self.allocations += 1;
        let allocation = Arc::new(Allocation {
            number: self.allocations,
            address,
            size,
            place,
            pool,
            device,
            origin,
            known_after,
            reuses_address: reused.is_some(),
            garbage_seed,
        });
        let latest = allocation.clone();
        if let Some(id) = reused {
            let slot = &mut self.slots[id];
            (slot.latest, slot.held) = (latest, true);
            slot.mentions.clear();
            return (id, allocation);
        }
        self.starts.push(address - guard(size));
        self.slots.push(Slot {
            latest,
            held: true,
            block: None,
            mentions: Mentions::default(),
        });
        (self.slots.len() - 1, allocation)
    }

    /// Allocates outside stream order. `done` is the work that has run, up to `last_tick` queued.
    pub fn allocate_now(
        &mut self,
        request: Request,
        call: &'static str,
        done: &Clock,
        last_tick: u64,
    ) -> Result<SlotId> {
        let reservation = self.reserve(request, |free| done.covers(free), |_| false)?;
        let (id, allocation) = self.hand_out(reservation, Arc::new(Origin::host(call)), last_tick);
        let block = self.slots[id].block.insert(Block::new(allocation));
        if block.allocation.place == Place::Pinned
            && let Err(error) = block.pin()
        {
            block.freed_by = Some(block.allocation.origin.clone());
            self.take_back(id, Stamp::default(), None, done);
            return Err(error);
        }
        Ok(id)
    }

    /// Takes an allocation back from the host. Its block lasts until `free` runs on `stream`.
    /// `done` is the work that has run.
    pub fn take_back(&mut self, id: SlotId, free: Stamp, stream: Option<StreamName>, done: &Clock) {
        let slot = &mut self.slots[id];
        slot.held = false;
        let (region, size) = (slot.latest.region(), slot.latest.size);
        *self.used.entry(region).or_default() -= charge(slot.latest.place, size);
        if let Some(pool) = slot.latest.pool {
            let bytes = size as u64;
            self.pools.table[pool].free(
                Pending {
                    free,
                    stream,
                    bytes,
                },
                done,
            );
        }
        self.vacant
            .entry((region, capacity(size)))
            .or_default()
            .push((id, free));
    }
}
