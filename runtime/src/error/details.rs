//! What the variants of an error have in common.

use super::{Error, Operation};
use crate::driver::DriverError;

impl Error {
    /// The operation that failed. An error that concerns no operation, such as a range that is out of
    /// bounds, has none.
    ///
    /// ```
    /// # let stream = kernelbind::Device::new(0)?.new_stream()?;
    /// let error = stream.upload_to(&[1u8, 2], &mut stream.zeros(3)?).unwrap_err();
    /// assert_eq!(error.operation().unwrap().name(), "upload");
    /// # Ok::<(), kernelbind::Error>(())
    /// ```
    pub fn operation(&self) -> Option<Operation> {
        match self {
            Self::Forked { operation, .. }
            | Self::Driver { operation, .. }
            | Self::Unhealthy { operation, .. }
            | Self::Faulted { operation, .. }
            | Self::OutOfMemory { operation, .. }
            | Self::OverBudget { operation, .. }
            | Self::OutOfHostMemory { operation, .. }
            | Self::WrongDevice { operation, .. }
            | Self::WrongContext { operation, .. }
            | Self::Handoff { operation, .. }
            | Self::Descriptor { operation, .. }
            | Self::ColumnMismatch { operation, .. }
            | Self::LengthMismatch { operation, .. }
            | Self::OutOfPages { operation, .. }
            | Self::Pages { operation, .. }
            | Self::TooShort { operation, .. }
            | Self::Misaligned { operation, .. }
            | Self::UndeclaredWrite { operation, .. }
            | Self::InnerCall { operation, .. }
            | Self::Exception { operation, .. }
            | Self::Requirement { operation, .. }
            | Self::Arithmetic { operation, .. }
            | Self::Shape { operation, .. }
            | Self::PartialCluster { operation, .. }
            | Self::NoClusters { operation, .. }
            | Self::NoCode { operation, .. }
            | Self::NewerPtx { operation, .. }
            | Self::Load { operation, .. }
            | Self::Reentry { operation, .. }
            | Self::InCallback { operation, .. }
            | Self::CallbackPanicked { operation, .. }
            | Self::WrongThread { operation, .. }
            | Self::InCapture { operation, .. }
            | Self::ForeignCapture { operation, .. }
            | Self::ForeignWorkNotCaptured { operation, .. }
            | Self::CapturePanicked { operation, .. }
            | Self::NotInResources { operation, .. }
            | Self::Unordered { operation, .. }
            | Self::Topology { operation, .. }
            | Self::Node { operation, .. }
            | Self::WindowMismatch { operation, .. }
            | Self::Stale { operation, .. }
            | Self::NotByAddress { operation, .. }
            | Self::Overrun { operation, .. }
            | Self::Untracked { operation, .. }
            | Self::TensorMap { operation, .. }
            | Self::NeedsArch { operation, .. } => Some(*operation),
            Self::NoDriver { .. }
            | Self::NoSuchDevice { .. }
            | Self::TooManyContexts { .. }
            | Self::ReadOnly { .. }
            | Self::OutOfBounds { .. }
            | Self::Overlap { .. }
            | Self::Priority { .. }
            | Self::BatchedAndBlocking { .. }
            | Self::NoFreeStream { .. }
            | Self::UnknownStream { .. }
            | Self::Timing { .. }
            | Self::Reinterpret { .. }
            | Self::Window { .. } => None,
        }
    }

    /// The driver call that caused the error, if one did. It is also the error's
    /// [`source`](std::error::Error::source).
    pub fn driver_error(&self) -> Option<DriverError> {
        std::error::Error::source(self)?.downcast_ref().copied()
    }

    /// The error for a driver call that failed on a healthy device.
    pub(crate) fn from_driver(operation: &Operation, cause: DriverError) -> Self {
        let operation = *operation;
        // Nothing calls the driver before it is initialised, so only a fork can have undone that.
        if cause.code() == DriverError::NOT_INITIALIZED {
            Self::Forked { operation, cause }
        } else if let Some(reason) = why_not_captured(cause) {
            Self::ForeignWorkNotCaptured {
                operation,
                reason,
                cause,
            }
        } else {
            Self::Driver { operation, cause }
        }
    }

    /// Whether the driver said that it has no room.
    pub(crate) fn is_driver_out_of_memory(&self) -> bool {
        matches!(self, Self::Driver { cause, .. } if cause.code() == DriverError::OUT_OF_MEMORY)
    }
}

/// The only captures that kernelbind has the driver make are those of foreign work.
fn why_not_captured(cause: DriverError) -> Option<&'static str> {
    if cause.call() != "cuStreamEndCapture" {
        return None;
    }
    match cause.code() {
        DriverError::STREAM_CAPTURE_INVALIDATED => Some(
            "it waited, allocated or used a library's handle of another stream; set the handle to this stream, and call the library once beforehand",
        ),
        DriverError::STREAM_CAPTURE_UNJOINED => {
            Some("it queued work on another stream, and this stream did not wait for that work")
        }
        _ => None,
    }
}

/// The rest of the message of [`Error::NewerPtx`].
pub(super) fn newer_ptx_advice(
    ptx: &str,
    (major, minor): (u32, u32),
    capability: u32,
    cubin: Option<DriverError>,
) -> String {
    let rebuild = format!(
        "build with nvcc {major}.{minor} or older (see `cargo kernelbind nvcc`), or update the driver"
    );
    if let Some(cause) = cubin {
        return format!(", and its cubin was refused ({cause}); {rebuild}");
    }
    // CUDA 12 writes PTX 8, and CUDA 13 writes PTX 9.
    let ptx_major = ptx
        .split('.')
        .next()
        .and_then(|text| text.parse::<u32>().ok());
    if ptx_major.is_some_and(|ptx_major| ptx_major + 4 > major) {
        return format!(
            "; {rebuild}. It does not help to embed a cubin, since a driver runs none from a later major release"
        );
    }
    format!("; add `.arch(\"sm_{capability}\")` in build.rs to embed a cubin, {rebuild}")
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_cubin_is_advised_only_within_the_drivers_major_release() {
        let advice = |ptx, driver| super::newer_ptx_advice(ptx, driver, 90, None);
        assert!(advice("8.8", (12, 4)).contains(".arch(\"sm_90\")"));
        assert!(advice("9.1", (13, 0)).contains(".arch(\"sm_90\")"));
        assert!(advice("9.0", (12, 8)).starts_with("; build with nvcc 12.8 or older"));
    }
}
