//! Tensor maps as arguments: the driver's descriptor, together with a borrow of the slice behind it.

use std::fmt;

use float8::{F8E4M3, F8E5M2};
use half::{bf16, f16};

use super::packing::{Accesses, Argument, Place};
use super::tiling::{Memory, Swizzle, Tiling};
use crate::driver::{self, TensorDataType};
use crate::error::{Error, Operation, Result};
use crate::memory::Slice;
use crate::plain::Plain;
use crate::reflect::Part;

const MAKE: Operation = Operation::new("making a tensor map");
const FIRST_WITH_TENSOR_MAPS: u32 = 90;

/// A number that a [`TensorMap`] can describe: an integer of up to 64 bits, or a float.
///
/// ```
/// # use kernelbind::{Result, Slice, TensorElement, TensorMap, Tiling};
/// fn in_chunks<T: TensorElement>(x: &Slice<T>) -> Result<TensorMap<'_, T, 1>> {
///     TensorMap::new(x, Tiling::new([x.len()], [256]))
/// }
///
/// # let stream = kernelbind::Device::new(0)?.new_stream()?;
/// assert_eq!(in_chunks(&stream.zeros::<kernelbind::bf16>(1024)?)?.sizes(), [1024]);
/// # Ok::<(), kernelbind::Error>(())
/// ```
pub trait TensorElement: Plain + sealed::Sealed {}

mod sealed {
    pub trait Sealed {
        const DATA_TYPE: crate::driver::TensorDataType;
    }
}

macro_rules! elements {
    ($($data_type:ident: $($ty:ty),*;)*) => {$($(
        impl TensorElement for $ty {}

        impl sealed::Sealed for $ty {
            const DATA_TYPE: TensorDataType = TensorDataType::$data_type;
        }
    )*)*};
}

// A type that CUDA does not list is copied as the unsigned integer of its size.
elements! {
    U8: u8, i8, F8E4M3, F8E5M2;
    U16: u16, i16;
    U32: u32;
    I32: i32;
    U64: u64;
    I64: i64;
    F16: f16;
    F32: f32;
    F64: f64;
    Bf16: bf16;
}

/// A `CUtensorMap` through which a kernel loads tiles of a slice. It needs sm_90 or later.
///
/// As a kernel's argument, or a field of a [`Params`](crate::Params) struct, it is a read of the whole
/// slice. The part of a tile that lies outside the tensor loads as zero.
///
/// ```
/// # use kernelbind::{TensorMap, Tiling};
/// # let stream = kernelbind::Device::new(0)?.new_stream()?;
/// let matrix = stream.zeros::<f32>(100 * 64)?;
/// let map = TensorMap::new(&matrix, Tiling::new([64, 100], [16, 16]))?;
/// assert_eq!((map.sizes(), map.tile()), ([64, 100], [16, 16]));
/// # Ok::<(), kernelbind::Error>(())
/// ```
#[derive(Clone, Copy)]
pub struct TensorMap<'a, T, const RANK: usize> {
    encoded: driver::TensorMap,
    tiling: Tiling<RANK>,
    slice: &'a Slice<T>,
}

/// A `CUtensorMap` through which a kernel may also store tiles, or reduce into them.
///
/// It is to [`TensorMap`] what `&mut` is to `&`. The part of a tile that lies outside the tensor is
/// not stored.
///
/// ```
/// # use kernelbind::{TensorMapMut, Tiling};
/// # let stream = kernelbind::Device::new(0)?.new_stream()?;
/// let mut matrix = stream.zeros::<f32>(100 * 64)?;
/// let mut map = TensorMapMut::new(&mut matrix, Tiling::new([64, 100], [16, 16]))?;
/// let for_one_launch = map.reborrow();
/// assert_eq!(for_one_launch.tile(), [16, 16]);
/// # Ok::<(), kernelbind::Error>(())
/// ```
pub struct TensorMapMut<'a, T, const RANK: usize> {
    encoded: driver::TensorMap,
    tiling: Tiling<RANK>,
    slice: &'a mut Slice<T>,
}

impl<'a, T: TensorElement, const RANK: usize> TensorMap<'a, T, RANK> {
    /// Describes a tensor that starts at the start of `slice`. This queues nothing and does not wait.
    ///
    /// # Errors
    ///
    /// If the tensor reaches past the slice, if `tiling` or the slice's address breaks one of the
    /// driver's rules, or if the GPU is older than sm_90.
    pub fn new(slice: &'a Slice<T>, tiling: Tiling<RANK>) -> Result<Self> {
        Ok(Self {
            encoded: encode(slice, &tiling, false)?,
            tiling,
            slice,
        })
    }
}

impl<'a, T: TensorElement, const RANK: usize> TensorMapMut<'a, T, RANK> {
    /// Like [`TensorMap::new`].
    ///
    /// # Errors
    ///
    /// The same, if the strides give one element two coordinates, or if a row is no multiple of 16
    /// bytes. The GPU stores 16 bytes at a time, so it would write past the end of such a row.
    pub fn new(slice: &'a mut Slice<T>, tiling: Tiling<RANK>) -> Result<Self> {
        Ok(Self {
            encoded: encode(slice, &tiling, true)?,
            tiling,
            slice,
        })
    }
}

impl<T, const RANK: usize> TensorMapMut<'_, T, RANK> {
    /// The same map for one launch, so that this one can be used again.
    pub fn reborrow(&mut self) -> TensorMapMut<'_, T, RANK> {
        TensorMapMut {
            encoded: self.encoded,
            tiling: self.tiling,
            slice: self.slice,
        }
    }

    /// The same map for a kernel that only loads through it.
    pub fn as_shared(&self) -> TensorMap<'_, T, RANK> {
        TensorMap {
            encoded: self.encoded,
            tiling: self.tiling,
            slice: self.slice,
        }
    }
}

fn encode<T: TensorElement, const RANK: usize>(
    slice: &Slice<T>,
    tiling: &Tiling<RANK>,
    is_written: bool,
) -> Result<driver::TensorMap> {
    let device = slice.device().0;
    let refuse = |reason| Error::TensorMap {
        operation: MAKE,
        reason,
    };
    if device.capability < FIRST_WITH_TENSOR_MAPS {
        return Err(refuse(format!(
            "tensor maps need sm_{FIRST_WITH_TENSOR_MAPS} or later, and this GPU is sm_{}",
            device.capability
        )));
    }
    let memory = Memory {
        address: slice.address(),
        len: slice.len(),
        element_size: size_of::<T>(),
        is_written,
        max_shared: device.max_shared,
    };
    let shape = tiling.check(&memory).map_err(refuse)?;
    device.call(&MAKE, || {
        driver::TensorMap::tiled(T::DATA_TYPE, memory.address, &shape)
    })
}

macro_rules! common {
    ($($map:ident)*) => {$(
        impl<T, const RANK: usize> $map<'_, T, RANK> {
            /// The tensor's elements in each dimension, innermost first.
            pub fn sizes(&self) -> [usize; RANK] {
                self.tiling.sizes
            }

            /// The tile's elements in each dimension, innermost first.
            pub fn tile(&self) -> [u32; RANK] {
                self.tiling.tile
            }

            /// The tile's layout in shared memory.
            pub fn swizzle(&self) -> Swizzle {
                self.tiling.swizzle
            }
        }

        impl<T, const RANK: usize> fmt::Debug for $map<'_, T, RANK> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_struct(stringify!($map))
                    .field("slice", &self.slice)
                    .field("tiling", &self.tiling)
                    .finish_non_exhaustive()
            }
        }
    )*};
}

common!(TensorMap TensorMapMut);

#[diagnostic::do_not_recommend]
// SAFETY: a map is one part, and is written as the driver encoded it.
unsafe impl<T, const RANK: usize> Argument for TensorMap<'_, T, RANK> {
    const PART: Part = Part::TensorMap { mutable: false };

    #[inline(always)]
    fn pack<'a>(&'a self, name: &'static str, place: Place<'_>, accesses: &mut Accesses<'a, '_>) {
        place.write(&self.encoded);
        accesses.push(self.slice.reading(name));
    }
}

#[diagnostic::do_not_recommend]
// SAFETY: a map is one part, and is written as the driver encoded it.
unsafe impl<T, const RANK: usize> Argument for TensorMapMut<'_, T, RANK> {
    const PART: Part = Part::TensorMap { mutable: true };

    #[inline(always)]
    fn pack<'a>(&'a self, name: &'static str, place: Place<'_>, accesses: &mut Accesses<'a, '_>) {
        place.write(&self.encoded);
        accesses.push_write(self.slice, name);
    }
}
