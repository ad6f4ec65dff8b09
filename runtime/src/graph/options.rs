//! The settings of a capture.

use crate::driver::CaptureMode;

/// How to capture, for [`Stream::capture_with`](crate::Stream::capture_with).
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct CaptureOptions {
    pub(super) mode: CaptureMode,
    pub(super) program_order: bool,
}

impl CaptureOptions {
    /// Thread-local mode, with edges from data alone.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets what foreign code may call meanwhile.
    pub fn mode(self, mode: CaptureMode) -> Self {
        Self { mode, ..self }
    }

    /// Whether each node also follows the one before it on its stream.
    pub fn program_order(self, program_order: bool) -> Self {
        Self {
            program_order,
            ..self
        }
    }
}
