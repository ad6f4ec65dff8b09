//! Reads the verdict on each pointer in a kernel's parameters off the finished searches.

use std::cell::OnceCell;

use kernelbind_manifest::Access;

use super::graph::{AdjacencyLists, Graph, Node};
use super::lines::Lines;
use super::origins::Origins;

use super::stores::{Elements, Stores};

/// What a kernel does with a parameter.
pub struct ParamUse<'a> {
    pub is_loaded: bool,
    /// One for each pointer that the parameter was said to hold.
    pub pointers: Vec<PointerUse<'a>>,
}

impl ParamUse<'_> {
    /// The most that is done through any of its pointers.
    pub fn access(&self) -> Access {
        let each = self.pointers.iter().map(|pointer| pointer.access);
        each.max().unwrap_or(Access::ReadOnly)
    }
}

/// What a kernel does through a pointer or a tensor map.
pub struct PointerUse<'a> {
    pub access: Access,
    /// The file and line of a store or an escape, then those of the calls that it was inlined into.
    pub stack: Vec<(&'a str, u32)>,
    /// Whether the kernel may read or write the memory behind it.
    pub is_followed: bool,
}

pub struct Verdicts<'a, 'b> {
    graph: &'b Graph,
    origins: &'b Origins,
    lines: &'b Lines<'a>,
    /// The search with [`Elements::MaybePointers`].
    stores: &'b Stores,
    /// The search with [`Elements::Numbers`], which most modules never need.
    field_stores: OnceCell<Stores>,
    /// For each node, whether an address that is used may be computed from it.
    is_followed: Vec<bool>,
}

impl<'a, 'b> Verdicts<'a, 'b> {
    /// `dereferenced` are the addresses that the module's functions use.
    pub fn new(
        graph: &'b Graph,
        origins: &'b Origins,
        stores: &'b Stores,
        lines: &'b Lines<'a>,
        dereferenced: Vec<Node>,
    ) -> Self {
        Self {
            graph,
            origins,
            lines,
            stores,
            field_stores: OnceCell::new(),
            is_followed: followed(graph, origins, dereferenced),
        }
    }

    /// The verdict on the pointer that `slots` hold. `is_field` says that it shares a struct with other data.
    pub fn pointer(&self, slots: &[Node], is_field: bool, is_opaque: bool) -> PointerUse<'a> {
        let stores = if is_field && !is_opaque {
            let find = || Stores::find(self.graph, self.origins, Elements::Numbers);
            self.field_stores.get_or_init(find)
        } else {
            self.stores
        };
        let each = slots.iter().map(|&slot| stores.access_through(slot));
        let (access, line) = each.max().unwrap_or((Access::ReadOnly, None));
        PointerUse {
            access,
            stack: line.map(|line| self.lines.stack(line)).unwrap_or_default(),
            // An opaque kernel may have found the pointer by a way that the graph lacks.
            is_followed: is_opaque || slots.iter().any(|&slot| self.is_followed[slot]),
        }
    }
}

/// For each node, whether it is a pointer that one of `pending` is computed from.
fn followed(graph: &Graph, origins: &Origins, mut pending: Vec<Node>) -> Vec<bool> {
    let mut sources = AdjacencyLists::new(graph.node_count());
    for definition in &graph.definitions {
        for source in definition.from {
            if origins.bases[source].is_some() {
                sources.add(definition.node, source);
            }
        }
    }
    let mut is_followed = vec![false; graph.node_count()];
    while let Some(node) = pending.pop() {
        if !std::mem::replace(&mut is_followed[node], true) {
            sources.append_to(node, &mut pending);
        }
    }
    is_followed
}
