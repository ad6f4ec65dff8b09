//! `KERNELBIND_SYNC=1`: waits for each launch, so that a fault is blamed on the one that caused it.

use std::env;
use std::panic::Location;
use std::sync::{LazyLock, Mutex};

use super::host;
use crate::device::StreamRef;
use crate::error::{Error, Operation, Result};
use crate::sync::lock;

#[inline]
pub fn is_on() -> bool {
    static IS_ON: LazyLock<bool> = LazyLock::new(|| {
        env::var_os("KERNELBIND_SYNC").is_some_and(|value| !value.is_empty() && value != "0")
    });
    *IS_ON
}

/// Calls `launch` while no other launch is under way, and waits for it.
#[track_caller]
pub(super) fn watch<R>(
    stream: &StreamRef,
    operation: &Operation,
    launch: impl FnOnce() -> Result<R>,
) -> Result<R> {
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = lock(&TURN);
    host::synchronize(stream, operation)?;
    let site = Location::caller();
    launch()
        .and_then(|result| host::synchronize(stream, operation).map(|()| result))
        .map_err(|error| match error {
            Error::Unhealthy { cause, .. } => Error::Faulted {
                operation: *operation,
                site,
                cause,
            },
            other => other,
        })
}
