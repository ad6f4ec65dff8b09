//! Capturing what other code queues, with the driver's own stream capture.

use super::owners::Template;
use crate::device::StreamRef;
use crate::driver::{self, CaptureMode};
use crate::error::{Operation, Result};
use crate::recorder::ForeignWork;

/// Cleans up even if the user's closure panics.
struct Capture {
    stream: driver::Stream,
    is_stand_in: bool,
    is_active: bool,
}

impl Drop for Capture {
    fn drop(&mut self) {
        // SAFETY: the graph and the stand-in were made here, and are not used again.
        unsafe {
            if self.is_active {
                let _ = self.stream.end_capture().and_then(|graph| graph.destroy());
            }
            if self.is_stand_in {
                let _ = self.stream.destroy();
            }
        }
    }
}

/// Returns a graph of what `work` queues.
///
/// A library may hold the handle of a stream that has given it out, so such a stream is captured itself. A new stream
/// stands in for any other, and for the legacy stream, which cannot be captured.
pub fn capture(
    stream: &StreamRef,
    operation: &Operation,
    mode: CaptureMode,
    work: &mut ForeignWork<'_>,
) -> Result<Template> {
    let is_stand_in = !stream.is_known_to_others() || stream.is_legacy();
    if !is_stand_in {
        stream.check(operation)?;
    }
    stream.device.call(operation, || {
        // No other thread may record an event on the stream meanwhile, or need one.
        let mut locked = (!is_stand_in).then(|| stream.slot.order.lock());
        let handle = match &mut locked {
            Some(locked) => locked.flush(stream.slot).map(|()| stream.handle)?,
            None => driver::Stream::create(false, 0)?,
        };
        let mut capture = Capture {
            stream: handle,
            is_stand_in,
            is_active: false,
        };
        handle.begin_capture(mode)?;
        capture.is_active = true;
        work.call(handle);
        let graph = handle.end_capture()?;
        capture.is_active = false;
        Ok(Template(graph, stream.device))
    })
}
