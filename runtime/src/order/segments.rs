//! The tree in which a history keeps the accesses to parts of an allocation.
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
use super::{Bytes, EventLogs, Mode, Stamp};

/// The most entries in a node. An access adds up to two before the node is split, which makes 32.
pub const FAN_OUT: usize = 30;

/// Empty nodes, kept so that a steady state does not allocate. The kinds are kept apart, or in time
/// every node would have room for children.
#[derive(Default)]
pub struct Spare {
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

    pub fn take(&mut self, has_children: bool) -> Node {
        self.of_kind(has_children).pop().unwrap_or_default()
    }
}

#[derive(Default)]
pub struct Node {
    /// All that is noted in this node and below it.
    pub summary: Uses,
    /// The first byte of each entry. An entry ends where the next starts, or where the node ends.
    starts: Vec<usize>,
    /// For each entry, the accesses that cover all of it.
    covering: Vec<Uses>,
    /// For each entry, the node that divides it further. A leaf has none.
    children: Vec<Node>,
}

/// An access on its way down the tree.
pub struct Note {
    pub range: Range<usize>,
    pub mode: Mode,
    pub stamp: Stamp,
    /// Whether it follows all that is noted for its bytes, and so can take the place of that.
    pub replaces: bool,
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

/// The methods of a tree's root.
impl Node {
    /// Returns how many segments it added.
    #[inline]
    pub fn note_from_root(&mut self, note: &Note, spare: &mut Spare) -> usize {
        if self.starts.is_empty() {
            self.starts.push(0);
            self.covering.push(Uses::default());
        }
        let added = self.note(usize::MAX, note, spare);
        if self.starts.len() > FAN_OUT {
            self.add_level(spare);
        }
        added
    }

    /// The short way for a view that has been used before, whose bytes are exactly one entry. If they are
    /// not, this returns `false`, having done only what [`note_from_root`](Self::note_from_root) will do again.
    #[inline(always)]
    pub fn note_in_one_entry(&mut self, note: &Note) -> bool {
        let mut node = self;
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

    #[cold]
    fn add_level(&mut self, spare: &mut Spare) {
        let old_root = mem::replace(self, spare.take(true));
        self.summary.merge(&old_root.summary);
        self.starts.push(0);
        self.covering.push(Uses::default());
        self.children.push(old_root);
        self.split_child(0, spare);
    }

    /// Calls `visit` for each run of segments that have the same unfinished accesses.
    pub fn each_unfinished_run(&self, logs: &impl EventLogs, mut visit: impl FnMut(&Bytes, &Uses)) {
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

    pub fn clear_root(&mut self, spare: &mut Spare) {
        if self.children.is_empty() {
            self.clear(spare);
        } else {
            mem::replace(self, spare.take(false)).recycle(spare);
        }
    }
}

/// A node does not know where it ends, so its methods take that as `end`.
impl Node {
    pub fn dependencies(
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

    pub fn recycle(mut self, spare: &mut Spare) {
        let has_children = !self.children.is_empty();
        self.clear(spare);
        spare.of_kind(has_children).push(self);
    }
}

#[inline]
fn covers(outer: &Range<usize>, inner: &Range<usize>) -> bool {
    outer.start <= inner.start && inner.end <= outer.end
}
