//! The values of a module, and what each is computed from.

use super::lines::Line;
use super::opcode::Space;

/// A register, or eight bytes of a `.param` variable or of private (local or shared) memory.
pub type Node = usize;

/// Stands for every literal, and for an operand that is absent.
pub const NUMBER: Node = 0;

/// How a value is computed from at most two others.
#[derive(Clone, Copy, Debug)]
pub enum Step {
    /// An address that does not make a kernel opaque: a pointer parameter, the address of one of the
    /// module's variables, or memory that belongs to this launch alone.
    Supplied,
    /// The address of a variable in local or shared memory.
    Private,
    /// The first source.
    Copy,
    /// Perhaps the first source. The edge may not exist at run time, as when a load's index is unknown.
    MayCopy,
    /// Eight bytes that are loaded at an unknown index from the memory that the first source stands for.
    Element,
    /// Fewer than eight bytes that are loaded in that way.
    NarrowElement,
    /// The first source, an address outside global memory, converted to a generic address.
    ToGeneric,
    /// The first source, made narrower or wider.
    Cast,
    /// Some of the first source's bytes, or a wider value that contains the first source.
    Piece,
    /// The first source plus a constant.
    Offset(i64),
    Sum,
    Difference,
    /// Either source with some bits changed.
    Combine,
    /// The low bits of the first source.
    Mask,
    /// A number whose low bits depend only on the low bits of the sources.
    Scale,
    /// Any other number.
    Compute,
}

/// One of the ways in which a node gets its value.
#[derive(Clone, Copy)]
pub struct Definition {
    pub node: Node,
    pub step: Step,
    pub from: [Node; 2],
}

/// A plain load or store of one element.
#[derive(Clone, Copy)]
pub struct LoadOrStore {
    pub address: Node,
    pub offset: Option<i64>,
    pub width: usize,
    pub value: Node,
    pub line: Option<Line>,
}

/// A value, and the instruction that uses it.
pub type Use = (Node, Option<Line>);

#[derive(Default)]
pub struct Graph {
    last: Node,
    pub definitions: Vec<Definition>,
    /// Addresses that are written through.
    pub written: Vec<Use>,
    /// Values that go where they cannot be followed.
    pub escaped: Vec<Use>,
    /// Addresses of memory that is used by something other than a plain load or store.
    pub other_addresses: Vec<Node>,
    /// The loads and stores that may be of private memory.
    pub loads: Vec<LoadOrStore>,
    pub stores: Vec<LoadOrStore>,
}

impl Graph {
    pub fn node(&mut self) -> Node {
        self.last += 1;
        self.last
    }

    pub fn node_count(&self) -> usize {
        self.last + 1
    }

    pub fn define(&mut self, node: Node, step: Step, first: Node, second: Node) {
        self.definitions.push(Definition {
            node,
            step,
            from: [first, second],
        });
    }

    pub fn derive(&mut self, node: Node, step: Step, from: Node) {
        self.define(node, step, from, NUMBER);
    }

    /// Records that `node` may hold any number.
    pub fn clobber(&mut self, node: Node) {
        self.derive(node, Step::Compute, NUMBER);
    }

    /// A new node that is the address of something in `space`.
    pub fn address(&mut self, space: Space) -> Node {
        let node = self.node();
        let is_private = matches!(space, Space::Local | Space::Shared);
        self.derive(
            node,
            if is_private {
                Step::Private
            } else {
                Step::Supplied
            },
            NUMBER,
        );
        node
    }
}

/// For each node, a list of indices.
pub struct AdjacencyLists {
    heads: Vec<usize>,
    /// An index, and the link that follows it. Link 0 ends a list.
    links: Vec<(usize, usize)>,
}

impl AdjacencyLists {
    pub fn new(nodes: usize) -> Self {
        Self {
            heads: vec![0; nodes],
            links: vec![(0, 0)],
        }
    }

    pub fn add(&mut self, node: Node, index: usize) {
        self.links.push((index, self.heads[node]));
        self.heads[node] = self.links.len() - 1;
    }

    pub fn append_to(&self, node: Node, indices: &mut Vec<usize>) {
        let mut link = self.heads[node];
        while link != 0 {
            let (index, next) = self.links[link];
            indices.push(index);
            link = next;
        }
    }
}
