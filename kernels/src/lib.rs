//! Everyday kernels, declared as any user of kernelbind would.

mod counting;
mod elementwise;
mod group;
mod linear;
mod reduce;
mod scan;
pub mod serving;
pub mod transformer;

pub use counting::histogram;
pub use elementwise::{add, multiply, scale_and_shift, to_bf16, to_f16};
pub use group::{at_least, sum_by_key};
pub use linear::{matmul, matmul_f16};
pub use reduce::sum;
pub use scan::exclusive_scan;
