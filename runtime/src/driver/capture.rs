//! The driver's own stream capture.

use std::ffi::c_uint;

use super::{DriverError, Graph, Result, Stream, call};

/// What foreign code may call while its work is being captured, in CUDA's terms.
///
/// kernelbind's own operations are recorded without the driver's capture, so no call on any thread
/// can invalidate them. The mode is in force during each [`Preflight::commit`](crate::Preflight::commit).
///
/// ```
/// use kernelbind::{CaptureMode, CaptureOptions};
///
/// # let stream = kernelbind::Device::new(0)?.new_stream()?;
/// let options = CaptureOptions::new().mode(CaptureMode::Relaxed);
/// let graph = stream.capture_with(options, stream.zeros(4)?, |x, stream| stream.fill(x, 7u32))?;
/// assert_eq!(graph.node_count(), 1);
/// # Ok::<(), kernelbind::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum CaptureMode {
    /// A call that a graph cannot repeat, such as `cudaMalloc`, is an error on any thread.
    Global = 0,
    /// Such a call is an error on the capturing thread.
    #[default]
    ThreadLocal = 1,
    /// Such a call is made at once, and is not captured.
    Relaxed = 2,
}

/// Makes a call with this thread exempt from the captures under way, none of which it concerns.
#[inline]
pub(super) fn relaxed(call: impl FnOnce() -> Result<()>) -> Result<()> {
    let mut mode = CaptureMode::Relaxed as c_uint;
    // SAFETY: the pointer is to a valid mode.
    let mut exchange = || unsafe { call!(cuThreadExchangeStreamCaptureMode(&mut mode)) };
    exchange()?;
    let result = call();
    // The call has been made, so its result must stand.
    let _ = exchange();
    result
}

impl Stream {
    /// Whether work queued here would go into a capture, or would spoil one.
    pub fn is_captured(self) -> Result<bool> {
        let mut status = 0;
        // SAFETY: the handle is live and the out-pointer is valid.
        match unsafe { call!(cuStreamIsCapturing(self, &mut status)) } {
            Err(error) if error.code() == DriverError::CAPTURE_IMPLICIT => Ok(true),
            result => result.map(|()| status != 0),
        }
    }

    pub fn begin_capture(self, mode: CaptureMode) -> Result<()> {
        // SAFETY: the handle is live.
        unsafe { call!(cuStreamBeginCapture_v2(self, mode as c_uint)) }
    }

    pub fn end_capture(self) -> Result<Graph> {
        let mut graph = Graph(0);
        // SAFETY: the handle is live and the out-pointer is valid.
        unsafe { call!(cuStreamEndCapture(self, &mut graph)) }.map(|()| graph)
    }
}
