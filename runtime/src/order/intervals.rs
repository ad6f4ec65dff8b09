//! A set of ranges that may overlap, and a search for those that overlap a given one.

use std::collections::BTreeMap;
use std::ops::Range;

/// Ranges are sorted by *class*, the logarithm of their length, and then by start. In one class, all
/// that can reach a byte start within twice the class's least length before it.
pub struct Intervals<V> {
    /// The end and the value, by class, start and id.
    entries: BTreeMap<(u32, usize, usize), (usize, V)>,
    /// A bit for each class that has ever been used.
    classes: usize,
}

impl<V> Default for Intervals<V> {
    fn default() -> Self {
        Self {
            entries: BTreeMap::new(),
            classes: 0,
        }
    }
}

/// An `id` tells equal ranges apart.
impl<V> Intervals<V> {
    pub fn insert(&mut self, range: Range<usize>, id: usize, value: V) {
        self.classes |= 1 << class(&range);
        self.entries
            .insert((class(&range), range.start, id), (range.end, value));
    }

    pub fn remove(&mut self, range: Range<usize>, id: usize) {
        self.entries.remove(&(class(&range), range.start, id));
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// The values of the ranges that share a byte with `range`.
    pub fn overlapping(&self, range: Range<usize>) -> impl Iterator<Item = &V> {
        let Range { start, end } = range;
        let classes = (0..usize::BITS).filter(|class| self.classes >> class & 1 == 1);
        classes
            .flat_map(move |class| {
                let longest = usize::MAX >> (usize::BITS - 1 - class);
                let first = (class, start.saturating_sub(longest), 0);
                self.entries.range(first..(class, end, 0))
            })
            .filter(move |((_, their_start, _), (their_end, _))| {
                start.max(*their_start) < end.min(*their_end)
            })
            .map(|(_, (_, value))| value)
    }
}

fn class(range: &Range<usize>) -> u32 {
    range.len().max(1).ilog2()
}

#[cfg(test)]
mod tests {
    use rand::rngs::SmallRng;
    use rand::{Rng, SeedableRng};

    use super::*;

    #[test]
    fn a_search_finds_what_a_scan_finds() {
        let mut random = SmallRng::seed_from_u64(0);
        let mut random_range = || {
            let start = random.random_range(0..300);
            let longest = 1usize << random.random_range(0..9);
            start..start + random.random_range(0..=longest)
        };
        let mut intervals = Intervals::default();
        let ranges: Vec<_> = (0..400).map(|_| random_range()).collect();
        for (id, range) in ranges.iter().enumerate() {
            intervals.insert(range.clone(), id, id);
        }
        for id in (0..400).step_by(2) {
            intervals.remove(ranges[id].clone(), id);
        }
        for _ in 0..400 {
            let wanted = random_range();
            let mut found: Vec<usize> = intervals.overlapping(wanted.clone()).copied().collect();
            found.sort_unstable();
            let overlaps = |&id: &usize| ranges[id].clone().any(|byte| wanted.contains(&byte));
            assert_eq!(found, Vec::from_iter((1..400).step_by(2).filter(overlaps)));
        }
    }
}
