//! Memory pools and their settings.

use std::fmt;
use std::sync::{Arc, Mutex, Weak};

use super::block::Block;
use super::buffer::BlockOwner;
use super::cache::Cache;
use super::spare_pools;
use crate::driver::{self, PoolAttribute};
use crate::error::{Operation, Result};
use crate::recorder::{self, DeviceState, PerDevice, host};
use crate::stream::Device;
use crate::sync::lock;

const OPEN: Operation = Operation::new("opening a memory pool");
const SETTINGS: Operation = Operation::new("accessing a memory pool's settings");

/// Where device buffers come from: one of the driver's stream-ordered pools, with a cache of
/// dropped buffers in front of it. A buffer from the cache costs no driver call.
///
/// A clone is the same pool. It lasts as long as a handle or a buffer does.
#[derive(Clone)]
pub struct MemoryPool(pub(super) Arc<Pool>);

pub(super) struct Pool {
    pub device: &'static DeviceState,
    pub handle: driver::Pool,
    is_ours: bool,
    pub cache: Mutex<Cache>,
}

/// A device's pools. Drops never take this lock.
#[derive(Default)]
struct Pools {
    all: Vec<Weak<Pool>>,
    /// Kept so that its settings last.
    default: Option<Arc<Pool>>,
    current: Option<Arc<Pool>>,
}

static POOLS: PerDevice<Mutex<Pools>> = PerDevice::new();

impl Device {
    /// The pool that the device starts with, which other libraries use too.
    pub fn default_pool(&self) -> Result<MemoryPool> {
        let pool = Pool::of(
            self.0,
            self.0.call(&OPEN, || self.0.gpu.default_pool())?,
            false,
        );
        lock(POOLS.get(self.0))
            .default
            .get_or_insert_with(|| Arc::clone(&pool));
        Ok(MemoryPool(pool))
    }

    /// The pool that streams allocate from: the default one, or the last given to
    /// [`set_current_pool`](Self::set_current_pool).
    ///
    /// A pool that another library has made current is never used, since it may be destroyed at any time.
    pub fn current_pool(&self) -> Result<MemoryPool> {
        self.0.check(&OPEN)?;
        Pool::current(self).map(MemoryPool)
    }

    /// Makes streams allocate from `pool`, for other libraries as well.
    ///
    /// # Errors
    ///
    /// If the pool is another device's.
    pub fn set_current_pool(&self, pool: &MemoryPool) -> Result<()> {
        self.0.expect(&SETTINGS, "pool", pool.0.device)?;
        self.0
            .call(&SETTINGS, || self.0.gpu.set_current_pool(pool.0.handle))?;
        let before = lock(POOLS.get(self.0)).current.replace(Arc::clone(&pool.0));
        // With the lock let go, since this may call the driver.
        drop(before);
        Ok(())
    }

    /// Creates a pool of one's own.
    pub fn new_pool(&self) -> Result<MemoryPool> {
        Ok(MemoryPool(Pool::of(
            self.0,
            self.0.call(&OPEN, || spare_pools::take(self.0))?,
            true,
        )))
    }
}

impl MemoryPool {
    /// The device whose memory it holds.
    pub fn device(&self) -> Device {
        Device(self.0.device)
    }

    /// Bytes in its live buffers.
    pub fn used_bytes(&self) -> usize {
        lock(&self.0.cache).used
    }

    /// Bytes of dropped buffers that it keeps for reuse.
    pub fn cached_bytes(&self) -> usize {
        lock(&self.0.cache).cached
    }

    /// Bytes of the device's memory that the driver holds for it, whoever uses them.
    pub fn reserved_bytes(&self) -> Result<usize> {
        self.0.device.call(&SETTINGS, || {
            self.0.handle.attribute(PoolAttribute::Reserved)
        })
    }

    /// How many reserved bytes the driver keeps when the host next waits. It starts at 0.
    pub fn release_threshold(&self) -> Result<usize> {
        self.0.device.call(&SETTINGS, || {
            self.0.handle.attribute(PoolAttribute::ReleaseThreshold)
        })
    }

    /// Sets [`release_threshold`](Self::release_threshold). `usize::MAX` keeps everything.
    pub fn set_release_threshold(&self, bytes: usize) -> Result<()> {
        self.0
            .device
            .call(&SETTINGS, || self.0.handle.set_release_threshold(bytes))
    }

    /// The most bytes that its buffers and its cache may hold together, if there is a limit.
    pub fn budget(&self) -> Option<usize> {
        lock(&self.0.cache).budget
    }

    /// Sets [`budget`](Self::budget). Live buffers stay, even if they exceed it.
    pub fn set_budget(&self, bytes: Option<usize>) {
        lock(&self.0.cache).budget = bytes;
        self.0.evict();
    }

    /// The most bytes that it keeps for reuse. It starts at 256 MiB.
    pub fn cache_limit(&self) -> usize {
        lock(&self.0.cache).limit
    }

    /// Sets [`cache_limit`](Self::cache_limit). With 0, every drop goes to the driver.
    pub fn set_cache_limit(&self, bytes: usize) {
        lock(&self.0.cache).limit = bytes;
        self.0.evict();
    }

    /// Empties the cache, and has the driver release unused memory until about `keep` bytes are
    /// reserved. This does not wait: memory that queued work may still use stays for now.
    pub fn trim(&self, keep: usize) -> Result<()> {
        self.0.trim(keep, &Operation::new("trimming a memory pool"))
    }
}

impl Pool {
    /// The one state of the driver's pool `handle`.
    fn of(device: &'static DeviceState, handle: driver::Pool, is_ours: bool) -> Arc<Self> {
        // Declared first so that these are dropped, which may call the driver, after the lock.
        let mut live = Vec::new();
        let mut pools = lock(POOLS.get(device));
        pools.all.retain(|pool| pool.strong_count() > 0);
        live.extend(pools.all.iter().filter_map(Weak::upgrade));
        live.iter()
            .find(|pool| pool.handle == handle)
            .cloned()
            .unwrap_or_else(|| {
                let pool = Arc::new(Self {
                    device,
                    handle,
                    is_ours,
                    cache: Mutex::new(Cache::new()),
                });
                pools.all.push(Arc::downgrade(&pool));
                pool
            })
    }

    pub fn all(device: &DeviceState) -> Vec<Arc<Self>> {
        lock(POOLS.get(device))
            .all
            .iter()
            .filter_map(Weak::upgrade)
            .collect()
    }

    #[inline]
    pub fn current(device: &Device) -> Result<Arc<Self>> {
        let known = lock(POOLS.get(device.0)).current.clone();
        known.map_or_else(
            || {
                let default = device.default_pool()?.0;
                Ok(Arc::clone(
                    lock(POOLS.get(device.0)).current.get_or_insert(default),
                ))
            },
            Ok,
        )
    }

    /// Frees what the cache has no room for.
    pub fn evict(&self) {
        let surplus = || lock(&self.cache).take_surplus();
        std::iter::from_fn(surplus).for_each(Block::free);
    }

    pub fn trim(&self, keep: usize, operation: &Operation) -> Result<()> {
        self.device.check(operation)?;
        let blocks = lock(&self.cache).take_all();
        for block in blocks {
            // The driver can release a block at once only if we know that its uses are over.
            block
                .allocation
                .unfinished()
                .stamps()
                .iter()
                .for_each(|&stamp| _ = host::poll(stamp, operation));
            block.free();
        }
        self.device.call(operation, || {
            recorder::drain_finished_frees(self.device).and_then(|()| self.handle.trim(keep))
        })
    }
}

impl BlockOwner for Pool {
    fn take_back(&self, block: Arc<Block>) {
        let mut cache = lock(&self.cache);
        cache.used -= block.size;
        // One block that is too large must not push out all the others.
        let surplus = if block.size > cache.room() {
            Some(block)
        } else {
            cache.put(block);
            cache.take_surplus()
        };
        drop(cache);
        if let Some(block) = surplus {
            block.free();
            self.evict();
        }
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        lock(&self.cache)
            .take_all()
            .into_iter()
            .for_each(Block::free);
        if self.is_ours {
            spare_pools::give(self.device, self.handle);
        }
    }
}

impl PartialEq for MemoryPool {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for MemoryPool {}

impl fmt::Debug for MemoryPool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut pool = f.debug_struct("MemoryPool");
        pool.field("device", &self.0.device.ordinal)
            .field("used_bytes", &self.used_bytes())
            .finish_non_exhaustive()
    }
}
