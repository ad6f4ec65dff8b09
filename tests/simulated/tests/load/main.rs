//! Under load nothing blocks and nothing grows, on the usual driver and on others.

mod blocking;
mod other_drivers;
mod pending;
mod pinned;

use kernelbind::{Result, Signal, Stream, Until};

/// Holds streams back until it is dropped, even by a failed assertion.
struct Gate(Signal);

impl Gate {
    fn holding<'a>(streams: impl IntoIterator<Item = &'a Stream>) -> Result<Self> {
        let gate = Self(kernelbind_tests::device().new_signal(0)?);
        for stream in streams {
            stream.wait_value(&gate.0, Until::Equals(1))?;
        }
        Ok(gate)
    }
}

impl Drop for Gate {
    fn drop(&mut self) {
        self.0.set(1);
    }
}
