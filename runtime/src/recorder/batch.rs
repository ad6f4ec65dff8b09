//! Where the operations of a batched stream go, and the account of what became of them.

use std::any::Any;
use std::fmt;

use super::{Work, thread};
use crate::device::{OpenBatch, SendCause, StreamRef};
use crate::driver;
use crate::error::Operation;
use crate::order::Access;

/// A stream's open batch. Both methods are called with the stream locked.
pub trait Batch: Send {
    /// Adds work that [can be batched](Work::can_be_batched), and that has been ordered and recorded.
    fn add(
        &mut self,
        operation: &Operation,
        accesses: &[Access<'_>],
        work: &Work<'_>,
    ) -> driver::Result<Added>;

    /// Queues all that it has held back, and starts a new batch.
    fn send(&mut self, cause: SendCause) -> driver::Result<()>;
}

pub struct Added {
    /// Whether the batch will make the work's driver call. Otherwise the caller makes it now.
    pub is_held: bool,
    pub is_full: bool,
}

/// A batch as its stream's slot holds it, which knows nothing of [`Work`].
struct Attached(Box<dyn Batch>);

impl OpenBatch for Attached {
    fn send(&mut self, cause: SendCause) -> driver::Result<()> {
        thread::outside_capture(|| self.0.send(cause))
    }
}

pub fn attach_batch(stream: &StreamRef, batch: Box<dyn Batch>) {
    stream.slot.set_batch(Some(Box::new(Attached(batch))));
}

/// Adds work to the batch of `stream`, which is locked. Returns whether its driver call is put off.
#[inline]
pub(super) fn add(
    stream: &StreamRef,
    operation: &Operation,
    accesses: &[Access<'_>],
    work: &Work<'_>,
) -> driver::Result<bool> {
    let added = stream.slot.extend_batch(|batch| {
        let batch: &mut dyn Any = batch;
        let Attached(batch) = batch
            .downcast_mut()
            .expect("only this module attaches batches");
        batch.add(operation, accesses, work)
    })?;
    stream.slot.set_batch_full(added.is_full);
    if stream.is_exposed() {
        // Another thread has given the handle out since this operation's commit began.
        stream.slot.send_batch_for(SendCause::Needed)?;
    }
    Ok(added.is_held)
}

/// How one batch was sent.
#[derive(Clone, Copy)]
pub enum Outcome {
    Replayed {
        updated: usize,
    },
    /// As a graph that was made for it, for this reason.
    Built(&'static str),
    New,
    Short,
    Timed,
    Refused,
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Replayed { updated } => write!(f, "replayed, with {updated} nodes updated"),
            Self::Built(reason) => write!(f, "made a new graph, since {reason}"),
            Self::New => f.write_str("launched singly, since it has not been seen before"),
            Self::Short => f.write_str("launched singly, since it is too short for a graph"),
            Self::Timed => f.write_str("launched singly, since a timeline is being taken"),
            Self::Refused => f.write_str("launched singly, since the driver refused its graph"),
        }
    }
}

/// How a batched stream has sent its batches, from [`Stream::batch_counters`](crate::Stream::batch_counters).
///
/// ```
/// # let device = kernelbind::Device::new(0)?;
/// let stream = device.new_stream_with(kernelbind::StreamOptions::new().batched(true))?;
/// let _x = stream.zeros::<u32>(4)?;
/// stream.flush()?;
/// let counters = stream.batch_counters();
/// assert_eq!((counters.batches, counters.short, counters.replayed), (1, 1, 0));
/// # Ok::<(), kernelbind::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct BatchCounters {
    /// All batches. Each is counted in one of `replayed`, `new`, `short` and `refused`.
    pub batches: u64,
    /// The operations in them.
    pub operations: u64,
    /// Batches that ran as a graph.
    pub replayed: u64,
    /// Batches that were launched singly because their sequence had not been seen before, or because a
    /// timeline was being taken.
    pub new: u64,
    /// Batches that were launched singly because they had fewer than four operations.
    pub short: u64,
    /// Batches that were launched singly because the driver refused their graph.
    pub refused: u64,
    /// Batches that were sent because something had to follow them, before a
    /// [`flush`](crate::Stream::flush) or the size limit.
    pub unflushed: u64,
    /// Graphs that were made. A sequence gets another if its memory comes to need other edges.
    pub graphs: u64,
    /// Nodes that were given other arguments before a replay.
    pub updated_nodes: u64,
}

impl BatchCounters {
    pub(crate) fn count(&mut self, operations: usize, cause: SendCause, outcome: Outcome) {
        self.batches += 1;
        self.operations += operations as u64;
        self.unflushed += u64::from(cause == SendCause::Needed);
        match outcome {
            Outcome::Replayed { updated } => {
                self.replayed += 1;
                self.updated_nodes += updated as u64;
            }
            Outcome::Built(_) => {
                self.replayed += 1;
                self.graphs += 1;
            }
            Outcome::New | Outcome::Timed => self.new += 1,
            Outcome::Short => self.short += 1,
            Outcome::Refused => self.refused += 1,
        }
    }
}
