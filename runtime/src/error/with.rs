//! An error that hands back what the call was given.

use std::{error, fmt};

use super::Error;

/// Why a call failed, with the resources that it was to take over.
///
/// `?` turns it into an [`Error`], a `Box<dyn Error>` or an `anyhow::Error`. The last two keep the
/// resources, which must then borrow nothing. [`into_error`](Self::into_error) lets the resources go.
///
/// ```
/// # let stream = kernelbind::Device::new(0)?.new_stream()?;
/// // A capture cannot wait.
/// let failed = stream.capture(stream.upload(&[7u8])?, |_, stream| stream.synchronize());
/// let (error, x) = failed.unwrap_err().into_parts();
/// assert!(matches!(error, kernelbind::Error::InCapture { .. }));
/// assert_eq!(stream.download(&x)?, [7]);
/// # Ok::<(), kernelbind::Error>(())
/// ```
pub struct ErrorWith<R, E = Error>(Box<(E, R)>);

// SAFETY: a shared reference gives access to the error alone. The resources can only be moved out.
unsafe impl<R, E> Sync for ErrorWith<R, E> where E: Sync {}

impl<R, E> ErrorWith<R, E> {
    pub(crate) fn new(error: E, resources: R) -> Self {
        Self(Box::new((error, resources)))
    }

    /// What went wrong.
    pub fn error(&self) -> &E {
        &self.0.0
    }

    /// Drops the resources, and returns what went wrong.
    pub fn into_error(self) -> E {
        self.into_parts().0
    }

    /// The error and the resources.
    pub fn into_parts(self) -> (E, R) {
        *self.0
    }
}

impl<R> From<ErrorWith<R>> for Error {
    fn from(failure: ErrorWith<R>) -> Self {
        failure.into_error()
    }
}

impl<R, E: fmt::Debug> fmt::Debug for ErrorWith<R, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ErrorWith")
            .field("error", self.error())
            .finish_non_exhaustive()
    }
}

impl<R, E: fmt::Display> fmt::Display for ErrorWith<R, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.error().fmt(f)
    }
}

impl<R, E: error::Error> error::Error for ErrorWith<R, E> {
    fn source(&self) -> Option<&(dyn error::Error + 'static)> {
        self.error().source()
    }
}
