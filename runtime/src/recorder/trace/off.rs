//! The hooks of the `trace` feature, when it is off.

use super::Outcome;
use crate::device::{DeviceState, SendCause, StreamRef};
use crate::error::Operation;
use crate::order::{Access, Submitted};

pub struct Site;

#[inline(always)]
pub fn called() -> Site {
    Site
}

#[inline(always)]
pub fn is_timing(_: &DeviceState) -> bool {
    false
}

#[inline(always)]
pub fn batch(_: &StreamRef, _: usize, _: SendCause, _: Outcome) {}

pub struct Traced;

#[inline(always)]
pub fn begin(_: &StreamRef, _: &Operation, _: &[Access<'_>], _: &Submitted<'_>) -> Traced {
    Traced
}
