//! Keeps streams busy, so that the work queued behind stays unfinished.

use std::time::Duration;

use kernelbind::{Signal, Stream, Until};

use crate::kernels::spin;
use crate::measure::{Driver, driver};

/// On a GPU the streams are busy for a time, since a wait for the host could hang behind a full
/// queue. The stub has no time, so there they are busy until this is dropped.
pub struct Busy(Option<Signal>);

impl Busy {
    pub fn new(streams: &[&Stream], time: Duration) -> Self {
        if driver() == Driver::Stub {
            let gate = streams[0].device().new_signal(0).unwrap();
            for stream in streams {
                stream.wait_value(&gate, Until::Equals(1)).unwrap();
            }
            return Self(Some(gate));
        }
        for stream in streams {
            let mut out = stream.zeros(1).unwrap();
            spin::launch(stream, (time.as_nanos() as u64, &mut out)).unwrap();
        }
        Self(None)
    }
}

impl Drop for Busy {
    fn drop(&mut self) {
        if let Some(gate) = &self.0 {
            gate.set(1);
        }
    }
}
