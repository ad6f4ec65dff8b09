//! Making streams, and waiting for them.

use std::cell::RefCell;
use std::fmt;
use std::ops::RangeInclusive;
use std::sync::{Arc, Mutex, Weak};

use super::Device;
use crate::device::{Ownership, PerDevice, Registration, StreamRef};
use crate::driver;
use crate::error::{Error, Operation, Result};
use crate::recorder::callback::Panics;
use crate::recorder::{BatchCounters, blame, host, thread};
use crate::sync::lock;

const CREATE: Operation = Operation::new("creating a stream");
const QUERY: Operation = Operation::new("querying a stream");

/// A queue of work on a device.
///
/// Work on one stream runs in order. Work on different streams overlaps, except that operations
/// which use the same bytes, one of them writing, run in the order they were queued.
///
/// A clone is the same stream, and threads may share one. Dropping the last handle does not wait,
/// and queued work still runs.
///
/// ```
/// # use kernelbind_docs::saxpy;
/// # let device = kernelbind::Device::new(0)?;
/// let (first, second) = (device.new_stream()?, device.new_stream()?);
/// let (x, mut y) = (first.upload(&[1.0, 2.0])?, second.zeros(2)?);
/// saxpy::launch(&second, (2, 3.0, &x, &mut y))?; // follows the upload, with no event written
/// assert_eq!(first.download(&y)?, [3.0, 6.0]);
/// # Ok::<(), kernelbind::Error>(())
/// ```
pub struct Stream {
    pub(crate) inner: StreamRef,
    pub(super) shared: Arc<Shared>,
}

pub(super) struct Shared {
    pub registration: Registration,
    device: Device,
    pub panics: Arc<Panics>,
    counters: Arc<Mutex<BatchCounters>>,
}

/// A thread's default stream on one device.
struct PerThread {
    device: Device,
    stream: Weak<Shared>,
}

impl Drop for PerThread {
    /// Driver 580 deadlocks if a thread ends while its stream has work that follows a
    /// stream-ordered allocation. This runs before the driver's own destructor.
    fn drop(&mut self) {
        let stream = driver::Stream::PER_THREAD;
        self.device.0.tear_down(|| stream.synchronize());
    }
}

/// How to make a stream, for [`Device::new_stream_with`].
///
/// ```
/// # let device = kernelbind::Device::new(0)?;
/// let stream = device.new_stream_with(kernelbind::StreamOptions::new().priority(-1))?;
/// assert_eq!(stream.priority()?, -1);
/// # Ok::<(), kernelbind::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct StreamOptions {
    blocking: bool,
    priority: i32,
    batched: bool,
    no_early_start: bool,
}

impl StreamOptions {
    /// A non-blocking stream of the lowest priority.
    pub fn new() -> Self {
        Self::default()
    }

    /// Whether its work and that of the legacy default stream wait for each other.
    pub fn blocking(self, blocking: bool) -> Self {
        Self { blocking, ..self }
    }

    /// Whether it sends repeating sequences of operations to the GPU as graphs.
    ///
    /// A batched stream gives the results of an ordinary one. It holds its launches, copies and fills
    /// back until [`Stream::flush`], or until something needs one of them. A sequence that it has seen
    /// before then runs as a graph with edges from data, in which only the changed arguments are updated.
    ///
    /// ```
    /// # let device = kernelbind::Device::new(0)?;
    /// let stream = device.new_stream_with(kernelbind::StreamOptions::new().batched(true))?;
    /// let mut rows = stream.zeros::<u32>(64)?;
    /// for step in 0..10 {
    ///     for mut row in rows.chunks_mut(8) {
    ///         stream.fill(&mut row, step)?;
    ///     }
    ///     stream.flush()?;
    /// }
    /// assert_eq!(stream.download(&rows)?, [9; 64]);
    /// assert!(stream.batch_counters().replayed >= 8);
    /// # Ok::<(), kernelbind::Error>(())
    /// ```
    pub fn batched(self, batched: bool) -> Self {
        Self { batched, ..self }
    }

    /// Whether the kernels of a batch may [start early](crate::CaptureOptions::early_start), as they do
    /// by default.
    pub fn early_start(self, early_start: bool) -> Self {
        Self {
            no_early_start: !early_start,
            ..self
        }
    }

    /// One of [`Device::stream_priorities`]. A lower number is more urgent.
    pub fn priority(self, priority: i32) -> Self {
        Self { priority, ..self }
    }
}

impl Device {
    /// Creates a stream that does not synchronise with the legacy default stream.
    pub fn new_stream(&self) -> Result<Stream> {
        self.new_stream_with(StreamOptions::new())
    }

    /// Creates a stream.
    ///
    /// # Errors
    ///
    /// If the device has no such priority, or the stream is to be both blocking and batched.
    pub fn new_stream_with(&self, options: StreamOptions) -> Result<Stream> {
        let StreamOptions {
            blocking,
            priority,
            batched,
            no_early_start,
        } = options;
        if blocking && batched {
            return Err(Error::BatchedAndBlocking {});
        }
        if priority != 0 {
            let (highest, lowest) = self.stream_priorities()?.into_inner();
            if !(highest..=lowest).contains(&priority) {
                return Err(Error::Priority {
                    requested: priority,
                    highest,
                    lowest,
                });
            }
        }
        let stream = self
            .0
            .call(&CREATE, || driver::Stream::create(blocking, priority))?;
        let stream = self.adopt(
            stream,
            Ownership::Owned { blocking, batched },
            &mut Weak::new(),
        );
        if batched {
            stream.start_batching(!no_early_start);
        }
        Ok(stream)
    }

    /// The priorities that a stream can have, from the most urgent to the least.
    pub fn stream_priorities(&self) -> Result<RangeInclusive<i32>> {
        self.0.call(&QUERY, driver::Stream::priorities)
    }

    /// The legacy default stream, which takes turns with all blocking streams.
    pub fn legacy_stream(&self) -> Result<Stream> {
        static LEGACY: PerDevice<Mutex<Weak<Shared>>> = PerDevice::new();
        self.0.check(&CREATE)?;
        Ok(self.adopt(
            driver::Stream::LEGACY,
            Ownership::Borrowed,
            &mut lock(LEGACY.get(self.0)),
        ))
    }

    /// This thread's default stream. Using it on another thread is an error.
    ///
    /// When the thread ends, it waits for this stream's work.
    pub fn per_thread_stream(&self) -> Result<Stream> {
        thread_local! {
            static PER_THREAD: RefCell<Vec<PerThread>> = const { RefCell::new(Vec::new()) };
        }
        self.0.check(&CREATE)?;
        let stream = PER_THREAD.try_with(|streams| {
            let mut streams = streams.borrow_mut();
            let index = streams
                .iter()
                .position(|known| known.device == *self)
                .unwrap_or_else(|| {
                    streams.push(PerThread {
                        device: self.clone(),
                        stream: Weak::new(),
                    });
                    streams.len() - 1
                });
            self.adopt(
                driver::Stream::PER_THREAD,
                Ownership::Borrowed,
                &mut streams[index].stream,
            )
        });
        // The thread is ending, and the legacy stream takes turns with its own.
        stream.or_else(|_| self.legacy_stream())
    }

    /// The handle in `known` if it is still alive, and otherwise a new one for `stream`.
    pub(super) fn adopt(
        &self,
        stream: driver::Stream,
        ownership: Ownership,
        known: &mut Weak<Shared>,
    ) -> Stream {
        let shared = known.upgrade().unwrap_or_else(|| {
            Arc::new(Shared {
                registration: Registration::new(self.0, stream, ownership, blame::is_on()),
                device: self.clone(),
                panics: Arc::default(),
                counters: Arc::default(),
            })
        });
        *known = Arc::downgrade(&shared);
        Stream {
            inner: shared.registration.stream(),
            shared,
        }
    }
}

impl Stream {
    /// The device that it runs on.
    pub fn device(&self) -> &Device {
        &self.shared.device
    }

    /// A handle that only this thread can use.
    pub(crate) fn on_this_thread(&self) -> Self {
        Self {
            inner: self.inner.on_this_thread(),
            ..self.clone()
        }
    }

    pub(crate) fn counters(&self) -> &Arc<Mutex<BatchCounters>> {
        &self.shared.counters
    }

    pub(crate) fn panics(&self) -> &Arc<Panics> {
        &self.shared.panics
    }

    /// Its priority. A lower number is more urgent.
    pub fn priority(&self) -> Result<i32> {
        self.ask(driver::Stream::priority)
    }

    /// Whether it takes turns with the legacy default stream.
    pub fn is_blocking(&self) -> Result<bool> {
        self.ask(driver::Stream::is_blocking)
    }

    fn ask<R>(&self, question: fn(driver::Stream) -> driver::Result<R>) -> Result<R> {
        self.inner.check_thread(&QUERY)?;
        self.inner
            .device
            .call(&QUERY, || question(self.inner.handle))
    }

    /// Whether all work queued so far is done. This does not block. While another thread is in the
    /// middle of queueing work on the stream, the answer is `false`. So it is for a batched stream
    /// with an open batch, which a background thread then sends.
    ///
    /// # Errors
    ///
    /// As for [`synchronize`](Self::synchronize).
    pub fn is_idle(&self) -> Result<bool> {
        thread::check_uncaptured(&QUERY)?;
        self.inner.device.check_health(&QUERY)?;
        let idle = self.inner.is_idle(&QUERY)?;
        self.shared.panics.report(QUERY).map(|()| idle)
    }

    /// Blocks until all work queued so far is done.
    ///
    /// ```
    /// # let stream = kernelbind::Device::new(0)?.new_stream()?;
    /// let _x = stream.zeros::<f32>(1024)?;
    /// stream.synchronize()?;
    /// assert!(stream.is_idle()?);
    /// # Ok::<(), kernelbind::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If that work failed. A panic in one of the stream's host callbacks is reported once.
    pub fn synchronize(&self) -> Result<()> {
        const OPERATION: Operation = Operation::new("synchronize");
        host::synchronize(&self.inner, &OPERATION)?;
        self.shared.panics.report(OPERATION)
    }
}

impl Clone for Stream {
    /// The clone of a capture's handle is not tied to that thread.
    fn clone(&self) -> Self {
        Self {
            inner: self.shared.registration.stream(),
            shared: Arc::clone(&self.shared),
        }
    }
}

impl PartialEq for Stream {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.shared, &other.shared)
    }
}

impl Eq for Stream {}

impl fmt::Debug for Stream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Stream")
            .field("device", &self.device().ordinal())
            .finish_non_exhaustive()
    }
}
