//! Vector clocks.

use std::ops::RangeInclusive;

/// The place of one operation. The default is a place that every clock covers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stamp {
    pub lane: usize,
    pub tick: u64,
}

/// A set of operations: in each lane, all up to some tick.
#[derive(Clone, Debug, Default)]
pub struct Clock {
    ticks: Vec<u64>,
    /// When the last of them ends, in virtual nanoseconds.
    pub time: u64,
}

impl Clock {
    pub fn get(&self, lane: usize) -> u64 {
        self.ticks.get(lane).copied().unwrap_or(0)
    }

    pub fn covers(&self, stamp: Stamp) -> bool {
        self.get(stamp.lane) >= stamp.tick
    }

    pub fn covers_all(&self, other: &Clock) -> bool {
        let (shared, beyond) = other
            .ticks
            .split_at(other.ticks.len().min(self.ticks.len()));
        self.ticks
            .iter()
            .zip(shared)
            .all(|(ours, theirs)| ours >= theirs)
            && beyond.iter().all(|&tick| tick == 0)
    }

    pub fn add(&mut self, stamp: Stamp) {
        self.widen(stamp.lane + 1);
        self.ticks[stamp.lane] = self.ticks[stamp.lane].max(stamp.tick);
    }

    pub fn join(&mut self, other: &Clock) {
        self.time = self.time.max(other.time);
        self.join_operations(other);
    }

    /// Like `join`, but leaves the time as it is.
    pub fn join_operations(&mut self, other: &Clock) {
        self.widen(other.ticks.len());
        for (ours, &theirs) in self.ticks.iter_mut().zip(&other.ticks) {
            *ours = theirs.max(*ours);
        }
    }

    /// This clock without the operations whose ticks are in `ticks`, unless `kept` covers them.
    pub fn without(&self, ticks: RangeInclusive<u64>, kept: &Clock) -> Clock {
        let mut clock = self.clone();
        for (lane, tick) in clock.ticks.iter_mut().enumerate() {
            if ticks.contains(tick) {
                *tick = kept.get(lane).max(ticks.start() - 1);
            }
        }
        clock
    }

    pub fn clear(&mut self) {
        self.ticks.clear();
        self.time = 0;
    }

    fn widen(&mut self, lanes: usize) {
        if self.ticks.len() < lanes {
            self.ticks.resize(lanes, 0);
        }
    }
}
