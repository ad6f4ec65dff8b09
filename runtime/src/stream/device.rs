//! Devices and what can be asked of them.

use std::sync::atomic::Ordering::Relaxed;
use std::{fmt, ptr};

use crate::device::{DeviceState, host};
use crate::driver::{self, Context, DeviceAttribute, Entered, Limit, Residence};
use crate::error::{Operation, Result};
use crate::recorder::thread;

const QUERY: Operation = Operation::new("querying a device");

/// A GPU.
///
/// This is a cheap handle. All handles to one GPU share its primary context, which is the one
/// that the CUDA runtime and most libraries use, and which stays open until the process ends.
///
/// ```
/// use kernelbind::Device;
///
/// let device = Device::new(0)?;
/// println!("{} has {} bytes free", device.name(), device.free_memory()?);
/// assert_eq!(device, Device::new(0)?);
/// assert!(Device::new(Device::count()?).is_err());
/// # Ok::<(), kernelbind::Error>(())
/// ```
#[derive(Clone)]
pub struct Device(pub(crate) &'static DeviceState);

/// What a device has and allows, from [`Device::properties`].
///
/// ```
/// # let device = kernelbind::Device::new(0)?;
/// let properties = device.properties()?;
/// assert_eq!((properties.warp_size, properties.max_threads_per_block), (32, 1024));
/// # Ok::<(), kernelbind::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Properties {
    /// Bytes of device memory.
    pub total_memory: usize,
    /// Streaming multiprocessors.
    pub multiprocessors: u32,
    /// Threads in a warp.
    pub warp_size: u32,
    /// The most threads in a block.
    pub max_threads_per_block: u32,
    /// The most threads resident on one multiprocessor.
    pub max_threads_per_multiprocessor: u32,
    /// The largest block along x, y and z.
    pub max_block: [u32; 3],
    /// The largest grid along x, y and z.
    pub max_grid: [u32; 3],
    /// The most bytes of shared memory for a block, static and dynamic together.
    pub max_shared_per_block: u32,
    /// Bytes of L2 cache.
    pub l2_cache: u32,
    /// How many copies can run beside kernels.
    pub copy_engines: u32,
}

/// What a thread does while it waits for the GPU. See [`Device::set_wait_mode`].
///
/// ```
/// use kernelbind::WaitMode;
///
/// # let device = kernelbind::Device::new(0)?;
/// # let stream = device.new_stream()?;
/// device.set_wait_mode(WaitMode::Sleep);
/// stream.synchronize()?; // keeps no core busy
/// assert_eq!(device.wait_mode(), WaitMode::Sleep);
/// # Ok::<(), kernelbind::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum WaitMode {
    /// The driver's own wait, which by default keeps a core busy and returns at once.
    #[default]
    Spin,
    /// Leaves the core to others. The wait may last a sixteenth longer, and at most a millisecond.
    Sleep,
}

/// Keeps a device current on this thread, from [`Device::make_current`].
///
/// ```
/// # use cudarc::driver::result::ctx::get_current as library_context;
/// # let device = kernelbind::Device::new(0)?;
/// let guard = device.make_current()?;
/// assert!(library_context()?.is_some()); // other libraries now see the device's context
/// drop(guard);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[must_use = "the context before is restored as soon as this is dropped"]
pub struct CurrentDevice {
    _entered: Entered,
}

impl Device {
    /// How many GPUs the driver sees.
    ///
    /// # Errors
    ///
    /// If there is no driver.
    pub fn count() -> Result<usize> {
        const OPERATION: Operation = Operation::new("counting devices");
        thread::check(&OPERATION)?;
        DeviceState::count(&OPERATION)
    }

    /// Opens the GPU of that number, loading the driver if need be.
    ///
    /// # Errors
    ///
    /// If there is no driver or no such device.
    pub fn new(ordinal: usize) -> Result<Self> {
        const OPERATION: Operation = Operation::new("opening a device");
        thread::check(&OPERATION)?;
        DeviceState::open(ordinal, &OPERATION).map(Self)
    }

    /// The number that it was opened by.
    pub fn ordinal(&self) -> usize {
        self.0.ordinal
    }

    /// The product name, such as `NVIDIA H200`.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// The compute capability, as major and minor.
    pub fn compute_capability(&self) -> (u32, u32) {
        (self.0.capability / 10, self.0.capability % 10)
    }

    /// Its sizes and limits.
    pub fn properties(&self) -> Result<Properties> {
        let get = |attribute| self.0.gpu.attribute(attribute);
        self.0.call(&QUERY, || {
            Ok(Properties {
                total_memory: self.0.total_memory,
                multiprocessors: self.0.multiprocessors,
                warp_size: get(DeviceAttribute::WarpSize)?,
                max_threads_per_block: get(DeviceAttribute::MaxThreadsPerBlock)?,
                max_threads_per_multiprocessor: get(DeviceAttribute::MaxThreadsPerMultiprocessor)?,
                max_block: self.0.max_block,
                max_grid: self.0.max_grid,
                max_shared_per_block: self.0.max_shared,
                l2_cache: self.0.l2_cache,
                copy_engines: get(DeviceAttribute::CopyEngines)?,
            })
        })
    }

    /// The bytes that no pool and no other program holds.
    pub fn free_memory(&self) -> Result<usize> {
        self.0
            .call(&QUERY, driver::memory_info)
            .map(|(free, _)| free)
    }

    /// What kind of memory `address` lies in, whoever allocated it and on whichever device.
    pub fn residence(&self, address: u64) -> Result<Residence> {
        self.0.call(&QUERY, || driver::residence(address))
    }

    /// Blocks until all work on the device is done: that of every stream, and other libraries' too.
    ///
    /// # Errors
    ///
    /// If that work failed, or in a capture.
    pub fn synchronize(&self) -> Result<()> {
        const OPERATION: Operation = Operation::new("synchronize");
        thread::check_uncaptured(&OPERATION)?;
        self.0.check_health(&OPERATION)?;
        host::wait_for_device(self.0).map_err(|cause| self.0.blame(&OPERATION, cause))
    }

    /// How threads wait for this device.
    pub fn wait_mode(&self) -> WaitMode {
        if self.0.sleeps.load(Relaxed) {
            WaitMode::Sleep
        } else {
            WaitMode::Spin
        }
    }

    /// Sets how all threads wait for this device: in `synchronize`, for an event, for a download and for
    /// pinned memory. Other libraries' waits are not affected.
    pub fn set_wait_mode(&self, mode: WaitMode) {
        self.0.sleeps.store(mode == WaitMode::Sleep, Relaxed);
    }

    /// One of the device's limits, in bytes.
    pub fn limit(&self, limit: Limit) -> Result<usize> {
        self.0.call(&QUERY, || Context::limit(limit))
    }

    /// Sets a limit for all kernels on the device, other libraries' too. The driver may round it up,
    /// and may wait for the device.
    ///
    /// ```
    /// # let device = kernelbind::Device::new(0)?;
    /// device.set_limit(kernelbind::Limit::Stack, 16 << 10)?; // for a kernel that recurses
    /// assert_eq!(device.limit(kernelbind::Limit::Stack)?, 16 << 10);
    /// # Ok::<(), kernelbind::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the device has no room for it. The heap and the `printf` buffer cannot change once a kernel
    /// that uses them has been launched.
    pub fn set_limit(&self, limit: Limit, bytes: usize) -> Result<()> {
        let operation = Operation::new(match limit {
            Limit::Stack => "setting the stack size",
            Limit::PrintfBuffer => "setting the size of the printf buffer",
            Limit::Heap => "setting the heap size",
        });
        self.0.call(&operation, || Context::set_limit(limit, bytes))
    }

    /// Says whether the device has been found to have faulted. This asks the driver nothing.
    ///
    /// # Errors
    ///
    /// [`Error::Unhealthy`](crate::Error::Unhealthy), with the first cause.
    pub fn check_health(&self) -> Result<()> {
        self.0.check_health(&Operation::new("checking health"))
    }

    /// Makes the device current on this thread, for other libraries; kernelbind never needs it.
    /// Whatever was current before is restored when the guard is dropped. The driver keeps a
    /// stack, so guards that are dropped out of order each take off the latest.
    pub fn make_current(&self) -> Result<CurrentDevice> {
        const OPERATION: Operation = Operation::new("making a device current");
        self.0.check(&OPERATION)?;
        Ok(CurrentDevice {
            _entered: self
                .0
                .context
                .push()
                .map_err(|cause| self.0.blame(&OPERATION, cause))?,
        })
    }
}

impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        ptr::eq(self.0, other.0)
    }
}

impl Eq for Device {}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Device")
            .field("ordinal", &self.ordinal())
            .field("name", &self.name())
            .finish()
    }
}

impl fmt::Debug for CurrentDevice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CurrentDevice").finish_non_exhaustive()
    }
}
