//! What a graph holds, apart from its resources and its driver objects.

use std::sync::Arc;

use super::arena::Arena;
use super::node::Recorded;
use crate::memory::Buffer;
use crate::order::OwnedAccess;
use crate::order::plan::Plan;
use crate::recorder::callback::Recurring;

/// All that a finished recording says, apart from its driver graph.
#[derive(Default)]
pub struct Contents {
    pub nodes: Vec<Recorded>,
    pub plan: Plan,
    pub callbacks: Vec<Arc<Recurring>>,
    /// What driver nodes that are not among `nodes` access.
    pub hidden: Vec<OwnedAccess>,
    /// The memory in `arena` and `buffers`.
    pub owned: Vec<OwnedAccess>,
    pub arena: Arena,
    /// Buffers that the recording made for itself, such as for the bytes of an upload.
    pub buffers: Vec<Buffer<u8>>,
}

impl Contents {
    /// For each edge that ends at `node`, whether it is programmatic.
    pub fn programmatic_edges(&self, node: usize) -> impl Iterator<Item = bool> {
        let has_variant = |node: usize| self.nodes[node].variant.is_some();
        let edges = self.plan.edges(node).iter();
        edges.map(move |&from| has_variant(from) && has_variant(node))
    }
}
