//! What the variants of an error have in common.

use super::{Error, Operation};
use crate::driver::DriverError;

impl Error {
    /// The operation that failed. An error that concerns no operation, such as a range that is out of
    /// bounds, has none.
    ///
    /// ```
    /// # fn example(stream: kernelbind::Stream) -> kernelbind::Result<()> {
    /// let error = stream.upload_to(&[1u8, 2], &mut stream.zeros(3)?).unwrap_err();
    /// assert_eq!(error.operation().unwrap().name(), "upload");
    /// # Ok(())
    /// # }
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
            | Self::TooShort { operation, .. }
            | Self::Misaligned { operation, .. }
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
            | Self::CapturePanicked { operation, .. }
            | Self::NotInResources { operation, .. }
            | Self::Unordered { operation, .. }
            | Self::Topology { operation, .. }
            | Self::Node { operation, .. }
            | Self::WindowMismatch { operation, .. }
            | Self::Stale { operation, .. }
            | Self::Overrun { operation, .. }
            | Self::Untracked { operation, .. }
            | Self::TensorMap { operation, .. }
            | Self::NeedsArch { operation, .. } => Some(*operation),
            Self::NoDriver { .. }
            | Self::NoSuchDevice { .. }
            | Self::TooManyContexts { .. }
            | Self::ReadOnly { .. }
            | Self::OutOfBounds { .. }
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
        } else {
            Self::Driver { operation, cause }
        }
    }

    /// Whether the driver said that it has no room.
    pub(crate) fn is_driver_out_of_memory(&self) -> bool {
        matches!(self, Self::Driver { cause, .. } if cause.code() == DriverError::OUT_OF_MEMORY)
    }
}
