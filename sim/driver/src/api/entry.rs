//! The way in: the lock, the calling thread, call counts, forks, and the ends of threads and the process.

use std::cell::Cell;
use std::ffi::c_void;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering};

use super::Status;
use crate::callbacks::in_callback;
use crate::check::{Finding, FindingKind};
use crate::driver::{Driver, Thread};
use crate::error::{Error, Result, report, require};
use crate::injection::Occasion;
use crate::lock::Lock;
use crate::settings::settings;
use crate::table::Handle;

thread_local! {
    /// This thread's entry in `Driver::threads`. It has no destructor, so the destructors of the
    /// program's own thread-locals can still call the driver.
    static CALLER: Cell<Option<Handle>> = const { Cell::new(None) };
}

/// Whether this process is a fork of one that had called `cuInit`. It must then leave the lock
/// alone, since the thread that held the lock may not exist here.
static FORKED: AtomicBool = AtomicBool::new(false);

fn is_forked() -> bool {
    FORKED.load(Ordering::Relaxed)
}

/// Runs `body` under the lock. Returns `None` in a forked child, or if `body` panicked, which is a
/// bug in the simulator.
fn locked<T>(body: impl FnOnce(&mut Lock) -> T) -> Option<T> {
    if is_forked() {
        return None;
    }
    let body = || body(&mut Lock::acquire());
    catch_unwind(AssertUnwindSafe(body)).ok()
}

/// Like `locked`, on behalf of the calling thread.
pub fn enter<T>(body: impl FnOnce(&mut Lock) -> T) -> Option<T> {
    locked(|driver| {
        driver.caller = CALLER.get().unwrap_or_else(|| register_thread(driver));
        body(driver)
    })
}

fn status(result: Result) -> Status {
    match result {
        Ok(()) => 0,
        Err(Error(code)) => code,
    }
}

/// A driver call that works before `cuInit`, and in a forked child.
pub fn stateless_call(name: &'static str, body: impl FnOnce() -> Result) -> Status {
    if is_forked() {
        return status(body());
    }
    early_call(name, |_| body())
}

/// A driver call that works before `cuInit`.
pub fn early_call(name: &'static str, body: impl FnOnce(&mut Lock) -> Result) -> Status {
    if is_forked() {
        return status(Err(Error::NOT_INITIALIZED));
    }
    let result = enter(|driver| {
        driver.call = name;
        *driver.calls.entry(name).or_default() += 1;
        *driver.thread().calls.entry(name).or_default() += 1;
        if in_callback() {
            let line = format!("a host function calls {name}, so the call is refused");
            return Err(driver.announce(&Finding::new(FindingKind::CallFromCallback, [line])));
        }
        let injected = driver.injected(Occasion::Call(name));
        let result = injected.map_or_else(|| body(driver), Err);
        driver.wait_for_room();
        result
    });
    status(result.unwrap_or(Err(Error::UNKNOWN)))
}

/// A driver call. `name` has no `_v2`.
pub fn call(name: &'static str, body: impl FnOnce(&mut Driver) -> Result) -> Status {
    waiting_call(name, |driver| body(driver))
}

/// A driver call in which the host may wait, and so let go of the lock.
pub fn waiting_call(name: &'static str, body: impl FnOnce(&mut Lock) -> Result) -> Status {
    early_call(name, |driver| {
        require(driver.initialized, Error::NOT_INITIALIZED)?;
        body(driver)
    })
}

/// A driver call that needs the lock of `stream`, which is a `CUstream`.
pub fn stream_call(
    name: &'static str,
    stream: Handle,
    body: impl FnOnce(&mut Driver) -> Result,
) -> Status {
    waiting_call(name, |driver| {
        driver.wait_for_stream_lock(stream);
        body(driver)
    })
}

/// A driver call that needs the lock of a device's context to itself. If `device` finds none,
/// `body` runs at once and reports why.
pub fn exclusive_call(
    name: &'static str,
    device: impl FnOnce(&mut Driver) -> Result<usize>,
    body: impl FnOnce(&mut Driver) -> Result,
) -> Status {
    waiting_call(name, |driver| {
        if let Ok(device) = device(driver) {
            driver.wait_for_context_lock(device);
        }
        body(driver)
    })
}

/// Refuses a function that came with `version` if the driver is older. A real driver would not
/// export the function at all, but a library's exports are fixed when it is built.
pub fn since_version(version: u32) -> Result {
    require(
        settings().driver_version >= version,
        Error::CALL_REQUIRES_NEWER_DRIVER,
    )
}

fn register_thread(driver: &mut Driver) -> Handle {
    static KEY: LazyLock<Option<libc::pthread_key_t>> = LazyLock::new(|| {
        let mut key = 0;
        // SAFETY: `key` is writable, and the library is never unloaded.
        (unsafe { libc::pthread_key_create(&mut key, Some(end_thread)) } == 0).then_some(key)
    });
    driver.threads_seen += 1;
    let handle = driver.threads.insert(Thread {
        number: driver.threads_seen,
        ..Thread::default()
    });
    CALLER.set(Some(handle));
    if let Some(key) = *KEY {
        // SAFETY: the key exists, and its value is never dereferenced.
        unsafe { libc::pthread_setspecific(key, handle as *const c_void) };
    }
    handle
}

extern "C" fn end_thread(handle: *mut c_void) {
    CALLER.set(None);
    locked(|driver| {
        let thread = driver.threads.remove(handle as Handle)?;
        thread
            .streams
            .into_values()
            .try_for_each(|stream| driver.destroy_stream(stream))
    });
}

/// Arranges for queued work to run at exit, and for a finding that nobody saw to fail the process.
pub fn check_at_exit() -> Result {
    extern "C" fn check() {
        if is_forked() {
            return;
        }
        let clean = locked(|driver| {
            driver.run_all();
            driver
                .contexts
                .iter()
                .all(|context| !context.unseen_finding)
        });
        if clean != Some(true) {
            report(
                "exiting with status 1, since no driver call was left to return the error above",
            );
            // SAFETY: both may be called from an exit handler.
            unsafe {
                libc::fflush(std::ptr::null_mut());
                libc::_exit(1);
            }
        }
    }
    // SAFETY: the library is never unloaded.
    require(unsafe { libc::atexit(check) } == 0, Error::OUT_OF_MEMORY)
}

/// Makes the driver unusable in a child that is forked from now on, as a real one is.
pub fn watch_for_forks() -> Result {
    extern "C" fn in_child() {
        FORKED.store(true, Ordering::Relaxed);
    }
    // SAFETY: the library is never unloaded, and a store to an atomic is allowed after a fork.
    let status = unsafe { libc::pthread_atfork(None, None, Some(in_child)) };
    require(status == 0, Error::OUT_OF_MEMORY)
}
