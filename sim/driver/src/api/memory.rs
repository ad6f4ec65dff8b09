//! Allocation, free, and what a pointer points to.

use std::ffi::c_void;

use super::context::context_handle;
use super::pool::require_pools;
use super::{Out, Status, call, exclusive_call, put, required, stream_call, waiting_call};
use crate::check::Action;
use crate::driver::Driver;
use crate::error::{Error, Result, require, unsupported};
use crate::limits;
use crate::lock::Lock;
use crate::memory::{Allocation, Place, SlotId};
use crate::table::Handle;
use crate::work::Work;

/// `CU_MEMHOSTALLOC_PORTABLE`, `DEVICEMAP` and `WRITECOMBINED`, none of which changes a result.
const HOST_ALLOC_FLAGS: u32 = 0b111;
const DEVICE_MAP: u32 = 0b010;

/// The allocation that starts at `address`, if it came from one of `places`.
fn freeable(driver: &Driver, address: u64, places: &[Place]) -> Result<SlotId> {
    match driver.heap.held_at(address) {
        Some((slot, memory)) if memory.address == address && places.contains(&memory.place) => {
            Ok(slot)
        }
        _ => Err(Error::INVALID_VALUE),
    }
}

fn allocate(
    driver: &mut Driver,
    out: Out<u64>,
    place: Place,
    size: usize,
    host_flags: u32,
) -> Result {
    let device = driver.current_device()?;
    driver.check_unsafe_call()?;
    let out = required(out)?;
    if size == 0 {
        out.write(0);
        return require(place == Place::Pinned, Error::INVALID_VALUE);
    }
    let slot = driver.allocate_now(device, place, size)?;
    driver.heap.block(slot).host_flags = host_flags;
    out.write(driver.heap.slot(slot).latest.address);
    Ok(())
}

fn free(driver: &mut Lock, address: u64, places: &[Place]) -> Result {
    if address == 0 {
        return Ok(());
    }
    driver.check_unsafe_call()?;
    let device = driver
        .heap
        .slot(freeable(driver, address, places)?)
        .latest
        .device;
    driver.wait_for_context_lock(device);
    // Another thread may have freed it meanwhile.
    let slot = freeable(driver, address, places)?;
    let Allocation { device, place, .. } = *driver.heap.slot(slot).latest;
    driver.healthy(device)?;
    if place == Place::Plain {
        let mut users = driver.heap.slot(slot).mentions.all().clone();
        users.join(&driver.contexts[device].all_work);
        driver.finish_alone(device, &users);
        // Another thread may have freed it meanwhile.
        freeable(driver, address, &[place])?;
    }
    driver.free_now(slot, place == Place::Plain);
    if place == Place::Pinned {
        // A real driver waits here, which can deadlock, but promises nothing. So this comes after
        // the verdict on the free.
        let work = driver.contexts[device].all_work.clone();
        driver.finish_alone(device, &work);
    }
    driver.healthy(device)
}

#[unsafe(no_mangle)]
extern "C" fn cuMemAlloc_v2(out: Out<u64>, size: usize) -> Status {
    exclusive_call("cuMemAlloc", Driver::current_device, |driver| {
        allocate(driver, out, Place::Plain, size, 0)
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuMemFree_v2(address: u64) -> Status {
    waiting_call("cuMemFree", |driver| {
        free(driver, address, &[Place::Plain, Place::Pool])
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuMemAllocHost_v2(out: Out<u64>, size: usize) -> Status {
    exclusive_call("cuMemAllocHost", Driver::current_device, |driver| {
        allocate(driver, out, Place::Pinned, size, 0)
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuMemHostAlloc(out: Out<u64>, size: usize, flags: u32) -> Status {
    exclusive_call("cuMemHostAlloc", Driver::current_device, |driver| {
        require(flags & !HOST_ALLOC_FLAGS == 0, Error::INVALID_VALUE)?;
        allocate(driver, out, Place::Pinned, size, flags)
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuMemFreeHost(address: u64) -> Status {
    waiting_call("cuMemFreeHost", |driver| {
        free(driver, address, &[Place::Pinned])
    })
}

/// The pinned allocation that has `address` in it.
fn pinned_at(driver: &mut Driver, address: u64) -> Result<SlotId> {
    driver.current_device()?;
    let held = driver.heap.held_at(address);
    required(held.and_then(|(slot, memory)| (memory.place == Place::Pinned).then_some(slot)))
}

/// With unified addressing, all pinned memory is mapped.
#[unsafe(no_mangle)]
extern "C" fn cuMemHostGetFlags(out: Out<u32>, address: u64) -> Status {
    call("cuMemHostGetFlags", |driver| {
        let slot = pinned_at(driver, address)?;
        put(out, driver.heap.block(slot).host_flags | DEVICE_MAP)
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuMemHostGetDevicePointer_v2(out: Out<u64>, address: u64, flags: u32) -> Status {
    call("cuMemHostGetDevicePointer", |driver| {
        pinned_at(driver, address)?;
        require(flags == 0, Error::INVALID_VALUE)?;
        put(out, address)
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuMemFreeAsync(address: u64, stream: Handle) -> Status {
    stream_call("cuMemFreeAsync", stream, |driver| {
        require_pools()?;
        let stream = driver.capturable_stream(stream)?;
        if address == 0 {
            return Ok(());
        }
        // A capture can free only what a graph has allocated.
        require(!driver.is_capturing(stream), Error::INVALID_VALUE)?;
        driver.check_unsafe_call()?;
        let slot = freeable(driver, address, &[Place::Pool, Place::Plain])?;
        let done = driver.schedule.done().clone();
        driver.enqueue_as(Action::Call(driver.call), stream, |heap, origin| {
            heap.take_back(slot, origin.stamp, origin.stream, &done);
            Work::Free(slot, heap.slot(slot).latest.clone())
        });
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuMemGetInfo_v2(free: Out<u64>, total: Out<u64>) -> Status {
    call("cuMemGetInfo", |driver| {
        let device = driver.current_device()?;
        put(free, driver.heap.free_bytes(device))?;
        put(total, limits::MEMORY_BYTES)
    })
}

/// The value of a `CUpointer_attribute`, and its size in bytes.
fn pointer_attribute(
    attribute: u32,
    address: u64,
    memory: Option<&Allocation>,
) -> Result<(u64, usize)> {
    let of = |value: &dyn Fn(&Allocation) -> u64| memory.map_or(0, value);
    let pinned = |memory: &Allocation| memory.place == Place::Pinned;
    Ok(match attribute {
        // CONTEXT. Pool memory belongs to none.
        1 => (
            of(&|m| {
                if m.place == Place::Pool {
                    0
                } else {
                    context_handle(m.device) as u64
                }
            }),
            8,
        ),
        // MEMORY_TYPE
        2 => (of(&|m| if pinned(m) { 1 } else { 2 }), 4),
        // DEVICE_POINTER
        3 => (of(&|_| address), 8),
        // HOST_POINTER
        4 => (
            if memory.is_none_or(pinned) {
                address
            } else {
                0
            },
            8,
        ),
        // SYNC_MEMOPS, IS_MANAGED
        6 | 8 => (0, 4),
        // BUFFER_ID
        7 => (of(&|m| m.number), 8),
        // DEVICE_ORDINAL, which is CU_DEVICE_INVALID for unknown memory
        9 => (memory.map_or(-2i64 as u64, |m| m.device as u64), 4),
        // RANGE_START_ADDR, RANGE_SIZE
        11 => (of(&|m| m.address), 8),
        12 => (of(&|m| m.size as u64), 8),
        // MAPPED
        13 => (of(&|_| 1), 4),
        // MEMPOOL_HANDLE
        17 => (of(&|m| m.pool.map_or(0, |pool| pool as u64)), 8),
        0 | 22.. => return Err(Error::INVALID_VALUE),
        _ => return Err(unsupported(format_args!("pointer attribute {attribute}"))),
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuPointerGetAttributes(
    count: u32,
    attributes: *const u32,
    results: *const *mut c_void,
    address: u64,
) -> Status {
    call("cuPointerGetAttributes", |driver| {
        require(
            count > 0 && !attributes.is_null() && !results.is_null(),
            Error::INVALID_VALUE,
        )?;
        let memory = driver.heap.held_at(address).map(|(_, memory)| &**memory);
        for index in 0..count as usize {
            // SAFETY: both arrays have `count` entries.
            let (attribute, result) = unsafe { (*attributes.add(index), *results.add(index)) };
            require(!result.is_null(), Error::INVALID_VALUE)?;
            let (value, size) = pointer_attribute(attribute, address, memory)?;
            // SAFETY: each result has room for its attribute's type.
            unsafe {
                result
                    .cast::<u8>()
                    .copy_from(value.to_le_bytes().as_ptr(), size)
            };
        }
        Ok(())
    })
}
