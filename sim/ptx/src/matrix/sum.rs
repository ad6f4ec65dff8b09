//! One element of a product: the dot product of a row and a column, plus an addend.
//!
//! PTX leaves the order and the rounding of a floating-point sum open. These are those of compute capability 9.0, and
//! `tests/tensor_cores` holds them to its bits.

use std::iter::zip;

use crate::float::{Format, Rounding};

/// How many bits the adder keeps below the largest exponent among its terms.
const KEPT_BITS: i32 = 25;

/// The adder aligns its terms to no lower exponent than this.
const LOWEST_EXPONENT: i32 = -133;

/// An operand's element.
#[derive(Clone, Copy)]
pub(super) struct Number {
    pub value: f64,
    exponent: i32,
}

impl Number {
    pub fn whole(value: i32) -> Self {
        Self {
            value: value.into(),
            exponent: 0,
        }
    }

    pub fn float(format: Format, raw: u32) -> Self {
        let value = format.value(raw.into());
        // A zero gets an exponent so low that neither it nor a product with it can be the largest term.
        let exponent = if value == 0.0 {
            -1000
        } else {
            format.exponent_of(raw.into())
        };
        Self { value, exponent }
    }
}

/// The products, which `f64` holds exactly.
fn products(row: &[Number], column: &[Number]) -> impl Iterator<Item = f64> {
    zip(row, column).map(|(a, b)| a.value * b.value)
}

pub(super) fn whole(row: &[Number], column: &[Number], addend: Number, saturates: bool) -> u32 {
    let exact = (products(row, column).sum::<f64>() + addend.value) as i64;
    if saturates {
        exact.clamp(i32::MIN.into(), i32::MAX.into()) as u32
    } else {
        exact as u32
    }
}

/// The tensor core's adder. It aligns all terms to the largest exponent, drops their low bits, and adds what is left
/// exactly. A product's exponent is the sum of its factors' exponents, even where that leaves it unnormalised.
pub(super) fn fused(row: &[Number], column: &[Number], addend: Number, format: Format) -> u32 {
    let terms = || products(row, column).chain([addend.value]);
    let unrounded: f64 = terms().sum();
    if !unrounded.is_finite() {
        return format.round(unrounded, Rounding::NearestEven) as u32;
    }
    let exponents = zip(row, column).map(|(a, b)| a.exponent + b.exponent);
    let largest = exponents.fold(addend.exponent.max(LOWEST_EXPONENT), i32::max);
    let unit = 2f64.powi(largest - KEPT_BITS);
    let units: i64 = terms().map(|term| (term / unit) as i64).sum();
    let total = units as f64 * unit;
    // An `f32` is rounded towards zero, but still overflows to infinity.
    let rounding = if format == Format::F32 && total.abs() < 2f64.powi(128) {
        Rounding::Zero
    } else {
        Rounding::NearestEven
    };
    let result = format.round(total, rounding);
    // The adder never gives a negative zero, not even for a negative sum that underflows.
    if format.magnitude(result) == 0 {
        0
    } else {
        result as u32
    }
}

/// Adds the products one by one in `f32`, and then the addend.
pub(super) fn in_order(row: &[Number], column: &[Number], addend: Number) -> u32 {
    let total = products(row, column).fold(0.0, |total, product| total + product as f32);
    bits(total + addend.value as f32)
}

/// Adds the products to the addend two by two, in `f32`.
pub(super) fn in_pairs(row: &[Number], column: &[Number], addend: Number) -> u32 {
    let mut total = addend.value as f32;
    for (row, column) in zip(row.chunks(2), column.chunks(2)) {
        total += products(row, column)
            .map(|product| product as f32)
            .sum::<f32>();
    }
    bits(total)
}

/// A result's bits, with the GPU's NaN in place of the host's.
fn bits(value: f32) -> u32 {
    Format::F32.round(value.into(), Rounding::NearestEven) as u32
}
