//! A declared kernel, and the one function that launches it.

use std::ffi::{CStr, c_void};
use std::sync::OnceLock;

use smallvec::SmallVec;

use super::grouping::compiled_cluster;
use super::module::Module;
use super::pointees::Pointees;
use super::shape::{Limits, Shape};
use super::variable::VariableUse;
use crate::driver::{self, FunctionAttribute, Geometry};
use crate::error::{Operation, Result};
use crate::order::Mode;
use crate::recorder::capture::{self, KernelWork, Work};
use crate::recorder::fast_path::{self, FastSlot};
use crate::recorder::{self, Access, DeviceState, PerDevice, StreamRef, VariableLock, trace};
use crate::stream::Stream;

/// The `Kernel` type in each declaration's module.
pub trait KernelType {
    #[doc(hidden)]
    fn __kernel() -> &'static Kernel;
}

/// The static that stands behind one declaration.
pub struct Kernel {
    pub(super) operation: Operation,
    entry: &'static CStr,
    module: &'static Module,
    variables: &'static [VariableUse],
    pub(super) min_arch: Option<&'static str>,
    is_opaque: bool,
    loaded: PerDevice<OnceLock<Loaded>>,
}

pub(super) struct Loaded {
    pub function: driver::Function,
    pub limits: Limits,
    /// Whether it has neither of the following.
    is_plain: bool,
    /// The cluster that it was compiled for.
    pub cluster: Option<[u32; 3]>,
    /// Its uses of variables, and how it opens their variable lock.
    variables: Option<(Vec<Access<'static>>, &'static VariableLock, Mode)>,
}

impl Kernel {
    /// The kernel `entry` of `module`, known in Rust as `name`.
    pub const fn new(name: &'static str, entry: &'static CStr, module: &'static Module) -> Self {
        Self {
            operation: Operation::on_kernel("launch", name),
            entry,
            module,
            variables: &[],
            min_arch: None,
            is_opaque: false,
            loaded: PerDevice::new(),
        }
    }

    /// Says which of the module's variables it uses.
    pub const fn with_variables(mut self, variables: &'static [VariableUse]) -> Self {
        self.variables = variables;
        self
    }

    /// Says that it may touch memory that no launch lists.
    pub const fn opaque(mut self) -> Self {
        self.is_opaque = true;
        self
    }

    /// Tells it from every other declaration.
    #[inline]
    pub(crate) fn key(&'static self) -> usize {
        std::ptr::from_ref(self).addr()
    }

    /// Checks the shape, then queues and records the launch.
    ///
    /// # Safety
    ///
    /// `params` points to one value of the right type for each parameter. With those and `shape`,
    /// the kernel has no race of its own and touches no memory but its variables and `accesses`, as
    /// they are tagged.
    #[inline(always)]
    #[track_caller]
    pub unsafe fn launch<const N: usize>(
        &'static self,
        stream: &Stream,
        shape: &Shape,
        accesses: [Access<'_>; N],
        params: &mut [*mut c_void],
    ) -> Result<()> {
        let (queue, operation) = (&stream.queue, &self.operation);
        let loaded = self.on(queue.device)?;
        let geometry = shape.fit(&loaded.limits, operation)?;
        // The arguments of the other calls are copies, so that this one need not lay them out in memory.
        // SAFETY: the caller's promise.
        unsafe {
            if !loaded.is_plain || shape.cooperative || shape.cluster.is_some() {
                return self.launch_listed(
                    stream,
                    &{ *shape },
                    &accesses.map(|access| access),
                    &Pointees::new(),
                    params,
                );
            }
            match (geometry, fast_path::preflight(queue, &accesses)) {
                (Some(geometry), Some(fast_slots)) => Call {
                    function: loaded.function,
                    geometry,
                    params,
                }
                .run_fast(queue, operation, &fast_slots),
                _ => self.run(
                    queue,
                    loaded,
                    { geometry }.as_ref(),
                    &accesses.map(|access| access),
                    params,
                ),
            }
        }
    }

    /// Like [`launch`](Self::launch), with all that a launch can have.
    ///
    /// # Safety
    ///
    /// The same, where the kernel may also touch `pointees`.
    #[inline(never)]
    #[track_caller]
    pub unsafe fn launch_listed(
        &'static self,
        stream: &Stream,
        shape: &Shape,
        accesses: &[Access<'_>],
        pointees: &Pointees<'_>,
        params: &mut [*mut c_void],
    ) -> Result<()> {
        let (queue, operation) = (&stream.queue, &self.operation);
        // Before the variable lock, which a thread in a commit's closure must not wait for.
        queue.device.check(operation)?;
        let loaded = self.on(queue.device)?;
        let geometry = shape.fit(&loaded.limits, operation)?;
        let geometry = geometry
            .map(|geometry| loaded.group(geometry, shape, queue.device, operation))
            .transpose()?;

        let mut all: SmallVec<[Access<'_>; 32]> = SmallVec::from_slice(accesses);
        all.extend_from_slice(&pointees.0);
        let _guard = loaded
            .variables
            .as_ref()
            .map(|(variables, variable_lock, mode)| {
                all.extend_from_slice(variables);
                variable_lock.lock(*mode)
            });
        // SAFETY: the caller's promise.
        unsafe { self.run(queue, loaded, geometry.as_ref(), &all, params) }
    }

    /// Without a geometry, for a launch of no threads, the accesses are still checked.
    #[inline(never)]
    #[track_caller]
    unsafe fn run(
        &'static self,
        queue: &StreamRef,
        loaded: &Loaded,
        geometry: Option<&Geometry>,
        accesses: &[Access<'_>],
        params: &mut [*mut c_void],
    ) -> Result<()> {
        let _site = trace::called();
        if capture::is_active() {
            let work = &mut Work::Kernel(KernelWork {
                declaration: self.key(),
                function: loaded.function,
                geometry,
                params,
                is_opaque: self.is_opaque,
            });
            // SAFETY: the caller's promise, which in a capture holds for every launch of the graph.
            return unsafe { capture::add(queue, &self.operation, accesses, work) };
        }
        let preflight = recorder::preflight(queue, &self.operation, accesses)?;
        let Some(geometry) = geometry else {
            return Ok(());
        };
        // SAFETY: the caller's promise, and the recorder has ordered every access.
        preflight.commit_launch(&self.operation, |stream| unsafe {
            loaded.function.launch(stream, geometry, params)
        })
    }

    #[inline]
    pub(super) fn on(&self, device: &'static DeviceState) -> Result<&Loaded> {
        self.loaded
            .get(device)
            .get()
            .map_or_else(|| self.load(device), Ok)
    }

    #[cold]
    fn load(&self, device: &'static DeviceState) -> Result<&Loaded> {
        device.check(&self.operation)?;
        let (resident, function) = self
            .module
            .find(device, &self.operation, |module| {
                module.function(self.entry)
            })
            .map_err(|error| self.explain(error))?;
        let (limits, cluster) = device.call(&self.operation, || {
            Ok((
                limits(function, device)?,
                compiled_cluster(function, device)?,
            ))
        })?;
        let variables = (!self.variables.is_empty()).then(|| {
            let accesses = self
                .variables
                .iter()
                .map(|used| used.access(&resident.variables, device));
            let writes = self.variables.iter().any(|used| used.written);
            (
                accesses.collect(),
                &resident.variables.variable_lock,
                if writes { Mode::Write } else { Mode::Read },
            )
        });
        Ok(self.loaded.get(device).get_or_init(|| Loaded {
            function,
            limits,
            is_plain: cluster.is_none() && variables.is_none(),
            cluster,
            variables,
        }))
    }
}

/// The usual launch, once it has passed its checks.
struct Call<'a> {
    function: driver::Function,
    geometry: Geometry,
    params: &'a mut [*mut c_void],
}

impl Call<'_> {
    /// The part that is the same for every kernel, kept in one place for the caches' sake. It is as
    /// unsafe as [`Kernel::launch`].
    #[inline(never)]
    unsafe fn run_fast(
        &mut self,
        queue: &StreamRef,
        operation: &'static Operation,
        fast_slots: &[FastSlot<'_>],
    ) -> Result<()> {
        // SAFETY: the caller's promise, and the fast slots order every access.
        fast_path::commit(queue, operation, fast_slots, |stream| unsafe {
            self.function
                .launch_ungrouped(stream, &self.geometry, self.params)
        })
    }
}

/// Finds the kernel's limits, and opts it in to all the shared memory that the device has.
fn limits(function: driver::Function, device: &DeviceState) -> driver::Result<Limits> {
    let shared = device
        .max_shared
        .saturating_sub(function.attribute(FunctionAttribute::StaticShared)?);
    function.set_attribute(FunctionAttribute::MaxDynamicShared, shared)?;
    let threads = function.attribute(FunctionAttribute::MaxThreads)?;
    Ok(Limits {
        grid: device.max_grid,
        block: device.max_block,
        threads,
        shared,
    })
}
