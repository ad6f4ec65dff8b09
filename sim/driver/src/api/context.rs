//! Primary contexts, and each thread's stack of them.

use super::{Out, Status, call, put, waiting_call};
use crate::driver::Driver;
use crate::error::{Error, Result, require};
use crate::limits;
use crate::memory::Place;
use crate::stalls::Cause;
use crate::table::Handle;

const FIRST_CONTEXT: Handle = 0xc0 << 32;
const STRIDE: usize = 16;

pub fn context_handle(device: usize) -> Handle {
    FIRST_CONTEXT + device * STRIDE
}

/// The device of a `CUcontext`.
pub fn context_device(driver: &Driver, handle: Handle) -> Result<usize> {
    let mut devices = 0..driver.contexts.len();
    devices
        .find(|&device| context_handle(device) == handle)
        .ok_or(Error::INVALID_CONTEXT)
}

/// Destroys all that the context owns, and clears its error. Pool memory is the device's, and stays.
/// Its work has run.
fn reset(driver: &mut Driver, device: usize) -> Result {
    let work = driver.contexts[device].all_work.clone();
    driver.host.join(&work);
    driver.heap.pools.settle(&driver.host);
    let owned = driver
        .heap
        .held()
        .filter(|(_, memory)| memory.device == device && memory.place != Place::Pool);
    for slot in owned.map(|(slot, _)| slot).collect::<Vec<_>>() {
        driver.free_now(slot, true);
    }
    for stream in driver.streams.find(|stream| stream.device == device) {
        driver.destroy_stream(stream)?;
    }
    driver
        .graphs
        .executables
        .retain(|executable| executable.device != device);
    driver.events.retain(|event| event.device != device);
    driver.modules.retain(|module| module.device != device);
    driver
        .functions
        .retain(|function| function.device != device);
    for thread in driver.threads.values_mut() {
        thread.streams.remove(&device);
    }
    driver
        .heap
        .peers
        .retain(|&(from, to)| from != device && to != device);
    driver.contexts[device].limits.clear();
    driver.contexts[device].legacy_stream = None;
    driver.contexts[device].sticky_error = None;
    Ok(())
}

#[unsafe(no_mangle)]
extern "C" fn cuDevicePrimaryCtxRetain(context: Out<Handle>, device: i32) -> Status {
    call("cuDevicePrimaryCtxRetain", |driver| {
        let device = driver.device(device)?;
        put(context, context_handle(device))?;
        driver.contexts[device].retains += 1;
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuDevicePrimaryCtxRelease_v2(device: i32) -> Status {
    waiting_call("cuDevicePrimaryCtxRelease", |driver| {
        let device = driver.device(device)?;
        // Other threads may retain the context, or queue more work, while this one waits.
        while driver.contexts[device].retains == 1 {
            let work = driver.contexts[device].all_work.clone();
            if driver.run(&work) {
                break;
            }
            driver.block(Cause::Work);
        }
        let retains = &mut driver.contexts[device].retains;
        *retains = retains.checked_sub(1).ok_or(Error::INVALID_CONTEXT)?;
        if *retains == 0 {
            reset(driver, device)?;
        }
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxGetCurrent(context: Out<Handle>) -> Status {
    call("cuCtxGetCurrent", |driver| {
        put(
            context,
            driver
                .thread()
                .contexts
                .last()
                .map_or(0, |&device| context_handle(device)),
        )
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxSetCurrent(context: Handle) -> Status {
    call("cuCtxSetCurrent", |driver| {
        let device = (context != 0)
            .then(|| context_device(driver, context))
            .transpose()?;
        let stack = &mut driver.thread().contexts;
        stack.pop();
        stack.extend(device);
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxPushCurrent_v2(context: Handle) -> Status {
    call("cuCtxPushCurrent", |driver| {
        require(context != 0, Error::INVALID_VALUE)?;
        let device = context_device(driver, context)?;
        driver.thread().contexts.push(device);
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxPopCurrent_v2(context: Out<Handle>) -> Status {
    call("cuCtxPopCurrent", |driver| {
        let device = driver
            .thread()
            .contexts
            .pop()
            .ok_or(Error::INVALID_CONTEXT)?;
        if let Some(context) = context {
            context.write(context_handle(device));
        }
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxGetDevice(device: Out<i32>) -> Status {
    call("cuCtxGetDevice", |driver| {
        let current = driver
            .thread()
            .contexts
            .last()
            .ok_or(Error::INVALID_CONTEXT)?;
        put(device, *current as i32)
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxGetStreamPriorityRange(least: Out<i32>, greatest: Out<i32>) -> Status {
    call("cuCtxGetStreamPriorityRange", |driver| {
        driver.current_device()?;
        for (out, priority) in [
            (least, limits::PRIORITIES.0),
            (greatest, limits::PRIORITIES.1),
        ] {
            if let Some(out) = out {
                out.write(priority);
            }
        }
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxSynchronize() -> Status {
    waiting_call("cuCtxSynchronize", |driver| {
        let device = driver.current_device()?;
        driver.check_context_wait(device)?;
        let goal = driver.contexts[device].all_work.clone();
        driver.synchronize(device, goal, |_| true)
    })
}
