//! Handing our memory to foreign code.

use std::fmt;

use super::fence::fence;
use super::handoff::{Direction, Handoff};
use crate::error::ErrorWith;
use crate::error::{Operation, Result};
use crate::graph::Resources;
use crate::recorder::trace;
use crate::stream::{Event, Stream};

/// Memory that foreign code is using on a stream, from [`Stream::export`].
///
/// Dropping it is like [`finish`](Self::finish), and then drops the resources. While another thread
/// is blocked on the stream, a background thread does both for resources that nobody shares. If the
/// stream cannot be fenced, they are leaked and the device is marked unhealthy.
///
/// ```
/// # use cudarc::driver::sys::cuMemsetD32Async;
/// # let stream = kernelbind::Device::new(0)?.new_stream()?;
/// let exported = stream.export(stream.zeros::<u32>(2)?)?;
/// let address = exported.resources().as_raw().address();
/// // SAFETY: the two words are the consumer's until the export is finished.
/// unsafe { cuMemsetD32Async(address, 7, 2, stream.to_raw()?.cast()) }.result()?;
/// let (x, _done) = exported.finish()?;
/// assert_eq!(stream.download(&x)?, [7, 7]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[must_use = "dropping this ends the hand-off"]
pub struct Exported<R: Resources + Send + 'static> {
    handoff: Handoff<R>,
    ready: Event,
}

impl Stream {
    /// Hands `resources` to foreign code that works on this stream, which is usually a
    /// [wrapped](crate::Device::wrap_stream) one. The stream waits for their earlier uses, and the
    /// host goes on.
    ///
    /// The consumer may write what they hold exclusively, and only read what they share.
    ///
    /// # Errors
    ///
    /// If some of the memory is another device's, or the stream is being captured.
    #[track_caller]
    pub fn export<R: Resources + Send + 'static>(
        &self,
        mut resources: R,
    ) -> Result<Exported<R>, ErrorWith<R>> {
        let _site = trace::called();
        match fence(self, &Operation::new("export"), &mut resources) {
            Ok(ready) => Ok(Exported {
                handoff: Handoff::new(Direction::Export, Some(self.clone()), resources),
                ready,
            }),
            Err(error) => Err(ErrorWith::new(error, resources)),
        }
    }
}

impl<R: Resources + Send + 'static> Exported<R> {
    /// The resources, for their addresses. Work of ours on them is not ordered against the consumer's.
    pub fn resources(&self) -> &R {
        self.handoff.get()
    }

    /// The point at which the data is ready. A consumer that cannot use the stream waits for this.
    pub fn ready(&self) -> &Event {
        &self.ready
    }

    /// Ends the hand-off once the consumer has queued all its work on the stream. Later uses of the
    /// resources follow that work, whose end is also returned as an event.
    ///
    /// # Errors
    ///
    /// If the stream cannot be used here and now. The hand-off then goes on.
    #[track_caller]
    pub fn finish(mut self) -> Result<(R, Event), ErrorWith<Self>> {
        let _site = trace::called();
        let stream = self.handoff.stream.clone().expect("an export has a stream");
        match fence(
            &stream,
            &Operation::new("finishing an export"),
            self.handoff.get_mut(),
        ) {
            Ok(done) => Ok((self.handoff.into_inner(), done)),
            Err(error) => Err(ErrorWith::new(error, self)),
        }
    }
}

impl<R: Resources + Send + 'static> fmt::Debug for Exported<R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Exported").finish_non_exhaustive()
    }
}
