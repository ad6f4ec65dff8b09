//! Initialization, error names and device queries.

use std::ffi::{CStr, c_char};

use super::entry::{check_at_exit, early_call, stateless_call, watch_for_forks};
use super::{Out, Status, call, put, put_text};
use crate::error::{Error, Result, describe, require};
use crate::limits;
use crate::settings::settings;

#[unsafe(no_mangle)]
extern "C" fn cuInit(flags: u32) -> Status {
    early_call("cuInit", |driver| {
        require(flags == 0 && !driver.bad_settings, Error::INVALID_VALUE)?;
        require(!driver.contexts.is_empty(), Error::NO_DEVICE)?;
        if !driver.initialized {
            driver.heap.open()?;
            check_at_exit()?;
            watch_for_forks()?;
            driver.initialized = true;
        }
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuDriverGetVersion(version: Out<i32>) -> Status {
    stateless_call("cuDriverGetVersion", || {
        put(version, settings().driver_version as i32)
    })
}

fn put_description(out: Out<*const c_char>, text: Option<&'static CStr>) -> Result {
    put(out, text.map_or(std::ptr::null(), CStr::as_ptr))?;
    require(text.is_some(), Error::INVALID_VALUE)
}

#[unsafe(no_mangle)]
extern "C" fn cuGetErrorName(code: u32, out: Out<*const c_char>) -> Status {
    stateless_call("cuGetErrorName", || {
        put_description(out, describe(code).map(|(name, _)| name))
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuGetErrorString(code: u32, out: Out<*const c_char>) -> Status {
    stateless_call("cuGetErrorString", || {
        put_description(out, describe(code).map(|(_, text)| text))
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuDeviceGetCount(count: Out<i32>) -> Status {
    call("cuDeviceGetCount", |driver| {
        put(count, driver.contexts.len() as i32)
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuDeviceGet(device: Out<i32>, ordinal: i32) -> Status {
    call("cuDeviceGet", |driver| {
        put(device, driver.device(ordinal)? as i32)
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuDeviceGetName(name: *mut c_char, capacity: i32, device: i32) -> Status {
    call("cuDeviceGetName", |driver| {
        driver.device(device)?;
        require(!name.is_null() && capacity > 0, Error::INVALID_VALUE)?;
        // SAFETY: the caller provides `capacity` bytes.
        unsafe { put_text(name, capacity as usize, limits::NAME) };
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuDeviceGetUuid_v2(uuid: Out<[u8; 16]>, device: i32) -> Status {
    call("cuDeviceGetUuid", |driver| {
        let mut bytes = *b"kernelbind-sim-0";
        bytes[15] += driver.device(device)? as u8;
        put(uuid, bytes)
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuDeviceGetUuid(uuid: Out<[u8; 16]>, device: i32) -> Status {
    cuDeviceGetUuid_v2(uuid, device)
}

#[unsafe(no_mangle)]
extern "C" fn cuDeviceGetAttribute(value: Out<u32>, attribute: u32, device: i32) -> Status {
    call("cuDeviceGetAttribute", |driver| {
        let found = limits::attribute(attribute, driver.device(device)?);
        put(value, found.ok_or(Error::INVALID_VALUE)?)
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuDeviceTotalMem_v2(bytes: Out<u64>, device: i32) -> Status {
    call("cuDeviceTotalMem", |driver| {
        driver.device(device)?;
        put(bytes, limits::MEMORY_BYTES)
    })
}
