//! The parts of `cargo kernelbind` that kernelbind's own `cargo xtask` and tests share. Not a stable interface.

#![doc(hidden)]

pub mod declare;
pub mod library;
pub mod nvcc;
mod pip;
mod release;
pub mod sim;
mod staging;
