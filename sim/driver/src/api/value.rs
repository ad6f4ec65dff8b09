//! Stream writes of a value, and waits for one.

use super::copy::check_range;
use super::{Status, stream_call};
use crate::check::Use;
use crate::driver::Driver;
use crate::error::{Error, Result, report, require, unsupported};
use crate::memory::Place;
use crate::table::Handle;
use crate::values::{Condition, Word};
use crate::work::Work;

const WRITE_NO_MEMORY_BARRIER: u32 = 1;
const WAIT_FLUSH: u32 = 1 << 30;

fn word<T: Into<u64>>(address: u64, value: T) -> Word {
    Word {
        address,
        size: size_of::<T>(),
        value: value.into(),
    }
}

fn check(driver: &mut Driver, stream: Handle, word: Word, usage: Use) -> Result {
    if driver.is_capturing(stream) {
        return Err(unsupported(format_args!("{} in a capture", driver.call)));
    }
    let aligned = word.address.is_multiple_of(word.size as u64);
    require(aligned, Error::INVALID_VALUE)?;
    let held = driver.heap.held_at(word.address);
    if held.is_some_and(|(_, memory)| memory.place == Place::Pool) {
        report(format_args!(
            "{} needs pinned or cuMemAlloc memory, not a pool's",
            driver.call
        ));
        return Err(Error::INVALID_VALUE);
    }
    check_range(driver, Some(stream), word.address, word.size, usage)
}

fn write(driver: &mut Driver, stream: Handle, word: Word, flags: u32) -> Result {
    let stream = driver.capturable_stream(stream)?;
    require(flags <= WRITE_NO_MEMORY_BARRIER, Error::INVALID_VALUE)?;
    check(driver, stream, word, Use::Atomic)?;
    let releases = flags != WRITE_NO_MEMORY_BARRIER;
    driver.enqueue(stream, Work::WriteValue { word, releases });
    Ok(())
}

fn wait(driver: &mut Driver, stream: Handle, word: Word, flags: u32) -> Result {
    let stream = driver.capturable_stream(stream)?;
    let condition = match flags & !WAIT_FLUSH {
        0 => Condition::AtLeast,
        1 => Condition::Equal,
        2 => Condition::And,
        3 => Condition::Nor,
        _ => return Err(Error::INVALID_VALUE),
    };
    // The device reports that it cannot flush remote writes.
    require(flags & WAIT_FLUSH == 0, Error::NOT_SUPPORTED)?;
    check(driver, stream, word, Use::Watch)?;
    driver.enqueue(stream, Work::WaitValue(word, condition));
    Ok(())
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamWriteValue32_v2(
    stream: Handle,
    address: u64,
    value: u32,
    flags: u32,
) -> Status {
    stream_call("cuStreamWriteValue32", stream, |driver| {
        write(driver, stream, word(address, value), flags)
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamWriteValue64_v2(
    stream: Handle,
    address: u64,
    value: u64,
    flags: u32,
) -> Status {
    stream_call("cuStreamWriteValue64", stream, |driver| {
        write(driver, stream, word(address, value), flags)
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamWaitValue32_v2(
    stream: Handle,
    address: u64,
    value: u32,
    flags: u32,
) -> Status {
    stream_call("cuStreamWaitValue32", stream, |driver| {
        wait(driver, stream, word(address, value), flags)
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamWaitValue64_v2(
    stream: Handle,
    address: u64,
    value: u64,
    flags: u32,
) -> Status {
    stream_call("cuStreamWaitValue64", stream, |driver| {
        wait(driver, stream, word(address, value), flags)
    })
}
