//! `KERNELBIND_SYNC=1`: waits for each launch, so that a fault is blamed on the one that caused it.

use std::env;
use std::panic::Location;
use std::sync::{LazyLock, Mutex};

use super::StreamRef;
use crate::error::{Error, Operation, Result};
use crate::sync::lock;

pub fn is_on() -> bool {
    static IS_ON: LazyLock<bool> = LazyLock::new(|| {
        env::var_os("KERNELBIND_SYNC").is_some_and(|value| !value.is_empty() && value != "0")
    });
    *IS_ON
}

/// Calls `launch`. With the switch on, no other launch is under way meanwhile, and it is over on return.
#[track_caller]
pub fn watch<R>(
    queue: &StreamRef,
    operation: &Operation,
    launch: impl FnOnce() -> Result<R>,
) -> Result<R> {
    static TURN: Mutex<()> = Mutex::new(());
    if !is_on() {
        return launch();
    }
    let _turn = lock(&TURN);
    queue.synchronize(operation)?;
    let (site, launched) = (Location::caller(), launch());
    launched
        .and_then(|result| queue.synchronize(operation).map(|()| result))
        .map_err(|error| match error {
            Error::Unhealthy { cause, .. } => Error::Faulted {
                operation: *operation,
                site,
                cause,
            },
            other => other,
        })
}
