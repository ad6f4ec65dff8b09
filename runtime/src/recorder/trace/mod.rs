//! Says what each operation is and why it waits: to `tracing`, to NVTX and to a timeline.
//!
//! `off.rs` takes this module's place without the `trace` feature.

mod notes;
pub mod timing;

use std::marker::PhantomData;
use std::panic::Location;
use std::sync::Arc;

pub use notes::{Note, Wait};
pub use timing::is_timing;

use super::Outcome;
use super::thread::{self, THREAD};
use crate::device::{SendCause, StreamRef};
use crate::error::Operation;
use crate::order::{Access, Submitted};

/// Lasts as long as a public call.
pub struct Site {
    is_outermost: bool,
    _this_thread: PhantomData<*const ()>,
}

/// Notes the caller's place in the program, unless this is within another call.
#[track_caller]
pub fn called() -> Site {
    let caller = Location::caller();
    let outer = THREAD.with(|thread| thread.site.replace(thread.site.get().or(Some(caller))));
    Site {
        is_outermost: outer.is_none(),
        _this_thread: PhantomData,
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        if self.is_outermost {
            THREAD.with(|thread| thread.site.set(None));
        }
    }
}

/// Lasts while an operation's work is being queued, under its stream's lock.
pub struct Traced {
    _timer: Option<timing::Timer>,
}

/// Reports an operation whose waits have been queued.
pub fn begin(
    stream: &StreamRef,
    operation: &Operation,
    accesses: &[Access<'_>],
    submitted: &Submitted<'_>,
) -> Traced {
    let site = THREAD.with(|thread| thread.site.get());
    let note = Arc::new(Note::new(submitted.stamp, *operation, site, accesses));
    let waits = Vec::from_iter(submitted.waits.iter().map(|&need| note.explain(need)));
    notes::keep(&note);
    // A subscriber is the user's code, and the stream is locked.
    thread::in_commit(|| report(&note, &waits));
    nvtx::range_push!("{}", operation.to_string().replace('\0', " "));
    Traced {
        _timer: timing::start(stream, note, waits),
    }
}

impl Drop for Traced {
    fn drop(&mut self) {
        nvtx::range_pop!();
    }
}

/// Reports a batch that has just been sent.
pub fn batch(stream: &StreamRef, operations: usize, cause: SendCause, outcome: Outcome) {
    let stream = stream.index();
    thread::in_commit(|| {
        tracing::debug!(
            target: "kernelbind::batch",
            stream,
            operations,
            "stream {stream} sent a batch of {operations} operations {cause}: {outcome}"
        );
    });
}

fn report(note: &Note, waits: &[Wait]) {
    for wait in waits {
        let (earlier, conflict) = (wait.earlier.as_deref(), wait.conflict.as_ref());
        tracing::debug!(
            target: "kernelbind::wait",
            stream = note.stamp.stream,
            operation = %note.operation,
            site = note.site.map(display),
            argument = conflict.map(|conflict| conflict.argument),
            bytes = conflict.map(|conflict| debug(&conflict.bytes)),
            earlier_stream = wait.need.stream,
            earlier_operation = earlier.map(|earlier| display(earlier.operation)),
            earlier_site = earlier.and_then(|earlier| earlier.site).map(display),
            earlier_argument = conflict.map(|conflict| conflict.earlier_argument),
            "{note} waits for {wait}"
        );
    }
    tracing::trace!(
        target: "kernelbind::operation",
        stream = note.stamp.stream,
        operation = %note.operation,
        site = note.site.map(display),
        uses = note.uses(),
        "{note}"
    );
}
