//! Names for operations, and a sparse vector clock.

use smallvec::SmallVec;

/// Tells a stream from all others that are alive or have unfinished work.
pub type StreamIndex = u32;

/// One operation. Ticks start at 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Stamp {
    pub stream: StreamIndex,
    pub tick: u64,
}

/// For each stream, the latest of some set of operations. It is sorted by stream.
#[derive(Debug, Default, PartialEq)]
pub struct Clock(SmallVec<[Stamp; 5]>);

impl Clone for Clock {
    /// One copy of the memory. A derived clone would copy one stamp at a time.
    #[inline]
    fn clone(&self) -> Self {
        Self(SmallVec::from_slice(&self.0))
    }
}

impl Clock {
    #[inline]
    pub fn stamps(&self) -> &[Stamp] {
        &self.0
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether it has `stamp`, or a later operation of the same stream.
    #[inline]
    pub fn covers(&self, stamp: Stamp) -> bool {
        self.position(stamp.stream)
            .is_ok_and(|index| self.0[index].tick >= stamp.tick)
    }

    #[inline]
    pub fn insert(&mut self, stamp: Stamp) {
        // Most clocks have one stream or two.
        match &mut *self.0 {
            [known, ..] | [.., known] if known.stream == stamp.stream => {
                known.tick = known.tick.max(stamp.tick);
            }
            [] => self.0.push(stamp),
            _ => self.insert_sorted(stamp),
        }
    }

    #[inline(never)]
    fn insert_sorted(&mut self, stamp: Stamp) {
        match self.position(stamp.stream) {
            Ok(index) => self.0[index].tick = self.0[index].tick.max(stamp.tick),
            Err(index) => self.0.insert(index, stamp),
        }
    }

    pub fn merge(&mut self, other: &Self) {
        for &stamp in other.stamps() {
            self.insert(stamp);
        }
    }

    pub fn retain(&mut self, mut keep: impl FnMut(Stamp) -> bool) {
        self.0.retain(|stamp| keep(*stamp));
    }

    /// Keeps the `count` stamps that have the highest ticks, and passes the others to `evicted`.
    pub fn keep_latest(&mut self, count: usize, evicted: impl FnMut(Stamp)) {
        if self.0.len() > count {
            self.0.sort_unstable_by_key(|stamp| !stamp.tick);
            self.0.drain(count..).for_each(evicted);
            self.0.sort_unstable();
        }
    }

    #[inline]
    pub fn clear(&mut self) {
        self.0.clear();
    }

    #[inline]
    fn position(&self, stream: StreamIndex) -> Result<usize, usize> {
        self.0.binary_search_by_key(&stream, |known| known.stream)
    }
}

impl From<Stamp> for Clock {
    fn from(stamp: Stamp) -> Self {
        Self(SmallVec::from_slice(&[stamp]))
    }
}
