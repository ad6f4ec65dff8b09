//! Parameters and results, which PTX passes in memory of their own.

use std::collections::BTreeMap;

use super::graph::{Graph, LoadOrStore, Node, Step, Use};
use super::lines::Line;

/// One `.param` variable. Each slot of eight bytes is a node, which keeps a struct's members apart.
#[derive(Default)]
pub struct ParamVariable {
    slots: BTreeMap<i64, Node>,
    /// `Some` if its address is taken, with the line where that happens if the line is known.
    pub address_taken: Option<Option<Line>>,
}

impl ParamVariable {
    pub fn slot(&mut self, graph: &mut Graph, index: i64) -> Node {
        *self.slots.entry(index).or_insert_with(|| graph.node())
    }

    pub fn slots(&self) -> Vec<(i64, Node)> {
        self.slots
            .iter()
            .map(|(&index, &node)| (index, node))
            .collect()
    }

    pub fn load(&mut self, graph: &mut Graph, load: &LoadOrStore) {
        match self.place(graph, load) {
            Some((slot, step)) => graph.derive(load.value, step, slot),
            None => graph.clobber(load.value),
        }
    }

    pub fn store(&mut self, graph: &mut Graph, store: &LoadOrStore) {
        match self.place(graph, store) {
            Some((slot, step)) => graph.derive(slot, step, store.value),
            None => graph.escaped.push((store.value, store.line)),
        }
    }

    fn place(&mut self, graph: &mut Graph, access: &LoadOrStore) -> Option<(Node, Step)> {
        let Some(offset) = access.offset.filter(|_| access.width <= 8) else {
            self.address_taken = Some(access.line);
            return None;
        };
        let step = if access.width == 8 {
            Step::Copy
        } else {
            Step::Compute
        };
        Some((self.slot(graph, offset >> 3), step))
    }

    /// Records that code which the analysis cannot follow may read the variable.
    pub fn escape(&self, graph: &mut Graph, line: Option<Line>) {
        graph
            .escaped
            .extend(self.slots.values().map(|&node| -> Use { (node, line) }));
    }

    /// Records that code which the analysis cannot follow may put any value in the variable.
    pub fn clobber(&self, graph: &mut Graph) {
        self.slots.values().for_each(|&node| graph.clobber(node));
    }
}
