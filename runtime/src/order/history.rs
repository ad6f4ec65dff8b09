//! Which operations have accessed which bytes of an allocation.
//!
//! Accesses to all of it are kept apart, and the others in a tree of [segments](super::segments).

use std::mem;

use super::segments::{Node, Note, Spare};
use super::uses::Uses;
use super::{Bytes, Clock, EventLogs, Mode, Stamp, StreamIndex};

/// A history with fewer segments than this is not worth compacting.
const SMALL: usize = 256;

#[derive(Default)]
pub struct History {
    /// The accesses to the whole allocation.
    whole: Uses,
    root: Node,
    streams: Streams,
    segments: usize,
    /// How many segments the last compaction left.
    compacted: usize,
    spare: Spare,
}

/// Whose operations a history has.
#[derive(Clone, Copy, Default, PartialEq)]
enum Streams {
    #[default]
    None,
    One(StreamIndex),
    Several,
}

impl Streams {
    #[inline]
    fn add(&mut self, stream: StreamIndex) {
        if *self == Self::None {
            *self = Self::One(stream);
        } else if *self != Self::One(stream) {
            *self = Self::Several;
        }
    }
}

impl History {
    /// Whether it has operations of no other stream than `stream`.
    #[inline]
    pub fn is_only_of(&self, stream: StreamIndex) -> bool {
        self.streams == Streams::One(stream) || self.streams == Streams::None
    }

    /// Calls `visit` for each operation that an access to `bytes` must follow.
    #[inline]
    pub fn dependencies(&self, bytes: &Bytes, mode: Mode, visit: &mut impl FnMut(Stamp)) {
        self.whole.conflicts(mode, visit);
        if bytes.whole {
            self.root.summary.conflicts(mode, visit);
        } else {
            (self.root).dependencies(usize::MAX, &bytes.range(), mode, visit);
        }
    }

    /// Records an access that follows its dependencies. Returns whether it added a segment.
    #[inline]
    pub fn record(&mut self, bytes: &Bytes, mode: Mode, stamp: Stamp) -> bool {
        if bytes.whole && mode == Mode::Write {
            self.clear();
        }
        self.streams.add(stamp.stream);
        if bytes.whole {
            self.whole.add(mode, stamp);
            return false;
        }
        let note = Note {
            range: bytes.range(),
            mode,
            stamp,
            replaces: mode == Mode::Write,
        };
        !self.root.note_in_one_entry(&note) && self.note(&note)
    }

    /// Records writes that need not follow what is noted for `bytes`, and so replace nothing.
    pub fn add_writes(&mut self, bytes: &Bytes, writes: &Clock) {
        for &write in writes.stamps() {
            self.restore(bytes, Mode::Write, write);
        }
    }

    #[inline(never)]
    fn note(&mut self, note: &Note) -> bool {
        let added = self.root.note_from_root(note, &mut self.spare);
        self.segments += added;
        added > 0
    }

    /// Forgets completed operations and joins equal neighbours, each time the history has doubled.
    #[inline(never)]
    pub fn compact(&mut self, logs: &impl EventLogs) {
        if self.segments < SMALL.max(2 * self.compacted) {
            return;
        }
        let mut runs = 0;
        self.root.each_unfinished_run(logs, |_, _| runs += 1);
        // A new tree costs several times as much as that count, so it must be well worth it.
        if runs < self.segments * 3 / 4 {
            let old_root = mem::replace(&mut self.root, self.spare.take(false));
            self.segments = 0;
            self.streams = Streams::None;
            for (_, stamp) in self.whole.iter() {
                self.streams.add(stamp.stream);
            }
            old_root.each_unfinished_run(logs, |bytes, uses| {
                for (mode, stamp) in uses.iter() {
                    self.restore(bytes, mode, stamp);
                }
            });
            old_root.recycle(&mut self.spare);
        }
        self.compacted = self.segments;
    }

    /// Notes an access that takes the place of nothing.
    fn restore(&mut self, bytes: &Bytes, mode: Mode, stamp: Stamp) {
        self.streams.add(stamp.stream);
        if bytes.whole {
            self.whole.add(mode, stamp);
            return;
        }
        self.note(&Note {
            range: bytes.range(),
            mode,
            stamp,
            replaces: false,
        });
    }

    pub fn clear(&mut self) {
        self.whole.clear();
        self.streams = Streams::None;
        self.root.clear_root(&mut self.spare);
        self.segments = 0;
        self.compacted = 0;
    }

    #[cfg(test)]
    pub fn len(&self) -> usize {
        self.segments
    }
}

#[cfg(test)]
mod tests {
    use rand::rngs::SmallRng;
    use rand::{Rng, SeedableRng};

    use super::super::EventLog;
    use super::super::segments::FAN_OUT;
    use super::*;

    const STREAMS: usize = 3;
    const SIZE: usize = 6000;

    impl EventLogs for [EventLog; STREAMS] {
        fn log(&self, stream: u32) -> &EventLog {
            &self[stream as usize]
        }
    }

    #[test]
    fn a_deep_tree_names_each_bytes_last_accesses_and_nothing_unrelated() {
        for seed in 0..4 {
            let mut random = SmallRng::seed_from_u64(seed);
            let logs: [EventLog; STREAMS] = Default::default();
            let mut history = History::default();
            // For each byte: the accesses since its last write, and all that it has ever had.
            let mut latest = vec![Uses::default(); SIZE];
            let mut ever = vec![Uses::default(); SIZE];
            let mut most_segments = 0;
            for tick in 1..6000 {
                let start = random.random_range(0..SIZE);
                let longest = if tick % 50 == 0 { SIZE } else { 3 };
                let bytes = Bytes {
                    start,
                    end: SIZE.min(start + random.random_range(1..=longest)),
                    whole: false,
                };
                let mode = [Mode::Read, Mode::Write][random.random_range(0..2)];
                let stream = random.random_range(0..STREAMS as u32);
                let stamp = Stamp { stream, tick };

                let mut found = Clock::default();
                history.dependencies(&bytes, mode, &mut |stamp| found.insert(stamp));
                let mut allowed = Clock::default();
                for byte in bytes.range() {
                    latest[byte].conflicts(mode, &mut |needed| {
                        assert!(logs.is_complete(needed) || found.covers(needed));
                    });
                    ever[byte].conflicts(mode, &mut |stamp| allowed.insert(stamp));
                    if mode == Mode::Write {
                        latest[byte].clear();
                    }
                    latest[byte].add(mode, stamp);
                    ever[byte].add(mode, stamp);
                }
                assert!(found.stamps().iter().all(|&stamp| allowed.covers(stamp)));

                let has_others = found.stamps().iter().any(|found| found.stream != stream);
                assert!(!(has_others && history.is_only_of(stream)));

                history.record(&bytes, mode, stamp);
                history.compact(&logs);
                most_segments = most_segments.max(history.len());
                if seed > 1 && tick % 1500 == 0 {
                    logs.complete(&stamp.into());
                }
            }
            assert!(most_segments > FAN_OUT * FAN_OUT, "{most_segments}");
        }
    }
}
