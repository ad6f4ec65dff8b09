//! Events.

use super::entry::since_version;
use super::{Out, Status, call, exclusive_call, required, stream_call, waiting_call};
use crate::driver::Driver;
use crate::error::{Error, Result, require};
use crate::order::Clock;
use crate::streams::Event;
use crate::table::Handle;
use crate::work::LEAST_DURATION;

const BLOCKING_SYNC: u32 = 1;
const DISABLE_TIMING: u32 = 2;
const INTERPROCESS: u32 = 4;

#[unsafe(no_mangle)]
extern "C" fn cuEventCreate(out: Out<Handle>, flags: u32) -> Status {
    exclusive_call("cuEventCreate", Driver::current_device, |driver| {
        let device = driver.current_device()?;
        let out = required(out)?;
        let known = flags & !(BLOCKING_SYNC | DISABLE_TIMING | INTERPROCESS) == 0;
        let shared_and_timed = flags & (INTERPROCESS | DISABLE_TIMING) == INTERPROCESS;
        require(known && !shared_and_timed, Error::INVALID_VALUE)?;
        out.write(driver.events.insert(Event {
            device,
            timed: flags & DISABLE_TIMING == 0,
            blocking_sync: flags & BLOCKING_SYNC != 0,
            recorded_on: None,
            clock: Clock::default(),
            captured: None,
        }));
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuEventDestroy_v2(event: Handle) -> Status {
    let device = |driver: &mut Driver| Ok(driver.events.get(event)?.device);
    exclusive_call("cuEventDestroy", device, |driver| {
        driver.healthy(driver.events.get(event)?.device)?;
        driver.events.remove(event).map(drop)
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuEventRecord(event: Handle, stream: Handle) -> Status {
    stream_call("cuEventRecord", stream, |driver| {
        let device = driver.events.get(event)?.device;
        let stream = driver.capturable_stream(stream)?;
        require(
            driver.streams[stream].device == device,
            Error::INVALID_HANDLE,
        )?;
        driver.events[event].captured = driver.captured_point(stream);
        if driver.is_capturing(stream) {
            return Ok(());
        }
        // A record is an operation too, so on the legacy stream it orders the blocking streams.
        let mut clock = driver.frontier(stream);
        clock.time += LEAST_DURATION;
        driver.follow(stream, &clock);
        driver.events[event].clock = clock;
        driver.events[event].recorded_on = Some(driver.streams[stream].name);
        driver.take_room(stream);
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuEventQuery(event: Handle) -> Status {
    call("cuEventQuery", |driver| {
        driver.check_uncaptured(event)?;
        driver.check_unsafe_call()?;
        let event = driver.events.get(event)?;
        driver.poll(event.device, &event.clock.clone())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuEventSynchronize(event: Handle) -> Status {
    waiting_call("cuEventSynchronize", |driver| {
        driver.check_uncaptured(event)?;
        driver.check_unsafe_call()?;
        let event = driver.events.get(event)?;
        let (device, goal) = (event.device, event.clock.clone());
        let recorded_on = event.recorded_on;
        if event.blocking_sync {
            driver.sleeping_waits += 1;
        }
        driver.synchronize(device, goal, |stream| Some(stream) == recorded_on)
    })
}

/// It is a query of both events, so asking again and again ends.
fn elapsed_time(driver: &mut Driver, out: Out<f32>, start: Handle, end: Handle) -> Result {
    let out = out.ok_or(Error::INVALID_HANDLE)?;
    driver.check_uncaptured(start)?;
    driver.check_uncaptured(end)?;
    let (start, end) = (driver.events.get(start)?, driver.events.get(end)?);
    let usable =
        |event: &Event| event.timed && event.recorded_on.is_some() && event.device == start.device;
    require(usable(start) && usable(end), Error::INVALID_HANDLE)?;
    let nanoseconds = end.clock.time.wrapping_sub(start.clock.time) as i64;
    let mut both = start.clock.clone();
    both.join(&end.clock);
    driver.poll(start.device, &both)?;
    out.write((nanoseconds as f64 / 1e6) as f32);
    Ok(())
}

#[unsafe(no_mangle)]
extern "C" fn cuEventElapsedTime(out: Out<f32>, start: Handle, end: Handle) -> Status {
    call("cuEventElapsedTime", |driver| {
        elapsed_time(driver, out, start, end)
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuEventElapsedTime_v2(out: Out<f32>, start: Handle, end: Handle) -> Status {
    call("cuEventElapsedTime", |driver| {
        since_version(12080)?;
        elapsed_time(driver, out, start, end)
    })
}
