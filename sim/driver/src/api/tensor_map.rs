//! Tiled tensor maps.

use kernelbind_sim_ptx::{Dimension, TensorMap};

use super::{Out, Status, array, call, put};
use crate::error::{Error, require, unsupported};

/// The size of each `CUtensorMapDataType` that is a whole number of bytes.
const ELEMENT_BYTES: [u64; 13] = [1, 2, 4, 4, 8, 8, 2, 4, 8, 2, 4, 4, 4];

/// The bytes in a row of each `CUtensorMapSwizzle` that sm_90 has.
const SWIZZLE_BYTES: [u8; 4] = [0, 32, 64, 128];

#[unsafe(no_mangle)]
unsafe extern "C" fn cuTensorMapEncodeTiled(
    out: Out<[u8; 128]>,
    data_type: u32,
    rank: u32,
    address: u64,
    sizes: *const u64,
    strides: *const u64,
    tile: *const u32,
    element_strides: *const u32,
    interleave: u32,
    swizzle: u32,
    l2_promotion: u32,
    fill: u32,
) -> Status {
    call("cuTensorMapEncodeTiled", |driver| {
        driver.current_device()?;
        let rank = rank as usize;
        let is_aligned = out
            .as_ref()
            .is_some_and(|out| out.as_ptr().addr().is_multiple_of(64));
        let valid = is_aligned
            && (1..=5).contains(&rank)
            && address.is_multiple_of(16)
            && l2_promotion <= 3;
        require(valid, Error::INVALID_VALUE)?;
        // SAFETY: `cuda.h` asks for `rank` entries in each array, and one fewer among the strides.
        let (sizes, strides, tile, element_strides) = unsafe {
            (
                array(sizes, rank)?,
                array(strides, rank - 1)?,
                array(tile, rank)?,
                array(element_strides, rank)?,
            )
        };
        if interleave != 0 || fill != 0 || element_strides.iter().any(|&stride| stride != 1) {
            return Err(unsupported(format_args!(
                "a tensor map with interleaving, element strides or NaN fill"
            )));
        }
        let element = *ELEMENT_BYTES
            .get(data_type as usize)
            .ok_or(Error::INVALID_VALUE)?;
        let swizzle = *SWIZZLE_BYTES
            .get(swizzle as usize)
            .ok_or(Error::INVALID_VALUE)?;
        let row = u64::from(tile[0]) * element;
        let valid = sizes.iter().all(|size| (1..=1 << 32).contains(size))
            && strides
                .iter()
                .all(|&stride| stride.is_multiple_of(16) && stride < 1 << 40)
            && tile.iter().all(|side| (1..=256).contains(side))
            && row.is_multiple_of(16)
            && (swizzle == 0 || row <= swizzle.into());
        require(valid, Error::INVALID_VALUE)?;

        let dimensions = (0..rank).map(|axis| {
            let stride = if axis == 0 {
                element
            } else {
                strides[axis - 1]
            };
            Dimension::new(sizes[axis], stride, tile[axis] as u16)
        });
        let map = TensorMap::new(address, swizzle, dimensions.collect());
        put(out, map.encode())
    })
}
