//! Access by one device's kernels to another's memory. Copies between devices need none.

use super::context::context_device;
use super::pool::{LOCATION_DEVICE, pool_call};
use super::{Out, Status, array, call, put, required};
use crate::driver::Driver;
use crate::error::{Error, Result, require};
use crate::settings::settings;
use crate::table::Handle;

/// `CUmemAccess_flags`.
const NO_ACCESS: u32 = 0;
const READ_WRITE: u32 = 3;

/// `CUmemLocation`.
#[repr(C)]
struct Location {
    kind: u32,
    id: i32,
}

/// `CUmemAccessDesc`.
#[repr(C)]
struct AccessDescription {
    location: Location,
    flags: u32,
}

impl Location {
    fn device(&self, driver: &Driver) -> Result<usize> {
        require(self.kind == LOCATION_DEVICE, Error::INVALID_VALUE)?;
        driver.device(self.id)
    }
}

fn can_access(device: usize, peer: usize) -> bool {
    device != peer && settings().can_access_peers
}

#[unsafe(no_mangle)]
extern "C" fn cuDeviceCanAccessPeer(out: Out<i32>, device: i32, peer: i32) -> Status {
    call("cuDeviceCanAccessPeer", |driver| {
        put(
            out,
            can_access(driver.device(device)?, driver.device(peer)?).into(),
        )
    })
}

/// The current device, and the device of the context `peer`.
fn pair(driver: &mut Driver, peer: Handle) -> Result<(usize, usize)> {
    let device = driver.current_device()?;
    let peer = context_device(driver, peer)?;
    require(driver.contexts[peer].retains > 0, Error::INVALID_CONTEXT)?;
    Ok((device, peer))
}

/// This does not reach memory from pools, which have `cuMemPoolSetAccess`.
#[unsafe(no_mangle)]
extern "C" fn cuCtxEnablePeerAccess(peer: Handle, flags: u32) -> Status {
    call("cuCtxEnablePeerAccess", |driver| {
        let (device, peer) = pair(driver, peer)?;
        require(flags == 0, Error::INVALID_VALUE)?;
        require(can_access(device, peer), Error::PEER_ACCESS_UNSUPPORTED)?;
        let is_new = driver.heap.peers.insert((device, peer));
        require(is_new, Error::PEER_ACCESS_ALREADY_ENABLED)
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxDisablePeerAccess(peer: Handle) -> Status {
    call("cuCtxDisablePeerAccess", |driver| {
        let pair = pair(driver, peer)?;
        require(
            driver.heap.peers.remove(&pair),
            Error::PEER_ACCESS_NOT_ENABLED,
        )
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuMemPoolSetAccess(
    pool: Handle,
    descriptions: *const AccessDescription,
    count: usize,
) -> Status {
    pool_call("cuMemPoolSetAccess", |driver| {
        driver.check_unsafe_call()?;
        let owner = driver.heap.pools.get(pool)?.device;
        let mut peers = driver.heap.pools.table[pool].peers.clone();
        // SAFETY: the caller provides `count` descriptions.
        for description in unsafe { array(descriptions, count) }? {
            let device = description.location.device(driver)?;
            match description.flags {
                READ_WRITE if device == owner => {}
                READ_WRITE => {
                    require(can_access(device, owner), Error::INVALID_DEVICE)?;
                    peers.insert(device);
                }
                NO_ACCESS => {
                    require(device != owner, Error::INVALID_DEVICE)?;
                    peers.remove(&device);
                }
                _ => return Err(Error::INVALID_VALUE),
            }
        }
        driver.heap.pools.table[pool].peers = peers;
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuMemPoolGetAccess(
    out: Out<u32>,
    pool: Handle,
    location: Option<&Location>,
) -> Status {
    pool_call("cuMemPoolGetAccess", |driver| {
        let device = required(location)?.device(driver)?;
        let pool = driver.heap.pools.get(pool)?;
        let has_access = device == pool.device || pool.peers.contains(&device);
        put(out, if has_access { READ_WRITE } else { NO_ACCESS })
    })
}
