//! The simulator's own symbols, which `kernelbind-sim-control` wraps.
//!
//! That crate and this library may come from different releases, so signatures and numbers here
//! never change. None of these counts as a driver call or needs `cuInit`.

use std::ffi::{CStr, c_char, c_void};

use super::entry::enter;
use crate::driver::{Counts, Driver};
use crate::error::Error;
use crate::injection::{Injection, Target};
use crate::limits;
use crate::memory::Place;
use crate::order::MAX_QUEUED;
use crate::rng::Rng;
use crate::streams::StreamName;
use crate::table::Handle;

#[unsafe(no_mangle)]
extern "C" fn kernelbind_sim_seed() -> u64 {
    enter(|driver| driver.seed).unwrap_or_default()
}

#[unsafe(no_mangle)]
extern "C" fn kernelbind_sim_reseed(seed: u64) {
    enter(|driver| {
        driver.run_all();
        (driver.seed, driver.rng) = (seed, Rng::new(seed));
    });
}

#[unsafe(no_mangle)]
extern "C" fn kernelbind_sim_set_memory_limit(bytes: u64) {
    enter(|driver| driver.heap.limit = bytes.min(limits::MEMORY_BYTES));
}

#[unsafe(no_mangle)]
extern "C" fn kernelbind_sim_set_stalls(stalls: bool) {
    enter(|driver| driver.stalls = stalls);
}

#[unsafe(no_mangle)]
extern "C" fn kernelbind_sim_set_queue_depth(operations: usize) {
    enter(|driver| driver.queue_depth = operations.clamp(1, MAX_QUEUED));
}

#[unsafe(no_mangle)]
extern "C" fn kernelbind_sim_sleeping_waits() -> u64 {
    enter(|driver| driver.sleeping_waits).unwrap_or_default()
}

/// Arms an injection and returns its handle, or 0 if `kind` is none of these: 0 fails a call with
/// `code`, 1 faults a kernel, 2 ignores a wait.
///
/// # Safety
///
/// `name` must be null, for any call, or a C string without `_v2`.
#[unsafe(no_mangle)]
unsafe extern "C" fn kernelbind_sim_inject(
    kind: u32,
    this_thread: bool,
    name: *const c_char,
    nth: u64,
    code: u32,
) -> u64 {
    let armed = enter(|driver| {
        let name = (!name.is_null()).then(|| {
            // SAFETY: the caller vouches for `name`.
            unsafe { CStr::from_ptr(name) }
                .to_string_lossy()
                .into_owned()
        });
        let (target, error) = match kind {
            0 => (Target::Call(name), Error(code)),
            1 => (Target::Kernel, Error::LAUNCH_FAILED),
            2 => (Target::Wait, Error::UNKNOWN),
            3 => (Target::GridWait, Error::UNKNOWN),
            _ => return 0,
        };
        let thread = this_thread.then_some(driver.thread().number);
        driver.injections.insert(Injection {
            target,
            thread,
            countdown: nth,
            error,
        }) as u64
    });
    armed.unwrap_or_default()
}

#[unsafe(no_mangle)]
extern "C" fn kernelbind_sim_injection_happened(injection: u64) -> bool {
    enter(|driver| {
        driver
            .injections
            .get(injection as Handle)
            .is_ok_and(|found| found.countdown == 0)
    })
    .unwrap_or_default()
}

#[unsafe(no_mangle)]
extern "C" fn kernelbind_sim_withdraw_injection(injection: u64) {
    enter(|driver| driver.injections.remove(injection as Handle));
}

type Rows = Vec<(String, u64)>;

fn calls(counts: &Counts) -> Rows {
    counts
        .iter()
        .map(|(&name, &count)| (name.into(), count))
        .collect()
}

fn findings(driver: &mut Driver) -> Rows {
    driver.run_all();
    for context in &mut driver.contexts {
        context.unseen_finding = false;
    }
    driver
        .findings
        .iter()
        .map(|(kind, report)| (report.clone(), *kind as u64))
        .collect()
}

fn writes(driver: &mut Driver) -> Rows {
    driver.run_all();
    driver.writes.lines().map(|line| (line, 0)).collect()
}

fn blocked(driver: &Driver) -> Rows {
    let blocked = driver.threads.values().filter_map(|thread| thread.blocked);
    blocked
        .map(|(call, cause)| (call.into(), cause as u64))
        .collect()
}

fn live(driver: &Driver) -> Rows {
    let streams = driver
        .streams
        .values()
        .filter(|stream| matches!(stream.name, StreamName::Created { .. }));
    let sizes = |places: &'static [Place]| {
        let held = driver
            .heap
            .held()
            .filter(|(_, memory)| places.contains(&memory.place));
        held.map(|(_, memory)| memory.size)
    };
    let on_device = &[Place::Pool, Place::Plain];
    let callbacks = driver
        .contexts
        .iter()
        .map(|context| context.callbacks.queued);
    let rows = [
        ("streams", streams.count()),
        ("events", driver.events.len()),
        ("pools", driver.heap.pools.created()),
        ("queued_callbacks", callbacks.sum()),
        ("graphs", driver.graphs.table.len()),
        ("executable_graphs", driver.graphs.executables.len()),
        ("modules", driver.modules.len()),
        ("device_allocations", sizes(on_device).count()),
        ("device_bytes", sizes(on_device).sum()),
        ("pinned_allocations", sizes(&[Place::Pinned]).count()),
        ("pinned_bytes", sizes(&[Place::Pinned]).sum()),
    ];
    rows.map(|(name, count)| (name.into(), count as u64)).into()
}

/// Calls `visit` with `state`, a text, its length and a number, for each row of a listing: 0 is the
/// process's calls, 1 the thread's calls, 2 the findings with their kinds, 3 the live objects, 4 the
/// kernels that have run, each as a line of `KERNELBIND_SIM_WRITES`, 5 the blocked calls with their
/// causes.
///
/// # Safety
///
/// `visit` must be safe to call so, and must not keep the text.
#[unsafe(no_mangle)]
unsafe extern "C" fn kernelbind_sim_list(
    listing: u32,
    visit: unsafe extern "C" fn(*mut c_void, *const u8, usize, u64),
    state: *mut c_void,
) {
    let rows = enter(|driver| match listing {
        0 => calls(&driver.calls),
        1 => calls(&driver.thread().calls),
        2 => findings(driver),
        3 => live(driver),
        4 => writes(driver),
        5 => blocked(driver),
        _ => Rows::new(),
    });
    for (text, number) in rows.unwrap_or_default() {
        // SAFETY: the caller vouches for `visit`.
        unsafe { visit(state, text.as_ptr(), text.len(), number) };
    }
}
