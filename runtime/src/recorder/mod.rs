//! Applies [`order`](crate::order) to real streams. Every operation on memory takes its three steps
//! here: list the accesses, [`preflight`], and [`Preflight::commit`].
//!
//! Locks are taken in this order: variable locks, a stream's state, a device's free queue or a stream's occupant, then any one
//! of the leaves (a access tracker, a timeline). A thread waits for at most one stream's state, which is why
//! calls from inside a commit are refused. Drops may happen there, and wait for no stream in use.

mod access;
pub mod background;
pub mod blame;
pub mod callback;
pub mod capture;
mod commit;
mod device;
pub mod fast_path;
mod fault;
mod free_queue;
pub mod host;
mod registration;
mod slot;
pub mod stalls;
mod stopwatch;
mod stream_ref;
pub mod thread;
#[cfg_attr(not(feature = "trace"), path = "trace/off.rs")]
pub mod trace;
mod variable_lock;

pub use access::{Access, Allocation, Span};
pub use commit::{check_memory, preflight};
pub use device::{DeviceState, PerDevice};
pub use free_queue::{PendingFree, drain_finished_frees, take_waiting};
pub use registration::{Ownership, Registration};
pub use stopwatch::Stopwatch;
pub use stream_ref::StreamRef;
pub use variable_lock::VariableLock;
