//! One call of a launcher, from its start to its result.

use std::any::Any;
use std::panic;

use smallvec::SmallVec;

use super::Launcher;
use super::ffi::Status;
use super::library::Library;
use super::memory::{Allocations, Located};
use crate::driver;
use crate::error::{Error, Result};
use crate::order::Access;
use crate::recorder::thread;
use crate::stream::Stream;

/// Values of `cudaError_t`.
pub mod status {
    use super::Status;

    pub const SUCCESS: Status = 0;
    pub const INVALID_VALUE: Status = 1;
    pub const OUT_OF_MEMORY: Status = 2;
    pub const INVALID_DEVICE: Status = 101;
    pub const NOT_READY: Status = 600;
    pub const CAPTURE_UNSUPPORTED: Status = 900;
    pub const UNKNOWN: Status = 999;
}

pub enum Failure {
    Error(Error),
    /// A panic of ours, which goes on once the C++ frames have returned.
    Panic(Box<dyn Any + Send>),
}

pub struct Call<'a> {
    pub launcher: &'static Launcher,
    pub stream: &'a Stream,
    /// The accesses of the launcher's arguments.
    pub declared: &'a [Access<'a>],
    /// What the host code has allocated in this call, and has not freed.
    pub allocations: Allocations,
    /// The variables whose addresses it has asked for.
    pub variables: SmallVec<[Located; 2]>,
    /// `None` unless the host code calls other libraries.
    pub library: Option<Library>,
    /// The first failure.
    failure: Option<Failure>,
}

impl<'a> Call<'a> {
    #[inline]
    pub fn new(
        launcher: &'static Launcher,
        stream: &'a Stream,
        declared: &'a [Access<'a>],
    ) -> Self {
        Self {
            launcher,
            stream,
            declared,
            allocations: Allocations::new(),
            variables: SmallVec::new(),
            library: None,
            failure: None,
        }
    }

    /// Returns the handle that the host code gets for its stream.
    #[inline]
    pub fn begin(&mut self) -> Result<driver::Stream> {
        if self.launcher.is_foreign {
            return self.admit_libraries();
        }
        Ok(self.stream.inner.handle)
    }

    #[inline]
    pub fn has_failed(&self) -> bool {
        self.failure.is_some()
    }

    /// Queues or waits for something, unless an earlier step has failed.
    #[inline]
    pub fn queue(&mut self, work: impl FnOnce(&mut Self) -> Result<()>) -> Result<Status> {
        if self.has_failed() {
            return Ok(status::UNKNOWN);
        }
        self.between_libraries(work).map(|()| status::SUCCESS)
    }

    /// Keeps `failure` if it is the first, and returns what CUDA's runtime would call it.
    #[cold]
    pub fn fail(&mut self, failure: Failure) -> Status {
        let status = match &failure {
            Failure::Error(Error::OutOfMemory { .. } | Error::OverBudget { .. }) => {
                status::OUT_OF_MEMORY
            }
            Failure::Error(Error::InCapture { .. }) => status::CAPTURE_UNSUPPORTED,
            Failure::Error(Error::NoSuchDevice { .. }) => status::INVALID_DEVICE,
            Failure::Error(Error::InnerCall { .. }) => status::INVALID_VALUE,
            // The driver's codes are the runtime's too.
            Failure::Error(error) => error
                .driver_error()
                .map_or(status::UNKNOWN, |cause| cause.code() as Status),
            Failure::Panic(_) => status::UNKNOWN,
        };
        if self.failure.is_none() || matches!(failure, Failure::Panic(_)) {
            self.failure = Some(failure);
        }
        status
    }

    #[cold]
    pub fn refusal(&self, reason: String) -> Error {
        Error::InnerCall {
            operation: self.launcher.operation,
            reason,
        }
    }

    #[inline]
    pub fn finish(&mut self) -> Result<()> {
        if self.library.is_some() || !self.allocations.is_empty() {
            self.tidy();
        }
        match self.failure.take() {
            None => Ok(()),
            Some(Failure::Error(error)) => Err(error),
            Some(Failure::Panic(payload)) => panic::resume_unwind(payload),
        }
    }

    /// Records the last of the libraries' work, and keeps the memory that the host code has not freed.
    #[cold]
    fn tidy(&mut self) {
        if let Err(error) = self.record_libraries() {
            self.fail(Failure::Error(error));
        }
        if !self.allocations.is_empty() && thread::active_sink().is_some() {
            let reason = "it allocated memory in a capture and did not free it; if it keeps a \
                workspace, call it once before the capture";
            self.fail(Failure::Error(self.refusal(reason.into())));
        }
        self.keep_allocations();
    }
}
