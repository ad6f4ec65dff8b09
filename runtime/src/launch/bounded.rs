//! Arithmetic that the macro has shown cannot overflow, from the widths of its operands.
//!
//! Nothing here needs a trait, so a call is quicker to compile than one to `exact`.

use crate::memory::Slice;

macro_rules! widenings {
    ($($integer:ident)*) => {$(
        /// Widens the integer type that has this function's name.
        #[inline(always)]
        pub fn $integer(value: $integer) -> i128 {
            value as i128
        }
    )*};
}

widenings!(i8 i16 i32 i64 isize u8 u16 u32 u64 usize);

/// `a + b`.
#[inline(always)]
pub fn add(a: i128, b: i128) -> i128 {
    a + b
}

/// `a - b`.
#[inline(always)]
pub fn sub(a: i128, b: i128) -> i128 {
    a - b
}

/// `a * b`.
#[inline(always)]
pub fn mul(a: i128, b: i128) -> i128 {
    a * b
}

/// `value` as a slice's length, unless it is negative.
#[inline(always)]
pub fn length(value: i128) -> Option<u128> {
    value.try_into().ok()
}

/// A `#[len]` that does not hold. `needed` is negative, or more than the slice's length `found`.
#[derive(Clone, Copy)]
pub struct Shortfall {
    pub(super) needed: i128,
    pub(super) found: usize,
}

/// Checks a `#[len]` on a slice that is not optional.
#[inline(always)]
pub fn shortfall<T>(slice: &Slice<T>, needed: i128) -> Option<Shortfall> {
    let found = slice.len();
    if 0 <= needed && needed <= found as i128 {
        return None;
    }
    Some(Shortfall { needed, found })
}
