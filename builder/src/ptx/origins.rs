//! Follows addresses forwards, to find which base address each value may be computed from.
//!
//! A *root* is the node where an address first appears: a pointer parameter or a variable's address.

use super::graph::{AdjacencyLists, Definition, Graph, NUMBER, Node, Step};

/// The roots that a value may be computed from.
///
/// The search only ever replaces a value's `Base` by one further down this list, so it ends.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Base {
    None,
    /// This root plus a constant.
    At(Node, i64),
    /// This root plus any offset.
    Within(Node),
    /// This root with some bits changed or lost.
    Altered(Node),
    Several,
}

impl Base {
    pub fn root(self) -> Option<Node> {
        match self {
            Self::At(root, _) | Self::Within(root) | Self::Altered(root) => Some(root),
            Self::None | Self::Several => None,
        }
    }

    pub fn is_some(self) -> bool {
        !matches!(self, Self::None)
    }

    fn join(self, other: Self) -> Self {
        match (self, other) {
            (Self::None, base) | (base, Self::None) => base,
            _ if self == other => self,
            _ if self.root() != other.root() => Self::Several,
            (Self::Altered(_), _) => self,
            (_, Self::Altered(_)) => other,
            _ => self.moved(),
        }
    }

    fn moved(self) -> Self {
        if let Self::At(root, _) = self {
            Self::Within(root)
        } else {
            self
        }
    }

    fn altered(self) -> Self {
        self.root().map_or(self, Self::Altered)
    }
}

/// Which addresses to follow.
#[derive(Clone, Copy, PartialEq)]
pub enum Roots {
    Private,
    All,
}

pub struct Origins {
    pub bases: Vec<Base>,
    /// Whether the value may be something that is neither null nor a root plus an offset.
    pub maybe_not_pointer: Vec<bool>,
    /// Whether the value may be null instead of its root, or be computed from such a value.
    nullable: Vec<bool>,
    /// Whether the value may be `n - root`. Adding that to the root gives `n`, which is no pointer.
    negated: Vec<bool>,
}

impl Origins {
    pub fn find(graph: &Graph, roots: Roots) -> Self {
        let (nodes, definitions) = (graph.node_count(), &graph.definitions[..]);
        let mut users = AdjacencyLists::new(nodes);
        let mut pending = Vec::new();
        for (index, definition) in definitions.iter().enumerate() {
            match definition.step {
                Step::Mask | Step::Scale | Step::Compute | Step::NarrowElement => continue,
                Step::Supplied | Step::Private | Step::ToGeneric => pending.push(index),
                _ => {}
            }
            users.add(definition.from[0], index);
            users.add(definition.from[1], index);
        }

        let mut origins = Self {
            bases: vec![Base::None; nodes],
            maybe_not_pointer: vec![false; nodes],
            nullable: vec![false; nodes],
            negated: vec![false; nodes],
        };
        origins.maybe_not_pointer[NUMBER] = true;
        while let Some(index) = pending.pop() {
            let node = definitions[index].node;
            let base = origins.bases[node].join(origins.base(&definitions[index], roots));
            if base != origins.bases[node] && node != NUMBER {
                origins.bases[node] = base;
                users.append_to(node, &mut pending);
            }
        }
        // The flags come after the bases, because their rules ask which operand of a sum is the pointer.
        let mut spread = |flags: fn(&mut Self) -> &mut [bool],
                          rule: &dyn Fn(&Self, &Definition) -> bool| {
            pending.extend((0..definitions.len()).rev());
            while let Some(index) = pending.pop() {
                let node = definitions[index].node;
                if !flags(&mut origins)[node] && rule(&origins, &definitions[index]) {
                    flags(&mut origins)[node] = true;
                    users.append_to(node, &mut pending);
                }
            }
        };
        spread(|origins| &mut origins.negated, &Self::negates);
        spread(
            |origins| &mut origins.maybe_not_pointer,
            &|origins, definition| origins.may_not_be_pointer(definition, roots),
        );
        spread(|origins| &mut origins.nullable, &Self::may_be_null);
        origins
    }

    /// Whether the value is always null or a root plus an offset.
    pub fn is_pointer(&self, node: Node) -> bool {
        self.bases[node].is_some() && !self.maybe_not_pointer[node]
    }

    /// Whether both values are always the same root plus an offset, so that the root cancels in their difference.
    pub fn share_base(&self, [first, second]: [Node; 2]) -> bool {
        let base = self.bases[first].moved();
        matches!(base, Base::Within(_))
            && base == self.bases[second].moved()
            && [first, second]
                .iter()
                .all(|&node| !self.maybe_not_pointer[node] && !self.nullable[node])
    }

    fn base(&self, definition: &Definition, roots: Roots) -> Base {
        let (first, second) = (
            self.bases[definition.from[0]],
            self.bases[definition.from[1]],
        );
        match definition.step {
            Step::Private => Base::At(definition.node, 0),
            Step::Supplied | Step::ToGeneric if roots == Roots::All => Base::At(definition.node, 0),
            Step::Copy | Step::MayCopy | Step::Element | Step::ToGeneric => first,
            // Private addresses fit in 32 bits.
            Step::Cast if roots == Roots::Private => first,
            Step::Offset(by) => match first {
                Base::At(root, offset) => Base::At(root, offset.wrapping_add(by)),
                _ => first,
            },
            Step::Sum if !first.is_some() => second.moved(),
            Step::Sum | Step::Difference if !second.is_some() => first.moved(),
            Step::Sum | Step::Combine => first.join(second).altered(),
            Step::Cast | Step::Piece | Step::Difference => first.altered(),
            Step::Supplied | Step::Mask | Step::Scale | Step::Compute | Step::NarrowElement => {
                Base::None
            }
        }
    }

    fn negates(&self, definition: &Definition) -> bool {
        let [first, second] = definition.from;
        match definition.step {
            Step::Difference if !self.bases[first].is_some() && self.bases[second].is_some() => {
                true
            }
            Step::Copy | Step::MayCopy | Step::Element | Step::Offset(_) | Step::Difference => {
                self.negated[first]
            }
            Step::Sum => {
                !self.bases[definition.node].is_some()
                    && (self.negated[first] || self.negated[second])
            }
            _ => false,
        }
    }

    fn may_be_null(&self, definition: &Definition) -> bool {
        let first = definition.from[0];
        let is_null = !self.bases[first].is_some() && !self.maybe_not_pointer[first];
        let inherits = |&node: &Node| self.bases[node].is_some() && self.nullable[node];
        (is_null && matches!(definition.step, Step::Copy | Step::MayCopy | Step::Element))
            || definition.from.iter().any(inherits)
    }

    fn may_not_be_pointer(&self, definition: &Definition, roots: Roots) -> bool {
        let [first, second] = definition.from;
        match definition.step {
            Step::Private => false,
            Step::Supplied => roots == Roots::Private,
            Step::ToGeneric => roots == Roots::Private && self.maybe_not_pointer[first],
            Step::Copy | Step::MayCopy | Step::Element | Step::Cast | Step::Piece => {
                self.maybe_not_pointer[first]
            }
            Step::Sum if self.negated[first] || self.negated[second] => true,
            Step::Offset(_) | Step::Sum | Step::Combine => {
                !self.is_pointer(first) && !self.is_pointer(second)
            }
            Step::Difference => !self.is_pointer(first) || self.bases[second].is_some(),
            Step::Mask | Step::Scale | Step::Compute | Step::NarrowElement => true,
        }
    }
}
