use std::ffi::CString;

use crate::Scope;
use crate::symbols::Symbols;

/// Something to go wrong once, for [`Simulator::inject`](crate::Simulator::inject).
///
/// Each constructor takes `nth`, which counts from the moment of arming: 1 is the next. A `code` is
/// a `CUresult`, such as 2 for `CUDA_ERROR_OUT_OF_MEMORY`. They panic if `nth` or `code` is zero.
///
/// ```
/// # use kernelbind_docs::saxpy;
/// # use kernelbind_sim_control::{Injection, Scope, Simulator};
/// # let sim = Simulator::find().unwrap();
/// # let stream = kernelbind::Device::new(0)?.new_stream()?;
/// let (x, mut y) = (stream.zeros(4)?, stream.zeros(4)?);
/// let _fault = sim.inject(Scope::Thread, Injection::fault_kernel(1));
/// let result = saxpy::launch(&stream, (4, 2.0, &x, &mut y)).and_then(|()| stream.synchronize());
/// assert!(result.is_err());
/// # Ok::<(), kernelbind::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Injection {
    kind: Kind,
    name: Option<String>,
    nth: u64,
    code: u32,
}

/// The values are those that `kernelbind_sim_inject` takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    FailCall = 0,
    FaultKernel = 1,
    IgnoreWait = 2,
    IgnoreGridWait = 3,
}

impl Injection {
    /// The `nth` driver call does nothing and returns `code`.
    ///
    /// `cuGetErrorName` and `cuGetErrorString` are passed over, so that errors stay readable.
    #[track_caller]
    pub fn fail_call(nth: u64, code: u32) -> Self {
        assert!(code != 0, "code 0 is CUDA_SUCCESS, not a failure");
        let injection = Self::new(Kind::FailCall, nth);
        Self { code, ..injection }
    }

    /// The `nth` call of `name` does nothing and returns `code`. A `_v2` suffix is optional.
    #[track_caller]
    pub fn fail_named_call(name: &str, nth: u64, code: u32) -> Self {
        let name = Some(name.to_owned());
        let injection = Self::fail_call(nth, code);
        Self { name, ..injection }
    }

    /// The `nth` kernel is queued as usual, and when its turn comes it leaves its context with the
    /// sticky error `CUDA_ERROR_LAUNCH_FAILED`. This is not a [`Finding`](crate::Finding).
    ///
    /// A graph's kernels count at each launch of the graph, in a seeded order, and not at capture.
    #[track_caller]
    pub fn fault_kernel(nth: u64) -> Self {
        Self::new(Kind::FaultKernel, nth)
    }

    /// The `nth` call of `cuStreamWaitEvent` returns success and orders nothing.
    #[track_caller]
    pub fn ignore_wait(nth: u64) -> Self {
        Self::new(Kind::IgnoreWait, nth)
    }

    /// The `nth` kernel node that has `griddepcontrol.wait` and a programmatic edge to it runs as if
    /// it had no such instruction. Nodes count at each launch of their graph, in a seeded order.
    #[track_caller]
    pub fn ignore_grid_wait(nth: u64) -> Self {
        Self::new(Kind::IgnoreGridWait, nth)
    }

    #[track_caller]
    fn new(kind: Kind, nth: u64) -> Self {
        assert!(nth != 0, "`nth` counts from 1");
        Self {
            kind,
            name: None,
            nth,
            code: 0,
        }
    }

    pub(crate) fn arm(self, symbols: &'static Symbols, scope: Scope) -> Injected {
        let name = self.name.as_deref().map(|name| {
            CString::new(symbols.call_name(name)).expect("an exported name has no NUL")
        });
        let name = name.as_ref().map_or(std::ptr::null(), |name| name.as_ptr());
        let this_thread = scope == Scope::Thread;
        // SAFETY: `name` is null or a C string that outlives the call.
        let id =
            unsafe { (symbols.inject)(self.kind as u32, this_thread, name, self.nth, self.code) };
        assert!(id != 0, "this simulated driver is too old for {self:?}");
        Injected { symbols, id }
    }
}

/// An armed [`Injection`]. Dropping it withdraws the injection, if it has not happened.
///
/// ```
/// # use kernelbind_sim_control::{Injection, Scope, Simulator};
/// # let sim = Simulator::find().unwrap();
/// # let device = kernelbind::Device::new(0)?;
/// let failure = sim.inject(Scope::Thread, Injection::fail_call(1, 2));
/// assert!(!failure.happened());
/// drop(failure);
/// assert!(device.new_stream().is_ok());
/// # Ok::<(), kernelbind::Error>(())
/// ```
#[derive(Debug)]
#[must_use = "dropping this withdraws the injection"]
pub struct Injected {
    symbols: &'static Symbols,
    id: u64,
}

impl Injected {
    /// Whether the chosen call has been made.
    pub fn happened(&self) -> bool {
        (self.symbols.injection_happened)(self.id)
    }
}

impl Drop for Injected {
    fn drop(&mut self) {
        (self.symbols.withdraw_injection)(self.id);
    }
}
