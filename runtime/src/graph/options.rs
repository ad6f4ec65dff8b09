//! The settings of a capture.

use crate::driver::CaptureMode;

/// How to capture, for [`Stream::capture_with`](crate::Stream::capture_with).
#[derive(Clone, Debug)]
#[must_use]
pub struct CaptureOptions {
    pub(super) mode: CaptureMode,
    pub(super) program_order: bool,
    pub(super) early_start: bool,
}

impl Default for CaptureOptions {
    fn default() -> Self {
        Self {
            mode: CaptureMode::default(),
            program_order: false,
            early_start: true,
        }
    }
}

impl CaptureOptions {
    /// Thread-local mode, with edges from data alone and early start.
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

    /// Whether a kernel may be scheduled while the kernels before it are still running, on a GPU of
    /// compute capability 9.0 or later. It waits for them before it touches memory, so results are
    /// the same. This is on by default.
    ///
    /// The first such capture of a kernel compiles a variant of it, and may block as a first launch
    /// does. [`Device::preload`](crate::Device::preload) does that ahead of time.
    ///
    /// ```no_run
    /// # fn example(stream: kernelbind::Stream) -> kernelbind::Result<()> {
    /// let options = kernelbind::CaptureOptions::new().early_start(false);
    /// let buffer = stream.zeros::<u32>(4)?;
    /// let graph = stream.capture_with(options, buffer, |x, stream| stream.fill(x, 7))?;
    /// assert_eq!(graph.early_start_count(), 0);
    /// # Ok(())
    /// # }
    /// ```
    pub fn early_start(self, early_start: bool) -> Self {
        Self {
            early_start,
            ..self
        }
    }
}
