//! The hooks of the `trace` feature, when it is off.

use crate::device::StreamRef;
use crate::error::Operation;
use crate::order::{Access, Submitted};

pub struct Site;

#[inline(always)]
pub fn called() -> Site {
    Site
}

pub struct Traced;

#[inline(always)]
pub fn begin(_: &StreamRef, _: &Operation, _: &[Access<'_>], _: &Submitted<'_>) -> Traced {
    Traced
}
