//! The shape of a tensor map, and the driver's rules for it.

use crate::driver::TensorMapShape;

const MAX_RANK: usize = 5;
const MAX_SIZE: u64 = 1 << 32;
const STRIDE_LIMIT: u128 = 1 << 40;
const MAX_TILE_SIDE: u32 = 256;

/// The copy engine moves memory in units of this many bytes.
const UNIT: usize = 16;

/// How a [`TensorMap`](crate::TensorMap) sees its slice: the tensor's sizes and strides, and the tile
/// that one copy moves. As in CUDA, the innermost dimension comes first.
///
/// ```
/// # use kernelbind::{TensorMap, Tiling};
/// # let stream = kernelbind::Device::new(0)?.new_stream()?;
/// // 100 rows of 60 elements, which lie 64 apart, in tiles of 8 rows of 32.
/// let tiling = Tiling::new([60, 100], [32, 8]).strides([1, 64]);
/// assert!(TensorMap::new(&stream.zeros::<f32>(100 * 64)?, tiling).is_ok());
/// assert!(TensorMap::new(&stream.zeros::<f32>(100 * 60)?, tiling).is_err());
/// # Ok::<(), kernelbind::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Tiling<const RANK: usize> {
    pub(super) sizes: [usize; RANK],
    pub(super) tile: [u32; RANK],
    strides: Option<[usize; RANK]>,
    pub(super) swizzle: Swizzle,
    l2_promotion: L2Promotion,
}

/// How the 16-byte chunks of a tile's rows are exchanged in shared memory, to avoid bank conflicts.
///
/// ```
/// # use kernelbind::{Swizzle, TensorMap, Tiling};
/// # let stream = kernelbind::Device::new(0)?.new_stream()?;
/// let matrix = stream.zeros::<f32>(64 * 64)?;
/// let tiling = Tiling::new([64, 64], [16, 16]).swizzle(Swizzle::Bytes64);
/// assert_eq!(TensorMap::new(&matrix, tiling)?.swizzle(), Swizzle::Bytes64);
/// # Ok::<(), kernelbind::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Swizzle {
    /// They are not.
    #[default]
    None = 0,
    /// Within rows of 32 bytes.
    Bytes32 = 1,
    /// Within rows of 64 bytes.
    Bytes64 = 2,
    /// Within rows of 128 bytes.
    Bytes128 = 3,
}

/// How many bytes at a time a tensor map's loads bring into the L2 cache.
///
/// ```
/// # use kernelbind::{L2Promotion, TensorMap, Tiling};
/// # let stream = kernelbind::Device::new(0)?.new_stream()?;
/// let x = stream.zeros::<f32>(4096)?;
/// let tiling = Tiling::new([4096], [256]).l2_promotion(L2Promotion::Bytes128);
/// assert_eq!(TensorMap::new(&x, tiling)?.tile(), [256]);
/// # Ok::<(), kernelbind::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum L2Promotion {
    /// Only those that the tile needs.
    #[default]
    None = 0,
    /// 64.
    Bytes64 = 1,
    /// 128.
    Bytes128 = 2,
    /// 256.
    Bytes256 = 3,
}

/// What a tiling is applied to.
pub(super) struct Memory {
    pub address: u64,
    pub len: usize,
    pub element_size: usize,
    pub is_written: bool,
    /// The most bytes of shared memory that a block can have on its device.
    pub max_shared: u32,
}

impl<const RANK: usize> Tiling<RANK> {
    /// A dense tensor of one to five dimensions. Both arrays count elements.
    pub const fn new(sizes: [usize; RANK], tile: [u32; RANK]) -> Self {
        const {
            assert!(
                RANK >= 1 && RANK <= MAX_RANK,
                "a tensor map has one to five dimensions"
            )
        };
        Self {
            sizes,
            tile,
            strides: None,
            swizzle: Swizzle::None,
            l2_promotion: L2Promotion::None,
        }
    }

    /// Sets the distance in elements between neighbours in each dimension. The first must be 1.
    pub const fn strides(mut self, strides: [usize; RANK]) -> Self {
        self.strides = Some(strides);
        self
    }

    /// Sets the tile's layout in shared memory.
    pub const fn swizzle(mut self, swizzle: Swizzle) -> Self {
        self.swizzle = swizzle;
        self
    }

    /// Sets how much a load brings into the L2 cache.
    pub const fn l2_promotion(mut self, l2_promotion: L2Promotion) -> Self {
        self.l2_promotion = l2_promotion;
        self
    }

    /// The shape as the driver takes it, or the rule that it breaks.
    pub(super) fn check(&self, memory: &Memory) -> Result<TensorMapShape<RANK>, String> {
        if !memory.address.is_multiple_of(UNIT as u64) {
            return Err(format!(
                "the slice starts at {:#x}, which must be a multiple of {UNIT} bytes",
                memory.address
            ));
        }
        self.check_tile(memory)?;
        let strides = self.check_strides(memory.element_size)?;
        self.check_extent(strides, memory)?;
        Ok(TensorMapShape {
            sizes: self.sizes.map(|size| size as u64),
            byte_strides: strides.map(|stride| stride * memory.element_size as u64),
            tile: self.tile,
            swizzle: self.swizzle as u32,
            l2_promotion: self.l2_promotion as u32,
        })
    }

    fn check_tile(&self, memory: &Memory) -> Result<(), String> {
        for (axis, side) in self.tile.into_iter().enumerate() {
            if !(1..=MAX_TILE_SIDE).contains(&side) {
                return Err(format!(
                    "the tile has {side} elements in dimension {axis}, but must have from 1 to {MAX_TILE_SIDE}"
                ));
            }
        }
        let row = self.tile[0] as usize * memory.element_size;
        if !row.is_multiple_of(UNIT) {
            return Err(format!(
                "a row of the tile has {row} bytes, which must be a multiple of {UNIT}"
            ));
        }
        let swizzled_row = UNIT << self.swizzle as u32;
        if self.swizzle != Swizzle::None && row > swizzled_row {
            return Err(format!(
                "a row of the tile has {row} bytes, but its swizzle allows {swizzled_row} at most"
            ));
        }
        let elements: u64 = self.tile.into_iter().map(u64::from).product();
        let bytes = elements * memory.element_size as u64;
        if bytes > memory.max_shared.into() {
            return Err(format!(
                "the tile has {bytes} bytes, but a block has {} of shared memory at most",
                memory.max_shared
            ));
        }
        Ok(())
    }

    /// The strides in elements.
    fn check_strides(&self, element_size: usize) -> Result<[u64; RANK], String> {
        let mut strides = [0; RANK];
        let mut dense: u128 = 1;
        for (axis, size) in self.sizes.into_iter().enumerate() {
            if !(1..=MAX_SIZE).contains(&(size as u64)) {
                return Err(format!(
                    "dimension {axis} has {size} elements, but must have from 1 to {MAX_SIZE}"
                ));
            }
            let stride = self.strides.map_or(dense, |given| given[axis] as u128);
            let bytes = stride * element_size as u128;
            if axis == 0 && stride != 1 {
                return Err(format!(
                    "the stride of dimension 0 is {stride}, but must be 1; the innermost dimension comes first"
                ));
            }
            if axis > 0 && (!bytes.is_multiple_of(UNIT as u128) || bytes >= STRIDE_LIMIT) {
                return Err(format!(
                    "the stride of dimension {axis} is {bytes} bytes, which must be a multiple of {UNIT} and below 2^40"
                ));
            }
            strides[axis] = stride as u64;
            dense = stride * size as u128;
        }
        Ok(strides)
    }

    /// Keeps every access inside the tensor and its slice. The driver checks none of this.
    fn check_extent(&self, strides: [u64; RANK], memory: &Memory) -> Result<(), String> {
        // An H200 clips a load at the tensor's last element, but a store only at the next whole unit.
        let per_unit = UNIT / memory.element_size;
        if memory.is_written && !self.sizes[0].is_multiple_of(per_unit) {
            return Err(format!(
                "dimension 0 has {} elements, but a store writes {per_unit} at a time and would run past the row; \
                 round the size up to {}",
                self.sizes[0],
                self.sizes[0].next_multiple_of(per_unit)
            ));
        }
        let mut axes: [usize; RANK] = std::array::from_fn(|axis| axis);
        axes.sort_by_key(|&axis| strides[axis]);
        // The elements from the tensor's first to its last, in the dimensions seen so far.
        let mut extent: u128 = 1;
        for axis in axes {
            let (size, stride) = (self.sizes[axis] as u128, u128::from(strides[axis]));
            if memory.is_written && size > 1 && stride < extent {
                return Err(format!(
                    "the stride of dimension {axis} is {stride}, but must be at least {extent}, so that no element is written by two coordinates"
                ));
            }
            extent += (size - 1) * stride;
        }
        if extent > memory.len as u128 {
            return Err(format!(
                "the tensor spans {extent} elements, but the slice has {}",
                memory.len
            ));
        }
        Ok(())
    }
}
