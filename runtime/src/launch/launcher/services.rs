//! The functions that C++ calls. Each finds its [`Call`], and lets no panic out.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::panic::{self, AssertUnwindSafe};
use std::ptr;

use super::call::{Call, Failure, status};
use super::ffi::{Context, DeviceInfo, Kernel, Services, Shape, Side, State, Status, Variable};
use crate::Event;
use crate::driver;
use crate::error::{Error, Result};
use crate::recorder::thread;

/// What the host code gets, for as long as `call` stays where it is.
#[inline]
pub fn context(call: &mut Call<'_>, stream: driver::Stream) -> Context {
    Context {
        services: &SERVICES,
        stream: stream.0,
        device: call.stream.inner.device.ordinal as c_int,
        is_capturing: thread::active_sink().is_some(),
        state: ptr::from_mut(call).cast(),
    }
}

/// Runs a service, and keeps its failure for the launcher's caller.
///
/// # Safety
///
/// `state` is that of a [`Context`] whose launcher is running on this thread.
#[inline]
unsafe fn serve(state: State, service: impl FnOnce(&mut Call<'_>) -> Result<Status>) -> Status {
    // SAFETY: the call outlives its launcher, and only one service runs at a time on its thread.
    let call = unsafe { &mut *state.cast::<Call<'_>>() };
    let failure = match panic::catch_unwind(AssertUnwindSafe(|| service(call))) {
        Ok(Ok(status)) => return status,
        Ok(Err(error)) => Failure::Error(error),
        Err(payload) => Failure::Panic(payload),
    };
    call.fail(failure)
}

/// Defines `SERVICES`. Each body has the running call, and gives a `Result<Status>`.
macro_rules! services {
    ($($name:ident($call:ident $(, $param:ident: $ty:ty)*) $body:block)*) => {
        $(unsafe extern "C" fn $name(state: State $(, $param: $ty)*) -> Status {
            // SAFETY: the host code passes the state of the launcher that is running on its thread.
            unsafe { serve(state, |$call| $body) }
        })*
        static SERVICES: Services = Services { $($name,)* refuse, report_exception };
    };
}

// The launcher's caller has vouched for its host code, and so for the pointers that are passed here.
services! {
    launch(call, kernel: &'static Kernel, shape: &Shape, params: *mut *mut c_void) {
        call.queue(|call| call.launch(kernel, shape, params))
    }
    copy(call, to: u64, to_side: Side, from: u64, from_side: Side, size: usize) {
        call.queue(|call| call.copy((to, to_side), (from, from_side), size))
    }
    fill(call, to: u64, value: u8, size: usize) {
        call.queue(|call| call.fill(to, value, size))
    }
    // These two go on after a failure: host code would exit on an error, and memory must not leak.
    allocate(call, size: usize, address: &mut u64) {
        call.between_libraries(|call| call.allocate(size)).map(|found| store(address, found))
    }
    release(call, address: u64) {
        call.between_libraries(|call| call.release(address)).map(|()| status::SUCCESS)
    }
    locate(call, variable: &'static Variable, address: &mut u64) {
        call.locate(variable).map(|found| store(address, found))
    }
    synchronize(call, whole_device: bool) {
        call.queue(|call| call.synchronize(whole_device))
    }
    record_event(call, event: &mut Option<Box<Event>>) {
        call.queue(|call| call.record_event().map(|recorded| *event = Some(Box::new(recorded))))
    }
    follow_event(call, event: &Event) {
        call.queue(|call| call.follow_event(event))
    }
    // Waits are skipped after a failure, so these two then say that all is done. "Not ready" after a wait
    // would make host code exit.
    finish_event(call, event: &Event, wait: bool) {
        if call.has_failed() {
            return Ok(status::SUCCESS);
        }
        call.finish_event(event, wait).map(|is_done| if is_done { status::SUCCESS } else { status::NOT_READY })
    }
    time_events(call, start: &Event, end: &Event, milliseconds: &mut f32) {
        if call.has_failed() {
            return Ok(status::SUCCESS);
        }
        let time = call.time_events(start, end)?;
        Ok(time.map_or(status::NOT_READY, |time| store(milliseconds, time)))
    }
    destroy_event(_call, event: Box<Event>) {
        drop(event);
        Ok(status::SUCCESS)
    }
    count_devices(_call, count: &mut c_int) {
        crate::Device::count().map(|found| store(count, found as c_int))
    }
    // The C++ side decides whether an attribute that the driver lacks is a failure.
    device_attribute(call, device: c_int, attribute: c_int, value: &mut c_int) {
        Ok(match call.device_attribute(device, attribute) {
            Ok(found) => store(value, found),
            Err(cause) => cause.code() as Status,
        })
    }
    device_info(call, device: c_int, info: &mut DeviceInfo) {
        call.device_info(device).map(|found| store(info, found))
    }
    kernel_attribute(call, kernel: &'static Kernel, attribute: c_int, value: &mut c_int) {
        call.kernel_attribute(kernel, attribute).map(|found| store(value, found))
    }
    set_kernel_attribute(call, kernel: &'static Kernel, attribute: c_int, value: c_int) {
        call.set_kernel_attribute(kernel, attribute, value).map(|()| status::SUCCESS)
    }
    occupancy(call, kernel: &'static Kernel, threads: c_int, shared: usize, blocks: &mut c_int) {
        call.occupancy(kernel, threads, shared).map(|found| store(blocks, found))
    }
}

fn store<T>(place: &mut T, value: T) -> Status {
    *place = value;
    status::SUCCESS
}

unsafe extern "C" fn refuse(state: State, name: *const c_char, reason: *const c_char) {
    // SAFETY: the state is the running launcher's, and both texts are string literals.
    unsafe {
        let [name, reason] = [name, reason].map(|text| CStr::from_ptr(text).to_string_lossy());
        serve(state, |call| {
            Err(call.refusal(format!("{name} was refused: {reason}")))
        });
    }
}

unsafe extern "C" fn report_exception(state: State, what: *const c_char) {
    // SAFETY: the state is the running launcher's, and the exception is alive, with its text.
    unsafe {
        serve(state, |call| {
            Err(Error::Exception {
                operation: call.launcher.operation,
                what: CStr::from_ptr(what).to_string_lossy().into(),
            })
        });
    }
}
