//! Awaiting an event.

use std::pin::Pin;
use std::task::{Context, Poll, Waker};

use super::event::{Event, WAIT};
use crate::device::background::WAKER;
use crate::device::{WatchKey, Watcher};
use crate::error::Result;
use crate::order::Stamp;
use crate::recorder::host;

/// After a fault the task is woken too, and its next poll gives the error.
static AWAITED: Watcher<Waker> = Watcher::new(&WAKER, |waker, _| waker.wake());

/// The future that an [`Event`] turns into. A thread of kernelbind's polls the device for it.
///
/// ```
/// # let stream = kernelbind::Device::new(0)?.new_stream()?;
/// let _x = stream.zeros::<f32>(1024)?;
/// let event = stream.event()?;
/// pollster::block_on(async { (&event).await })?; // any executor will do
/// assert!(event.is_done()?);
/// # Ok::<(), kernelbind::Error>(())
/// ```
#[derive(Debug)]
#[must_use = "a future does nothing until it is awaited"]
pub struct Completion {
    stamp: Stamp,
    /// The entry that the last poll left for its waker.
    entry: Option<WatchKey>,
}

impl IntoFuture for &Event {
    type Output = Result<()>;
    type IntoFuture = Completion;

    fn into_future(self) -> Completion {
        Completion {
            stamp: self.stamp,
            entry: None,
        }
    }
}

impl IntoFuture for Event {
    type Output = Result<()>;
    type IntoFuture = Completion;

    fn into_future(self) -> Completion {
        (&self).into_future()
    }
}

impl Completion {
    fn stop_watching(&mut self) {
        if let Some(entry) = self.entry.take() {
            AWAITED.cancel(entry);
        }
    }
}

impl Future for Completion {
    type Output = Result<()>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<()>> {
        self.stop_watching();
        if host::poll(self.stamp, &WAIT)? {
            return Poll::Ready(Ok(()));
        }
        match AWAITED.watch(self.stamp, context.waker().clone()) {
            Ok(entry) => self.entry = Some(entry),
            // With no thread to be had, the executor has to do the polling.
            Err(waker) => waker.wake(),
        }
        Poll::Pending
    }
}

impl Drop for Completion {
    fn drop(&mut self) {
        self.stop_watching();
    }
}
