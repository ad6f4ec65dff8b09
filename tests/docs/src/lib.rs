//! The code in the manual. Each block is a module named after its page and line, and is not run.
//!
//! The libraries' rustdoc examples are run, as this package's doctests.

#![cfg(feature = "trace")]
#![allow(
    unused,
    clippy::all,
    clippy::undocumented_unsafe_blocks,
    reason = "the blocks are excerpts"
)]

/// The kernel that the rustdoc examples launch.
pub use given::saxpy;

/// What a block may use without making it.
mod given {
    use std::ffi::c_void;
    use std::sync::Arc;

    pub use ::cudarc::cublas::{CudaBlas, Gemm, GemmConfig};
    use ::cudarc::driver::{CudaSlice, CudaStream};
    pub use kernelbind::arrow::{DeviceArray, Schema};
    pub use kernelbind::dlpack::{Abi, Tensor};
    pub use kernelbind::*;

    pub type Outcome = std::result::Result<(), Box<dyn std::error::Error>>;

    pub struct Given {
        pub stream: Stream,
        pub device: Device,
        pub cuda: Arc<CudaStream>,
        pub input: CudaSlice<f32>,
        pub output: CudaSlice<f32>,
        pub x: Buffer<f32>,
        pub y: Buffer<f32>,
        pub a: Buffer<f32>,
        pub b: Buffer<f32>,
        pub c: Buffer<f32>,
        pub n: u32,
        pub len: usize,
        pub address: u64,
        pub raw_stream: *mut c_void,
        pub owner: Box<dyn Send>,
        pub config: GemmConfig<f32>,
        pub managed: std::ptr::NonNull<c_void>,
        pub their_stream: i64,
        pub schema: Schema,
        pub array: std::ptr::NonNull<DeviceArray>,
        pub out_array: *mut DeviceArray,
        pub out_schema: *mut Schema,
    }

    #[kernel]
    unsafe extern "C" {
        #[launch(threads = n)]
        pub safe fn saxpy(n: u32, a: f32, #[len(n)] x: &[f32], #[len(n)] y: &mut [f32]);
    }

    pub unsafe fn library_negate(from: u64, to: u64, len: usize, stream: *mut c_void) {}
}

include!(concat!(env!("OUT_DIR"), "/blocks.rs"));

#[cfg(doctest)]
include!(concat!(env!("OUT_DIR"), "/examples.rs"));
