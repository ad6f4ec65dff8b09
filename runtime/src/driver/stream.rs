//! Streams and events.

use std::ffi::c_void;
use std::ops::RangeInclusive;

use super::capture::relaxed as relax;
use super::{Context, DriverError, Result, call, handle, optional, relaxed};

const STREAM_NON_BLOCKING: u32 = 1;
const EVENT_DISABLE_TIMING: u32 = 2;

pub type HostFunction = unsafe extern "system" fn(*mut c_void);

/// Values of `CUstreamWaitValue_flags`.
#[derive(Clone, Copy)]
pub enum ValueTest {
    Reaches = 0,
    Equals = 1,
    HasAnyBit = 2,
}

handle! {
    /// A `CUstream`. Whoever destroys one makes sure that no copy of it is used afterwards.
    Stream
}

handle! {
    /// A `CUevent`.
    Event
}

impl Stream {
    /// These two mean a stream of the current context, and the second one of the calling thread.
    pub const LEGACY: Self = Self(1);
    pub const PER_THREAD: Self = Self(2);

    pub fn create(blocking: bool, priority: i32) -> Result<Self> {
        let (mut stream, flags) = (Self(0), if blocking { 0 } else { STREAM_NON_BLOCKING });
        // SAFETY: the out-pointer is valid.
        unsafe { call!(cuStreamCreateWithPriority(&mut stream, flags, priority)) }.map(|()| stream)
    }

    /// From the most urgent to the least.
    pub fn priorities() -> Result<RangeInclusive<i32>> {
        let (mut least, mut greatest) = (0, 0);
        // SAFETY: the out-pointers are valid.
        unsafe { call!(cuCtxGetStreamPriorityRange(&mut least, &mut greatest)) }
            .map(|()| greatest..=least)
    }

    pub fn priority(self) -> Result<i32> {
        let mut priority = 0;
        // SAFETY: the handle is live and the out-pointer is valid.
        unsafe { call!(cuStreamGetPriority(self, &mut priority)) }.map(|()| priority)
    }

    pub fn context(self) -> Result<Context> {
        let mut context = Context(0);
        // SAFETY: the handle is live and the out-pointer is valid.
        unsafe { call!(cuStreamGetCtx(self, &mut context)) }.map(|()| context)
    }

    pub fn is_blocking(self) -> Result<bool> {
        let mut flags = 0;
        // SAFETY: the handle is live and the out-pointer is valid.
        unsafe { call!(cuStreamGetFlags(self, &mut flags)) }
            .map(|()| flags & STREAM_NON_BLOCKING == 0)
    }

    pub fn is_idle(self) -> Result<bool> {
        // SAFETY: the handle is live.
        DriverError::readiness(unsafe { relaxed!(cuStreamQuery(self)) })
    }

    /// # Safety
    ///
    /// `address` is that of a word which stays valid until the stream has got this far.
    pub unsafe fn write_value(self, address: u64, value: u32) -> Result<()> {
        // SAFETY: the caller keeps the word valid until it has been written.
        unsafe { call!(cuStreamWriteValue32_v2(self, address, value, 0)) }
    }

    /// # Safety
    ///
    /// As for [`write_value`](Self::write_value).
    pub unsafe fn wait_value(self, address: u64, value: u32, test: ValueTest) -> Result<()> {
        // SAFETY: the caller keeps the word valid until the wait is over.
        unsafe { call!(cuStreamWaitValue32_v2(self, address, value, test as u32)) }
    }

    /// # Safety
    ///
    /// `function` may be called once with `data`, on any thread, at any later time.
    pub unsafe fn call_host(self, function: HostFunction, data: *mut c_void) -> Result<()> {
        // SAFETY: the caller allows the one call that the driver makes.
        unsafe { call!(cuLaunchHostFunc(self, function, data)) }
    }

    /// Returns at once. Queued work still runs.
    ///
    /// # Safety
    ///
    /// No copy of the handle is used afterwards.
    pub unsafe fn destroy(self) -> Result<()> {
        // SAFETY: the handle is live until this call.
        unsafe { call!(cuStreamDestroy_v2(self)) }
    }

    pub fn synchronize(self) -> Result<()> {
        // SAFETY: the handle is live.
        unsafe { relaxed!(cuStreamSynchronize(self)) }
    }

    #[inline]
    pub fn wait(self, event: Event) -> Result<()> {
        // SAFETY: both handles are live.
        unsafe { call!(cuStreamWaitEvent(self, event, 0)) }
    }

    #[inline]
    pub fn record(self, event: Event) -> Result<()> {
        // SAFETY: both handles are live.
        unsafe { call!(cuEventRecord(event, self)) }
    }
}

impl Event {
    pub fn create(timed: bool) -> Result<Self> {
        let (mut event, flags) = (Self(0), if timed { 0 } else { EVENT_DISABLE_TIMING });
        // SAFETY: the out-pointer is valid.
        unsafe { call!(cuEventCreate(&mut event, flags)) }.map(|()| event)
    }

    /// # Safety
    ///
    /// No copy of the handle is used afterwards.
    #[cfg_attr(
        not(feature = "arrow"),
        allow(dead_code, reason = "all other events are pooled")
    )]
    pub unsafe fn destroy(self) -> Result<()> {
        // SAFETY: the handle is live until this call.
        unsafe { call!(cuEventDestroy_v2(self)) }
    }

    pub fn is_done(self) -> Result<bool> {
        // SAFETY: the handle is live.
        DriverError::readiness(unsafe { relaxed!(cuEventQuery(self)) })
    }

    pub fn synchronize(self) -> Result<()> {
        // SAFETY: the handle is live.
        unsafe { relaxed!(cuEventSynchronize(self)) }
    }

    pub fn milliseconds_since(self, start: Self) -> Result<f32> {
        let mut elapsed = 0.0;
        // CUDA 13's header names only the second version, which came with CUDA 12.8.
        // SAFETY: the handles are live and the out-pointer is valid.
        relax(|| unsafe {
            match optional!(cuEventElapsedTime_v2(&mut elapsed, start, self)) {
                Err(error) if error.code() == DriverError::NEEDS_NEWER_DRIVER => {
                    call!(cuEventElapsedTime(&mut elapsed, start, self))
                }
                result => result,
            }
        })?;
        Ok(elapsed)
    }
}
