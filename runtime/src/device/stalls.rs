//! Keeps our own device-wide waits away from streams that are waiting for the program.
//!
//! A value wait or a callback *stalls* its stream until the program does something. The driver waits
//! for the whole device before it frees pinned memory, and keeps other calls out meanwhile. If a
//! stall then depends on a call that the program has yet to make, neither ever ends.

use std::sync::{LazyLock, Mutex};

use super::host;
use crate::order::{Clock, Stamp};
use crate::sync::lock;

#[derive(Default)]
struct Stalls {
    being_queued: usize,
    queued: Clock,
}

static STALLS: LazyLock<Mutex<Stalls>> = LazyLock::new(Mutex::default);

/// Lasts while work that may stall is being queued.
pub struct Queueing(Option<Stamp>);

impl Queueing {
    pub fn begin() -> Self {
        lock(&STALLS).being_queued += 1;
        Self(None)
    }

    pub fn queued_as(&mut self, stamp: Stamp) {
        self.0 = Some(stamp);
    }
}

impl Drop for Queueing {
    fn drop(&mut self) {
        let mut stalls = lock(&STALLS);
        stalls.being_queued -= 1;
        if let Some(stamp) = self.0 {
            stalls.queued.insert(stamp);
        }
    }
}

/// Runs `action` unless a stall may be under way. No stall is queued meanwhile.
pub(super) fn if_none(action: impl FnOnce()) {
    let mut stalls = lock(&STALLS);

    stalls.queued.retain(|stamp| host::poll(stamp) == Ok(false));
    if stalls.being_queued == 0 && stalls.queued.is_empty() {
        action();
    }
}
