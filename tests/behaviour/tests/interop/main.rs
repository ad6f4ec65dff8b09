//! Sharing memory and streams with other libraries.

mod arrow;
mod batched;
mod column;
mod dlpack;
mod handoff;
mod with_cudarc;

use std::sync::Arc;

use cudarc::driver::{CudaContext, CudaStream};

/// A created stream, the legacy one and this thread's.
fn each_kind(context: &Arc<CudaContext>) -> [Arc<CudaStream>; 3] {
    [
        context.new_stream().unwrap(),
        context.default_stream(),
        context.per_thread_stream(),
    ]
}
