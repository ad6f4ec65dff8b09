//! One device's access to another's memory.

use std::ffi::{c_int, c_uint};

use super::pool::LOCATION_DEVICE;
use super::{Context, Gpu, Pool, Result, call, relaxed};

const POINTER_ATTRIBUTE_MEMPOOL_HANDLE: c_uint = 17;
const MEM_ACCESS_FLAGS_PROT_READWRITE: c_uint = 3;
const PEER_ACCESS_ALREADY_ENABLED: u32 = 704;

/// `CUmemAccessDesc`.
#[repr(C)]
pub struct AccessDescription {
    location_type: c_uint,
    location: c_int,
    flags: c_uint,
}

/// The pool that the memory at `address` came from, if it came from one.
pub fn pool_of(address: u64) -> Result<Option<Pool>> {
    let mut attribute = POINTER_ATTRIBUTE_MEMPOOL_HANDLE;
    let mut pool = Pool(0);
    let mut out = (&raw mut pool).cast();
    // SAFETY: the attribute is a pool's handle, and `address` is only looked up.
    unsafe { call!(cuPointerGetAttributes(1, &mut attribute, &mut out, address)) }?;
    Ok(Some(pool).filter(|&pool| pool != Pool(0)))
}

impl Gpu {
    pub fn can_access(self, peer: Self) -> Result<bool> {
        let mut answer = 0;
        // SAFETY: the out-pointer is valid.
        unsafe { call!(cuDeviceCanAccessPeer(&mut answer, self.0, peer.0)) }.map(|()| answer != 0)
    }
}

impl Context {
    /// Lets the current context reach this one's memory, apart from that of pools.
    pub fn open_to_current(self) -> Result<()> {
        // SAFETY: a retained context stays valid.
        match unsafe { relaxed!(cuCtxEnablePeerAccess(self, 0)) } {
            Err(error) if error.code() == PEER_ACCESS_ALREADY_ENABLED => Ok(()),
            result => result,
        }
    }
}

impl Pool {
    /// Lets `peer` read and write the pool's memory, present and future.
    pub fn open_to(self, peer: Gpu) -> Result<()> {
        let description = AccessDescription {
            location_type: LOCATION_DEVICE,
            location: peer.0,
            flags: MEM_ACCESS_FLAGS_PROT_READWRITE,
        };
        // SAFETY: the handle is live, and the list has the one element that the count says.
        unsafe { relaxed!(cuMemPoolSetAccess(self, &description, 1)) }
    }
}
