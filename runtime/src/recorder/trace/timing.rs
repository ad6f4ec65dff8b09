//! Timed events on either side of each operation, while a timeline is being taken.

use std::sync::{Arc, Mutex, Weak};

use super::{Note, Wait};
use crate::device::{DeviceState, PerDevice, Stopwatch, StreamRef};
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

/// Whether a timeline of the device is being taken.
pub fn is_timing(device: &DeviceState) -> bool {
    lock(LOGS.get(device))
        .iter()
        .any(|log| log.strong_count() > 0)
}

/// An operation whose events fail is left out.
pub(super) fn start(stream: &StreamRef, note: Arc<Note>, waits: Vec<Wait>) -> Option<Timer> {
    let mut logs = Vec::new();
    lock(LOGS.get(stream.device)).retain(|log| log.upgrade().map(|log| logs.push(log)).is_some());
    if logs.is_empty() {
        return None;
    }
    let _context = stream.device.context.enter().ok()?;
    let [start, end] = [
        Stopwatch::new(stream.device).ok()?,
        Stopwatch::new(stream.device).ok()?,
    ];
    stream.handle.record(start.event).ok()?;
    Some(Timer(
        *stream,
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
        let Self(stream, timed, logs) = self;
        stream.device.tear_down(|| {
            stream.handle.record(timed.end.event)?;
            logs.iter()
                .for_each(|log| lock(log).push(Arc::clone(timed)));
            Ok(())
        });
    }
}
