//! Graphs.
//!
//! A graph is a `topology` of nodes, each with a `task`. A `capture` builds one from calls on
//! streams. An `executable` is a copy that can be launched and updated. A `replay` queues each node
//! as an operation of its own that follows only its dependencies, so the schedule and the checker
//! treat unordered nodes as they treat unordered streams.
//!
//! A programmatic edge promises only that the earlier kernel has started. The later kernel follows
//! its end from `griddepcontrol.wait` on, and never if it has no such instruction.

mod capture;
mod executable;
mod replay;
mod task;
mod topology;

pub use capture::{Capture, CapturedPoint, Mode};
pub use executable::Executable;
pub use replay::NodeRun;
pub use task::{Operation, Task};
pub use topology::{Edge, Graph, Graphs, Node};
