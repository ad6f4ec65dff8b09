//! Diverts a thread's operations from their streams to a graph.
//!
//! Nothing is queued and no access tracker changes, since captured work has not run. The driver knows of no
//! capture either, so frees, queries and first launches go on as usual.

use std::cell::Cell;
use std::ffi::c_void;
use std::mem;
use std::ptr::NonNull;
use std::sync::Arc;

use super::callback::Recurring;
use super::thread::{self, Place};
use super::{Access, StreamRef, check_memory};
use crate::driver::{self, CaptureMode, Function, Geometry, Transfer};
use crate::error::{Error, Operation, Result, fail};
use crate::order::StreamIndex;
use crate::sync::lock;

/// What a node does.
pub enum Work<'a> {
    Empty,
    Kernel(KernelWork<'a>),
    Transfer(Transfer),
    Host(Arc<Recurring>),
    /// What the driver captured of foreign code.
    Foreign(driver::Graph),
}

pub struct KernelWork<'a> {
    /// Tells one declaration from another.
    pub declaration: usize,
    pub function: Function,
    /// `None` for a launch of no threads.
    pub geometry: Option<&'a Geometry>,
    /// One value of the right type for each parameter.
    pub params: &'a mut [*mut c_void],
    /// Whether it may touch memory that its accesses do not list.
    pub is_opaque: bool,
}

/// An operation that has passed its checks.
pub struct Step<'a, 'w> {
    pub queue: &'a StreamRef,
    pub operation: &'a Operation,
    pub accesses: &'a [Access<'a>],
    /// Borrowed, because copying it would take a fifth of a node's update.
    pub work: &'a mut Work<'w>,
}

impl Step<'_, '_> {
    pub fn index(&self) -> StreamIndex {
        self.queue.index()
    }
}

/// Where diverted operations go.
pub trait Sink {
    fn add(&mut self, step: Step<'_, '_>) -> Result<()>;

    fn mode(&self) -> CaptureMode {
        CaptureMode::default()
    }
}

thread_local! {
    static SINK: Cell<Option<NonNull<dyn Sink>>> = const { Cell::new(None) };
}

/// Puts back the sink that was there before.
struct Restore(Option<NonNull<dyn Sink>>);

impl Drop for Restore {
    #[inline]
    fn drop(&mut self) {
        SINK.set(self.0);
    }
}

#[inline]
pub fn is_active() -> bool {
    thread::is_in(Place::Capture)
}

/// Runs `code` with its operations going to `sink`. This thread may call the driver.
#[inline]
pub fn divert<R>(sink: &mut (dyn Sink + '_), code: impl FnOnce() -> R) -> R {
    // SAFETY: the guard is dropped before the borrow ends.
    let _diverted = unsafe { Diverted::new(sink) };
    code()
}

/// Puts back the sink and the place. Its ends are not generic, so that they reach the
/// thread-locals without a call.
struct Diverted(Option<NonNull<dyn Sink>>, Place);

impl Diverted {
    unsafe fn new(sink: &mut (dyn Sink + '_)) -> Self {
        // SAFETY: only the lifetime changes, and the pointer is withdrawn at the drop.
        let sink =
            unsafe { mem::transmute::<NonNull<dyn Sink + '_>, NonNull<dyn Sink>>(sink.into()) };
        Self(SINK.replace(Some(sink)), thread::move_to(Place::Capture))
    }
}

impl Drop for Diverted {
    fn drop(&mut self) {
        SINK.set(self.0);
        thread::move_to(self.1);
    }
}

/// Runs operations at once, in the middle of a capture.
pub fn suspend<R>(code: impl FnOnce() -> R) -> R {
    thread::within(Place::Outside, code)
}

#[inline]
fn with_sink<R>(operation: &Operation, code: impl FnOnce(&mut dyn Sink) -> Result<R>) -> Result<R> {
    let taken = Restore(SINK.take());
    let Some(mut sink) = taken.0 else {
        return fail(Error::Reentry {
            operation: *operation,
        });
    };
    // SAFETY: `divert` holds the borrow, and nothing else has the pointer while it is taken.
    code(unsafe { sink.as_mut() })
}

/// Checks an operation as a preflight would, and adds it to the capture, which is active.
///
/// # Safety
///
/// Doing `work` is sound whenever the memory of `accesses` is valid and free of conflicting uses.
#[inline]
pub unsafe fn add<'a>(
    queue: &'a StreamRef,
    operation: &'a Operation,
    accesses: &'a [Access<'a>],
    work: &mut Work<'_>,
) -> Result<()> {
    queue.device.check(operation)?;
    check_memory(queue.device, operation, accesses)?;
    with_sink(operation, |sink| {
        sink.add(Step {
            queue,
            operation,
            accesses,
            work,
        })
    })
}

/// Has the driver capture what `enqueue` queues, and adds that as one node.
///
/// A library may hold the handle of an open stream, so that one is captured itself. Any other,
/// and the legacy stream, which cannot be, has a stand-in.
pub fn add_foreign<R>(
    queue: &StreamRef,
    operation: &Operation,
    accesses: &[Access<'_>],
    enqueue: impl FnOnce(driver::Stream) -> R,
) -> Result<R> {
    /// Cleans up even if `enqueue` panics.
    struct Captured {
        stream: driver::Stream,
        is_stand_in: bool,
        is_capturing: bool,
    }

    impl Drop for Captured {
        fn drop(&mut self) {
            // SAFETY: the graph and the stand-in were made here, and are not used again.
            unsafe {
                if self.is_capturing {
                    let _ = self.stream.end_capture().and_then(|graph| graph.destroy());
                }
                if self.is_stand_in {
                    let _ = self.stream.destroy();
                }
            }
        }
    }

    let (device, mode) = (queue.device, with_sink(operation, |sink| Ok(sink.mode()))?);
    let is_stand_in = !queue.is_open() || queue.is_legacy();
    if !is_stand_in {
        suspend(|| queue.check(operation))?;
    }
    let (result, graph) = device.call(operation, || {
        // No other thread may record an event there meanwhile, or need one.
        let mut state = (!is_stand_in).then(|| lock(&queue.slot.state));
        state.iter_mut().try_for_each(|state| state.flush())?;
        let stream = if is_stand_in {
            driver::Stream::create(false, 0)?
        } else {
            queue.stream
        };
        let mut captured = Captured {
            stream,
            is_stand_in,
            is_capturing: false,
        };
        stream.begin_capture(mode)?;
        captured.is_capturing = true;
        let result = enqueue(stream);
        let graph = stream.end_capture()?;
        captured.is_capturing = false;
        Ok((result, graph))
    })?;
    // SAFETY: whoever queued the work answers for it.
    let added = unsafe { add(queue, operation, accesses, &mut Work::Foreign(graph)) };
    // SAFETY: the node has a copy.
    device.tear_down(|| unsafe { graph.destroy() });
    added.map(|()| result)
}
