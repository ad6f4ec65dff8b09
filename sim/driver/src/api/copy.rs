//! Copies and memsets.
//!
//! A copy from pageable memory has read its source when the call returns, and orders nothing. A copy
//! to pageable memory has finished by then, so the host follows its stream. Pinned memory is read
//! and written when the copy's turn comes, like device memory. So is pageable memory in a graph, and
//! in every `Async` copy on a device that accesses pageable memory itself.

use super::context::context_device;
use super::{Status, stream_call, waiting_call};
use crate::check::{Finding, FindingKind, Origin, Use, touches};
use crate::driver::Driver;
use crate::error::{Error, Result, require};
use crate::graph::Operation;
use crate::lock::Lock;
use crate::memory::Region;
use crate::pitched::{Pitched, Rows, Source, Target};
use crate::settings::settings;
use crate::table::Handle;
use crate::work::{Pageable, Work};

/// The calls without `Async` use the legacy stream.
const LEGACY: Handle = 0;

/// Refuses a range that is in no allocation or runs off the end of one, as a real driver does.
/// Freed memory gets through, to be reported when the operation runs.
pub fn check_range(
    driver: &mut Driver,
    stream: Option<Handle>,
    address: u64,
    len: usize,
    usage: Use,
) -> Result {
    let slot = driver
        .heap
        .slot(driver.heap.near(address).ok_or(Error::INVALID_VALUE)?);
    let memory = &slot.latest;
    if !slot.held || memory.contains(address, len) {
        // No allocation is so large, and a staging buffer could not be either.
        return require(
            len as u64 <= crate::limits::MEMORY_BYTES,
            Error::INVALID_VALUE,
        );
    }
    let origin = Origin {
        stream: stream.map(|stream| driver.streams[stream].name),
        ..Origin::host(driver.call)
    };
    let offset = i128::from(address) - i128::from(memory.address);
    let lines = [
        touches(&origin, usage, &(offset..offset + len as i128)),
        format!("of {memory}, so the call is refused"),
    ];
    driver.announce(&Finding::new(FindingKind::OutOfBounds, lines));
    Err(Error::INVALID_VALUE)
}

pub fn is_pageable(driver: &Driver, address: u64) -> bool {
    driver.heap.near(address).is_none()
}

/// Captures or queues a copy that touches its pageable side only when its turn comes.
pub fn copy_later(driver: &mut Driver, stream: Handle, rows: Pitched) -> Result {
    if driver.is_capturing(stream) {
        return driver.capture(stream, Operation::Copy(rows));
    }
    driver.enqueue(stream, Work::Pitched(rows));
    Ok(())
}

fn copy(driver: &mut Driver, to: u64, from: u64, len: usize, stream: Handle) -> Result {
    let stream = driver.capturable_stream(stream)?;
    if len > 0 {
        check_range(driver, Some(stream), from, len, Use::Read)?;
        check_range(driver, Some(stream), to, len, Use::Write)?;
        if driver.is_capturing(stream) {
            let (from, to) = (
                Source::Memory(Rows::single(from)),
                Target::Memory(Rows::single(to)),
            );
            return driver.capture(stream, Operation::Copy(Pitched::single(from, to, len)));
        }
        driver.enqueue(stream, Work::Copy { to, from, len });
    }
    Ok(())
}

/// # Safety
///
/// If `from` is pageable, it must have `len` readable bytes until the copy has read them.
unsafe fn upload(
    driver: &mut Driver,
    to: u64,
    from: *const u8,
    len: usize,
    stream: Handle,
) -> Result {
    if len == 0 || !is_pageable(driver, from as u64) {
        return copy(driver, to, from as u64, len, stream);
    }
    let stream = driver.capturable_stream(stream)?;
    require(!from.is_null(), Error::INVALID_VALUE)?;
    check_range(driver, Some(stream), to, len, Use::Write)?;
    if driver.is_capturing(stream) || settings().accesses_pageable {
        // SAFETY: the caller provides `len` bytes, for whenever the copy runs.
        let start = unsafe { Pageable::new(from.cast_mut()) };
        let (from, to) = (
            Source::Pageable { start, pitch: 0 },
            Target::Memory(Rows::single(to)),
        );
        return copy_later(driver, stream, Pitched::single(from, to, len));
    }
    // SAFETY: the caller provides `len` bytes.
    let bytes = unsafe { std::slice::from_raw_parts(from, len) }.to_vec();
    driver.enqueue(stream, Work::Upload { to, bytes });
    Ok(())
}

/// # Safety
///
/// If `to` is pageable, it must have `len` writable bytes until the copy has written them.
unsafe fn download(
    driver: &mut Lock,
    to: *mut u8,
    from: u64,
    len: usize,
    stream: Handle,
) -> Result {
    driver.wait_for_stream_lock(stream);
    if len == 0 || !is_pageable(driver, to as u64) {
        return copy(driver, to as u64, from, len, stream);
    }
    let stream = driver.capturable_stream(stream)?;
    require(!to.is_null(), Error::INVALID_VALUE)?;
    check_range(driver, Some(stream), from, len, Use::Read)?;
    // SAFETY: the caller provides `len` bytes, for whenever the copy runs.
    let to = unsafe { Pageable::new(to) };
    if driver.is_capturing(stream) || settings().accesses_pageable {
        let (from, to) = (
            Source::Memory(Rows::single(from)),
            Target::Pageable {
                start: to,
                pitch: 0,
            },
        );
        return copy_later(driver, stream, Pitched::single(from, to, len));
    }
    driver.enqueue(stream, Work::Download { to, from, len });
    driver.wait_for_download(stream)
}

fn fill<const WIDTH: usize>(
    driver: &mut Driver,
    to: u64,
    value: [u8; WIDTH],
    count: usize,
    stream: Handle,
) -> Result {
    super::pitched::fill(driver, Rows::single(to), value, [count, 1], stream)
}

fn synchronize_legacy(driver: &mut Lock) -> Result {
    let stream = driver.stream(LEGACY)?;
    driver.wait_for_stream(stream)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuMemcpyHtoDAsync_v2(
    to: u64,
    from: *const u8,
    len: usize,
    stream: Handle,
) -> Status {
    // SAFETY: the caller provides `len` bytes.
    stream_call("cuMemcpyHtoDAsync", stream, |driver| unsafe {
        upload(driver, to, from, len, stream)
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuMemcpyDtoHAsync_v2(
    to: *mut u8,
    from: u64,
    len: usize,
    stream: Handle,
) -> Status {
    // SAFETY: the caller provides `len` bytes.
    waiting_call("cuMemcpyDtoHAsync", |driver| unsafe {
        download(driver, to, from, len, stream)
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuMemcpyDtoDAsync_v2(to: u64, from: u64, len: usize, stream: Handle) -> Status {
    stream_call("cuMemcpyDtoDAsync", stream, |driver| {
        copy(driver, to, from, len, stream)
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuMemcpyPeerAsync(
    to: u64,
    to_context: Handle,
    from: u64,
    from_context: Handle,
    len: usize,
    stream: Handle,
) -> Status {
    stream_call("cuMemcpyPeerAsync", stream, |driver| {
        for context in [to_context, from_context] {
            let device = context_device(driver, context)?;
            require(
                driver.contexts[device].retains > 0,
                Error::CONTEXT_IS_DESTROYED,
            )?;
            driver.healthy(device)?;
        }
        copy(driver, to, from, len, stream)
    })
}

/// From pageable memory it waits for earlier work, but may return before its own transfer ends.
#[unsafe(no_mangle)]
unsafe extern "C" fn cuMemcpyHtoD_v2(to: u64, from: *const u8, len: usize) -> Status {
    waiting_call("cuMemcpyHtoD", |driver| {
        synchronize_legacy(driver)?;
        // SAFETY: the caller provides `len` bytes.
        unsafe { upload(driver, to, from, len, LEGACY) }?;
        if is_pageable(driver, from as u64) && !settings().accesses_pageable {
            Ok(())
        } else {
            synchronize_legacy(driver)
        }
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuMemcpyDtoH_v2(to: *mut u8, from: u64, len: usize) -> Status {
    waiting_call("cuMemcpyDtoH", |driver| {
        // SAFETY: the caller provides `len` bytes.
        unsafe { download(driver, to, from, len, LEGACY) }?;
        synchronize_legacy(driver)
    })
}

/// Despite its name, the host does not wait.
#[unsafe(no_mangle)]
extern "C" fn cuMemcpyDtoD_v2(to: u64, from: u64, len: usize) -> Status {
    stream_call("cuMemcpyDtoD", LEGACY, |driver| {
        copy(driver, to, from, len, LEGACY)
    })
}

/// The host waits only if the memory is pinned.
#[unsafe(no_mangle)]
extern "C" fn cuMemsetD8_v2(to: u64, value: u8, count: usize) -> Status {
    waiting_call("cuMemsetD8", |driver| {
        fill(driver, to, [value], count, LEGACY)?;
        match driver.heap.held_at(to) {
            Some((_, memory)) if memory.region() == Region::Host => synchronize_legacy(driver),
            _ => Ok(()),
        }
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuMemsetD8Async(to: u64, value: u8, count: usize, stream: Handle) -> Status {
    stream_call("cuMemsetD8Async", stream, |driver| {
        fill(driver, to, [value], count, stream)
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuMemsetD16Async(to: u64, value: u16, count: usize, stream: Handle) -> Status {
    stream_call("cuMemsetD16Async", stream, |driver| {
        fill(driver, to, value.to_le_bytes(), count, stream)
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuMemsetD32Async(to: u64, value: u32, count: usize, stream: Handle) -> Status {
    stream_call("cuMemsetD32Async", stream, |driver| {
        fill(driver, to, value.to_le_bytes(), count, stream)
    })
}
