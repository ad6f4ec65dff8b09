//! Follows stores backwards, to find which values can lead to one.

use kernelbind_manifest::Access;

use super::graph::{AdjacencyLists, Definition, Graph, Node, Step};
use super::lines::Line;
use super::origins::Origins;

/// How much a value matters to what is written, from least to most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Role {
    None,
    /// Only the value's low bits matter, as in `q[p & 15] = 1`. They cannot locate `p`'s memory.
    LowBits,
    /// Only the value's distance from its base matters, as in `q[(p + i) - p] = 1`.
    Offset,
    /// The value reaches a store's address or an escape, but not by pointer arithmetic alone.
    Unknown,
    /// The value escapes, apart from an offset.
    Escaped,
    /// The value is a store's address, apart from an offset.
    Address,
}

/// What to assume of a value that is loaded at an unknown index and is then used as a number.
///
/// In `job.out[job.strides[i] * n] = 1`, the PTX does not show that the load stays inside `strides`, so
/// its value might be `job.in`, or a piece of it.
#[derive(Clone, Copy, PartialEq)]
pub enum Elements {
    /// It may be any pointer in the same variable. This is safe for every kernel.
    MaybePointers,
    /// It is a number. This is safe for a kernel that is not opaque: each address there has a known
    /// pointer as its base, so the number is only an index.
    Numbers,
}

/// For each node, its role and the instruction that gives it that role.
pub struct Stores(Vec<(Role, Option<Line>)>);

impl Stores {
    pub fn find(graph: &Graph, origins: &Origins, elements: Elements) -> Self {
        let mut definitions = AdjacencyLists::new(graph.node_count());
        for (index, definition) in graph.definitions.iter().enumerate() {
            definitions.add(definition.node, index);
        }
        let mut roles = vec![(Role::None, None); graph.node_count()];
        let (mut pending, mut found) = (Vec::new(), Vec::new());
        for (uses, role) in [
            (&graph.written, Role::Address),
            (&graph.escaped, Role::Escaped),
        ] {
            for &(node, line) in uses {
                pending.push((node, role));
                while let Some((node, role)) = pending.pop() {
                    if role <= roles[node].0 {
                        continue;
                    }
                    roles[node] = (role, line);
                    definitions.append_to(node, &mut found);
                    while let Some(index) = found.pop() {
                        let definition = &graph.definitions[index];
                        let [first, second] = passed_back(definition, role, origins, elements);
                        pending.push((definition.from[0], first));
                        pending.push((definition.from[1], second));
                    }
                }
            }
        }
        Self(roles)
    }

    /// What is done through `node`, assuming that it is a pointer, and on which line.
    pub fn access_through(&self, node: Node) -> (Access, Option<Line>) {
        match self.0[node] {
            (Role::None | Role::LowBits | Role::Offset, _) => (Access::ReadOnly, None),
            (Role::Unknown | Role::Escaped, line) => (Access::Unknown, line),
            (Role::Address, line) => (Access::Written, line),
        }
    }
}

/// The roles of a definition's two sources, given that the value which it defines has `role`.
fn passed_back(
    definition: &Definition,
    role: Role,
    origins: &Origins,
    elements: Elements,
) -> [Role; 2] {
    let as_number = role.min(Role::Unknown);
    // The base cancels out, but the numbers that were added to it still count.
    if role == Role::Offset {
        let has_base = |node: Node| origins.bases[node].is_some();
        return definition
            .from
            .map(|node| if has_base(node) { role } else { Role::Unknown });
    }
    match definition.step {
        Step::Supplied | Step::Private => [Role::None; 2],
        Step::Copy | Step::ToGeneric | Step::Offset(_) | Step::Sum | Step::Combine => [role; 2],
        Step::Difference if origins.share_base(definition.from) => [Role::Offset; 2],
        Step::Difference if origins.is_pointer(definition.from[1]) => [as_number; 2],
        Step::Difference => [role, as_number],
        Step::Mask => [Role::LowBits; 2],
        Step::Element
            if elements == Elements::Numbers
                && role < Role::Escaped
                && !origins.is_pointer(definition.node) =>
        {
            [Role::None; 2]
        }
        Step::NarrowElement if elements == Elements::Numbers => [Role::None; 2],
        Step::MayCopy | Step::Element | Step::Cast | Step::Scale => [as_number; 2],
        Step::Piece => [role.max(Role::Unknown); 2],
        Step::Compute | Step::NarrowElement => [Role::Unknown; 2],
    }
}
