//! Says what each operation is and why it waits: to `tracing`, to NVTX and to a timeline.
//!
//! `off.rs` takes this module's place without the `trace` feature.

mod notes;
pub mod timing;

use std::cell::{Cell, RefCell};
use std::marker::PhantomData;
use std::panic::Location;
use std::sync::Arc;

pub use notes::{Note, Wait};

use super::thread::{self, Place};
use super::{Access, StreamRef};
use crate::error::Operation;
use crate::order::Stamp;

pub const IS_ON: bool = true;

thread_local! {
    /// Where the program made the call that this thread is in.
    static SITE: Cell<Option<&'static Location<'static>>> = const { Cell::new(None) };

    /// What the operation that this thread is beginning has waited for.
    static WAITED: RefCell<Vec<Stamp>> = const { RefCell::new(Vec::new()) };
}

/// Lasts as long as a public call.
pub struct Site {
    is_outermost: bool,
    _this_thread: PhantomData<*const ()>,
}

/// Notes the caller's place in the program, unless this is within another call.
#[track_caller]
pub fn called() -> Site {
    let outer = SITE.get();
    SITE.set(outer.or(Some(Location::caller())));
    Site {
        is_outermost: outer.is_none(),
        _this_thread: PhantomData,
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        if self.is_outermost {
            SITE.set(None);
        }
    }
}

pub fn waited_for(need: Stamp) {
    let _ = WAITED.try_with(|waited| waited.borrow_mut().push(need));
}

/// Lasts while an operation's work is being queued, under its stream's lock.
pub struct Traced {
    _timer: Option<timing::Timer>,
}

/// Reports the operation `stamp`, whose waits have been queued.
pub fn begin(
    queue: &StreamRef,
    operation: &Operation,
    accesses: &[Access<'_>],
    stamp: Stamp,
) -> Traced {
    let note = Arc::new(Note::new(stamp, *operation, SITE.get(), accesses));
    let waited = WAITED.try_with(RefCell::take).unwrap_or_default();
    let waits: Vec<_> = waited.into_iter().map(|need| note.explain(need)).collect();
    notes::keep(&note);
    // A subscriber is the user's code, and the stream is locked.
    thread::within(Place::Commit, || report(&note, &waits));
    nvtx::range_push!("{}", operation.to_string().replace('\0', " "));
    Traced {
        _timer: timing::start(queue, note, waits),
    }
}

impl Drop for Traced {
    fn drop(&mut self) {
        nvtx::range_pop!();
    }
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
