//! The user's code on the driver's thread.

use std::any::Any;
use std::ffi::c_void;
use std::mem;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, Mutex};

use super::thread;
use crate::driver;
use crate::error::{Error, Operation, Result};
use crate::sync::lock;

/// The first panic of a stream's callbacks that has not been reported yet.
#[derive(Default)]
pub struct Panics(Mutex<Option<String>>);

impl Panics {
    pub fn report(&self, operation: Operation) -> Result<()> {
        lock(&self.0).take().map_or(Ok(()), |message| {
            Err(Error::CallbackPanicked { operation, message })
        })
    }

    /// Runs the user's code on the driver's thread, and keeps its panic.
    fn catch(&self, code: impl FnOnce()) {
        thread::in_callback(|| {
            if let Err(payload) = panic::catch_unwind(AssertUnwindSafe(code)) {
                let message = message(payload);
                lock(&self.0).get_or_insert(message);
            }
        });
    }
}

/// The text of a panic.
pub fn message(payload: Box<dyn Any + Send>) -> String {
    let text = payload
        .downcast_ref::<String>()
        .map(String::as_str)
        .or(payload.downcast_ref().copied());
    let message = text.unwrap_or("(not a text)").into();
    // The payload's own drop may panic too, and nothing may unwind into the driver.
    if let Err(second) = panic::catch_unwind(AssertUnwindSafe(|| drop(payload))) {
        mem::forget(second);
    }
    message
}

/// A callback that is yet to be queued or captured.
pub struct Callback {
    pub code: Code,
    /// Those of its stream.
    pub panics: Arc<Panics>,
}

pub enum Code {
    Once(Box<dyn FnOnce() + Send>),
    Repeatable(Box<dyn FnMut() + Send>),
}

impl Callback {
    pub(super) fn is_repeatable(&self) -> bool {
        matches!(self.code, Code::Repeatable(_))
    }

    /// Takes the callback and gives it to the driver. If the driver refuses, it is put back.
    pub(super) fn enqueue(place: &mut Option<Self>, stream: driver::Stream) -> driver::Result<()> {
        let callback = place.take().expect("a callback is queued once");
        let data = Box::into_raw(Box::new(callback));
        // SAFETY: `run` takes the box over, and the code is `Send` and borrows nothing.
        let queued = unsafe { stream.call_host(Self::run, data.cast()) };
        if queued.is_err() {
            // SAFETY: the driver has not kept the pointer, so the box is still ours.
            *place = Some(*unsafe { Box::from_raw(data) });
        }
        queued
    }

    /// # Safety
    ///
    /// `data` is a leaked `Box<Callback>`, and this is its only use.
    unsafe extern "system" fn run(data: *mut c_void) {
        // SAFETY: the pointer came from a box, which nobody else will take back.
        let Self { code, panics } = *unsafe { Box::from_raw(data.cast::<Self>()) };
        panics.catch(|| match code {
            Code::Once(code) => code(),
            Code::Repeatable(mut code) => code(),
        });
    }
}

/// A callback in a graph.
pub struct Recurring {
    code: Mutex<Box<dyn FnMut() + Send>>,
    /// Those of the stream that the graph was last launched on.
    pub panics: Mutex<Arc<Panics>>,
}

impl Recurring {
    pub fn new(code: Box<dyn FnMut() + Send>) -> Arc<Self> {
        Arc::new(Self {
            code: Mutex::new(code),
            panics: Mutex::default(),
        })
    }

    /// # Safety
    ///
    /// `data` points to a `Recurring` that lives until this returns.
    pub unsafe extern "system" fn run(data: *mut c_void) {
        // SAFETY: the `Recurring` outlives this call, and is only ever shared.
        let this = unsafe { &*data.cast::<Self>() };
        let panics = Arc::clone(&lock(&this.panics));
        panics.catch(|| lock(&this.code)());
    }
}
