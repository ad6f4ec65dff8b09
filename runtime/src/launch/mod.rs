//! Launching kernels: what `#[kernel]` expands to, and the recorder for work it did not generate.

mod arch;
mod attributes;
pub mod bounded;
mod by_hand;
pub mod checked;
mod conditions;
pub mod exact;
mod grouping;
mod kernel;
mod launcher;
mod module;
mod packing;
mod pointees;
mod pointer;
mod shape;
mod tensor_map;
mod tiling;
mod variable;

pub use attributes::{KernelAttributes, Occupancy};
pub use by_hand::{LaunchRecorder, Preflight};
pub use grouping::FixedBlock;
pub use kernel::{Kernel, KernelType};
pub use launcher::{Aligned, HostPointer, Launcher, with_pointees};
pub use module::{Image, Module};
pub use packing::{Accesses, Argument, ArgumentType, Packer, Place, largest};
pub use pointees::Pointees;

pub use pointer::{Pointer, address, argument};
pub use shape::{Extent, Shape};
pub use tensor_map::{TensorElement, TensorMap, TensorMapMut};
pub use tiling::{L2Promotion, Swizzle, Tiling};
pub use variable::{Variable, VariableUse};
