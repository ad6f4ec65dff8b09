//! Seeded operands for products, in kinds that each bring out one side of the arithmetic.

use super::bytes_of;
use super::digest::mix;

/// What a block's floats are like. Integers are random, apart from the accumulators of the last kinds.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Kind {
    /// Small whole numbers, whose sums are exact.
    Whole,
    /// Of like size, so that terms cancel.
    Near,
    /// Of unlike size, so that terms lose bits.
    Wide,
    /// With sums about the smallest normal number.
    Tiny,
    /// A subnormal A, with a large B.
    Subnormal,
    /// Mostly zeros of either sign.
    Sparse,
    /// Products that are all negative zeros.
    NegativeZeros,
    /// With sums about the largest number.
    Huge,
    /// With a few infinities, NaNs and zeros.
    Edges,
    AnyBits,
}

impl Kind {
    pub const ALL: [Self; 10] = [
        Self::Whole,
        Self::Near,
        Self::Wide,
        Self::Tiny,
        Self::Subnormal,
        Self::Sparse,
        Self::NegativeZeros,
        Self::Huge,
        Self::Edges,
        Self::AnyBits,
    ];
}

/// A float type's bits of fraction and its exponent's bias. `tf32` is given all of `f32`'s bits.
fn format(ty: &str) -> (u32, i32) {
    match ty {
        "f16" => (10, 15),
        "bf16" => (7, 127),
        _ => (23, 127),
    }
}

#[derive(Default)]
pub struct Random(u64);

impl Random {
    pub fn bits(&mut self, count: u32) -> u32 {
        self.0 += 1;
        (mix(self.0) >> (64 - count)) as u32
    }

    /// A number at most `spread` away from `centre`.
    fn around(&mut self, centre: i32, spread: i32) -> i32 {
        centre - spread + self.bits(16) as i32 % (2 * spread + 1)
    }

    /// A register full of elements of A, B or C, which are operands 0, 1 and 2.
    pub fn register(&mut self, kind: Kind, types: [&str; 3], operand: usize) -> u32 {
        match types[operand] {
            // So near a limit that some sums pass it, and some pass it and come back.
            "s32" if kind >= Kind::Sparse => self
                .around(0, 30_000)
                .wrapping_mul(3)
                .wrapping_add(i32::MAX) as u32,
            "s32" | "s8" | "u8" => self.bits(32),
            ty if bytes_of(ty) == 2 => {
                self.float(kind, types, operand) | self.float(kind, types, operand) << 16
            }
            _ => self.float(kind, types, operand),
        }
    }

    fn float(&mut self, kind: Kind, types: [&str; 3], operand: usize) -> u32 {
        let width = bytes_of(types[operand]) as u32 * 8;
        let (fraction_bits, bias) = format(types[operand]);
        let (_, sum_bias) = format(types[2]);
        let sign = self.bits(1) << (width - 1);
        let mut fraction = self.bits(fraction_bits);
        // An exponent for the sums, of which each factor gets half.
        let part = |exponent: i32| {
            if operand == 2 {
                exponent
            } else {
                (exponent / 2).clamp(-bias, bias)
            }
        };
        let exponent = match kind {
            Kind::Whole => {
                fraction &= 3 << (fraction_bits - 2);
                2
            }
            Kind::Near => self.around(0, 1),
            Kind::Wide => self.around(part(-6), part(18)),
            Kind::Tiny | Kind::Subnormal if operand == 2 && self.bits(1) == 0 => return sign,
            Kind::Tiny => self.around(part(-sum_bias - 14), part(16)),
            Kind::Subnormal if operand == 1 => self.around(bias - 4, 4),
            Kind::Subnormal => {
                fraction >>= self.bits(3);
                -bias
            }
            Kind::Sparse if self.bits(2) != 0 => return sign,
            Kind::Sparse => self.around(0, bias),
            Kind::NegativeZeros => return [1 << (width - 1), 0, sign][operand],
            Kind::Huge => self.around(part(sum_bias - 2), 2),
            Kind::Edges => match self.bits(6) {
                0 => {
                    fraction = [0, 0, 1, fraction][self.bits(2) as usize];
                    bias + 1
                }
                1..8 => return sign,
                _ => self.around(0, 1),
            },
            Kind::AnyBits => return self.bits(width),
        };
        let highest = if kind == Kind::Edges { bias + 1 } else { bias };
        sign | ((exponent.clamp(-bias, highest) + bias) as u32) << fraction_bits | fraction
    }
}
