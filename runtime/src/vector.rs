//! CUDA's vector types, under CUDA's names and with its alignments.
//!
//! ```
//! use kernelbind::vector::float4;
//!
//! let colour = float4::from([0.1, 0.2, 0.3, 1.0]);
//! assert_eq!((colour.w, align_of::<float4>()), (1.0, 16));
//! ```
//!
//! For `long2` and its like, use the type whose lanes are as wide as the platform's `long`.

#![allow(non_camel_case_types, reason = "these are CUDA's names")]

use half::{bf16, f16};

use crate::layout::Layout;
use crate::plain::Plain;

macro_rules! vector {
    ($name:ident, $lane:ty, $lanes:literal, $align:literal, $($field:ident)*) => {
        #[doc = concat!(stringify!($lanes), " lanes of `", stringify!($lane), "`, aligned to ", stringify!($align), ".")]
        #[doc = "See [the module's example](self)."]
        #[derive(Clone, Copy, Debug, PartialEq)]
        #[repr(C, align($align))]
        pub struct $name {$(
            #[doc = concat!("The lane `", stringify!($field), "`.")]
            pub $field: $lane,
        )*}

        #[diagnostic::do_not_recommend]
        // SAFETY: the lanes are numbers, and the alignment divides their total size.
        unsafe impl Plain for $name {
            const LAYOUT: Layout = Layout { lanes: $lanes, ..Layout::of::<Self>(<$lane>::LAYOUT.kind) };
            const PADDED: bool = false;
            const ANY_BITS: bool = true;
        }

        impl From<[$lane; $lanes]> for $name {
            fn from([$($field),*]: [$lane; $lanes]) -> Self {
                Self { $($field),* }
            }
        }

        impl From<$name> for [$lane; $lanes] {
            fn from(vector: $name) -> Self {
                [$(vector.$field),*]
            }
        }
    };
}

macro_rules! vectors {
    ($($lane:ty: $two:ident $align2:literal, $three:ident $align3:literal, $four:ident $align4:literal;)*) => {$(
        vector!($two, $lane, 2, $align2, x y);
        vector!($three, $lane, 3, $align3, x y z);
        vector!($four, $lane, 4, $align4, x y z w);
    )*};
}

vectors! {
    i8: char2 2, char3 1, char4 4;
    u8: uchar2 2, uchar3 1, uchar4 4;
    i16: short2 4, short3 2, short4 8;
    u16: ushort2 4, ushort3 2, ushort4 8;
    i32: int2 8, int3 4, int4 16;
    u32: uint2 8, uint3 4, uint4 16;
    i64: longlong2 16, longlong3 8, longlong4 16;
    u64: ulonglong2 16, ulonglong3 8, ulonglong4 16;
    f32: float2 8, float3 4, float4 16;
    f64: double2 16, double3 8, double4 16;
}

vector!(dim3, u32, 3, 4, x y z);
vector!(half2, f16, 2, 4, x y);
vector!(bfloat162, bf16, 2, 4, x y);
