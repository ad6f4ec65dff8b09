//! What a graph remembers of one node.

use smallvec::SmallVec;

use crate::driver::{self, Grouping};
use crate::error::Operation;
use crate::order::{Access, OwnedAccess, StandsFor};

pub struct Recorded {
    pub handle: driver::Node,
    pub operation: Operation,
    pub kind: Kind,
    /// Whether it was made to follow the last such node of its stream: see [`heavy`](super::heavy).
    pub keeps_order: bool,
    /// The [variant](crate::variant) that it runs in place of its kernel, through every update of its
    /// arguments. An edge between two nodes that have one is programmatic.
    pub variant: Option<driver::Function>,
    pub accesses: Box<[OwnedAccess]>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Empty,
    Kernel {
        /// The [key](Operation::key) of its declaration.
        declaration: usize,
        grouping: Grouping,
        is_enabled: bool,
    },
    Copy,
    Fill,
    Host,
    Foreign,
}

/// What a node keeps of its accesses. One to a single page is kept twice: as an access to the pool for
/// the edges, and as it is, so that each launch can check that the set still has the page.
pub fn owned(accesses: &[Access<'_>]) -> Box<[OwnedAccess]> {
    let mut owned = SmallVec::<[_; 8]>::new();
    for access in accesses {
        let Some(for_edges) = access.for_edges() else {
            continue;
        };
        owned.push(for_edges);
        if for_edges.stands_for == StandsFor::Page {
            owned.extend(access.owned());
        }
    }
    owned[..].into()
}
