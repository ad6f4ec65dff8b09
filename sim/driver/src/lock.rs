//! The one lock around the driver, and the host's waits, which may let go of it.

use std::ops::{Deref, DerefMut};
use std::sync::{Condvar, LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use crate::driver::Driver;
use crate::error::Result;
use crate::order::Clock;
use crate::stalls::{Cause, Hold};
use crate::streams::StreamName;
use crate::table::Handle;

static DRIVER: LazyLock<Mutex<Driver>> = LazyLock::new(|| Mutex::new(Driver::new()));

/// Signalled when a callback is queued or returns.
static CHANGED: Condvar = Condvar::new();

/// How often blocked work is tried again. Nothing announces a store to pinned memory.
const RETRY: Duration = Duration::from_micros(200);

/// The driver, locked. After a method of this type returns, other threads may have changed
/// anything, so handles must be looked up again.
pub struct Lock(Option<MutexGuard<'static, Driver>>);

/// Wakes the threads that are in `Lock::pause` or `Lock::sleep`.
pub fn wake_all() {
    CHANGED.notify_all();
}

impl Lock {
    pub fn acquire() -> Self {
        Self(Some(DRIVER.lock().unwrap_or_else(PoisonError::into_inner)))
    }

    /// Lets other threads in for a moment.
    pub fn pause(&mut self) {
        let (call, caller) = (self.call, self.caller);
        self.0 = self.0.take().map(|guard| {
            let woken = CHANGED.wait_timeout(guard, RETRY);
            woken.unwrap_or_else(PoisonError::into_inner).0
        });
        (self.call, self.caller) = (call, caller);
    }

    /// Like `pause`, for a driver call that cannot go on. A test can see it meanwhile.
    pub fn block(&mut self, cause: Cause) {
        self.thread().blocked = Some((self.call, cause));
        self.pause();
        self.thread().blocked = None;
    }

    /// Lets other threads in until one calls `wake_all`. Not for use inside a driver call.
    pub fn sleep(&mut self) {
        let sleep = |guard| CHANGED.wait(guard).unwrap_or_else(PoisonError::into_inner);
        self.0 = self.0.take().map(sleep);
    }

    /// Returns once all of `goal` has run. This orders nothing.
    pub fn finish(&mut self, goal: &Clock) {
        while !self.run(goal) {
            self.block(Cause::Work);
        }
    }

    /// Like `finish`, in a call that has the context's lock to itself.
    pub fn finish_alone(&mut self, device: usize, goal: &Clock) {
        self.holding(Hold::Context { device }, |driver| driver.finish(goal));
    }

    /// The host waits for `goal`, and from then on follows it.
    pub fn wait(&mut self, device: usize, goal: Clock) -> Result {
        self.thread().awaited.join(&goal);
        self.finish(&goal);
        let goal = std::mem::take(&mut self.thread().awaited);
        self.observe(&goal);
        self.healthy(device)
    }

    /// The host waits for a stream.
    pub fn wait_for_stream(&mut self, stream: Handle) -> Result {
        let (device, goal) = (self.streams[stream].device, self.frontier(stream));
        self.wait(device, goal)
    }

    /// The host waits for the copy to pageable memory that it has just queued.
    pub fn wait_for_download(&mut self, stream: Handle) -> Result {
        let device = self.streams[stream].device;
        self.holding(Hold::Download { device, stream }, |driver| {
            driver.wait_for_stream(stream)
        })
    }

    /// A wait by one of the `Synchronize` calls. The device's pools give memory back if they have
    /// had a free on a stream that the call `covers`.
    pub fn synchronize(
        &mut self,
        device: usize,
        goal: Clock,
        covers: impl Fn(StreamName) -> bool,
    ) -> Result {
        let result = self.wait(device, goal);
        self.heap.pools.release_surplus(device, covers);
        result
    }

    /// Holds the caller back if its call has filled a stream with blocked work.
    pub fn wait_for_room(&mut self) {
        if let Some((oldest, hold)) = self.thread().held_back_by.take() {
            let mut goal = Clock::default();
            goal.add(oldest);
            self.holding(hold, |driver| {
                while !driver.run(&goal) {
                    driver.block(Cause::FullQueue);
                }
            });
        }
    }
}

impl Deref for Lock {
    type Target = Driver;

    fn deref(&self) -> &Driver {
        self.0.as_ref().expect("the lock is held")
    }
}

impl DerefMut for Lock {
    fn deref_mut(&mut self) -> &mut Driver {
        self.0.as_mut().expect("the lock is held")
    }
}
