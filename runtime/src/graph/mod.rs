//! Graphs: work that is recorded once and launched many times.
//!
//! A capture or a builder feeds operations to a `Recording`, which makes a driver node of each and
//! has [`Plan`](crate::order::plan::Plan) find the edges. The nodes' accesses add up to the graph's
//! *claims*. A launch has the resources lend their slices, checks that those cover the claims, and is
//! then one operation like any other. It repeats the first two steps only for what may have changed.

mod arena;
mod builder;
mod capture;
mod claims;
mod contents;
mod dot;
mod early_start;
mod executable;
mod foreign;
mod handle;
mod heavy;
mod held;
mod kernel_node;
mod loan_list;
mod node;
mod options;
mod owners;
mod page_claims;
mod preserve;
mod rebind;
mod recording;
mod resources;

pub use builder::GraphBuilder;
pub use contents::Contents;
pub use handle::Graph;
pub use kernel_node::{KernelNode, Node, Slot};
pub use options::CaptureOptions;
pub use owners::{Instance, Template};
pub use recording::Recording;
pub use resources::{Loans, Resources, with_accesses};
