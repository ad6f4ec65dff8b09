//! A PTX interpreter: the part of kernelbind's simulated driver that runs kernels.
//!
//! Text goes one way through the crate. `syntax` splits a [`Module`] into statements, `decode` turns a kernel's
//! statements into steps the first time that it is launched, and `machine` executes those a warp at a time. Shared,
//! local and parameter memory live here; global memory is the caller's [`Memory`]. `matrix` holds what the tensor
//! cores compute.
//!
//! ```
//! use kernelbind_sim_ptx::{Launch, Memory, Module};
//!
//! struct Flat(Vec<u8>);
//!
//! impl Memory for Flat {
//!     type Error = &'static str;
//!
//!     fn load(&mut self, address: u64, bytes: &mut [u8]) -> Result<(), Self::Error> {
//!         let found = self.0.get(address as usize..).and_then(|rest| rest.get(..bytes.len()));
//!         found.map(|found| bytes.copy_from_slice(found)).ok_or("outside memory")
//!     }
//!
//!     fn store(&mut self, address: u64, bytes: &[u8]) -> Result<(), Self::Error> {
//!         let found = self.0.get_mut(address as usize..).and_then(|rest| rest.get_mut(..bytes.len()));
//!         found.map(|found| found.copy_from_slice(bytes)).ok_or("outside memory")
//!     }
//! }
//!
//! let module = Module::parse(
//!     ".version 8.0 .target sm_80 .address_size 64
//!      .entry iota(.param .u64 out) {
//!          .reg .u32 %i;
//!          .reg .u64 %at;
//!          mov.u32 %i, %tid.x;
//!          ld.param.u64 %at, [out];
//!          mad.wide.u32 %at, %i, 1, %at;
//!          st.global.u8 [%at], %i;
//!      }",
//! )?;
//! let mut memory = Flat(vec![0; 4]);
//! let params = 0u64.to_le_bytes();
//! let launch = Launch { block: [4, 1, 1], params: &params, ..Launch::default() };
//! module.kernel("iota").unwrap().run(&launch, &mut memory)?;
//! assert_eq!(memory.0, [0, 1, 2, 3]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod decode;
mod fault;
mod float;
mod lanes;
mod launch;
mod machine;
mod matrix;
mod module;
mod program;
mod symbols;
mod syntax;
mod tensor_map;
mod types;

pub use fault::{Fault, FaultKind, ParseError, Space};
pub use launch::{Launch, Memory};
pub use module::{ClusterDirectives, Kernel, Module, Param, Relocation, Variable};
pub use tensor_map::{Dimension, TensorMap};
