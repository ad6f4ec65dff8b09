//! A vector clock that is cheap to copy, for the nodes of a graph.
//!
//! Each node of a graph has a clock of all that it follows, and most of that clock is its
//! predecessor's. So the clock is a tree whose parts are shared, and a copy costs only what differs.

use std::sync::Arc;

use super::Stamp;

const CHAINS_PER_PART: usize = 16;
const CHILDREN: usize = 4;

/// For each chain of nodes, the tick of the latest one that is followed, or 0.
#[derive(Clone, Default)]
pub struct Ancestors(Option<Arc<Part>>);

/// The root has the first chains. Part `n` of the others is part `(n - 1) / 4` of child `(n - 1) % 4`.
#[derive(Clone, Default)]
struct Part {
    ticks: [u32; CHAINS_PER_PART],
    children: [Ancestors; CHILDREN],
}

impl Ancestors {
    pub fn covers(&self, stamp: Stamp) -> bool {
        let mut part_number = stamp.stream as usize / CHAINS_PER_PART;
        let mut tree = self;
        while let Some(part) = &tree.0 {
            if part_number == 0 {
                let tick = part.ticks[stamp.stream as usize % CHAINS_PER_PART];
                return u64::from(tick) >= stamp.tick;
            }
            tree = &part.children[(part_number - 1) % CHILDREN];
            part_number = (part_number - 1) / CHILDREN;
        }
        false
    }

    /// `stamp` is later than all that its chain has here.
    pub fn insert(&mut self, stamp: Stamp) {
        let mut part_number = stamp.stream as usize / CHAINS_PER_PART;
        let mut part = Arc::make_mut(self.0.get_or_insert_default());
        while part_number > 0 {
            let child = &mut part.children[(part_number - 1) % CHILDREN];
            part = Arc::make_mut(child.0.get_or_insert_default());
            part_number = (part_number - 1) / CHILDREN;
        }
        part.ticks[stamp.stream as usize % CHAINS_PER_PART] =
            u32::try_from(stamp.tick).expect("no graph has 2^32 nodes");
    }

    pub fn merge(&mut self, other: &Self) {
        let Some(theirs) = &other.0 else { return };
        let ours = self.0.get_or_insert_with(|| Arc::clone(theirs));
        if Arc::ptr_eq(ours, theirs) {
            return;
        }
        let ours = Arc::make_mut(ours);
        for (tick, their_tick) in ours.ticks.iter_mut().zip(theirs.ticks) {
            *tick = their_tick.max(*tick);
        }
        for (child, their_child) in ours.children.iter_mut().zip(&theirs.children) {
            child.merge(their_child);
        }
    }
}
