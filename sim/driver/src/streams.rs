//! CUDA's ordering rules: what an operation on a stream follows.

use std::collections::VecDeque;
use std::fmt::{self, Display, Formatter};
use std::sync::Arc;

use crate::check::{Action, Origin};
use crate::driver::Driver;
use crate::error::{Error, Result, require};
use crate::graph::CapturedPoint;
use crate::memory::Heap;
use crate::order::{Clock, Queued, Stamp};
use crate::stalls::Hold;
use crate::table::Handle;
use crate::work::{Job, Work};

const NULL_STREAM: Handle = 0;
const LEGACY_STREAM: Handle = 1;
const PER_THREAD_STREAM: Handle = 2;

/// A stream, as a report names it. Handles are reused; these numbers are not.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum StreamName {
    Legacy { device: usize },
    PerThread { thread: u64 },
    Created { number: u64 },
}

impl Display for StreamName {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Legacy { device } => write!(f, "the legacy stream of device {device}"),
            Self::PerThread { thread } => write!(f, "the per-thread stream of thread {thread}"),
            Self::Created { number } => write!(f, "stream {number}"),
        }
    }
}

pub struct Stream {
    pub name: StreamName,
    pub device: usize,
    /// Whether it and the legacy stream wait for each other.
    pub blocking: bool,
    /// A hint that promises no order, so the schedule ignores it.
    pub priority: i32,
    /// Its operations that may not have run, oldest first.
    backlog: VecDeque<Stamp>,
    /// Its work so far, and all that this follows or that it has waited for.
    pub clock: Clock,
    /// The id of the capture that it is in.
    pub capture: Option<u64>,
}

impl Stream {
    pub fn new(name: StreamName, device: usize, blocking: bool) -> Self {
        Self {
            name,
            device,
            blocking,
            priority: 0,
            backlog: VecDeque::new(),
            clock: Clock::default(),
            capture: None,
        }
    }

    /// Its latest operation, which may have run.
    pub fn last_queued(&self) -> Option<Stamp> {
        self.backlog.back().copied()
    }
}

pub struct Event {
    pub device: usize,
    pub timed: bool,
    /// Whether a host wait for it would sleep, where others spin.
    pub blocking_sync: bool,
    /// The stream of its last record.
    pub recorded_on: Option<StreamName>,
    /// Its stream's clock at the last record. Empty before the first, and so complete.
    pub clock: Clock,
    pub captured: Option<CapturedPoint>,
}

impl Driver {
    /// Resolves a `CUstream` to its entry in `streams`. A created stream brings its own context.
    ///
    /// This ignores captures. A call that gives the stream work uses `stream` or `capturable_stream`.
    pub fn resolve_stream(&mut self, handle: Handle) -> Result<Handle> {
        match handle {
            NULL_STREAM | LEGACY_STREAM => {
                let device = self.current_device()?;
                let create = || {
                    self.streams
                        .insert(Stream::new(StreamName::Legacy { device }, device, false))
                };
                Ok(*self.contexts[device]
                    .legacy_stream
                    .get_or_insert_with(create))
            }
            PER_THREAD_STREAM => {
                let device = self.current_device()?;
                let thread = &mut self.threads[self.caller];
                let name = StreamName::PerThread {
                    thread: thread.number,
                };
                let create = || self.streams.insert(Stream::new(name, device, true));
                Ok(*thread.streams.entry(device).or_insert_with(create))
            }
            _ => {
                let Stream { name, device, .. } = *self.streams.get(handle)?;
                // A destroyed stream's entry may have gone to a default stream.
                require(
                    matches!(name, StreamName::Created { .. }),
                    Error::INVALID_HANDLE,
                )?;
                self.healthy(device).map(|()| handle)
            }
        }
    }

    /// What the stream's next operation would follow, the legacy stream's implicit waits included.
    pub fn frontier(&self, stream: Handle) -> Clock {
        let stream = &self.streams[stream];
        let context = &self.contexts[stream.device];
        let mut clock = stream.clock.clone();
        clock.join(&self.host);
        if let StreamName::Legacy { .. } = stream.name {
            clock.join(&context.blocking_work);
        } else if stream.blocking
            && let Some(legacy) = context.legacy_stream
        {
            clock.join(&self.streams[legacy].clock);
        }
        clock
    }

    /// Makes all later work on the stream follow `clock`.
    pub fn follow(&mut self, stream: Handle, clock: &Clock) {
        let stream = &mut self.streams[stream];
        let context = &mut self.contexts[stream.device];
        stream.clock.join(clock);
        context.all_work.join(clock);
        if stream.blocking {
            context.blocking_work.join(clock);
        }
    }

    /// Queues the call in progress.
    pub fn enqueue(&mut self, stream: Handle, work: Work) {
        self.enqueue_as(Action::Call(self.call), stream, |_, _| work);
    }

    /// Queues work that needs to know its own place in the order.
    pub fn enqueue_as(
        &mut self,
        action: Action,
        stream: Handle,
        work: impl FnOnce(&mut Heap, &Arc<Origin>) -> Work,
    ) {
        let after = self.frontier(stream);
        let stamp = self.schedule.place(&after);
        let Stream {
            name,
            device,
            blocking,
            clock,
            ..
        } = &mut self.streams[stream];
        let origin = Arc::new(Origin {
            action,
            stream: Some(*name),
            stamp,
            node: None,
        });
        let work = work(&mut self.heap, &origin);

        let (device, context) = (*device, &mut self.contexts[*device]);
        let end = after.time + work.duration();
        let extend = |clock: &mut Clock| {
            clock.add(stamp);
            clock.time = clock.time.max(end);
        };
        clock.join(&after);
        extend(clock);
        // What `after` adds to the stream's clock is already in these, or is the host's or the
        // legacy stream's, which their readers have.
        extend(&mut context.all_work);
        if *blocking {
            extend(&mut context.blocking_work);
        }

        self.add_to_backlog(stream, stamp);
        self.queue(
            after,
            Job {
                origin,
                device,
                work,
            },
        );
        self.run_some();
    }

    /// Counts an operation, or a whole launch of a graph, against the depth of a stream's queue.
    pub fn add_to_backlog(&mut self, stream: Handle, stamp: Stamp) {
        let device = self.streams[stream].device;
        let (backlog, done) = (&mut self.streams[stream].backlog, self.schedule.done());
        while backlog.front().is_some_and(|&oldest| done.covers(oldest)) {
            backlog.pop_front();
        }
        backlog.push_back(stamp);
        if let Some(excess) = backlog.len().checked_sub(self.queue_depth + 1) {
            let hold = Hold::FullQueue { device, stream };
            self.threads[self.caller].held_back_by = Some((backlog[excess], hold));
        }
    }

    /// Hands the schedule the job that it has just placed.
    pub fn queue(&mut self, after: Clock, job: Job) {
        let stamp = job.origin.stamp;
        job.work.addresses(|address, may_write| {
            if let Some(slot) = self.heap.near(address) {
                self.heap.slot_mut(slot).mentions.add(
                    stamp,
                    &after,
                    may_write,
                    &mut self.contested,
                );
            }
        });
        self.schedule.push(Queued {
            stamp,
            after,
            priority: self.rng.next(),
            held_bytes: job.work.held_bytes(),
            may_block: job.work.may_block(),
            job,
        });
    }

    /// Work mostly waits until it is needed, but a program must not count on that either.
    pub fn run_some(&mut self) {
        if self.rng.one_in(16) {
            self.step(None);
        }
        while self.schedule.is_full() && self.step(None) {}
    }
}
