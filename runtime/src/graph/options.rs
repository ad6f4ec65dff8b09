//! The settings of a capture.

use crate::driver::CaptureMode;

/// How to capture, for [`Stream::capture_with`](crate::Stream::capture_with).
///
/// ```
/// # let stream = kernelbind::Device::new(0)?.new_stream()?;
/// let options = kernelbind::CaptureOptions::new().program_order(true);
/// let buffers = (stream.zeros::<u8>(4)?, stream.zeros::<u8>(4)?);
/// let graph = stream.capture_with(options, buffers, |(x, y), stream| {
///     stream.fill(x, 1)?;
///     stream.fill(y, 2)
/// })?;
/// assert_eq!(graph.edge_count(), 1); // though the fills share no memory
/// # Ok::<(), kernelbind::Error>(())
/// ```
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
    /// ```
    /// # use kernelbind_docs::saxpy;
    /// # let stream = kernelbind::Device::new(0)?.new_stream()?;
    /// let options = kernelbind::CaptureOptions::new().early_start(false);
    /// let graph = stream.capture_with(options, (stream.zeros(4)?, stream.zeros(4)?), |(x, y), stream| {
    ///     saxpy::launch(stream, (4, 1.0, x, y))?;
    ///     saxpy::launch(stream, (4, 1.0, y, x))
    /// })?;
    /// assert_eq!(graph.early_start_count(), 0);
    /// # Ok::<(), kernelbind::Error>(())
    /// ```
    pub fn early_start(self, early_start: bool) -> Self {
        Self {
            early_start,
            ..self
        }
    }
}
