//! Values that are waiting for operations to end.
//!
//! They are sorted by stream and tick. A stream's operations end in order, so a sweep polls only the
//! first of each stream, however many are waiting.

use std::collections::BTreeMap;
use std::sync::Mutex;

use super::background::Worker;
use super::{StreamSlots, host};
use crate::order::{EventLogs, Stamp, StreamIndex};
use crate::sync::lock;

/// Names one entry of a list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct WatchKey(Stamp, u64);

pub struct Watchlist<T>(Mutex<Entries<T>>);

struct Entries<T> {
    values: BTreeMap<WatchKey, T>,
    inserted: u64,
}

/// What a sweep found out about an entry's operation.
#[derive(Clone, Copy, PartialEq)]
pub enum Outcome {
    Complete,
    /// Its device has failed, so it can never be shown to be complete.
    Failed,
}

impl<T> Watchlist<T> {
    pub const fn new() -> Self {
        Self(Mutex::new(Entries {
            values: BTreeMap::new(),
            inserted: 0,
        }))
    }

    pub fn insert(&self, stamp: Stamp, value: T) -> WatchKey {
        let mut entries = lock(&self.0);
        entries.inserted += 1;
        let key = WatchKey(stamp, entries.inserted);
        entries.values.insert(key, value);
        key
    }

    pub fn remove(&self, key: WatchKey) -> Option<T> {
        lock(&self.0).values.remove(&key)
    }

    pub fn is_empty(&self) -> bool {
        lock(&self.0).values.is_empty()
    }

    /// The first entry of `stream`, or else of the next stream that has one.
    fn first_from(&self, stream: StreamIndex) -> Option<WatchKey> {
        let start = WatchKey(Stamp { stream, tick: 0 }, 0);
        let entries = lock(&self.0);
        entries.values.range(start..).next().map(|(&key, _)| key)
    }

    /// Takes the entry that waits for the earliest operation of `stream`.
    pub fn take_first_of(&self, stream: StreamIndex) -> Option<T> {
        let key = self.first_from(stream)?;
        if key.0.stream != stream {
            return None;
        }
        self.remove(key)
    }

    /// Takes the entry that was inserted first, among those that are first on their streams.
    pub fn take_oldest(&self) -> Option<T> {
        let mut oldest = self.first_from(0)?;
        let mut key = oldest;
        while let Some(next) = self.first_from(key.0.stream + 1) {
            key = next;
            if key.1 < oldest.1 {
                oldest = key;
            }
        }
        self.remove(oldest)
    }

    /// Takes all entries.
    pub fn take_all(&self) -> impl Iterator<Item = T> + use<T> {
        std::mem::take(&mut lock(&self.0).values).into_values()
    }

    /// Passes each entry whose operation is over to `finish`. The list is not locked meanwhile.
    pub fn sweep(&self, mut finish: impl FnMut(T, Outcome)) {
        let mut stream = 0;
        while let Some(key) = self.first_from(stream) {
            let stamp = key.0;
            stream = stamp.stream;
            let outcome = match host::poll(stamp) {
                Ok(true) => Outcome::Complete,
                Err(_) if !host::device_of(stamp).is_healthy() => Outcome::Failed,
                Ok(false) | Err(_) => {
                    stream += 1;
                    continue;
                }
            };
            debug_assert!(outcome == Outcome::Failed || StreamSlots.is_complete(stamp));
            if let Some(value) = self.remove(key) {
                finish(value, outcome);
            }
        }
    }
}

/// A list that a background thread sweeps for as long as it has entries.
pub struct Watcher<T> {
    list: Watchlist<T>,
    worker: &'static Worker,
    finish: fn(T, Outcome),
    has_job: Mutex<bool>,
}

impl<T: Send> Watcher<T> {
    pub const fn new(worker: &'static Worker, finish: fn(T, Outcome)) -> Self {
        Self {
            list: Watchlist::new(),
            worker,
            finish,
            has_job: Mutex::new(false),
        }
    }

    /// Has `finish` called on `value` once the operation is over. Gives the value back if no thread
    /// could be started for that.
    pub fn watch(&'static self, stamp: Stamp, value: T) -> Result<WatchKey, T> {
        let mut has_job = lock(&self.has_job);
        if !*has_job {
            *has_job = self.worker.repeat(|| self.sweep());
        }
        if *has_job {
            Ok(self.list.insert(stamp, value))
        } else {
            Err(value)
        }
    }

    pub fn cancel(&self, key: WatchKey) {
        self.list.remove(key);
    }

    /// Returns whether the list is now empty.
    fn sweep(&self) -> bool {
        self.list.sweep(|value, outcome| {
            // This may be the user's code, whose panic must not end the job.
            let finish = std::panic::AssertUnwindSafe(|| (self.finish)(value, outcome));
            let _ = std::panic::catch_unwind(finish);
        });
        let mut has_job = lock(&self.has_job);
        *has_job = !self.list.is_empty();
        !*has_job
    }
}
