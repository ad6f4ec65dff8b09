// The examples need a driver and compiled kernels, so `tests/docs` runs them.
#![cfg(not(doctest))]

//! Lets a test observe and disturb kernelbind's simulated CUDA driver.
//!
//! The crate does not contain the simulator and never turns it on. It looks for the simulator's
//! extra symbols in whichever `libcuda.so.1` the process loads, so one test binary runs on both a
//! GPU and the simulated driver.
//!
//! ```
//! use kernelbind_sim_control::{Injection, Scope, Simulator};
//!
//! let sim = Simulator::find().expect("run this under `cargo kernelbind sim`");
//! let stream = kernelbind::Device::new(0)?.new_stream()?;
//! let failure = sim.inject(Scope::Thread, Injection::fail_named_call("cuEventCreate", 1, 2));
//! assert!(stream.timed_event().is_err() && failure.happened());
//! assert!(sim.findings().is_empty());
//! # Ok::<(), kernelbind::Error>(())
//! ```

mod blocked;
mod calls;
mod finding;
mod injection;
mod kernel;
mod live;
mod symbols;

pub use blocked::{BlockedBy, BlockedCall};
pub use calls::Calls;
pub use finding::{Finding, FindingKind};
pub use injection::{Injected, Injection};
pub use kernel::SeenKernel;
pub use live::Live;

use std::thread;
use std::time::{Duration, Instant};

use symbols::Symbols;

/// Whose driver calls to count or disturb.
///
/// ```
/// use kernelbind_sim_control::{Scope, Simulator};
///
/// let sim = Simulator::find().unwrap();
/// std::thread::spawn(kernelbind::Device::count).join().unwrap()?;
/// assert!(sim.calls(Scope::Process).total() > 0 && sim.calls(Scope::Thread).total() == 0);
/// # Ok::<(), kernelbind::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Scope {
    /// Those of every thread.
    Process,
    /// Those of the calling thread, which leaves tests on other threads out.
    Thread,
}

/// The simulated driver of this process. Its methods do not count as driver calls.
///
/// ```
/// let sim = kernelbind_sim_control::Simulator::find().expect("run this under `cargo kernelbind sim`");
/// # let stream = kernelbind::Device::new(0)?.new_stream()?;
/// sim.set_memory_limit(Some(1 << 20));
/// assert!(stream.zeros::<u8>(2 << 20).is_err());
/// # Ok::<(), kernelbind::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Simulator {
    symbols: &'static Symbols,
}

impl Simulator {
    /// Loads `libcuda.so.1`, and returns `None` if it is missing or is not the simulated driver.
    pub fn find() -> Option<Self> {
        Symbols::find().map(|symbols| Self { symbols })
    }

    /// The seed of the current schedule.
    pub fn seed(&self) -> u64 {
        (self.symbols.seed)()
    }

    /// Runs all queued work, then starts the schedule of `seed`.
    pub fn reseed(&self, seed: u64) {
        (self.symbols.reseed)(seed);
    }

    /// The driver calls made so far, failed ones included.
    pub fn calls(&self, scope: Scope) -> Calls {
        Calls::read(self.symbols, scope)
    }

    /// How many calls of `cuEventSynchronize` have been for a blocking-sync event. A real driver
    /// sleeps in those waits, and spins in all others.
    pub fn sleeping_waits(&self) -> u64 {
        // SAFETY: the simulator exports it with this type.
        let count: extern "C" fn() -> u64 =
            unsafe { self.symbols.newer("kernelbind_sim_sleeping_waits") };
        count()
    }

    /// Arms `injection` until it happens or the result is dropped.
    ///
    /// # Panics
    ///
    /// If it names a call that the simulated driver does not have.
    pub fn inject(&self, scope: Scope, injection: Injection) -> Injected {
        injection.arm(self.symbols, scope)
    }

    /// Makes an allocation fail with `CUDA_ERROR_OUT_OF_MEMORY` if it would take its device past
    /// `bytes` in use. `None` restores the device's full size.
    pub fn set_memory_limit(&self, bytes: Option<u64>) {
        (self.symbols.set_memory_limit)(bytes.unwrap_or(u64::MAX));
    }

    /// Sets whether a blocked call holds up other threads' calls, as it does on a real driver.
    ///
    /// This is off unless `KERNELBIND_SIM_STALLS` is 1. It applies to the whole process, so a test
    /// that turns it on should have the process to itself.
    pub fn set_stalls(&self, stalls: bool) {
        // SAFETY: the simulator exports it with this type.
        let set: extern "C" fn(bool) = unsafe { self.symbols.newer("kernelbind_sim_set_stalls") };
        set(stalls);
    }

    /// Makes a call wait for room once its stream has `operations` that cannot run yet.
    ///
    /// # Panics
    ///
    /// Unless `operations` is from 1 to 1,024, which is the default.
    #[track_caller]
    pub fn set_queue_depth(&self, operations: usize) {
        assert!(
            (1..=1024).contains(&operations),
            "a queue's depth is from 1 to 1024, not {operations}"
        );
        // SAFETY: the simulator exports it with this type.
        let set: extern "C" fn(usize) =
            unsafe { self.symbols.newer("kernelbind_sim_set_queue_depth") };
        set(operations);
    }

    /// The calls that threads are blocked in now, in order of name.
    pub fn blocked_calls(&self) -> Vec<BlockedCall> {
        BlockedCall::read(self.symbols)
    }

    /// Waits until some thread is blocked for this `cause`, and returns its call.
    ///
    /// # Panics
    ///
    /// If none is after a minute, so that a broken test ends.
    #[track_caller]
    pub fn wait_until_blocked(&self, cause: BlockedBy) -> BlockedCall {
        let deadline = Instant::now() + Duration::from_secs(60);
        loop {
            let blocked = self.blocked_calls();
            if let Some(call) = blocked.iter().find(|call| call.cause() == cause) {
                return call.clone();
            }
            assert!(
                Instant::now() < deadline,
                "no call is blocked by {cause:?}; these are blocked: {blocked:?}"
            );
            thread::sleep(Duration::from_micros(100));
        }
    }

    /// Runs all queued work and returns the process's findings so far, oldest first.
    ///
    /// This is not a synchronization: it orders nothing, so it hides no later race.
    pub fn findings(&self) -> Vec<Finding> {
        Finding::read(self.symbols)
    }

    /// Runs all queued work, without ordering it, and returns each kernel that has ever run, with
    /// the parameters that it was seen writing through. They are in order of name.
    pub fn kernels(&self) -> Vec<SeenKernel> {
        SeenKernel::read(self.symbols)
    }

    /// The driver objects that the process has created and not yet destroyed.
    pub fn live(&self) -> Live {
        Live::read(self.symbols)
    }
}
