//! D = A × B + C.

use super::sum::{self, Number};
use super::{Fragment, Shape};
use crate::float::{Format, Rounding};
use crate::lanes::{Registers, Source};
use crate::types::Integer;

/// The type of a matrix's elements.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Element {
    Integer(Integer),
    Float(Format),
}

impl Element {
    /// The bits that an element takes up.
    pub fn bits(self) -> usize {
        match self {
            Self::Integer(integer) => integer.bits as usize,
            Self::Float(Format::TF32) => 32,
            Self::Float(format) => format.bits() as usize,
        }
    }

    fn number(self, raw: u32) -> Number {
        match self {
            Self::Integer(integer) => Number::whole(integer.value(raw.into()) as i32),
            // The low 13 bits are not rounded off but ignored, even those of a NaN.
            Self::Float(Format::TF32) => Number::float(Format::TF32, raw >> 13),
            Self::Float(format) => Number::float(format, raw),
        }
    }
}

/// How the products and C are added up.
#[derive(Clone, Copy)]
pub(crate) enum Summation {
    /// Exactly, and then wrapped or clamped to `s32`.
    Whole { saturates: bool },
    /// By the tensor core's adder, which takes this many products at a time.
    Fused { products: usize },
    /// By ordinary `f32` instructions, which is how an H100 runs `m8n8k4`.
    Emulated,
}

/// An `mma` or a `wmma.mma`. Its arrays are in the order of the operands: D, A, B and C.
pub(crate) struct Product {
    pub shape: Shape,
    pub types: [Element; 4],
    pub fragments: [Fragment; 4],
    pub summation: Summation,
}

impl Product {
    pub fn run(&self, registers: &mut Registers<'_>, mut sources: &[Source], targets: &[usize]) {
        let [a, b, c] = [1, 2, 3].map(|operand| {
            let (fragment, ty) = (&self.fragments[operand], self.types[operand]);
            let elements = fragment.gather(registers, sources);
            sources = &sources[fragment.registers()..];
            elements
                .into_iter()
                .map(|raw| ty.number(raw))
                .collect::<Vec<_>>()
        });
        let Shape { m, n, k } = self.shape;
        let mut d = Vec::with_capacity(c.len());
        // There is one product, or four for `m8n8k4`.
        for ((a, b), c) in a.chunks(m * k).zip(b.chunks(n * k)).zip(c.chunks(m * n)) {
            for (row, addends) in a.chunks(k).zip(c.chunks(n)) {
                for (column, &addend) in b.chunks(k).zip(addends) {
                    d.push(self.dot(row, column, addend));
                }
            }
        }
        self.fragments[0].scatter(&d, registers, targets);
    }

    fn dot(&self, row: &[Number], column: &[Number], addend: Number) -> u32 {
        const HALF: Element = Element::Float(Format::F16);
        let [d, _, _, c] = self.types;
        let single = match self.summation {
            Summation::Whole { saturates } => return sum::whole(row, column, addend, saturates),
            Summation::Fused { .. } if [d, c] == [HALF; 2] => {
                return sum::fused(row, column, addend, Format::F16);
            }
            Summation::Fused { products } => {
                let mut total = Format::F32.round(addend.value, Rounding::NearestEven) as u32;
                for (row, column) in row.chunks(products).zip(column.chunks(products)) {
                    total = sum::fused(row, column, Number::float(Format::F32, total), Format::F32);
                }
                total
            }
            Summation::Emulated if d == HALF => sum::in_pairs(row, column, addend),
            Summation::Emulated => sum::in_order(row, column, addend),
        };
        if d == HALF {
            Format::F16.round(f32::from_bits(single).into(), Rounding::NearestEven) as u32
        } else {
            single
        }
    }
}
