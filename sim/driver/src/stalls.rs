//! How a call that is blocked holds up the calls of other threads.
//!
//! A real driver acts as if each stream had a lock, and each context a reader-writer lock that
//! prefers readers. A call that gives a stream work takes the stream's lock and shares the
//! context's. A call that creates or destroys an object needs the context's lock alone. Some calls
//! keep their locks while they wait for the device, and a [`Hold`] stands for that.

use crate::driver::Driver;
use crate::lock::Lock;
use crate::table::Handle;

/// Why a thread is blocked. The values are those that `kernelbind_sim_list` gives.
#[derive(Clone, Copy)]
pub enum Cause {
    Work = 0,
    FullQueue = 1,
    OtherCall = 2,
}

/// The locks that a call keeps while it waits for the device.
#[derive(Clone, Copy)]
pub enum Hold {
    /// A call that waits for room in a stream's queue.
    FullQueue { device: usize, stream: Handle },
    /// A copy to pageable memory.
    Download { device: usize, stream: Handle },
    /// A free that waits for the whole device, with the context's lock to itself.
    Context { device: usize },
}

impl Hold {
    fn device(self) -> usize {
        match self {
            Self::FullQueue { device, .. }
            | Self::Download { device, .. }
            | Self::Context { device } => device,
        }
    }

    /// Whether it holds up `call` on the stream `wanted` of the device `on`.
    fn stops(self, call: &str, on: usize, wanted: Handle) -> bool {
        match self {
            Self::FullQueue { stream, .. } => stream == wanted,
            Self::Download { stream, .. } => {
                stream == wanted && !matches!(call, "cuStreamQuery" | "cuMemFreeAsync")
            }
            Self::Context { device } => device == on,
        }
    }
}

impl Driver {
    /// Whether any thread has a hold for which `stops` is true. The caller itself has none yet.
    fn is_stalled(&self, stops: impl Fn(Hold) -> bool) -> bool {
        self.stalls
            && self
                .threads
                .values()
                .filter_map(|thread| thread.hold)
                .any(stops)
    }

    /// Makes an event's record or wait take room in a stream that has work queued. Neither is an
    /// operation of the schedule, so it counts as a copy of the stream's last one.
    pub fn take_room(&mut self, stream: Handle) {
        if self.stalls
            && let Some(last) = self.streams[stream].last_queued()
        {
            self.add_to_backlog(stream, last);
        }
    }
}

impl Lock {
    /// Waits until the caller could have the locks for work on `stream`, which is a `CUstream`.
    pub fn wait_for_stream_lock(&mut self, stream: Handle) {
        // A bad handle is for the call itself to report.
        while self.is_stalled(|_| true)
            && let Ok(stream) = self.resolve_stream(stream)
            && self.is_stalled(|hold| hold.stops(self.call, self.streams[stream].device, stream))
        {
            self.block(Cause::OtherCall);
        }
    }

    /// Waits until the caller could have the context's lock to itself.
    pub fn wait_for_context_lock(&mut self, device: usize) {
        while self.is_stalled(|hold| hold.device() == device) {
            self.block(Cause::OtherCall);
        }
    }

    /// Runs `wait` while other threads see `hold`.
    pub fn holding<T>(&mut self, hold: Hold, wait: impl FnOnce(&mut Self) -> T) -> T {
        self.thread().hold = Some(hold);
        let result = wait(self);
        self.thread().hold = None;
        result
    }
}
