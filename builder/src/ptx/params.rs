//! Parameters and results, which PTX passes in memory of their own.

use std::collections::{BTreeMap, BTreeSet};

use super::graph::{Graph, LoadOrStore, NUMBER, Node, Step, Use};
use super::lines::Line;
use super::opcode::Space;

/// One `.param` variable. Each slot of eight bytes is a node, which keeps a struct's members apart.
#[derive(Default)]
pub struct ParamVariable {
    slots: BTreeMap<i64, Node>,
    /// `Some` if its address is taken, with the line where that happens if the line is known.
    /// This stays `None` for a kernel's parameter whose address `param_addresses` can follow.
    pub address_taken: Option<Option<Line>>,
    pub is_kernel_param: bool,
    /// The nodes that hold the address of a kernel's parameter.
    pub addresses: Vec<Node>,
    /// The slots in which a launch supplies a pointer.
    pub pointer_slots: BTreeSet<i64>,
    /// The slots that hold a pointer or a part of one.
    pub pointer_parts: Vec<Node>,
    pub is_loaded: bool,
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

    /// A new node for the variable's address.
    pub fn take_address(&mut self, graph: &mut Graph, line: Option<Line>) -> Node {
        let address = graph.address(Space::Param);
        if self.is_kernel_param {
            self.addresses.push(address);
        } else {
            self.address_taken = Some(line);
        }
        address
    }

    /// Records that a launch passes a pointer at `offset`, and returns the slots that hold it.
    pub fn supply_pointer(&mut self, graph: &mut Graph, offset: usize) -> Vec<Node> {
        let index = (offset / 8) as i64;
        let slot = self.slot(graph, index);
        let mut parts = vec![slot];
        if offset.is_multiple_of(8) {
            graph.derive(slot, Step::Supplied, NUMBER);
            self.pointer_slots.insert(index);
        } else {
            // A packed struct's pointer may lie across two slots. It is then loaded in pieces, like a number.
            parts.push(self.slot(graph, index + 1));
        }
        self.pointer_parts.extend(&parts);
        parts
    }

    /// Records that a launch may pass any number in the slots that hold no pointer.
    pub fn supply_numbers(&self, graph: &mut Graph) {
        for (index, &node) in &self.slots {
            if !self.pointer_slots.contains(index) {
                graph.clobber(node);
            }
        }
    }

    pub fn load(&mut self, graph: &mut Graph, load: &LoadOrStore) {
        self.is_loaded = true;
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
