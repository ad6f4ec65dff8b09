//! A sparse vector clock.

use smallvec::SmallVec;

use super::Stamp;

/// The latest of some set of operations on each stream, in no particular order.
#[derive(Clone, Debug, Default)]
pub struct Clock(SmallVec<[Stamp; 4]>);

impl Clock {
    #[inline]
    pub fn stamps(&self) -> &[Stamp] {
        &self.0
    }

    #[inline]
    pub fn covers(&self, stamp: Stamp) -> bool {
        self.0
            .iter()
            .any(|known| known.stream == stamp.stream && known.tick >= stamp.tick)
    }

    #[inline(always)]
    pub fn insert(&mut self, stamp: Stamp) {
        match self.0.iter_mut().find(|known| known.stream == stamp.stream) {
            Some(known) => known.tick = known.tick.max(stamp.tick),
            None => self.0.push(stamp),
        }
    }

    pub fn retain(&mut self, mut keep: impl FnMut(Stamp) -> bool) {
        self.0.retain(|stamp| keep(*stamp));
    }

    #[inline]
    pub fn pop_latest(&mut self) -> Option<Stamp> {
        if self.0.len() < 2 {
            return self.0.pop();
        }
        let latest = (0..self.0.len()).max_by_key(|&index| self.0[index].tick)?;
        Some(self.0.swap_remove(latest))
    }

    #[inline]
    pub fn clear(&mut self) {
        self.0.clear();
    }
}

impl PartialEq for Clock {
    fn eq(&self, other: &Self) -> bool {
        self.0.len() == other.0.len() && self.0.iter().all(|stamp| other.0.contains(stamp))
    }
}

impl Extend<Stamp> for Clock {
    #[inline]
    fn extend<I: IntoIterator<Item = Stamp>>(&mut self, stamps: I) {
        stamps.into_iter().for_each(|stamp| self.insert(stamp));
    }
}
