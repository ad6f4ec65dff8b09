//! A driver event that keeps time, which the events that order work do not.

use super::DeviceState;
use crate::driver::{self, Event};
use crate::sync::lock;

/// Its event is kept for the next stopwatch, since destroying an event can block.
pub struct Stopwatch {
    pub event: Event,
    device: &'static DeviceState,
}

impl Stopwatch {
    /// The device's context is current.
    pub fn new(device: &'static DeviceState) -> driver::Result<Self> {
        let spare = lock(&device.spare_timers).pop();
        let event = spare.map_or_else(|| Event::create(true), Ok)?;
        Ok(Self { event, device })
    }
}

impl Drop for Stopwatch {
    fn drop(&mut self) {
        lock(&self.device.spare_timers).push(self.event);
    }
}
