//! Which operations have accessed which bytes of an allocation.
//!
//! The bytes are cut into *segments* wherever an access has begun or ended, and the segments are the
//! leaves of a B-tree. An access is noted in the highest entries that it covers whole, and each node
//! has a summary of all that is noted within it. So recording an access, or finding what it depends
//! on, visits two paths of the tree however many segments it covers.
//!
//! A write clears the entries that it is noted in, and leaves older stamps elsewhere. That is
//! harmless: a later access to those bytes does depend on them, and follows them through the write.

use std::mem;
use std::ops::Range;

use super::uses::Uses;
use super::{Bytes, Clock, EventLogs, Mode, Stamp, StreamIndex};

/// The most entries in a node. An access adds up to two before the node is split, which makes 32.
const FAN_OUT: usize = 30;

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

/// Empty nodes, kept so that a steady state does not allocate. The kinds are kept apart, or in time
/// every node would have room for children.
#[derive(Default)]
struct Spare {
    leaves: Vec<Node>,
    parents: Vec<Node>,
}

impl Spare {
    fn of_kind(&mut self, has_children: bool) -> &mut Vec<Node> {
        if has_children {
            &mut self.parents
        } else {
            &mut self.leaves
        }
    }

    fn take(&mut self, has_children: bool) -> Node {
        self.of_kind(has_children).pop().unwrap_or_default()
    }
}

#[derive(Default)]
struct Node {
    /// All that is noted in this node and below it.
    summary: Uses,
    /// The first byte of each entry. An entry ends where the next starts, or where the node ends.
    starts: Vec<usize>,
    /// For each entry, the accesses that cover all of it.
    covering: Vec<Uses>,
    /// For each entry, the node that divides it further. A leaf has none.
    children: Vec<Node>,
}

/// An access on its way down the tree.
struct Note {
    range: Range<usize>,
    mode: Mode,
    stamp: Stamp,
    /// Whether it follows all that is noted for its bytes, and so can take the place of that.
    replaces: bool,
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
        if bytes.whole {
            if mode == Mode::Write {
                self.clear();
            }
            self.streams.add(stamp.stream);
            self.whole.add(mode, stamp);
            return false;
        }
        let note = Note {
            range: bytes.range(),
            mode,
            stamp,
            replaces: mode == Mode::Write,
        };
        !self.note_in_one_entry(&note) && self.note(&note)
    }

    /// The short way for a view that has been used before, whose bytes are exactly one entry. If they are
    /// not, this returns `false`, having done only what [`note`](Self::note) will do again.
    #[inline(always)]
    fn note_in_one_entry(&mut self, note: &Note) -> bool {
        self.streams.add(note.stamp.stream);
        let mut node = &mut self.root;
        let mut end = usize::MAX;
        while !node.starts.is_empty() {
            node.summary.add(note.mode, note.stamp);
            let index = node.entry_at(note.range.start);
            let entry = node.extent(index, end);
            if entry == note.range {
                note.add_to(&mut node.covering[index]);
                return true;
            }
            match node.children.get_mut(index) {
                Some(child) if covers(&entry, &note.range) => node = child,
                _ => break,
            }
            end = entry.end;
        }
        false
    }

    /// Records writes that need not follow what is noted for `bytes`, and so replace nothing.
    pub fn add_writes(&mut self, bytes: &Bytes, writes: &Clock) {
        for &write in writes.stamps() {
            self.restore(bytes, Mode::Write, write);
        }
    }

    #[inline(never)]
    fn note(&mut self, note: &Note) -> bool {
        self.streams.add(note.stamp.stream);
        if self.root.starts.is_empty() {
            self.root.starts.push(0);
            self.root.covering.push(Uses::default());
        }
        let added = self.root.note(usize::MAX, note, &mut self.spare);
        if added == 0 {
            return false;
        }
        self.segments += added;
        if self.root.starts.len() > FAN_OUT {
            self.add_level();
        }
        true
    }

    #[cold]
    fn add_level(&mut self) {
        let old_root = mem::replace(&mut self.root, self.spare.take(true));
        self.root.summary.merge(&old_root.summary);
        self.root.starts.push(0);
        self.root.covering.push(Uses::default());
        self.root.children.push(old_root);
        self.root.split_child(0, &mut self.spare);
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
        if bytes.whole {
            self.streams.add(stamp.stream);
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
        if self.root.children.is_empty() {
            self.root.clear(&mut self.spare);
        } else {
            mem::replace(&mut self.root, self.spare.take(false)).recycle(&mut self.spare);
        }
        self.segments = 0;
        self.compacted = 0;
    }

    #[cfg(test)]
    pub fn len(&self) -> usize {
        self.segments
    }
}

impl Note {
    /// Adds it to the uses of an entry that it covers.
    #[inline]
    fn add_to(&self, uses: &mut Uses) {
        if self.replaces {
            uses.clear();
        }
        uses.add(self.mode, self.stamp);
    }
}

/// A node does not know where it ends, so its methods take that as `end`.
impl Node {
    fn dependencies(
        &self,
        end: usize,
        range: &Range<usize>,
        mode: Mode,
        visit: &mut impl FnMut(Stamp),
    ) {
        let mut index = self.entry_at(range.start);
        while index < self.starts.len() && self.starts[index] < range.end {
            self.covering[index].conflicts(mode, visit);
            if let Some(child) = self.children.get(index) {
                let entry = self.extent(index, end);
                if covers(range, &entry) {
                    child.summary.conflicts(mode, visit);
                } else {
                    child.dependencies(entry.end, range, mode, visit);
                }
            }
            index += 1;
        }
    }

    /// Returns how many segments it added.
    fn note(&mut self, end: usize, note: &Note, spare: &mut Spare) -> usize {
        self.summary.add(note.mode, note.stamp);
        let mut added = 0;
        let mut index = self.entry_at(note.range.start);
        while index < self.starts.len() && self.starts[index] < note.range.end {
            let entry = self.extent(index, end);
            if covers(&note.range, &entry) {
                note.add_to(&mut self.covering[index]);
                index += 1;
            } else if let Some(child) = self.children.get_mut(index) {
                added += child.note(entry.end, note, spare);
                if child.starts.len() > FAN_OUT {
                    self.split_child(index, spare);
                    index += 1;
                }
                index += 1;
            } else if entry.start < note.range.start {
                self.split_entry(index, note.range.start);
                added += 1;
                index += 1;
            } else {
                self.split_entry(index, note.range.end);
                added += 1;
            }
        }
        added
    }

    /// The entry that has `byte`, or the first if `byte` lies before this node.
    #[inline]
    fn entry_at(&self, byte: usize) -> usize {
        self.starts
            .partition_point(|&start| start <= byte)
            .saturating_sub(1)
    }

    #[inline]
    fn extent(&self, index: usize, end: usize) -> Range<usize> {
        self.starts[index]..self.starts.get(index + 1).copied().unwrap_or(end)
    }

    /// Cuts an entry in two, of which the second starts at `byte`.
    #[inline(never)]
    fn split_entry(&mut self, index: usize, byte: usize) {
        self.starts.insert(index + 1, byte);
        self.covering
            .insert(index + 1, self.covering[index].clone());
    }

    #[cold]
    fn split_child(&mut self, index: usize, spare: &mut Spare) {
        let is_last = index + 1 == self.children.len();
        let left = &mut self.children[index];
        let mut right = spare.take(!left.children.is_empty());
        // Accesses tend to move forwards, so the last node's left part is unlikely to grow again.
        let middle = if is_last { FAN_OUT - 2 } else { FAN_OUT / 2 };
        right.starts.extend(left.starts.drain(middle..));
        right.covering.extend(left.covering.drain(middle..));
        if !left.children.is_empty() {
            right.children.extend(left.children.drain(middle..));
        }
        left.summarise();
        right.summarise();
        self.split_entry(index, right.starts[0]);
        self.children.insert(index + 1, right);
    }

    fn summarise(&mut self) {
        self.summary.clear();
        let below = self.children.iter().map(|child| &child.summary);
        for uses in self.covering.iter().chain(below) {
            self.summary.merge(uses);
        }
    }

    /// Calls `visit` for each run of segments that have the same unfinished accesses. This is the root.
    fn each_unfinished_run(&self, logs: &impl EventLogs, mut visit: impl FnMut(&Bytes, &Uses)) {
        let part = |start, end| Bytes {
            start,
            end,
            whole: false,
        };
        let mut run_start = 0;
        let mut run = Uses::default();
        self.each_segment(&Uses::default(), &mut |start, mut uses| {
            uses.forget_completed(logs);
            if uses != run {
                visit(&part(run_start, start), &run);
                run_start = start;
                run = uses;
            }
        });
        visit(&part(run_start, usize::MAX), &run);
    }

    /// Calls `visit` with the start of each segment, in order, and all the accesses that cover it.
    fn each_segment(&self, above: &Uses, visit: &mut impl FnMut(usize, Uses)) {
        for (index, covering) in self.covering.iter().enumerate() {
            let mut uses = covering.clone();
            uses.merge(above);
            match self.children.get(index) {
                Some(child) => child.each_segment(&uses, visit),
                None => visit(self.starts[index], uses),
            }
        }
    }

    fn clear(&mut self, spare: &mut Spare) {
        self.summary.clear();
        self.starts.clear();
        self.covering.clear();
        for child in self.children.drain(..) {
            child.recycle(spare);
        }
    }

    fn recycle(mut self, spare: &mut Spare) {
        let has_children = !self.children.is_empty();
        self.clear(spare);
        spare.of_kind(has_children).push(self);
    }
}

#[inline]
fn covers(outer: &Range<usize>, inner: &Range<usize>) -> bool {
    outer.start <= inner.start && inner.end <= outer.end
}

#[cfg(test)]
mod tests {
    use rand::rngs::SmallRng;
    use rand::{Rng, SeedableRng};

    use super::super::EventLog;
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
