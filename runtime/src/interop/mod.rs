//! Sharing memory with other libraries.
//!
//! A foreign stream is wrapped as a [`Stream`](crate::Stream), and foreign work on it is recorded
//! as an operation that queues nothing. So the recorder orders it like any other, with pooled events.

#[cfg(feature = "arrow")]
pub mod arrow;
#[cfg(any(feature = "arrow", feature = "dlpack"))]
mod column;
#[cfg(feature = "cudarc")]
pub mod cudarc;
mod deferred;
#[cfg(any(feature = "arrow", feature = "dlpack"))]
mod descriptor;
#[cfg(feature = "dlpack")]
pub mod dlpack;
mod export;
mod fence;
mod handoff;
mod import;

#[cfg(any(feature = "arrow", feature = "dlpack"))]
pub use column::{Column, Exportable};
pub use export::Exported;
pub use import::{ForeignMemory, Imported, Readiness};
