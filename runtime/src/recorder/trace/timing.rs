//! Timed events on either side of each operation, while a timeline is being taken.

use std::sync::{Arc, Mutex, Weak};

use super::{Note, Wait};
use crate::recorder::{DeviceState, PerDevice, Stopwatch, StreamRef};
use crate::sync::lock;

/// What each of a device's timelines has gathered.
static LOGS: PerDevice<Mutex<Vec<Weak<Log>>>> = PerDevice::new();

pub type Log = Mutex<Vec<Arc<Timed>>>;

/// An operation between two events.
pub struct Timed {
    pub note: Arc<Note>,
    pub waits: Vec<Wait>,
    pub start: Stopwatch,
    pub end: Stopwatch,
}

/// Records the second event when it is dropped.
pub(super) struct Timer(StreamRef, Arc<Timed>, Vec<Arc<Log>>);

/// Has the device's operations go to the result, for as long as that lives.
pub fn open_log(device: &DeviceState) -> Arc<Log> {
    let log = Arc::default();
    lock(LOGS.get(device)).push(Arc::downgrade(&log));
    log
}

/// An operation whose events fail is left out.
pub(super) fn start(queue: &StreamRef, note: Arc<Note>, waits: Vec<Wait>) -> Option<Timer> {
    let mut logs = Vec::new();
    lock(LOGS.get(queue.device)).retain(|log| log.upgrade().map(|log| logs.push(log)).is_some());
    if logs.is_empty() {
        return None;
    }
    let _context = queue.device.context.enter().ok()?;
    let [start, end] = [
        Stopwatch::new(queue.device).ok()?,
        Stopwatch::new(queue.device).ok()?,
    ];
    queue.stream.record(start.event).ok()?;
    Some(Timer(
        *queue,
        Arc::new(Timed {
            note,
            waits,
            start,
            end,
        }),
        logs,
    ))
}

impl Drop for Timer {
    fn drop(&mut self) {
        let Self(queue, timed, logs) = self;
        queue.device.tear_down(|| {
            queue.stream.record(timed.end.event)?;
            logs.iter()
                .for_each(|log| lock(log).push(Arc::clone(timed)));
            Ok(())
        });
    }
}
