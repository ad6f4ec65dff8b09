//! Devices and their primary contexts.

use std::ffi::{CStr, c_int};
use std::marker::PhantomData;

use super::{DriverError, Result, call, handle, relaxed};

/// A `CUdevice`. Its methods need no context.
#[derive(Clone, Copy, Debug)]
pub struct Gpu(pub c_int);

/// Values of `CUdevice_attribute`.
#[derive(Clone, Copy)]
pub enum DeviceAttribute {
    MaxThreadsPerBlock = 1,
    MaxBlockX = 2,
    MaxBlockY = 3,
    MaxBlockZ = 4,
    MaxGridX = 5,
    MaxGridY = 6,
    MaxGridZ = 7,
    WarpSize = 10,
    Multiprocessors = 16,
    L2CacheSize = 38,
    MaxThreadsPerMultiprocessor = 39,
    CopyEngines = 40,
    CapabilityMajor = 75,
    CapabilityMinor = 76,
    PageableMemoryAccess = 88,
    MaxSharedOptIn = 97,
    UsesHostPageTables = 100,
}

/// A size that a device sets aside for all kernels. See [`Device::set_limit`](crate::Device::set_limit).
///
/// ```
/// use kernelbind::Limit;
///
/// # let device = kernelbind::Device::new(0)?;
/// device.set_limit(Limit::Heap, 64 << 20)?; // for `malloc` in kernels
/// assert_eq!(device.limit(Limit::Heap)?, 64 << 20);
/// # Ok::<(), kernelbind::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Limit {
    /// The bytes of each thread's stack. A kernel that recurses may need more than the default.
    Stack = 0,
    /// The bytes of the buffer that holds the output of `printf` until the host waits.
    PrintfBuffer = 1,
    /// The bytes that `malloc` and `new` in kernels allocate from.
    Heap = 2,
}

impl Gpu {
    /// The newest CUDA version that the driver supports, as major and minor.
    pub fn driver_version() -> Result<(u32, u32)> {
        let mut version = 0;
        // SAFETY: the out-pointer is valid.
        unsafe { call!(cuDriverGetVersion(&mut version)) }?;
        Ok((version as u32 / 1000, version as u32 % 1000 / 10))
    }

    pub fn count() -> Result<usize> {
        let mut count = 0;
        // SAFETY: the out-pointer is valid.
        unsafe { call!(cuDeviceGetCount(&mut count)) }.map(|()| count as usize)
    }

    pub fn get(ordinal: usize) -> Result<Self> {
        let mut gpu = 0;
        // SAFETY: the out-pointer is valid.
        unsafe { call!(cuDeviceGet(&mut gpu, ordinal as c_int)) }.map(|()| Self(gpu))
    }

    pub fn name(self) -> Result<String> {
        let mut name = [0u8; 256];
        // SAFETY: the driver writes no more than the length given.
        unsafe {
            call!(cuDeviceGetName(
                name.as_mut_ptr().cast(),
                name.len() as c_int - 1,
                self.0
            ))
        }?;
        Ok(CStr::from_bytes_until_nul(&name)
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned())
    }

    pub fn attribute(self, attribute: DeviceAttribute) -> Result<u32> {
        let mut value = 0;
        // SAFETY: the out-pointer is valid.
        unsafe { call!(cuDeviceGetAttribute(&mut value, attribute as u32, self.0)) }
            .map(|()| value as u32)
    }

    /// The context that the CUDA runtime and most libraries share. We never release it.
    pub fn primary_context(self) -> Result<Context> {
        let mut context = Context(0);
        // SAFETY: the out-pointer is valid.
        unsafe { call!(cuDevicePrimaryCtxRetain(&mut context, self.0)) }.map(|()| context)
    }
}

handle! {
    /// A `CUcontext`.
    Context
}

/// Keeps a context current on this thread.
pub struct Entered {
    pushed: bool,
    _this_thread: PhantomData<*const ()>,
}

impl Context {
    /// Makes this context current. Another that was current is restored when the guard drops.
    ///
    /// The driver is asked every time, since other libraries change the context without telling us.
    #[inline]
    pub fn enter(self) -> Result<Entered> {
        let mut current = Self(0);
        // SAFETY: the out-pointer is valid.
        unsafe { call!(cuCtxGetCurrent(&mut current)) }?;
        if current != self {
            if current != Self(0) {
                return self.push();
            }
            // SAFETY: a retained context stays valid.
            unsafe { call!(cuCtxSetCurrent(self)) }?;
        }
        Ok(Entered {
            pushed: false,
            _this_thread: PhantomData,
        })
    }

    /// Waits for all work in the current context.
    pub fn synchronize() -> Result<()> {
        // SAFETY: the call takes no arguments.
        unsafe { relaxed!(cuCtxSynchronize()) }
    }

    /// A limit of the current context, in bytes.
    pub fn limit(limit: Limit) -> Result<usize> {
        let mut bytes = 0;
        // SAFETY: the out-pointer is valid.
        unsafe { call!(cuCtxGetLimit(&mut bytes, limit as u32)) }.map(|()| bytes)
    }

    pub fn set_limit(limit: Limit, bytes: usize) -> Result<()> {
        // SAFETY: the call takes only numbers.
        unsafe { relaxed!(cuCtxSetLimit(limit as u32, bytes)) }
    }

    /// The number of its device. It need not be current.
    pub fn ordinal(self) -> Result<usize> {
        let (_current, mut ordinal) = (self.push()?, 0);
        // SAFETY: the out-pointer is valid.
        unsafe { call!(cuCtxGetDevice(&mut ordinal)) }.map(|()| ordinal as usize)
    }

    /// Like [`enter`](Self::enter), but restores even the absence of a context.
    pub fn push(self) -> Result<Entered> {
        // SAFETY: a retained context stays valid.
        unsafe { call!(cuCtxPushCurrent_v2(self)) }.map(|()| Entered {
            pushed: true,
            _this_thread: PhantomData,
        })
    }

    /// Makes a call that names a created stream or event, entering this context only if it must.
    ///
    /// Such a handle knows its context. The driver either uses that or refuses the call.
    #[inline]
    pub fn on_demand<R>(self, mut call: impl FnMut() -> Result<R>) -> Result<R> {
        call().or_else(|error| self.retry(error, call))
    }

    /// What [`on_demand`](Self::on_demand) does once `call` has given `error`.
    #[cold]
    #[inline(never)]
    pub fn retry<R>(self, error: DriverError, mut call: impl FnMut() -> Result<R>) -> Result<R> {
        if !matches!(
            error.code(),
            DriverError::INVALID_CONTEXT | DriverError::INVALID_HANDLE
        ) {
            return Err(error);
        }
        let _context = self.enter()?;
        call()
    }
}

impl Drop for Entered {
    #[inline]
    fn drop(&mut self) {
        if self.pushed {
            // SAFETY: the out-pointer is valid. On failure there is nothing else to restore.
            let _ = unsafe { call!(cuCtxPopCurrent_v2(&mut Context(0))) };
        }
    }
}
