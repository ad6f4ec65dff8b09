//! Tensor maps, which describe a tensor to the copy engine of sm_90 and later.

use std::ffi::c_uint;
use std::ptr;

use super::{Result, call};

const INTERLEAVE_NONE: c_uint = 0;
const OOB_FILL_ZERO: c_uint = 0;

/// `CUtensorMap`.
#[derive(Clone, Copy)]
#[repr(C, align(128))]
pub struct TensorMap([u64; 16]);

/// Values of `CUtensorMapDataType`.
#[derive(Clone, Copy)]
pub enum TensorDataType {
    U8 = 0,
    U16 = 1,
    U32 = 2,
    I32 = 3,
    U64 = 4,
    I64 = 5,
    F16 = 6,
    F32 = 7,
    F64 = 8,
    Bf16 = 9,
}

/// A tiled tensor's shape, innermost dimension first.
pub struct TensorMapShape<const RANK: usize> {
    pub sizes: [u64; RANK],
    pub byte_strides: [u64; RANK],
    pub tile: [u32; RANK],
    /// A `CUtensorMapSwizzle`.
    pub swizzle: c_uint,
    /// A `CUtensorMapL2promotion`.
    pub l2_promotion: c_uint,
}

impl TensorMap {
    /// Encodes a map on the host. This touches no device memory and queues nothing.
    pub fn tiled<const RANK: usize>(
        data_type: TensorDataType,
        address: u64,
        shape: &TensorMapShape<RANK>,
    ) -> Result<Self> {
        let mut map = Self([0; 16]);
        let element_strides = [1; RANK];
        // SAFETY: the out-pointer is valid and aligned. Each array has `RANK` entries, except the
        // strides, which the driver takes from the second dimension on.
        unsafe {
            call!(cuTensorMapEncodeTiled(
                &mut map,
                data_type as c_uint,
                RANK as c_uint,
                ptr::without_provenance_mut(address as usize),
                shape.sizes.as_ptr(),
                shape.byte_strides[1..].as_ptr(),
                shape.tile.as_ptr(),
                element_strides.as_ptr(),
                INTERLEAVE_NONE,
                shape.swizzle,
                shape.l2_promotion,
                OOB_FILL_ZERO
            ))
        }?;
        Ok(map)
    }
}
