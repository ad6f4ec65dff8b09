//! Lets a test hold streams back for as long as it likes.

use kernelbind::{Result, Signal, Stream, Until};

use crate::device;

/// Holds streams back until it is dropped, so that a failed assertion does not leave the test hanging.
pub struct Gate(Signal);

impl Gate {
    /// A gate that holds no stream yet.
    pub fn new() -> Result<Self> {
        device().new_signal(0).map(Self)
    }

    /// A gate that holds each of `streams`.
    pub fn holding<'a>(streams: impl IntoIterator<Item = &'a Stream>) -> Result<Self> {
        let gate = Self::new()?;
        for stream in streams {
            gate.hold(stream)?;
        }
        Ok(gate)
    }

    /// Holds back the work that is queued on `stream` from now on.
    pub fn hold(&self, stream: &Stream) -> Result<()> {
        stream.wait_value(&self.0, Until::Equals(1))
    }
}

impl Drop for Gate {
    fn drop(&mut self) {
        self.0.set(1);
    }
}
