//! Memory pools, and allocation from them.

use std::ffi::c_void;

use super::{Out, Status, call, put, required, stream_call};
use crate::check::Action;
use crate::driver::Driver;
use crate::error::{Error, Result, require, unsupported};
use crate::limits;
use crate::memory::{Pending, Place, Pool, Request};
use crate::settings::settings;
use crate::table::Handle;
use crate::work::Work;

const FOLLOW_EVENT_DEPENDENCIES: u32 = 1;
const ALLOW_OPPORTUNISTIC: u32 = 2;
const ALLOW_INTERNAL_DEPENDENCIES: u32 = 3;
const RELEASE_THRESHOLD: u32 = 4;
const RESERVED_CURRENT: u32 = 5;
const RESERVED_HIGH: u32 = 6;
const USED_CURRENT: u32 = 7;
const USED_HIGH: u32 = 8;

const ALLOCATION_PINNED: u32 = 1;
const ALLOCATION_MANAGED: u32 = 2;
pub const LOCATION_DEVICE: u32 = 1;
const LOCATION_HOST: u32 = 2;
const LOCATION_HOST_NUMA: u32 = 3;

/// The start of `CUmemPoolProps`.
#[repr(C)]
struct Properties {
    allocation_type: u32,
    handle_types: u32,
    location_type: u32,
    location: i32,
    win32_security: usize,
    max_size: u64,
}

pub fn require_pools() -> Result {
    require(settings().has_pools, Error::NOT_SUPPORTED)
}

/// A call that a device without memory pools refuses.
pub fn pool_call(name: &'static str, body: impl FnOnce(&mut Driver) -> Result) -> Status {
    call(name, |driver| {
        require_pools()?;
        body(driver)
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuDeviceGetDefaultMemPool(out: Out<Handle>, device: i32) -> Status {
    pool_call("cuDeviceGetDefaultMemPool", |driver| {
        put(out, driver.heap.pools.default[driver.device(device)?])
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuDeviceGetMemPool(out: Out<Handle>, device: i32) -> Status {
    pool_call("cuDeviceGetMemPool", |driver| {
        let device = driver.device(device).or(Err(Error::INVALID_VALUE))?;
        put(out, driver.heap.pools.current[device])
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuDeviceSetMemPool(device: i32, pool: Handle) -> Status {
    pool_call("cuDeviceSetMemPool", |driver| {
        let device = driver.device(device).or(Err(Error::INVALID_VALUE))?;
        let pools = &mut driver.heap.pools;
        require(pools.get(pool)?.device == device, Error::INVALID_VALUE)?;
        pools.current[device] = pool;
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuMemPoolCreate(out: Out<Handle>, properties: Option<&Properties>) -> Status {
    pool_call("cuMemPoolCreate", |driver| {
        driver.check_unsafe_call()?;
        let (out, properties) = (required(out)?, required(properties)?);
        match (properties.allocation_type, properties.location_type) {
            (ALLOCATION_PINNED, LOCATION_DEVICE) => {}
            (ALLOCATION_PINNED, LOCATION_HOST | LOCATION_HOST_NUMA) | (ALLOCATION_MANAGED, _) => {
                return Err(unsupported("a pool of host or managed memory"));
            }
            _ => return Err(Error::INVALID_VALUE),
        }
        if properties.handle_types != 0 {
            return Err(unsupported("a pool that other processes can share"));
        }
        let device = driver.device(properties.location);
        let max_size = match properties.max_size {
            0 => u64::MAX,
            bytes => bytes,
        };
        let pool = Pool::new(device.or(Err(Error::INVALID_VALUE))?, max_size);
        out.write(driver.heap.pools.table.insert(pool));
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuMemPoolDestroy(pool: Handle) -> Status {
    pool_call("cuMemPoolDestroy", |driver| {
        driver.check_unsafe_call()?;
        driver.heap.pools.destroy(pool)
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuMemPoolTrimTo(pool: Handle, keep: u64) -> Status {
    pool_call("cuMemPoolTrimTo", |driver| {
        driver.check_unsafe_call()?;
        driver.heap.pools.get(pool).map(|pool| pool.trim_to(keep))
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuMemPoolSetAttribute(
    pool: Handle,
    attribute: u32,
    value: *const c_void,
) -> Status {
    pool_call("cuMemPoolSetAttribute", |driver| {
        driver.check_unsafe_call()?;
        let pool = driver.heap.pools.get(pool)?;
        require(!value.is_null(), Error::INVALID_VALUE)?;
        // SAFETY: this is called only for the attributes whose value is an `int`.
        let flag = || unsafe { value.cast::<i32>().read_unaligned() } != 0;
        // SAFETY: this is called only for the attributes whose value is a `cuuint64_t`.
        let bytes = || unsafe { value.cast::<u64>().read_unaligned() };
        match attribute {
            FOLLOW_EVENT_DEPENDENCIES => pool.follows_events = flag(),
            ALLOW_OPPORTUNISTIC => pool.opportunistic = flag(),
            ALLOW_INTERNAL_DEPENDENCIES => pool.inserts_dependencies = flag(),
            RELEASE_THRESHOLD => pool.release_threshold = bytes(),
            RESERVED_HIGH if bytes() == 0 => pool.reserved_high = pool.reserved,
            USED_HIGH if bytes() == 0 => pool.used_high = pool.used,
            _ => return Err(Error::INVALID_VALUE),
        }
        Ok(())
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuMemPoolGetAttribute(pool: Handle, attribute: u32, out: *mut u8) -> Status {
    pool_call("cuMemPoolGetAttribute", |driver| {
        let pool = driver.heap.pools.get(pool)?;
        require(!out.is_null(), Error::INVALID_VALUE)?;
        let (value, size): (u64, usize) = match attribute {
            FOLLOW_EVENT_DEPENDENCIES => (pool.follows_events.into(), 4),
            ALLOW_OPPORTUNISTIC => (pool.opportunistic.into(), 4),
            ALLOW_INTERNAL_DEPENDENCIES => (pool.inserts_dependencies.into(), 4),
            RELEASE_THRESHOLD => (pool.release_threshold, 8),
            RESERVED_CURRENT => (pool.reserved, 8),
            RESERVED_HIGH => (pool.reserved_high, 8),
            USED_CURRENT => (pool.used, 8),
            USED_HIGH => (pool.used_high, 8),
            _ => return Err(Error::INVALID_VALUE),
        };
        // SAFETY: the result has room for its attribute's type.
        unsafe { out.copy_from(value.to_le_bytes().as_ptr(), size) };
        Ok(())
    })
}

/// `pool` and `stream` have been checked.
fn allocate(
    driver: &mut Driver,
    out: Out<u64>,
    size: usize,
    pool: Handle,
    stream: Handle,
) -> Result {
    if driver.is_capturing(stream) {
        return Err(unsupported("an allocation in a capture"));
    }
    driver.check_unsafe_call()?;
    let out = required(out)?;
    if size == 0 {
        out.write(0);
        return Ok(());
    }
    let Pool {
        device,
        follows_events,
        opportunistic,
        ..
    } = driver.heap.pools.table[pool];
    let request = Request {
        size,
        place: Place::Pool,
        pool: Some(pool),
        device,
        garbage_seed: driver.rng.next(),
    };
    let (after, done) = (driver.frontier(stream), driver.schedule.done());
    let name = driver.streams[stream].name;
    // The reuse flags only allow, so a test of running out must not be able to count on them.
    let strict = driver.heap.limit < limits::MEMORY_BYTES;
    let reusable = |pending: &Pending| {
        let allowed = (follows_events && after.covers(pending.free))
            || (opportunistic && done.covers(pending.free));
        pending.stream == Some(name) || (allowed && !strict)
    };
    // As in a real pool: an address whose free this stream follows, or whose free has run.
    let vacant = |free| after.covers(free) || done.covers(free);
    let reservation = driver.heap.reserve(request, vacant, reusable)?;
    driver.enqueue_as(Action::Call(driver.call), stream, |heap, origin| {
        let (slot, allocation) = heap.hand_out(reservation, origin.clone(), origin.stamp.tick);
        out.write(allocation.address);
        Work::Allocate(slot, allocation)
    });
    Ok(())
}

#[unsafe(no_mangle)]
extern "C" fn cuMemAllocAsync(out: Out<u64>, size: usize, stream: Handle) -> Status {
    stream_call("cuMemAllocAsync", stream, |driver| {
        require_pools()?;
        let out = required(out)?;
        let stream = driver.capturable_stream(stream)?;
        let pool = driver.heap.pools.current[driver.streams[stream].device];
        allocate(driver, Some(out), size, pool, stream)
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuMemAllocFromPoolAsync(
    out: Out<u64>,
    size: usize,
    pool: Handle,
    stream: Handle,
) -> Status {
    stream_call("cuMemAllocFromPoolAsync", stream, |driver| {
        require_pools()?;
        let stream = driver.capturable_stream(stream)?;
        driver.heap.pools.get(pool)?;
        allocate(driver, out, size, pool, stream)
    })
}
