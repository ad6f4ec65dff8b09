//! Decides which earlier operations a new one must wait for. Nothing here calls CUDA.
//!
//! A *stream* is a stream's identity. Its operations are numbered by *ticks*, and a [`Stamp`] (stream
//! and tick) names one operation. Ticks are Lamport times: each is higher than that of every
//! unfinished operation that it follows, on any stream. Three records work together:
//!
//! - Each allocation has a [`AccessTracker`]: for every byte, the last write and each stream's last read
//!   since. A read depends on that write, and a write depends on all of them.
//! - Each stream has a [`StreamTracker`], used under the stream's lock. It holds a vector clock of what the
//!   stream already follows, and turns dependencies into the fewest waits.
//! - Each stream has a [`EventLog`], which other streams consult. It holds the event and the clock of
//!   each unfinished operation, and the tick up to which all are known to be complete.
//!
//! An operation's event is recorded as late as it can be without covering other work: just before
//! the stream's next operation, or when another stream asks for it. Often it is then not needed at
//! all, because the host has waited for the stream, or because the next operation has replaced
//! every record of this one. A device's only stream puts its events off altogether, and the first
//! that is asked for stands for all earlier work.
//!
//! A stream passes to a new stream only once all its work is complete or that stream follows it, and
//! its ticks carry on. So an old stamp can never be mistaken for new work, and the number of streams stays bounded.

mod access_tracker;
mod clock;
mod event_log;
mod events;
mod history;
pub mod plan;
mod stream_tracker;
#[cfg(test)]
mod tests;

pub use access_tracker::{AccessTracker, Tick};
pub use clock::Clock;
pub use event_log::{EventLog, EventLogs};
pub use events::Backend;
pub use stream_tracker::StreamTracker;

pub type StreamIndex = u32;

/// One operation. Ticks start at 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Stamp {
    pub stream: StreamIndex,
    pub tick: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Read,
    Write,
}

/// Some bytes of an allocation.
#[derive(Clone, Copy, PartialEq)]
pub struct Bytes {
    pub start: usize,
    pub end: usize,
    /// Whether they are all of it.
    pub whole: bool,
}

/// One operation's use of some bytes.
///
/// While the operation is being queued, no other may write those bytes, nor read them if this one
/// writes them. Rust's borrows of slices give exactly that.
#[derive(Clone, Copy)]
pub struct Use<'a> {
    pub tracker: &'a AccessTracker,
    pub bytes: &'a Bytes,
    pub mode: Mode,
}
