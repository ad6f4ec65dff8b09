//! Batched streams, which send sequences that they have seen before as graphs.
//!
//! # What a batch is
//!
//! An operation on a batched stream is checked, ordered and recorded like any other. Only its driver
//! call is put off: the operation is copied into a [`Sequence`](sequence::Sequence). The operations
//! since the last send are the *open batch*. No event is recorded within a batch, so to other streams
//! it is one operation, and whoever needs one of its events has it sent first: see
//! [`order`](crate::order).
//!
//! A long step is cut into batches of growing size, so that the GPU runs the first while the host is
//! still noting the others.
//!
//! # How a batch is sent
//!
//! The [`Batcher`](batcher::Batcher) remembers the *forms* of its latest batches: which kernel or which
//! kind of copy each operation was, without its arguments.
//!
//! - Once the open batch matches the start of no remembered one, nothing can be gained by holding it
//!   back. So it is launched operation by operation, as on an ordinary stream, and remembered.
//! - The second time that a sequence is sent, it becomes a [`Replay`](replay::Replay): a graph with edges
//!   from data, made by the same code as a capture.
//! - From then on only the nodes whose arguments differ are updated, and the graph is launched.
//!
//! The same kernels may conflict in other ways when they get other memory. So before each replay, the
//! allocations with a changed access are checked against the graph's edges. If an edge is missing, the
//! graph is made anew, and the next time in program order, which suits any memory.

mod batcher;
mod replay;
mod sequence;

use std::sync::Arc;

use self::batcher::Batcher;
use crate::device::SendCause;
use crate::error::{Operation, Result};
use crate::graph::CaptureOptions;
use crate::recorder::{BatchCounters, thread};
use crate::stream::Stream;
use crate::sync::lock;

impl Stream {
    /// Sends the open batch of a [batched](crate::StreamOptions::batched) stream to the GPU. The host
    /// goes on. Call it at the end of each step, so that each batch repeats the one before.
    ///
    /// On any other stream, and in a capture, this does nothing.
    ///
    /// # Errors
    ///
    /// If the driver refuses an operation of the batch. The device is then unhealthy.
    pub fn flush(&self) -> Result<()> {
        const OPERATION: Operation = Operation::new("flush");
        let stream = &self.inner;
        stream.device.check(&OPERATION)?;
        if !stream.is_batched || thread::active_sink().is_some() {
            return Ok(());
        }
        let _locked = stream.slot.order.lock();
        let sent = stream.slot.send_batch_for(SendCause::Flush);
        sent.map_err(|cause| stream.device.blame(&OPERATION, cause))
    }

    /// Whether it batches its operations. Giving out its handle with [`to_raw`](Self::to_raw) ends
    /// that, and so does `KERNELBIND_SYNC=1`.
    pub fn is_batched(&self) -> bool {
        self.inner.is_batching()
    }

    /// How its batches have been sent so far. A stream that was never batched has only zeros.
    pub fn batch_counters(&self) -> BatchCounters {
        lock(self.counters()).clone()
    }

    /// Gives a new stream, which was registered as batched, its batcher.
    pub(crate) fn start_batching(&self, early_start: bool) {
        let options = CaptureOptions::new().early_start(early_start);
        let batcher = Batcher::new(self.inner, options, Arc::clone(self.counters()));
        crate::recorder::attach_batch(&self.inner, Box::new(batcher));
    }
}
