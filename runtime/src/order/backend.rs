//! What the ordering core needs done in the driver.

use super::{EventLogs, Stamp};

/// The driver calls for one stream. Only the backend knows what an event's number means.
pub trait Backend: EventLogs {
    type Error;

    fn create_event(&self) -> Result<usize, Self::Error>;
    fn is_done(&self, event: usize) -> Result<bool, Self::Error>;
    fn record(&self, event: usize) -> Result<(), Self::Error>;
    fn wait(&self, event: usize) -> Result<(), Self::Error>;

    /// Calls [`flush_through`](super::OrderedStream::flush_through) on the stream of `stamp`, with
    /// that stream's own backend.
    fn request_flush(&self, stamp: Stamp) -> Result<(), Self::Error>;

    /// Fails if the operation `stamp` may never end, so that no stream is made to wait for it.
    fn check_can_end(&self, _stamp: Stamp) -> Result<(), Self::Error> {
        Ok(())
    }

    /// Whether the device has no other stream. A stale answer costs time and never order, since any
    /// stream can ask for the event that it needs.
    fn is_alone(&self) -> bool;

    /// Whether the stream has recorded operations whose driver calls it may have put off.
    fn has_open_batch(&self) -> bool;

    /// Makes those calls, if there are any.
    fn send_batch(&self) -> Result<(), Self::Error>;

    /// Is told that work was queued, but that the event which had to follow at once could not be.
    fn lost_event(&self, error: Self::Error);
}
