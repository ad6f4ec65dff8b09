//! Points in a stream: to poll, wait for, await, order after, or time.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use super::Stream;
use crate::device::{DeviceState, Stopwatch};
use crate::driver;
use crate::error::{Error, Operation, Result};
use crate::order::{Access, Stamp};
use crate::recorder::{self, Work, host, trace};

const RECORD: Operation = Operation::new("recording an event");
pub(super) const WAIT: Operation = Operation::new("waiting for an event");

/// The end of all work that a stream had queued when the event was made.
///
/// Buffers need no events: the recorder orders their uses. An event is for the host to poll, wait
/// for or `.await` on any executor, for timing, and for order that no buffer shows.
///
/// ```
/// # let stream = kernelbind::Device::new(0)?.new_stream()?;
/// let start = stream.timed_event()?;
/// let _x = stream.zeros::<f32>(1 << 20)?;
/// let end = stream.timed_event()?;
/// end.wait()?; // or `.await`
/// assert!(start.is_done()?);
/// println!("{:?}", end.elapsed_since(&start)?);
/// # Ok::<(), kernelbind::Error>(())
/// ```
#[derive(Clone)]
pub struct Event {
    pub(super) stamp: Stamp,
    device: &'static DeviceState,
    timer: Option<Arc<Stopwatch>>,
}

impl Stream {
    /// Marks the end of the work queued so far.
    #[track_caller]
    pub fn event(&self) -> Result<Event> {
        let _site = trace::called();
        self.mark(&RECORD, &[])
    }

    /// Like [`event`](Self::event), and notes the time at which the device gets there.
    #[track_caller]
    pub fn timed_event(&self) -> Result<Event> {
        let _site = trace::called();
        let device = self.inner.device;
        let timer = device.call(&RECORD, || Stopwatch::new(device))?;
        let event = self.record_event(&RECORD, &[], timer.event)?;
        Ok(Event {
            timer: Some(Arc::new(timer)),
            ..event
        })
    }

    /// Orders the stream as for work that makes `accesses`, and returns that point.
    pub(crate) fn mark(&self, operation: &Operation, accesses: &[Access<'_>]) -> Result<Event> {
        // SAFETY: a mark does nothing.
        unsafe { self.point(operation, accesses, Work::Mark) }
    }

    /// Like [`mark`](Self::mark), and records the driver's `event` there.
    pub(crate) fn record_event(
        &self,
        operation: &Operation,
        accesses: &[Access<'_>],
        event: driver::Event,
    ) -> Result<Event> {
        // SAFETY: recording an event touches no memory.
        unsafe { self.point(operation, accesses, Work::RecordEvent(event)) }
    }

    /// Like [`mark`](Self::mark), and waits for the driver's `event` there.
    pub(crate) fn wait_event(
        &self,
        operation: &Operation,
        accesses: &[Access<'_>],
        event: driver::Event,
    ) -> Result<Event> {
        // SAFETY: waiting for an event touches no memory.
        unsafe { self.point(operation, accesses, Work::WaitEvent(event)) }
    }

    /// # Safety
    ///
    /// As for [`recorder::perform`].
    unsafe fn point(
        &self,
        operation: &Operation,
        accesses: &[Access<'_>],
        mut work: Work<'_>,
    ) -> Result<Event> {
        // SAFETY: the caller has vouched for the work.
        let stamp = unsafe { recorder::perform(&self.inner, operation, accesses, &mut work) }?;
        Ok(Event {
            stamp: stamp.expect("a point in a stream is never captured or skipped"),
            device: self.inner.device,
            timer: None,
        })
    }

    /// Makes this stream's later work wait for `event`, which may be of any device. The host goes on.
    ///
    /// ```
    /// # let device = kernelbind::Device::new(0)?;
    /// # let stream = device.new_stream()?;
    /// let other = device.new_stream()?;
    /// let event = other.event()?;
    /// stream.wait_for(&event)?;
    /// stream.synchronize()?;
    /// assert!(event.is_done()?);
    /// # Ok::<(), kernelbind::Error>(())
    /// ```
    #[track_caller]
    pub fn wait_for(&self, event: &Event) -> Result<()> {
        let _site = trace::called();
        event.device.check_health(&WAIT)?;
        // SAFETY: a wait touches no memory.
        unsafe { self.point(&WAIT, &[], Work::WaitFor(event.stamp)) }.map(drop)
    }
}

impl Event {
    /// Whether the work is done. This does not block.
    ///
    /// # Errors
    ///
    /// If the device has faulted.
    pub fn is_done(&self) -> Result<bool> {
        host::poll(self.stamp, &WAIT)
    }

    /// Blocks until the work is done.
    ///
    /// # Errors
    ///
    /// If the device has faulted.
    pub fn wait(&self) -> Result<()> {
        host::wait(self.stamp, &WAIT)
    }

    /// Waits for both events, and returns the time on the device from `earlier` to this one.
    ///
    /// # Errors
    ///
    /// Unless both are timed events of one device, and `earlier` was reached no later.
    pub fn elapsed_since(&self, earlier: &Self) -> Result<Duration> {
        const OPERATION: Operation = Operation::new("timing events");
        self.device.expect(&OPERATION, "earlier", earlier.device)?;
        let (Some(end), Some(start)) = (&self.timer, &earlier.timer) else {
            return Err(Error::Timing {
                reason: "one keeps no time; make both with `timed_event`",
            });
        };
        earlier.wait().and_then(|()| self.wait())?;
        let milliseconds = self
            .device
            .call(&OPERATION, || end.event.milliseconds_since(start.event))?;
        Duration::try_from_secs_f64(f64::from(milliseconds) / 1e3).map_err(|_| Error::Timing {
            reason: "`earlier` was reached later; swap the two",
        })
    }
}

impl fmt::Debug for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Event")
            .field("device", &self.device.ordinal)
            .field("timed", &self.timer.is_some())
            .finish()
    }
}
