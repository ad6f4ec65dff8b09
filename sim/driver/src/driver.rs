//! All of the simulator's state.

use std::collections::BTreeMap;
use std::sync::Arc;

use kernelbind_sim_ptx::{Kernel, Module};

use crate::callbacks::Callbacks;
use crate::check::{Finding, FindingKind, Origin};
use crate::error::{Error, Result, report, require};
use crate::graph::{Capture, Graphs, Mode};
use crate::injection::{Injection, Occasion};
use crate::memory::{Heap, Place, Request, SlotId};
use crate::order::{Clock, Schedule, Stamp};
use crate::rng::Rng;
use crate::settings::{self, Settings, settings};
use crate::stalls::{Cause, Hold};
use crate::streams::{Event, Stream};
use crate::table::{Handle, Table};
use crate::work::Job;
use crate::writes::Writes;

/// Calls by name, without any `_v2`.
pub type Counts = BTreeMap<&'static str, u64>;

/// A device's primary context, the only kind there is.
#[derive(Default)]
pub struct Context {
    pub retains: u64,
    pub legacy_stream: Option<Handle>,
    /// All work so far in any of its streams, with what they have waited for.
    pub all_work: Clock,
    /// The same for its blocking streams.
    pub blocking_work: Clock,
    pub callbacks: Callbacks,
    /// The values that `cuCtxSetLimit` has set, by `CUlimit`.
    pub limits: BTreeMap<u32, usize>,
    pub sticky_error: Option<Error>,
    /// Whether it had a finding that no call has returned, and no test has read.
    pub unseen_finding: bool,
}

/// A host thread that has called the driver.
#[derive(Default)]
pub struct Thread {
    pub number: u64,
    /// The devices of its context stack; the last is current.
    pub contexts: Vec<usize>,
    /// Its per-thread stream on each device that it has used one on.
    pub streams: BTreeMap<usize, Handle>,
    pub calls: Counts,
    pub capture_mode: Mode,
    /// What it is waiting for, kept here so that value waits can add to it.
    pub awaited: Clock,
    /// An operation that must run before its call returns, to make room in a stream.
    pub held_back_by: Option<(Stamp, Hold)>,
    /// The call that it is blocked in.
    pub blocked: Option<(&'static str, Cause)>,
    pub hold: Option<Hold>,
}

pub struct LoadedModule {
    pub device: usize,
    pub ptx: Module,
    pub variables: Arc<[u64]>,
    pub functions: BTreeMap<String, Handle>,
}

pub struct Function {
    pub device: usize,
    pub module: Handle,
    pub kernel: Kernel,
    pub max_dynamic_shared_bytes: u32,
    pub shared_carveout: i32,
    /// The only cluster shape allowed, or zeros.
    pub required_cluster: [u32; 3],
    pub non_portable_clusters: bool,
    pub cluster_policy: u32,
}

pub struct Driver {
    pub bad_settings: bool,
    pub initialized: bool,
    pub seed: u64,
    pub rng: Rng,
    /// Whether blocked calls hold up others.
    pub stalls: bool,
    /// How many operations a stream takes before a call has to wait for room.
    pub queue_depth: usize,
    /// The call in progress, and the thread that makes it.
    pub call: &'static str,
    pub caller: Handle,

    pub contexts: Vec<Context>,
    pub threads: Table<Thread>,
    pub streams: Table<Stream>,
    pub events: Table<Event>,
    pub modules: Table<LoadedModule>,
    pub functions: Table<Function>,
    pub graphs: Graphs,
    /// By id, which is the number of the graph that each is building.
    pub captures: BTreeMap<u64, Capture>,
    pub threads_seen: u64,
    pub streams_created: u64,

    pub heap: Heap,
    pub schedule: Schedule<Job>,
    /// What the host has waited for. Threads can tell each other so in ways that a driver cannot
    /// see, so one clock serves them all: a clock for each would report races that cannot happen.
    pub host: Clock,
    /// Work that runs whenever the host waits; see `Mentions`.
    pub contested: Clock,

    pub calls: Counts,
    /// How many host waits have been for a blocking-sync event.
    pub sleeping_waits: u64,
    pub injections: Table<Injection>,
    pub findings: Vec<(FindingKind, String)>,
    pub writes: Writes,
}

impl Driver {
    pub fn new() -> Self {
        let writes = Writes::from_env().map_err(report);
        let bad_settings = !settings::are_valid() || writes.is_err();
        let Settings {
            seed,
            devices,
            stalls,
            queue_depth,
            ..
        } = settings();
        Self {
            bad_settings,
            initialized: false,
            seed,
            rng: Rng::new(seed),
            stalls,
            queue_depth,
            call: "",
            caller: 0,
            contexts: (0..devices).map(|_| Context::default()).collect(),
            threads: Table::new(1),
            streams: Table::new(2),
            events: Table::new(3),
            modules: Table::new(4),
            functions: Table::new(5),
            graphs: Graphs::new(),
            captures: BTreeMap::new(),
            threads_seen: 0,
            streams_created: 0,
            heap: Heap::new(devices),
            schedule: Schedule::new(),
            host: Clock::default(),
            contested: Clock::default(),
            calls: Counts::new(),
            sleeping_waits: 0,
            injections: Table::new(6),
            findings: Vec::new(),
            writes: writes.unwrap_or_default(),
        }
    }

    pub fn thread(&mut self) -> &mut Thread {
        &mut self.threads[self.caller]
    }

    /// Checks a `CUdevice`.
    pub fn device(&self, ordinal: i32) -> Result<usize> {
        let device = usize::try_from(ordinal)
            .ok()
            .filter(|&device| device < self.contexts.len());
        device.ok_or(Error::INVALID_DEVICE)
    }

    /// The device of the caller's current context, which must be in working order.
    pub fn current_device(&mut self) -> Result<usize> {
        let device = *self
            .thread()
            .contexts
            .last()
            .ok_or(Error::INVALID_CONTEXT)?;
        require(
            self.contexts[device].retains > 0,
            Error::CONTEXT_IS_DESTROYED,
        )?;
        self.healthy(device).map(|()| device)
    }

    /// Returns the context's sticky error, if it has one.
    pub fn healthy(&mut self, device: usize) -> Result {
        let context = &mut self.contexts[device];
        let Some(error) = context.sticky_error else {
            return Ok(());
        };
        context.unseen_finding = false;
        Err(error)
    }

    /// The failure that a test wants on this occasion.
    pub fn injected(&mut self, occasion: Occasion) -> Option<Error> {
        let thread = self.thread().number;
        let mut error = None;
        for injection in self.injections.values_mut() {
            if injection.strikes(occasion, thread) {
                error = error.or(Some(injection.error));
            }
        }
        error
    }

    /// Reports a finding, and returns its error.
    pub fn announce(&mut self, finding: &Finding) -> Error {
        let text = finding.report(self.seed);
        report(&text);
        self.findings.push((finding.kind, text));
        finding.error
    }

    /// Fails a context as a device fault would. Only its first fault counts.
    pub fn fault(&mut self, device: usize, finding: &Finding) {
        if self.contexts[device].sticky_error.is_none() {
            self.contexts[device].sticky_error = Some(self.announce(finding));
            self.contexts[device].unseen_finding = true;
        }
    }

    /// Allocates outside stream order.
    pub fn allocate_now(&mut self, device: usize, place: Place, size: usize) -> Result<SlotId> {
        let request = Request {
            size,
            place,
            pool: None,
            device,
            garbage_seed: self.rng.next(),
        };
        self.heap.allocate_now(
            request,
            self.call,
            self.schedule.done(),
            self.schedule.last_tick(),
        )
    }

    /// Frees outside stream order. If `waited`, the call is one that has let queued uses finish; if
    /// not, the host must have waited for them.
    pub fn free_now(&mut self, slot: SlotId, waited: bool) {
        let memory = self.heap.slot(slot).latest.clone();
        self.run(&self.heap.slot(slot).mentions.all().clone());
        let (origin, done) = (Arc::new(Origin::host(self.call)), self.schedule.done());
        let outcome = if done.covers(memory.origin.stamp) {
            self.heap.take_back(slot, Stamp::default(), None, done);
            self.heap.pools.settle(&self.host);
            let after = if waited { done } else { &self.host };
            self.heap.block(slot).free(&origin, after)
        } else {
            let access = format!("{origin} frees all");
            Err(Finding::use_before_allocation(access, &memory))
        };
        if let Err(finding) = outcome {
            self.fault(memory.device, &finding);
        }
    }
}
