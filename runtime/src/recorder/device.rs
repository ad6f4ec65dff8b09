//! The one state that each device has for the life of the process. A context that is not its
//! device's primary one counts as a further device.

use std::collections::VecDeque;
use std::sync::atomic::AtomicUsize;
use std::sync::{Mutex, OnceLock};

use super::fault::Fault;
use super::free_queue::FreeQueue;
use super::stream_ref::StreamRef;
use super::thread;
use crate::driver::{self, Context, DeviceAttribute, Gpu};
use crate::error::{Error, Operation, Result};
use crate::sync::lock;

static OPENED: boxcar::Vec<DeviceState> = boxcar::Vec::new();

static OPENING: Mutex<()> = Mutex::new(());

/// Each takes room in every [`PerDevice`].
const MOST_FOREIGN_CONTEXTS: usize = 8;

pub struct DeviceState {
    pub ordinal: usize,
    /// Tells it from all others. For a primary context it is the ordinal.
    pub index: usize,
    /// How many devices there are.
    count: usize,
    pub gpu: Gpu,
    pub context: Context,
    pub name: String,
    /// Ten times the major compute capability, plus the minor.
    pub capability: u32,
    pub max_grid: [u32; 3],
    pub max_block: [u32; 3],
    /// The most shared memory that a block can opt in to.
    pub max_shared: u32,
    pub multiprocessors: u32,
    pub l2_cache: u32,
    pub(super) fault: OnceLock<Fault>,
    /// How many streams are alive.
    pub(super) streams: AtomicUsize,
    /// Streams that have left their streams, though their work may not be done. Oldest first.
    pub(super) vacated: Mutex<VecDeque<StreamRef>>,
    pub(super) free_queue: FreeQueue,
}

impl DeviceState {
    /// Loads the driver and counts the devices.
    pub fn count(operation: &Operation) -> Result<usize> {
        thread::check(operation)?;
        if !driver::load().map_err(|reason| Error::NoDriver { reason })? {
            return Ok(0);
        }
        Gpu::count().map_err(|cause| Error::Driver {
            operation: *operation,
            cause,
        })
    }

    pub fn opened(index: usize) -> Option<&'static Self> {
        Self::all().find(|state| state.index == index)
    }

    fn all() -> impl Iterator<Item = &'static Self> {
        OPENED.iter().map(|(_, state)| state)
    }

    pub fn open(ordinal: usize) -> Result<&'static Self> {
        const OPERATION: Operation = Operation::new("opening a device");

        thread::check(&OPERATION)?;
        let _opening = lock(&OPENING);
        if let Some(state) = Self::opened(ordinal).filter(|state| state.ordinal == ordinal) {
            return Ok(state);
        }
        let count = Self::count(&OPERATION)?;
        if ordinal >= count {
            return Err(Error::NoSuchDevice { ordinal, count });
        }
        let state = Gpu::get(ordinal)
            .and_then(Gpu::primary_context)
            .and_then(|context| Self::query(ordinal, ordinal, count, context));
        let state = state.map_err(|cause| Error::Driver {
            operation: OPERATION,
            cause,
        })?;
        Ok(&OPENED[OPENED.push(state)])
    }

    /// The state of `context`, which is never destroyed.
    pub fn wrap(context: Context) -> Result<&'static Self> {
        const OPERATION: Operation = Operation::new("wrapping a context");

        let count = Self::count(&OPERATION)?;
        let find = || Self::all().find(|state| state.context == context);
        if let Some(state) = find() {
            return Ok(state);
        }
        let ordinal = context.ordinal().map_err(|cause| Error::Driver {
            operation: OPERATION,
            cause,
        })?;
        let primary = Self::open(ordinal)?;
        let _opening = lock(&OPENING);
        if let Some(state) = find() {
            return Ok(state);
        }
        let foreign = Self::all().filter(|state| state.index >= count).count();
        if foreign == MOST_FOREIGN_CONTEXTS {
            return Err(Error::TooManyContexts { limit: foreign });
        }
        let state = Self::query(ordinal, count + foreign, count, context)
            .map_err(|cause| primary.blame(&OPERATION, cause))?;
        Ok(&OPENED[OPENED.push(state)])
    }

    fn query(ordinal: usize, index: usize, count: usize, context: Context) -> driver::Result<Self> {
        use DeviceAttribute::*;
        let gpu = Gpu::get(ordinal)?;
        let get = |attribute| gpu.attribute(attribute);
        Ok(Self {
            ordinal,
            index,
            count,
            gpu,
            name: gpu.name()?,
            capability: 10 * get(CapabilityMajor)? + get(CapabilityMinor)?,
            max_grid: [get(MaxGridX)?, get(MaxGridY)?, get(MaxGridZ)?],
            max_block: [get(MaxBlockX)?, get(MaxBlockY)?, get(MaxBlockZ)?],
            max_shared: get(MaxSharedOptIn)?,
            multiprocessors: get(Multiprocessors)?,
            l2_cache: get(L2CacheSize)?,
            context,
            fault: OnceLock::new(),
            streams: AtomicUsize::new(0),
            vacated: Mutex::default(),
            free_queue: FreeQueue::new(context)?,
        })
    }

    /// Whether this thread may call the driver for this device now.
    #[inline]
    pub fn check(&self, operation: &Operation) -> Result<()> {
        thread::check(operation)?;
        self.check_health(operation)
    }

    /// Makes driver calls with the context current, on behalf of `operation`.
    pub fn call<R>(
        &self,
        operation: &Operation,
        calls: impl FnOnce() -> driver::Result<R>,
    ) -> Result<R> {
        self.check(operation)?;
        self.context
            .enter()
            .and_then(|_context| calls())
            .map_err(|cause| self.blame(operation, cause))
    }

    /// Makes driver calls for a drop, which has nobody to report to and goes on after a fault.
    pub fn tear_down(&self, calls: impl FnOnce() -> driver::Result<()>) {
        if let Err(cause) = self.context.enter().and_then(|_context| calls()) {
            self.notice(cause);
        }
    }

    /// Refuses `argument` unless its device, `other`, is this one.
    #[inline]
    pub fn expect(
        &self,
        operation: &Operation,
        argument: &'static str,
        other: &Self,
    ) -> Result<()> {
        if self.index == other.index {
            return Ok(());
        }
        if self.ordinal == other.ordinal {
            return Err(Error::WrongContext {
                operation: *operation,
                argument,
                device: self.ordinal,
            });
        }
        Err(Error::WrongDevice {
            operation: *operation,
            argument,
            expected: self.ordinal,
            found: other.ordinal,
        })
    }
}

/// One value for each device, for a `static`.
pub struct PerDevice<T>(OnceLock<Box<[T]>>);

impl<T: Default> PerDevice<T> {
    pub const fn new() -> Self {
        Self(OnceLock::new())
    }

    #[inline]
    pub fn get(&self, device: &DeviceState) -> &T {
        &self.0.get_or_init(|| {
            (0..device.count + MOST_FOREIGN_CONTEXTS)
                .map(|_| T::default())
                .collect()
        })[device.index]
    }
}
