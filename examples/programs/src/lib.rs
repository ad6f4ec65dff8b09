//! Greedy decoding with a Llama-style transformer, for the demo, `examples/llama` and the benchmarks.
//!
//! [`State::pass`] launches every kernel for one token. [`Captured`] makes a graph of the same code.
//! [`reference()`] computes the tokens on the CPU, and [`serving`] decodes several prompts at once.

mod config;
mod decoder;
mod pass;
mod reference;
pub mod serving;
mod weights;

pub use config::{Config, RopeScaling};
pub use decoder::{Captured, Decoder};
pub use pass::State;
pub use reference::{Reference, reference};
pub use weights::{Layer, Tensor, Weights};
