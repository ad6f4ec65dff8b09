//! What ran when, as a Chrome trace.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::{fmt, mem};

use serde_json::json;

use crate::device::Stopwatch;
use crate::error::{Operation, Result};
use crate::recorder::thread;
use crate::recorder::trace::timing::{self, Log};
use crate::stream::Device;
use crate::sync::lock;

const OPERATION: Operation = Operation::new("taking a timeline");

/// Times every operation on a device, from all threads. This needs the `trace` feature.
///
/// ```
/// # use kernelbind_docs::saxpy;
/// # let device = kernelbind::Device::new(0)?;
/// # let stream = device.new_stream()?;
/// let (x, mut y) = (stream.zeros(4)?, stream.zeros(4)?);
/// let timeline = kernelbind::Timeline::start(&device)?;
/// saxpy::launch(&stream, (4, 2.0, &x, &mut y))?;
/// let json = timeline.finish()?; // write this to a file
/// assert!(json.contains("saxpy"));
/// # Ok::<(), kernelbind::Error>(())
/// ```
///
/// It keeps two events for each operation until it is finished or dropped.
#[must_use = "dropping it discards the timeline"]
pub struct Timeline {
    device: Device,
    log: Arc<Log>,
}

impl Timeline {
    /// Starts with the next operation.
    pub fn start(device: &Device) -> Result<Self> {
        device.0.check(&OPERATION)?;
        Ok(Self {
            device: device.clone(),
            log: timing::open_log(device.0),
        })
    }

    /// Waits for the operations, and returns JSON in Chrome's trace format, which Perfetto opens.
    /// Each stream is a row, the times are the GPU's, and each wait is an arrow.
    ///
    /// # Errors
    ///
    /// If the device has faulted.
    pub fn finish(self) -> Result<String> {
        thread::check_uncaptured(&OPERATION)?;
        let operations = mem::take(&mut *lock(&self.log));
        let mut times = self.device.0.call(&OPERATION, || {
            operations
                .iter()
                .try_for_each(|timed| timed.end.event.synchronize())?;
            let since_first = |watch: &Stopwatch| {
                Ok(1e3 * f64::from(watch.event.milliseconds_since(operations[0].start.event)?))
            };
            let times = operations.iter().map(|timed| {
                Ok((
                    timed.note.stamp,
                    [since_first(&timed.start)?, since_first(&timed.end)?],
                ))
            });
            times.collect::<Result<BTreeMap<_, _>, _>>()
        })?;
        // The first to be queued need not be the first to run.
        let origin = times
            .values()
            .fold(0.0, |origin: f64, [start, _]| origin.min(*start));
        times
            .values_mut()
            .flatten()
            .for_each(|time| *time -= origin);

        let pid = self.device.ordinal();
        let streams: BTreeSet<_> = times.keys().map(|stamp| stamp.stream).collect();
        let mut events = vec![
            json!({"ph": "M", "name": "process_name", "pid": pid, "args": {"name": self.device.name()}}),
        ];
        events.extend(streams.iter().map(|tid| json!({"ph": "M", "name": "thread_name", "pid": pid, "tid": tid, "args": {"name": format!("stream {tid}")}})));
        for timed in &operations {
            let (note, [start, end]) = (&timed.note, times[&timed.note.stamp]);
            let (tid, waits) = (
                note.stamp.stream,
                Vec::from_iter(timed.waits.iter().map(ToString::to_string)),
            );
            events.push(json!({
                "ph": "X", "name": note.operation.to_string(), "pid": pid, "tid": tid, "ts": start, "dur": end - start,
                "args": {"site": note.site.map(ToString::to_string), "uses": note.uses(), "waits for": waits},
            }));
            for wait in &timed.waits {
                let Some(&[from, until]) = times.get(&wait.need) else {
                    continue;
                };
                let (id, name) = (
                    events.len(),
                    wait.conflict
                        .as_ref()
                        .map_or("event", |conflict| conflict.argument),
                );
                // A viewer ties each end to the operation that encloses it.
                let inside = until - (until - from) / 1000.0;
                events.push(json!({"ph": "s", "cat": "wait", "name": name, "id": id, "pid": pid, "tid": wait.need.stream, "ts": inside}));
                events.push(json!({"ph": "f", "bp": "e", "cat": "wait", "name": name, "id": id, "pid": pid, "tid": tid, "ts": start}));
            }
        }
        Ok(json!({"traceEvents": events}).to_string())
    }
}

impl fmt::Debug for Timeline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Timeline")
            .field("operations", &lock(&self.log).len())
            .finish_non_exhaustive()
    }
}
