//! The driver's memory pools.

use std::ffi::{c_int, c_uint};

use super::{Gpu, Result, call, handle, relaxed};

const ALLOCATION_PINNED: c_uint = 1;
pub(super) const LOCATION_DEVICE: c_uint = 1;

handle! {
    /// A `CUmemoryPool`. Whoever destroys one makes sure that no copy of it is used afterwards.
    Pool
}

/// Values of `CUmemPool_attribute` that are counts of bytes.
#[derive(Clone, Copy)]
pub enum PoolAttribute {
    ReleaseThreshold = 4,
    Reserved = 5,
}

/// `CUmemPoolProps`.
#[repr(C)]
pub struct PoolProperties {
    allocation_type: c_uint,
    handle_types: c_uint,
    location_type: c_uint,
    location: c_int,
    rest: [u64; 9],
}

impl Gpu {
    pub fn default_pool(self) -> Result<Pool> {
        let mut pool = Pool(0);
        // SAFETY: the out-pointer is valid.
        unsafe { call!(cuDeviceGetDefaultMemPool(&mut pool, self.0)) }.map(|()| pool)
    }

    pub fn set_current_pool(self, pool: Pool) -> Result<()> {
        // SAFETY: the handle is live.
        unsafe { relaxed!(cuDeviceSetMemPool(self.0, pool)) }
    }

    pub fn create_pool(self) -> Result<Pool> {
        let mut pool = Pool(0);
        let properties = PoolProperties {
            allocation_type: ALLOCATION_PINNED,
            handle_types: 0,
            location_type: LOCATION_DEVICE,
            location: self.0,
            rest: [0; 9],
        };
        // SAFETY: both pointers are valid.
        unsafe { relaxed!(cuMemPoolCreate(&mut pool, &properties)) }.map(|()| pool)
    }
}

impl Pool {
    pub fn attribute(self, attribute: PoolAttribute) -> Result<usize> {
        let mut bytes = 0u64;
        // SAFETY: the handle is live, and the attribute has 64 bits.
        unsafe {
            relaxed!(cuMemPoolGetAttribute(
                self,
                attribute as c_uint,
                (&raw mut bytes).cast()
            ))
        }
        .map(|()| bytes as usize)
    }

    pub fn set_release_threshold(self, bytes: usize) -> Result<()> {
        let mut bytes = bytes as u64;
        // SAFETY: the handle is live, and the driver reads the threshold as the `u64` that `bytes` is.
        unsafe {
            relaxed!(cuMemPoolSetAttribute(
                self,
                PoolAttribute::ReleaseThreshold as c_uint,
                (&raw mut bytes).cast()
            ))
        }
    }

    pub fn trim(self, keep: usize) -> Result<()> {
        // SAFETY: the handle is live.
        unsafe { relaxed!(cuMemPoolTrimTo(self, keep)) }
    }
}
