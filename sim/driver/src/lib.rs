//! A stand-in for `libcuda` that runs kernels on the CPU and judges their ordering.
//!
//! The crate has no Rust API. It exports the driver's C functions, and a few of its own that
//! `kernelbind-sim-control` wraps. `docs/simulator.md` is the manual.
//!
//! A call passes through these modules:
//!
//! - `api` checks its arguments, under the one `lock` that guards the whole `driver`. First it
//!   waits for any blocked call that `stalls` it.
//! - `streams` works out what the new operation is ordered after, as a vector clock. That clock is
//!   final when the call returns, so no verdict depends on when the operation runs. Only a wait
//!   for one of the `values` can add to it later.
//! - `graph` makes a node of it instead if its stream is capturing, and queues nodes at a launch.
//! - `order` queues the operation and, later, picks it in a seeded order. Work runs inside driver
//!   calls, mostly when the host waits for it. Only `callbacks` have a background thread.
//! - `work` runs it, reaching `memory` only through `check`, which compares the bytes it really
//!   touched with what unordered operations have touched.

mod api;
mod callbacks;
mod check;
mod driver;
mod error;
mod graph;
mod injection;
mod kernel;
mod limits;
mod lock;
mod memory;
mod order;
mod pitched;
mod progress;
mod rng;
mod settings;
mod shape;
mod stalls;
mod streams;
mod table;
mod values;
mod work;
mod writes;
