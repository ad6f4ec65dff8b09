//! Hand-offs that a drop could not end, which a background thread tries again.
//!
//! Those of one stream are held up by the same thing, so a poll tries only the oldest, however many wait.

use std::collections::{BTreeMap, VecDeque};
use std::panic::{self, AssertUnwindSafe};
use std::sync::Mutex;

use crate::device::background::DESTROYER;
use crate::order::StreamIndex;
use crate::sync::lock;

/// Returns whether the hand-off has ended.
type Attempt = Box<dyn FnMut() -> bool + Send>;

/// A stream has an entry for as long as the background thread has a job for it.
static WAITING: Mutex<BTreeMap<StreamIndex, VecDeque<Attempt>>> = Mutex::new(BTreeMap::new());

pub fn push(stream: StreamIndex, attempt: Attempt) {
    let mut waiting = lock(&WAITING);
    // If no thread can be started, dropping the attempt leaks its memory.
    if waiting.contains_key(&stream) || DESTROYER.repeat(move || try_in_turn(stream)) {
        waiting.entry(stream).or_default().push_back(attempt);
    }
}

/// Returns whether none is left.
fn try_in_turn(stream: StreamIndex) -> bool {
    while let Some(mut attempt) = take_oldest(stream) {
        // An attempt drops the user's values, whose panic must not strand the others.
        let has_ended = panic::catch_unwind(AssertUnwindSafe(&mut attempt)).unwrap_or(true);
        if !has_ended {
            lock(&WAITING)
                .entry(stream)
                .or_default()
                .push_front(attempt);
            return false;
        }
    }
    true
}

fn take_oldest(stream: StreamIndex) -> Option<Attempt> {
    let mut waiting = lock(&WAITING);
    let oldest = waiting.get_mut(&stream)?.pop_front();
    if oldest.is_none() {
        waiting.remove(&stream);
    }
    oldest
}
