//! Recording foreign work, and making sure that it is recorded in the end.

use std::mem::ManuallyDrop;

use crate::device::DeviceState;
use crate::device::background::DESTROYER;
use crate::driver::DriverError;
use crate::error::{Error, Operation, Result};
use crate::graph::{Resources, with_accesses};
use crate::recorder::thread;
use crate::stream::{Event, Stream};

const ABANDON: Operation = Operation::new("ending a hand-off");

/// Orders the stream's later work after every use of `resources` that conflicts, and their later
/// uses after its earlier work.
pub fn fence(
    stream: &Stream,
    operation: &Operation,
    resources: &mut impl Resources,
) -> Result<Event> {
    with_accesses(resources, |accesses| stream.mark(operation, accesses))
}

/// Resources that foreign code uses on a stream. A drop fences that stream before it lets them go.
pub struct Shared<R: Resources + Send + 'static> {
    /// `None` once there is nothing left to fence.
    pub stream: Option<Stream>,
    resources: Option<R>,
}

impl<R: Resources + Send + 'static> Shared<R> {
    pub fn new(stream: Option<Stream>, resources: R) -> Self {
        Self {
            stream,
            resources: Some(resources),
        }
    }

    pub fn get(&self) -> &R {
        self.resources
            .as_ref()
            .expect("they are taken only at the end")
    }

    pub fn get_mut(&mut self) -> &mut R {
        self.resources
            .as_mut()
            .expect("they are taken only at the end")
    }

    /// The resources, with no fence.
    pub fn into_inner(mut self) -> R {
        self.resources
            .take()
            .expect("they are taken only at the end")
    }
}

impl<R: Resources + Send + 'static> Drop for Shared<R> {
    fn drop(&mut self) {
        let (Some(stream), Some(resources)) = (self.stream.take(), self.resources.take()) else {
            return;
        };
        let mut resources = ManuallyDrop::new(Some(resources));
        let mut attempt = move || {
            let Some(held) = &mut *resources else {
                return true;
            };
            let fenced = match fence(&stream, &ABANDON, held) {
                // The legacy stream takes turns with every thread's own.
                Err(Error::WrongThread { .. }) => stream
                    .device()
                    .legacy_stream()
                    .and_then(|legacy| fence(&legacy, &ABANDON, held)),
                result => result,
            };
            match fenced {
                Ok(_) => *resources = None,
                Err(Error::ForeignCapture { .. }) => return false,
                // The resources are leaked.
                Err(error) => give_up(stream.inner.device, &error),
            }
            true
        };
        if thread::check(&ABANDON).is_err() || !thread::outside_capture(&mut attempt) {
            DESTROYER.repeat(attempt);
        }
    }
}

/// Marks the device as unhealthy, since foreign work is now beyond ordering.
pub fn give_up(device: &DeviceState, error: &Error) {
    let unknown = DriverError::unknown("a hand-off's last fence");
    device.fail(error.driver_error().unwrap_or(unknown));
}
