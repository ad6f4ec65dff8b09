// The examples need a driver and compiled kernels, so `tests/docs` runs them.
#![cfg(not(doctest))]
#![cfg_attr(docsrs, feature(doc_cfg))]

//! Call CUDA C++ kernels as typed Rust functions.
//!
//! `kernelbind-build` compiles the `.cu` files from `build.rs`. [`#[kernel]`](kernel) turns a
//! declaration into a launcher that is checked against the compiled kernel, and that orders itself
//! against every other use of its buffers on any [`Stream`].
//!
//! ```
//! let device = kernelbind::Device::new(0)?;
//! let (first, second) = (device.new_stream()?, device.new_stream()?);
//! let mut x = first.upload(&[1u32, 2, 3, 4])?;
//! second.fill(&mut x.slice_mut(2..), 0)?; // waits for the upload on the GPU, not on the host
//! assert_eq!(first.download(&x)?, [1, 2, 0, 0]);
//! # Ok::<(), kernelbind::Error>(())
//! ```
//!
//! The examples in these pages take `device`, `stream` and the kernel `saxpy` as given. The example of
//! [`#[kernel]`](kernel) makes all three.
//!
//! # Features
//!
//! None is on by default.
//!
//! | feature | adds |
//! | --- | --- |
//! | `arrow` | the module `arrow`, `Column`, and Arrow's import and export on a [`Stream`] |
//! | `cudarc` | the module `cudarc`, and the methods of [`Device`] and [`Stream`] that have `cudarc` in their names |
//! | `dlpack` | the module `dlpack`, `Column`, and DLPack's import on a [`Stream`] |
//! | `trace` | `Timeline`, `tracing` events and NVTX ranges |

// From the bottom up: a module imports nothing from a later group.
mod driver;
mod layout;
mod sync;

mod reflect;

mod plain;

pub mod vector;

mod order;

mod error;

mod device;

mod variant;

mod recorder;

mod stream;

mod memory;

mod launch;

mod graph;

mod batch;

mod interop;
#[cfg(feature = "trace")]
mod timeline;

pub use float8::{F8E4M3, F8E5M2};
pub use half::{bf16, f16};
pub use kernelbind_macros::{ByValue, Params, Plain, Resources, kernel};

pub use crate::driver::{CaptureMode, DriverError, Limit, Residence};
pub use crate::error::{Error, ErrorWith, Operation, Result};
pub use crate::graph::{
    CaptureOptions, Graph, GraphBuilder, KernelNode, Loans, Node, Resources, Slot,
};
#[cfg(feature = "arrow")]
pub use crate::interop::arrow;
#[cfg(feature = "cudarc")]
pub use crate::interop::cudarc;
#[cfg(feature = "dlpack")]
pub use crate::interop::dlpack;
#[cfg(any(feature = "arrow", feature = "dlpack"))]
pub use crate::interop::{Column, Exportable};
pub use crate::interop::{Exported, ForeignMemory, Imported, Readiness};
pub use crate::launch::{
    Extent, KernelAttributes, KernelType, L2Promotion, LaunchRecorder, Occupancy, Pointees,
    Preflight, Shape, Swizzle, TensorElement, TensorMap, TensorMapMut, Tiling,
};
pub use crate::memory::{
    Buffer, DevicePtr, HostSlices, Location, MemoryPool, OnDevice, OnHost, PagePool, PageSet,
    Pinned, Pitched, RawSlice, Signal, Slice, Until, View, ViewMut, Window,
};
pub use crate::plain::Plain;
pub use crate::recorder::BatchCounters;
pub use crate::stream::{
    Completion, CurrentDevice, Device, Event, Properties, Stream, StreamId, StreamOptions,
    StreamPool, WaitMode,
};
#[cfg(feature = "trace")]
pub use crate::timeline::Timeline;

/// What generated code uses. None of it is stable.
#[doc(hidden)]
pub mod __private {
    pub use std::option::Option::Some;
    pub use std::result::Result::Err;

    pub use crate::launch::{
        Accesses, Argument, ArgumentType, FixedBlock, Image, Kernel, Module, Packer, Place,
        Pointer, Variable, VariableUse, address, argument, bounded, checked, exact, largest,
    };
    pub use crate::launch::{Aligned, HostPointer, Launcher, with_pointees};
    pub use crate::layout::{Kind, Layout};
    pub use crate::plain::{ByValue, element_layout, element_type, value_layout, value_type};
    pub use crate::reflect::{
        Comparer, Declared, Field, Finding, Form, Parameter, ParamsField, Part, Plan, Type,
        Variant, cpp,
    };

    /// The body of a launcher that has no kernel behind it.
    #[track_caller]
    pub fn not_built() -> ! {
        panic!("this crate was built for its docs alone, with no kernels; unset DOCS_RS")
    }

    /// Imported under each parameter's name, so that the name binds even if a constant has it too.
    pub fn parameter() {}

    /// Never implemented: the bound on `launch` where a declaration gives no shape.
    #[diagnostic::on_unimplemented(
        message = "this kernel's declaration gives no shape, so it has no `launch`",
        label = "needs a shape",
        note = "add `#[launch(threads = ..)]` to the declaration, or call `launch_with(&stream, Shape::threads(..), args)`"
    )]
    pub trait HasShape {}
}
