//! The edges of a graph, from what its nodes read and write.
//!
//! Nodes are laid end to end in *chains*, each of which is a path in the graph. A chain then plays
//! the part of a stream, and a node's number plus one that of its tick. So the same histories say
//! what a node must follow, and the same clocks leave out each edge that others imply.

use std::collections::HashMap;

use smallvec::SmallVec;

use super::history::History;
use super::{Bytes, Clock, Mode, Stamp, StreamIndex};

/// No GPU has more queues than this. The bound also keeps edges and planning time linear.
const MOST_CHAINS: usize = 32;

/// One use of some bytes by a node.
#[derive(Clone, Copy, PartialEq)]
pub struct Touch {
    /// Tells one allocation from another.
    pub memory: usize,
    pub bytes: Bytes,
    pub mode: Mode,
}

impl Touch {
    pub fn conflicts_with(&self, other: &Self) -> bool {
        self.memory == other.memory
            && self.bytes.start.max(other.bytes.start) < self.bytes.end.min(other.bytes.end)
            && (self.mode == Mode::Write || other.mode == Mode::Write)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Edge {
    pub from: usize,
    /// Which of the later node's touches calls for it, if one does.
    pub touch: Option<usize>,
}

#[derive(Default)]
pub struct Plan {
    nodes: Vec<Placed>,
    /// The last node of each chain.
    tails: Vec<usize>,
    histories: HashMap<usize, History>,
    barrier: Option<usize>,
}

struct Placed {
    stamp: Stamp,
    /// All that it follows, and itself.
    past: Clock,
    edges: SmallVec<[Edge; 2]>,
    /// How many nodes the longest path to it has.
    depth: usize,
}

impl Plan {
    /// Adds a node that follows what its touches call for, and `after`. A `barrier` follows all
    /// earlier nodes and precedes all later ones.
    pub fn add(&mut self, touches: &[Touch], after: Option<usize>, barrier: bool) {
        let mut wanted = self.needs(touches);
        let everything = if barrier { &self.tails[..] } else { &[] };
        let others = after.iter().chain(&self.barrier).chain(everything);
        wanted.extend(others.map(|&from| Edge { from, touch: None }));

        let (mut edges, mut past) = self.reduce(&mut wanted);
        if self.tails.len() >= MOST_CHAINS && self.free_chain(&past).is_none() {
            let shortest = self
                .tails
                .iter()
                .min_by_key(|&&tail| self.nodes[tail].depth);
            wanted.extend(shortest.map(|&from| Edge { from, touch: None }));
            (edges, past) = self.reduce(&mut wanted);
        }
        if barrier {
            self.barrier = Some(self.nodes.len());
        }
        self.place(touches, edges, past);
    }

    /// Adds a node that follows `after` and nothing else, or returns an edge that is then missing.
    pub fn add_after(&mut self, touches: &[Touch], after: &[usize]) -> Result<(), Edge> {
        let needs = self.needs(touches);
        let explain = |&from: &usize| {
            let need = needs.iter().find(|need| need.from == from);
            need.copied().unwrap_or(Edge { from, touch: None })
        };
        let (edges, past) = self.reduce(&mut after.iter().map(explain).collect::<Vec<_>>());
        if let Some(&missing) = needs
            .iter()
            .find(|need| !past.covers(self.nodes[need.from].stamp))
        {
            return Err(missing);
        }
        self.place(touches, edges, past);
        Ok(())
    }

    /// The edges that end at `node`.
    pub fn edges(&self, node: usize) -> &[Edge] {
        &self.nodes[node].edges
    }

    /// Whether one of the two follows the other.
    pub fn orders(&self, a: usize, b: usize) -> bool {
        self.nodes[a.max(b)].past.covers(self.nodes[a.min(b)].stamp)
    }

    fn needs(&self, touches: &[Touch]) -> Vec<Edge> {
        let mut edges = Vec::new();
        for (index, touch) in touches.iter().enumerate() {
            let mut needs = Clock::default();
            if let Some(history) = self.histories.get(&touch.memory) {
                history.dependencies(&touch.bytes, touch.mode, &mut needs);
            }
            edges.extend(needs.stamps().iter().map(|stamp| Edge {
                from: stamp.tick as usize - 1,
                touch: Some(index),
            }));
        }
        edges
    }

    /// The fewest of `wanted` that imply them all, and what they lead back to.
    fn reduce(&self, wanted: &mut [Edge]) -> (SmallVec<[Edge; 2]>, Clock) {
        wanted.sort_by_key(|edge| std::cmp::Reverse(edge.from));
        let (mut edges, mut past) = (SmallVec::new(), Clock::default());
        for &edge in wanted.iter() {
            let earlier = &self.nodes[edge.from];
            if !past.covers(earlier.stamp) {
                past.extend(earlier.past.stamps().iter().copied());
                edges.push(edge);
            }
        }
        (edges, past)
    }

    /// The chain that ended last among those whose ends are in `past`.
    fn free_chain(&self, past: &Clock) -> Option<StreamIndex> {
        let ends = past
            .stamps()
            .iter()
            .filter(|stamp| self.nodes[self.tails[stamp.stream as usize]].stamp == **stamp);
        ends.max_by_key(|stamp| stamp.tick)
            .map(|stamp| stamp.stream)
    }

    fn place(&mut self, touches: &[Touch], edges: SmallVec<[Edge; 2]>, mut past: Clock) {
        let index = self.nodes.len();
        let stream = self.free_chain(&past).unwrap_or_else(|| {
            self.tails.push(index);
            self.tails.len() as StreamIndex - 1
        });
        self.tails[stream as usize] = index;
        let stamp = Stamp {
            stream,
            tick: index as u64 + 1,
        };
        past.insert(stamp);
        for touch in touches {
            self.histories
                .entry(touch.memory)
                .or_default()
                .record(&touch.bytes, touch.mode, stamp);
        }
        let depth = 1 + edges
            .iter()
            .map(|edge| self.nodes[edge.from].depth)
            .max()
            .unwrap_or(0);
        self.nodes.push(Placed {
            stamp,
            past,
            edges,
            depth,
        });
    }
}

#[cfg(test)]
mod tests {
    use rand::rngs::SmallRng;
    use rand::{Rng, SeedableRng};

    use super::*;

    fn touch(memory: usize, start: usize, end: usize, mode: Mode) -> Touch {
        Touch {
            memory,
            bytes: Bytes {
                start,
                end,
                whole: false,
            },
            mode,
        }
    }

    #[test]
    fn random_nodes_get_every_edge_that_they_need_and_no_other() {
        for seed in 0..300 {
            let mut random = SmallRng::seed_from_u64(seed);
            let (mut plan, mut nodes) = (Plan::default(), Vec::<(Vec<Touch>, bool, u32)>::new());
            for node in 0..MOST_CHAINS {
                let count = random.random_range(0..3);
                let random_touch = |_| {
                    let (start, mode) = (
                        random.random_range(0..8),
                        [Mode::Read, Mode::Write][random.random_range(0..2)],
                    );
                    touch(
                        random.random_range(0..4),
                        start,
                        start + random.random_range(1..8),
                        mode,
                    )
                };
                let touches: Vec<Touch> = (0..count).map(random_touch).collect();
                let barrier = random.random_bool(0.03);
                plan.add(&touches, None, barrier);

                // As sets of nodes: what it must follow, and what that leads back to.
                let (mut direct, mut implied) = (0, 0);
                for (earlier, (theirs, their_barrier, past)) in nodes.iter().enumerate() {
                    let conflict = touches
                        .iter()
                        .any(|a| theirs.iter().any(|b| a.conflicts_with(b)));
                    if conflict || barrier || *their_barrier {
                        direct |= 1 << earlier;
                        implied |= past;
                    }
                }
                let edges = plan
                    .edges(node)
                    .iter()
                    .map(|edge| 1 << edge.from)
                    .sum::<u32>();
                assert_eq!(edges, direct & !implied, "seed {seed}, node {node}");
                assert!((0..node).all(|earlier| plan.orders(earlier, node)
                    == ((direct | implied) >> earlier & 1 == 1)));
                nodes.push((touches, barrier, direct | implied));
            }
        }
    }

    #[test]
    fn many_readers_and_then_many_writers_get_few_edges() {
        let mut plan = Plan::default();
        (0..1000).for_each(|_| plan.add(&[touch(0, 0, 1000, Mode::Read)], None, false));
        (0..1000).for_each(|byte| plan.add(&[touch(0, byte, byte + 1, Mode::Write)], None, false));
        assert!((0..1000).all(|reader| plan.orders(reader, 1000) && plan.orders(reader, 1999)));
        assert!(
            (0..2000).map(|node| plan.edges(node).len()).sum::<usize>()
                < 2000 + MOST_CHAINS * MOST_CHAINS
        );
        let depth = plan.nodes.iter().map(|node| node.depth).max();
        assert_eq!(depth, Some(2 * 1000usize.div_ceil(MOST_CHAINS)));
    }
}
