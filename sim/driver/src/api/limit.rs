//! A context's limits. They are stored, and change nothing about how a kernel runs.

use super::{Out, Status, call, put, waiting_call};
use crate::error::{Error, Result, require, unsupported};

const STACK_SIZE: u32 = 0;
const PRINTF_FIFO_SIZE: u32 = 1;
const MALLOC_HEAP_SIZE: u32 = 2;

const STACK_GRANULE: usize = 16;
/// A thread's local memory.
const MAX_STACK_BYTES: usize = 512 << 10;

fn default(limit: u32) -> Result<usize> {
    match limit {
        STACK_SIZE => Ok(1 << 10),
        PRINTF_FIFO_SIZE => Ok(8_650_752),
        MALLOC_HEAP_SIZE => Ok(8 << 20),
        3..=9 => Err(unsupported(format_args!("limit {limit}"))),
        _ => Err(Error::INVALID_VALUE),
    }
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxGetLimit(out: Out<usize>, limit: u32) -> Status {
    call("cuCtxGetLimit", |driver| {
        let device = driver.current_device()?;
        let set = driver.contexts[device].limits.get(&limit).copied();
        put(out, set.unwrap_or(default(limit)?))
    })
}

/// A real driver moves the memory behind a limit, so it lets queued work finish. That orders nothing.
#[unsafe(no_mangle)]
extern "C" fn cuCtxSetLimit(limit: u32, mut value: usize) -> Status {
    waiting_call("cuCtxSetLimit", |driver| {
        let device = driver.current_device()?;
        driver.check_unsafe_call()?;
        default(limit)?;
        if limit == STACK_SIZE {
            require(value <= MAX_STACK_BYTES, Error::INVALID_VALUE)?;
            value = value.next_multiple_of(STACK_GRANULE);
        }
        let work = driver.contexts[device].all_work.clone();
        driver.finish(&work);
        driver.contexts[device].limits.insert(limit, value);
        driver.healthy(device)
    })
}
