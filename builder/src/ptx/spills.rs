//! Follows values through local and shared memory.
//!
//! If the analysis sees every use of such a variable's address, it also sees every load and store of
//! the variable. Each eight bytes of the variable are then a node like any register. Otherwise the
//! variable *escapes* and is treated like global memory: a value that is stored there escapes, and a
//! value that is loaded from there may be anything.

use std::collections::HashMap;

use super::graph::{Graph, LoadOrStore, NUMBER, Node, Step};
use super::origins::{Base, Origins, Roots};

/// Replaces the graph's loads and stores by edges.
///
/// Several kernels may use the variables in `module_shared`, so a load there need not see a given store.
pub fn resolve(graph: &mut Graph, module_shared: &[Node]) {
    let (loads, stores) = (
        std::mem::take(&mut graph.loads),
        std::mem::take(&mut graph.stores),
    );
    // To find which variable each address is in, first assume that a load may give any number.
    let known = graph.definitions.len();
    for load in &loads {
        graph.clobber(load.value);
    }
    let origins = Origins::find(graph, Roots::Private);
    graph.definitions.truncate(known);

    let escapes = escaping_variables(graph, &origins, &loads, &stores);
    let mut is_module_shared = vec![false; graph.node_count()];
    for &variable in module_shared {
        is_module_shared[variable] = true;
    }
    let place = |access: &LoadOrStore| {
        let base = origins.bases[access.address];
        let variable = base.root().filter(|&variable| !escapes[variable])?;
        let slot = match (base, access.offset) {
            (Base::At(_, at), Some(offset)) if access.width <= 8 => {
                Some(at.wrapping_add(offset) >> 3)
            }
            _ => None,
        };
        let step = match access.width {
            8 if slot.is_some() && !is_module_shared[variable] => Step::Copy,
            8 => Step::MayCopy,
            _ => Step::Compute,
        };
        Some((variable, slot, step))
    };

    let mut cells = Cells::default();
    for store in &stores {
        match place(store) {
            Some((variable, slot, step)) => {
                let cell = cells.get(
                    graph,
                    variable,
                    slot.map_or(Cell::StoredAnywhere, Cell::Slot),
                );
                graph.derive(cell, step, store.value);
            }
            None => graph.escaped.push((store.value, store.line)),
        }
    }
    for load in &loads {
        match place(load) {
            Some((variable, slot, step)) => {
                let cell = cells.get(graph, variable, slot.map_or(Cell::All, Cell::Slot));
                let step = match (slot, load.width) {
                    (None, 8) => Step::Element,
                    (None, 1..8) => Step::NarrowElement,
                    _ => step,
                };
                graph.derive(load.value, step, cell);
            }
            None => graph.clobber(load.value),
        }
    }
}

/// For the root of each private variable, whether the variable may be accessed in a way that is not
/// one of `loads` and `stores`, or by one of them whose address is not certain to be in it.
fn escaping_variables(
    graph: &Graph,
    origins: &Origins,
    loads: &[LoadOrStore],
    stores: &[LoadOrStore],
) -> Vec<bool> {
    let mut escapes = vec![false; graph.node_count()];
    let mut mark = |node: Node| escapes[origins.bases[node].root().unwrap_or(NUMBER)] = true;
    for definition in &graph.definitions {
        let [first, second] = definition.from;
        match definition.step {
            Step::Mask | Step::Scale | Step::Compute | Step::Difference => {
                [first, second].into_iter().for_each(&mut mark)
            }
            _ if matches!(origins.bases[definition.node], Base::Several) => {
                [first, second].into_iter().for_each(&mut mark)
            }
            _ => {}
        }
    }
    let mixed = loads.iter().chain(stores).map(|access| access.address);
    let mixed = mixed.filter(|&address| origins.maybe_not_pointer[address]);
    let stored = stores.iter().map(|store| store.value);
    let escaped = graph.escaped.iter().map(|&(node, _)| node);
    mixed
        .chain(stored)
        .chain(escaped)
        .chain(graph.other_addresses.iter().copied())
        .for_each(mark);
    escapes
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Cell {
    Slot(i64),
    /// What is stored at offsets that are not known, and so may be in any slot.
    StoredAnywhere,
    /// What a load from an offset that is not known may find.
    All,
}

#[derive(Default)]
struct Cells(HashMap<(Node, Cell), Node>);

impl Cells {
    fn get(&mut self, graph: &mut Graph, variable: Node, cell: Cell) -> Node {
        if let Some(&node) = self.0.get(&(variable, cell)) {
            return node;
        }
        let node = graph.node();
        self.0.insert((variable, cell), node);
        if cell != Cell::StoredAnywhere {
            let anywhere = self.get(graph, variable, Cell::StoredAnywhere);
            graph.derive(node, Step::MayCopy, anywhere);
        }
        if let Cell::Slot(_) = cell {
            let all = self.get(graph, variable, Cell::All);
            graph.derive(all, Step::MayCopy, node);
        }
        node
    }
}
