//! Who last used each byte range of an allocation.

use super::clock::Clock;
use super::{Bytes, EventLogs, Mode, Stamp};

/// A history with fewer segments than this is not worth compacting.
const SMALL: usize = 32;

#[derive(Default)]
pub struct History {
    /// Sorted by start. Each runs up to the next, and bytes before the first are unused.
    segments: Vec<Segment>,
    /// How many segments the last compaction left.
    compacted: usize,
}

#[derive(Clone, Default)]
struct Segment {
    start: usize,
    write: Option<Stamp>,
    reads: Clock,
}

impl History {
    /// Adds to `needs` what a use of `bytes` must follow.
    pub fn dependencies(&self, bytes: &Bytes, mode: Mode, needs: &mut Clock) {
        let first = self.after(bytes.start).saturating_sub(1);
        for segment in self.segments[first..]
            .iter()
            .take_while(|segment| segment.start < bytes.end)
        {
            needs.extend(segment.write);
            if mode == Mode::Write {
                needs.extend(segment.reads.stamps().iter().copied());
            }
        }
    }

    pub fn record(&mut self, bytes: &Bytes, mode: Mode, stamp: Stamp) {
        let (first, end) = (self.split(bytes.start), self.split(bytes.end));
        match mode {
            Mode::Read => self.segments[first..end]
                .iter_mut()
                .for_each(|segment| segment.reads.insert(stamp)),
            Mode::Write => {
                self.segments.drain(first + 1..end);
                self.segments[first].write = Some(stamp);
                self.segments[first].reads.clear();
            }
        }
    }

    /// Records a write of every byte that came before all that is here, which is only reads.
    pub fn underlay(&mut self, write: Stamp) {
        self.split(0);
        self.segments
            .iter_mut()
            .for_each(|segment| segment.write = Some(write));
    }

    /// Forgets completed operations and joins equal neighbours, each time the history has doubled.
    pub fn compact(&mut self, event_logs: &impl EventLogs) {
        if self.segments.len() < SMALL.max(2 * self.compacted) {
            return;
        }
        for segment in &mut self.segments {
            segment
                .write
                .take_if(|stamp| event_logs.is_complete(*stamp));
            segment.reads.retain(|stamp| !event_logs.is_complete(stamp));
        }
        self.segments
            .dedup_by(|next, kept| next.write == kept.write && next.reads == kept.reads);
        self.compacted = self.segments.len();
    }

    pub fn clear(&mut self) {
        self.segments.clear();
        self.compacted = 0;
    }

    #[cfg(test)]
    pub fn len(&self) -> usize {
        self.segments.len()
    }

    /// The index of the first segment that starts after `byte`.
    fn after(&self, byte: usize) -> usize {
        self.segments
            .partition_point(|segment| segment.start <= byte)
    }

    /// Makes a segment start at `byte`, and returns its index.
    fn split(&mut self, byte: usize) -> usize {
        let index = self.after(byte);
        let rest = match self.segments[..index].last() {
            Some(before) if before.start == byte => return index - 1,
            Some(before) => before.clone(),
            None => Segment::default(),
        };
        self.segments.insert(
            index,
            Segment {
                start: byte,
                ..rest
            },
        );
        index
    }
}
