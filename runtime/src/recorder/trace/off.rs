//! The hooks of the `trace` feature, when it is off.

use super::{Access, StreamRef};
use crate::error::Operation;
use crate::order::Stamp;

pub const IS_ON: bool = false;

pub struct Site;

#[inline(always)]
pub fn called() -> Site {
    Site
}

#[inline(always)]
pub fn waited_for(_: Stamp) {}

pub struct Traced;

#[inline(always)]
pub fn begin(_: &StreamRef, _: &Operation, _: &[Access<'_>], _: Stamp) -> Traced {
    Traced
}
