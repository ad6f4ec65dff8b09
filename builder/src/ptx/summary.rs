//! What is kept of each function, beside its part of the graph.

use super::graph::Node;
use super::lines::Line;

/// What a function does that the graph does not show.
#[derive(Default)]
pub struct Summary {
    /// Indices into the linker's `param_variables`, as are `results`.
    pub params: Vec<usize>,
    pub results: Vec<usize>,
    pub calls: Vec<Call>,
    /// The addresses that it uses, other than those known not to be in global memory.
    pub dereferenced: Vec<Node>,
    /// The module's variables that it names, each with this function's node for its address.
    pub variables: Vec<(usize, Node)>,
    /// Whether it names an `extern __shared__` array.
    pub dynamic_shared: bool,
}

#[derive(Clone, Copy)]
pub enum Callee {
    Function(usize),
    /// Any function whose address is taken.
    Indirect,
    /// A function of the driver's, such as `vprintf`, which neither writes through its arguments nor keeps them.
    Reader,
    /// `free`, which uses no memory but its argument's.
    Free,
    /// A function with no body in this module, which may do anything.
    External,
}

pub struct Call {
    pub callee: Callee,
    /// Indices into the linker's `param_variables`, as are `results`.
    pub arguments: Vec<usize>,
    pub results: Vec<usize>,
    pub line: Option<Line>,
}
