//! The edges of a graph, from what its nodes read and write.
//!
//! Nodes are laid end to end in *chains*, each of which is a path in the graph. A chain then plays
//! the part of a stream, and a node's number plus one that of its tick. So the same histories say
//! what a node must follow, and vector clocks leave out each edge that other edges imply.

use std::cmp::Reverse;
use std::collections::HashMap;

use smallvec::SmallVec;

use super::ancestors::Ancestors;
use super::history::History;
use super::{OwnedAccess, Stamp, StreamIndex};

/// Edges from data make no more chains than this. With 32, launching a graph of small nodes takes the
/// driver twice as long as with 16. The bound also keeps the number of edges linear.
const MOST_CHAINS: usize = 16;

/// A conflict that no path of edges orders.
pub struct MissingEdge {
    /// The earlier node.
    pub from: usize,
    /// The later node's argument.
    pub argument: &'static str,
}

#[derive(Default)]
pub struct Plan {
    nodes: Vec<Node>,
    /// The last node of each chain.
    tails: Vec<usize>,
    /// By the key of the allocation.
    histories: HashMap<usize, History>,
    /// The latest node that every later one must follow.
    barrier: Option<usize>,
}

/// The nodes that one follows directly.
type Edges = SmallVec<[usize; 2]>;

struct Node {
    stamp: Stamp,
    /// All that it follows, and itself.
    ancestors: Ancestors,
    edges: Edges,
    /// How many nodes the longest path to it has.
    depth: usize,
}

impl Plan {
    /// Adds a node that follows what its accesses conflict with, and `after`. A barrier follows all
    /// earlier nodes and precedes all later ones.
    pub fn add(&mut self, accesses: &[OwnedAccess], after: Option<usize>, is_barrier: bool) {
        let mut wanted: SmallVec<[usize; 16]> = after.into_iter().chain(self.barrier).collect();
        for access in accesses {
            self.dependencies(access, |earlier| wanted.push(earlier));
        }
        if is_barrier {
            wanted.extend_from_slice(&self.tails);
            self.barrier = Some(self.nodes.len());
        }

        let (mut edges, mut ancestors) = self.reduce(&mut wanted);
        if self.tails.len() >= MOST_CHAINS && self.free_chain(&edges, &ancestors).is_none() {
            let tails = self.tails.iter().copied();
            wanted.extend(tails.min_by_key(|&tail| self.nodes[tail].depth));
            (edges, ancestors) = self.reduce(&mut wanted);
        }
        self.place(accesses, edges, ancestors);
    }

    /// Adds a node that follows `after` and nothing else, unless an edge would then be missing.
    pub fn add_after(
        &mut self,
        accesses: &[OwnedAccess],
        after: &mut [usize],
    ) -> Result<(), MissingEdge> {
        let (edges, ancestors) = self.reduce(after);
        for access in accesses {
            let mut missing = None;
            self.dependencies(access, |earlier| {
                if !ancestors.covers(self.nodes[earlier].stamp) {
                    missing = missing.max(Some(earlier));
                }
            });
            if let Some(from) = missing {
                let argument = access.argument;
                return Err(MissingEdge { from, argument });
            }
        }
        self.place(accesses, edges, ancestors);
        Ok(())
    }

    /// The nodes that `node` follows directly.
    pub fn edges(&self, node: usize) -> &[usize] {
        &self.nodes[node].edges
    }

    /// Whether one of the two follows the other.
    pub fn orders(&self, a: usize, b: usize) -> bool {
        let earlier = self.nodes[a.min(b)].stamp;
        self.nodes[a.max(b)].ancestors.covers(earlier)
    }

    fn dependencies(&self, access: &OwnedAccess, mut visit: impl FnMut(usize)) {
        if let Some(history) = self.histories.get(&access.memory()) {
            history.dependencies(access.bytes(), access.mode, &mut |stamp| {
                visit(stamp.tick as usize - 1)
            });
        }
    }

    /// The fewest of `wanted` that imply them all, and what they lead back to.
    fn reduce(&self, wanted: &mut [usize]) -> (Edges, Ancestors) {
        wanted.sort_unstable_by_key(|&node| Reverse(node));
        let mut edges = Edges::new();
        let mut ancestors = Ancestors::default();
        for &node in wanted.iter() {
            if !ancestors.covers(self.nodes[node].stamp) {
                ancestors.merge(&self.nodes[node].ancestors);
                edges.push(node);
            }
        }
        (edges, ancestors)
    }

    /// A chain that a node with these edges can continue: the one that ended last, among those whose
    /// ends it follows. Only a graph with explicit edges has more chains than are searched.
    fn free_chain(&self, edges: &[usize], ancestors: &Ancestors) -> Option<StreamIndex> {
        let candidates = edges.iter().chain(self.tails.iter().take(MOST_CHAINS));
        candidates
            .map(|&node| self.nodes[node].stamp)
            .filter(|stamp| self.tails[stamp.stream as usize] as u64 == stamp.tick - 1)
            .filter(|&stamp| ancestors.covers(stamp))
            .max_by_key(|stamp| stamp.tick)
            .map(|stamp| stamp.stream)
    }

    fn place(&mut self, accesses: &[OwnedAccess], edges: Edges, mut ancestors: Ancestors) {
        let index = self.nodes.len();
        let chain = self.free_chain(&edges, &ancestors).unwrap_or_else(|| {
            self.tails.push(index);
            self.tails.len() as StreamIndex - 1
        });
        self.tails[chain as usize] = index;
        let stamp = Stamp {
            stream: chain,
            tick: index as u64 + 1,
        };
        ancestors.insert(stamp);
        for access in accesses {
            let history = self.histories.entry(access.memory()).or_default();
            history.record(access.bytes(), access.mode, stamp);
        }
        let deepest = edges.iter().map(|&from| self.nodes[from].depth).max();
        self.nodes.push(Node {
            stamp,
            ancestors,
            edges,
            depth: 1 + deepest.unwrap_or(0),
        });
    }
}

/// Checks whether a plan's edges still suffice once some accesses have changed. It is kept so that a
/// check does not allocate.
#[derive(Default)]
pub struct Recheck {
    /// The keys of the allocations that have a changed access.
    suspects: Vec<usize>,
    histories: Vec<History>,
}

impl Recheck {
    #[inline]
    pub fn suspect(&mut self, changed: &OwnedAccess) {
        self.suspects.push(changed.memory());
    }

    /// Whether `plan` orders all conflicts on the suspects, if its nodes make these accesses.
    pub fn passes<'a>(
        &mut self,
        plan: &Plan,
        accesses: impl Iterator<Item = &'a [OwnedAccess]>,
    ) -> bool {
        if self.suspects.is_empty() {
            return true;
        }
        self.suspects.sort_unstable();
        self.suspects.dedup();
        if self.histories.len() < self.suspects.len() {
            self.histories
                .resize_with(self.suspects.len(), History::default);
        }
        let mut is_ordered = true;
        for (node, accesses) in plan.nodes.iter().zip(accesses) {
            for access in accesses {
                let Ok(index) = self.suspects.binary_search(&access.memory()) else {
                    continue;
                };
                let history = &mut self.histories[index];
                history.dependencies(access.bytes(), access.mode, &mut |earlier| {
                    is_ordered &= node.ancestors.covers(earlier);
                });
                history.record(access.bytes(), access.mode, node.stamp);
            }
        }
        self.histories[..self.suspects.len()]
            .iter_mut()
            .for_each(History::clear);
        self.suspects.clear();
        is_ordered
    }
}

#[cfg(test)]
mod tests {
    use std::sync::LazyLock;

    use rand::rngs::SmallRng;
    use rand::{Rng, SeedableRng};

    use super::super::{Allocation, Mode};
    use super::*;

    fn access(memory: usize, start: usize, end: usize, mode: Mode) -> OwnedAccess {
        static MEMORY: LazyLock<[Allocation; 4]> =
            LazyLock::new(|| std::array::from_fn(|_| Allocation::new(0, false)));
        let span = MEMORY[memory].span(usize::MAX).part(start, end - start);
        OwnedAccess::new("x", span, mode)
    }

    #[test]
    fn random_nodes_get_every_edge_that_they_need_and_no_other() {
        for seed in 0..300 {
            let mut random = SmallRng::seed_from_u64(seed);
            let (mut plan, mut nodes) =
                (Plan::default(), Vec::<(Vec<OwnedAccess>, bool, u32)>::new());
            for node in 0..MOST_CHAINS {
                let count = random.random_range(0..3);
                let random_access = |_| {
                    let (start, mode) = (
                        random.random_range(0..8),
                        [Mode::Read, Mode::Write][random.random_range(0..2)],
                    );
                    access(
                        random.random_range(0..4),
                        start,
                        start + random.random_range(1..8),
                        mode,
                    )
                };
                let accesses: Vec<OwnedAccess> = (0..count).map(random_access).collect();
                let barrier = random.random_bool(0.03);
                plan.add(&accesses, None, barrier);

                // As sets of nodes: what it must follow, and what that leads back to.
                let (mut direct, mut implied) = (0, 0);
                for (earlier, (theirs, their_barrier, past)) in nodes.iter().enumerate() {
                    let conflict = accesses
                        .iter()
                        .any(|a| theirs.iter().any(|b| a.conflict_with(b).is_some()));
                    if conflict || barrier || *their_barrier {
                        direct |= 1 << earlier;
                        implied |= past;
                    }
                }
                let edges = plan.edges(node).iter().map(|from| 1 << from).sum::<u32>();
                assert_eq!(edges, direct & !implied, "seed {seed}, node {node}");
                assert!((0..node).all(|earlier| plan.orders(earlier, node)
                    == ((direct | implied) >> earlier & 1 == 1)));
                nodes.push((accesses, barrier, direct | implied));
            }
        }
    }

    #[test]
    fn many_readers_and_then_many_writers_get_few_edges() {
        let mut plan = Plan::default();
        (0..1000).for_each(|_| plan.add(&[access(0, 0, 1000, Mode::Read)], None, false));
        (0..1000).for_each(|byte| plan.add(&[access(0, byte, byte + 1, Mode::Write)], None, false));
        assert!((0..1000).all(|reader| plan.orders(reader, 1000) && plan.orders(reader, 1999)));
        assert!(
            (0..2000).map(|node| plan.edges(node).len()).sum::<usize>()
                < 2000 + MOST_CHAINS * MOST_CHAINS
        );
        let depth = plan.nodes.iter().map(|node| node.depth).max();
        assert_eq!(depth, Some(2 * 1000usize.div_ceil(MOST_CHAINS)));
    }

    #[test]
    fn explicit_edges_over_many_chains_order_what_they_reach_and_no_more() {
        let mut random = SmallRng::seed_from_u64(0);
        let mut plan = Plan::default();
        let mut reached: Vec<Vec<bool>> = Vec::new();
        for node in 0..800 {
            let count = if node < 400 { 0 } else { 3 };
            let mut after: Vec<usize> = (0..count).map(|_| random.random_range(0..node)).collect();
            let reaches = |earlier: usize| {
                (after.iter())
                    .any(|&from| from == earlier || reached[from].get(earlier) == Some(&true))
            };
            reached.push((0..node).map(reaches).collect());
            assert!(plan.add_after(&[], &mut after).is_ok());
            assert!((0..node).all(|earlier| plan.orders(earlier, node) == reached[node][earlier]));
        }
    }
}
