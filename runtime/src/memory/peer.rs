//! Peer access, without which a copy between devices passes through host memory.

use std::collections::BTreeSet;
use std::env;
use std::sync::{LazyLock, Mutex};

use super::pool_state::Pool;
use crate::device::{DeviceState, PerDevice};
use crate::driver;
use crate::sync::lock;

/// Some hosts report peer access and then lose the data, as behind an IOMMU.
static IS_TURNED_OFF: LazyLock<bool> =
    LazyLock::new(|| env::var_os("KERNELBIND_PEER_ACCESS").is_some_and(|value| value == "0"));

/// For each device, the peers that it has been opened to, each with the handle of the pool or 0.
static TRIED: PerDevice<Mutex<BTreeSet<(usize, usize)>>> = PerDevice::new();

/// Lets `peer` reach the memory of `owner` that `address` lies in, where the devices allow that.
///
/// The copy works without it, so only a fault of the device is an error. The copy then reports that.
pub(super) fn open_to(peer: &DeviceState, owner: &DeviceState, address: u64) {
    if *IS_TURNED_OFF {
        return;
    }
    let opened = peer.in_context(|| {
        let pool = driver::pool_of(address)?;
        let key = (peer.index, pool.map_or(0, |pool| pool.0));
        if !lock(TRIED.get(owner)).insert(key) || !peer.gpu.can_access(owner.gpu)? {
            return Ok(());
        }
        owner.context.open_to_current()?;
        // A pool has permissions of its own. Those of another library's pool are left to that library.
        match pool {
            Some(pool) if Pool::all(owner).any(|ours| ours.handle == Some(pool)) => {
                pool.open_to(peer.gpu)
            }
            _ => Ok(()),
        }
    });
    if let Err(cause) = opened {
        peer.notice(cause);
    }
}
