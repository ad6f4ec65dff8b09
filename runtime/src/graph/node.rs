//! What a graph remembers of one node.

use smallvec::SmallVec;

use crate::driver::{self, Grouping};
use crate::error::Operation;
use crate::order::{Access, OwnedAccess};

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

/// The accesses that have any bytes.
pub fn owned(accesses: &[Access<'_>]) -> Box<[OwnedAccess]> {
    let owned: SmallVec<[_; 8]> = accesses.iter().filter_map(Access::owned).collect();
    owned[..].into()
}
