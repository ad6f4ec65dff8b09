//! Streams.

use std::ffi::c_void;

use super::context::context_handle;
use super::{Out, Status, call, exclusive_call, put, required, stream_call, waiting_call};
use crate::callbacks::{Callback, HostFunction};
use crate::driver::Driver;
use crate::error::{Error, Result, require, unsupported};
use crate::graph::Operation;
use crate::injection::Occasion;
use crate::limits;
use crate::streams::{Stream, StreamName};
use crate::table::Handle;

const NON_BLOCKING: u32 = 1;
const WAIT_EXTERNAL: u32 = 1;

fn create(driver: &mut Driver, out: Out<Handle>, flags: u32, priority: i32) -> Result {
    let device = driver.current_device()?;
    let out = required(out)?;
    require(flags <= NON_BLOCKING, Error::INVALID_VALUE)?;
    driver.streams_created += 1;
    let name = StreamName::Created {
        number: driver.streams_created,
    };
    let mut stream = Stream::new(name, device, flags != NON_BLOCKING);
    let (least, greatest) = limits::PRIORITIES;
    stream.priority = priority.clamp(greatest, least);
    out.write(driver.streams.insert(stream));
    Ok(())
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamCreate(out: Out<Handle>, flags: u32) -> Status {
    exclusive_call("cuStreamCreate", Driver::current_device, |driver| {
        create(driver, out, flags, 0)
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamCreateWithPriority(out: Out<Handle>, flags: u32, priority: i32) -> Status {
    exclusive_call(
        "cuStreamCreateWithPriority",
        Driver::current_device,
        |driver| create(driver, out, flags, priority),
    )
}

/// The stream's work stays queued.
#[unsafe(no_mangle)]
extern "C" fn cuStreamDestroy_v2(stream: Handle) -> Status {
    let device = |driver: &mut Driver| Ok(driver.streams.get(stream)?.device);
    exclusive_call("cuStreamDestroy", device, |driver| {
        driver.streams.get(stream)?;
        let stream = driver.resolve_stream(stream)?;
        driver.destroy_stream(stream)
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamSynchronize(stream: Handle) -> Status {
    waiting_call("cuStreamSynchronize", |driver| {
        let stream = driver.stream(stream)?;
        driver.check_unsafe_call()?;
        let (device, goal) = (driver.streams[stream].device, driver.frontier(stream));
        let name = driver.streams[stream].name;
        driver.synchronize(device, goal, |stream| stream == name)
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamQuery(stream: Handle) -> Status {
    stream_call("cuStreamQuery", stream, |driver| {
        let stream = driver.stream(stream)?;
        driver.check_unsafe_call()?;
        driver.poll(driver.streams[stream].device, &driver.frontier(stream))
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamWaitEvent(stream: Handle, event: Handle, flags: u32) -> Status {
    stream_call("cuStreamWaitEvent", stream, |driver| {
        if driver.injected(Occasion::Wait).is_some() {
            return Ok(());
        }
        let stream = driver.capturable_stream(stream)?;
        let (captured, capturing) = (
            driver.events.get(event)?.captured.is_some(),
            driver.is_capturing(stream),
        );
        if capturing && flags == WAIT_EXTERNAL {
            return Err(unsupported("an external wait in a capture"));
        }
        // An external wait means something only during a capture.
        require(flags != WAIT_EXTERNAL, Error::ILLEGAL_STATE)?;
        require(flags == 0, Error::INVALID_VALUE)?;
        if captured || capturing {
            return driver.wait_in_capture(stream, event);
        }
        let mut clock = driver.frontier(stream);
        clock.join(&driver.events[event].clock);
        driver.follow(stream, &clock);
        driver.take_room(stream);
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamGetFlags(stream: Handle, out: Out<u32>) -> Status {
    call("cuStreamGetFlags", |driver| {
        let stream = driver.resolve_stream(stream)?;
        let Stream { name, blocking, .. } = driver.streams[stream];
        let non_blocking = !blocking && matches!(name, StreamName::Created { .. });
        put(out, if non_blocking { NON_BLOCKING } else { 0 })
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamGetCtx(stream: Handle, out: Out<Handle>) -> Status {
    call("cuStreamGetCtx", |driver| {
        let stream = driver.resolve_stream(stream)?;
        put(out, context_handle(driver.streams[stream].device))
    })
}

/// Handles are reused, and ids never are.
#[unsafe(no_mangle)]
extern "C" fn cuStreamGetId(stream: Handle, out: Out<u64>) -> Status {
    call("cuStreamGetId", |driver| {
        let stream = driver.resolve_stream(stream)?;
        let Stream { name, device, .. } = driver.streams[stream];
        let (kind, number) = match name {
            StreamName::Legacy { .. } => (1, 0),
            StreamName::PerThread { thread } => (2, thread),
            StreamName::Created { number } => (3, number),
        };
        put(out, number << 16 | (device as u64) << 8 | kind)
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamGetPriority(stream: Handle, out: Out<i32>) -> Status {
    call("cuStreamGetPriority", |driver| {
        let stream = driver.resolve_stream(stream)?;
        put(out, driver.streams[stream].priority)
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuLaunchHostFunc(
    stream: Handle,
    function: Option<HostFunction>,
    data: *mut c_void,
) -> Status {
    stream_call("cuLaunchHostFunc", stream, |driver| {
        let stream = driver.capturable_stream(stream)?;
        // SAFETY: the caller asks for this very call, on a thread of the driver's.
        let callback = unsafe { Callback::new(required(function)?, data) };
        if driver.is_capturing(stream) {
            return driver.capture(stream, Operation::Host(callback));
        }
        driver.enqueue_callback(stream, callback)
    })
}
