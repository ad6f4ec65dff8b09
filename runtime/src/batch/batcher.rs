//! One stream's open batch, and the batches that it remembers.

use std::mem;
use std::sync::{Arc, Mutex};

use super::replay::{Misfit, Replay};
use super::sequence::{Form, Sequence};
use crate::device::{SendCause, StreamRef};
use crate::driver;
use crate::error::Operation;
use crate::graph::CaptureOptions;
use crate::order::Access;
use crate::recorder::{Added, Batch, BatchCounters, Outcome, Work, trace};
use crate::sync::lock;

/// The most operations in a batch.
const LONGEST: usize = 4096;

/// The most operations in a step's first batch. The GPU may be idle until that batch is sent, and then
/// runs it while the host notes the next one.
const FIRST_LIMIT: usize = 64;

/// How many times longer each further batch of a step may be. The host notes and updates this many
/// operations in about the time that the GPU takes for one small kernel.
const GROWTH: usize = 4;

/// A graph of fewer operations costs as much to launch as they do.
const SHORTEST: usize = 4;

/// How many sequences are remembered, with or without a graph. A program that cycles through more never
/// meets one again, and so makes no graph in vain.
const MOST_KNOWN: usize = u32::BITS as usize;

/// After this many misfits a sequence's graph is made in program order, and after this many not at all.
const MISFITS_FOR_PROGRAM_ORDER: u32 = 2;
const MISFITS_FOR_NO_GRAPH: u32 = 4;

/// After this many replays in a row, earlier misfits are forgiven.
const FORGIVING_RUN: u32 = 64;

pub struct Batcher {
    stream: StreamRef,
    options: CaptureOptions,
    counters: Arc<Mutex<BatchCounters>>,
    /// How many operations fill the open batch. Threads that share the stream may each add one more.
    limit: usize,
    /// The forms of the open batch.
    forms: Vec<Form>,
    /// A bit for each known sequence that starts with those forms. With none, the batch is not held back.
    candidates: u32,
    /// What has been held back.
    held: Sequence,
    /// The most recently sent comes first.
    known: Vec<Known>,
}

#[derive(Default)]
struct Known {
    forms: Vec<Form>,
    replay: Option<Replay>,
    misfits: u32,
    run: u32,
}

impl Batcher {
    pub fn new(
        stream: StreamRef,
        options: CaptureOptions,
        counters: Arc<Mutex<BatchCounters>>,
    ) -> Self {
        Self {
            stream,
            options,
            counters,
            limit: FIRST_LIMIT,
            forms: Vec::new(),
            candidates: 0,
            held: Sequence::default(),
            known: Vec::new(),
        }
    }

    fn candidates(&self) -> impl Iterator<Item = usize> + use<> {
        let mut left = self.candidates;
        std::iter::from_fn(move || {
            let index = (left != 0).then(|| left.trailing_zeros() as usize)?;
            left &= left - 1;
            Some(index)
        })
    }

    fn launch_held_singly(&mut self) -> driver::Result<()> {
        // SAFETY: they were committed on this stream, and are forgotten next.
        let launch = || unsafe { self.held.launch_singly(self.stream.handle) };
        let launched = self.stream.device.in_context(launch);
        self.held.clear();
        launched
    }

    /// Makes the open batch the most recent known sequence, in the place of the least recent.
    fn remember(&mut self) {
        if self.known.len() < MOST_KNOWN {
            self.known.push(Known::default());
        }
        self.known.rotate_right(1);
        let storage = mem::take(&mut self.known[0].forms);
        self.known[0] = Known {
            forms: mem::replace(&mut self.forms, storage),
            ..Known::default()
        };
    }

    /// Launches the held batch as the graph of the most recent known sequence, whose form it has. After
    /// an outcome other than a replay, nothing has been queued. The context is current.
    fn replay(&mut self) -> Outcome {
        let known = &mut self.known[0];
        let mut misfit = None;
        let mut updated = 0;
        match known
            .replay
            .as_mut()
            .map(|replay| replay.update(&self.held))
        {
            Some(Ok(nodes)) => {
                updated = nodes;
                known.run += 1;
                if known.run == FORGIVING_RUN {
                    known.misfits = 0;
                }
            }
            Some(Err(cause)) => {
                misfit = Some(cause);
                known.give_up_graph();
            }
            None => {}
        }

        let is_new = known.replay.is_none();
        if is_new && known.misfits < MISFITS_FOR_NO_GRAPH {
            let in_order = known.misfits >= MISFITS_FOR_PROGRAM_ORDER;
            match Replay::new(&self.stream, self.options.clone(), in_order, &self.held) {
                Ok(replay) => known.replay = Some(replay),
                Err(_) => known.give_up_graph(),
            }
        }
        let Some(replay) = &mut known.replay else {
            return Outcome::Refused;
        };
        // SAFETY: the nodes do what was committed on this stream, and the edges order their conflicts.
        if let Err(cause) = unsafe { replay.instance.0.launch(self.stream.handle) } {
            self.stream.device.notice(cause);
            known.give_up_graph();
            return Outcome::Refused;
        }
        replay.adopt(&mut self.held);
        self.held.clear();
        match misfit {
            _ if !is_new => Outcome::Replayed { updated },
            None => Outcome::Built("it was seen before"),
            Some(Misfit::MissingEdge) => {
                Outcome::Built("its memory needs an edge that the graph lacked")
            }
            Some(Misfit::UpdateRefused) => Outcome::Built("the driver refused to update a node"),
        }
    }

    fn send_open_batch(&mut self) -> driver::Result<Outcome> {
        let is_whole_match = |&index: &usize| self.known[index].forms.len() == self.forms.len();
        let outcome = if let Some(index) = self.candidates().find(is_whole_match) {
            self.known[..=index].rotate_right(1);
            let device = self.stream.device;
            device.in_context(|| Ok(self.replay()))?
        } else if self.forms.len() < SHORTEST {
            Outcome::Short
        } else if trace::is_timing(self.stream.device) {
            Outcome::Timed
        } else {
            self.remember();
            Outcome::New
        };
        if !self.held.operations().is_empty() {
            self.launch_held_singly()?;
        }
        Ok(outcome)
    }
}

impl Known {
    fn give_up_graph(&mut self) {
        self.replay = None;
        self.misfits += 1;
        self.run = 0;
    }
}

impl Batch for Batcher {
    fn add(
        &mut self,
        operation: &Operation,
        accesses: &[Access<'_>],
        work: &Work<'_>,
    ) -> driver::Result<Added> {
        let position = self.forms.len();
        if position == 0 && !trace::is_timing(self.stream.device) {
            self.candidates = ((1u64 << self.known.len()) - 1) as u32;
        }
        let form = Form::of(work);
        self.forms.push(form);
        for index in self.candidates() {
            if self.known[index].forms.get(position) != Some(&form) {
                self.candidates &= !(1 << index);
            }
        }

        let is_held = self.candidates != 0;
        if is_held {
            self.held.push(operation, accesses, work);
        } else if !self.held.operations().is_empty() {
            self.launch_held_singly()?;
        }
        Ok(Added {
            is_held,
            is_full: self.forms.len() >= self.limit,
        })
    }

    fn send(&mut self, cause: SendCause) -> driver::Result<()> {
        let operations = self.forms.len();
        let outcome = self.send_open_batch();
        self.forms.clear();
        self.held.clear();
        self.candidates = 0;
        self.limit = match cause {
            SendCause::Full => (GROWTH * self.limit).min(LONGEST),
            SendCause::Flush | SendCause::Needed => FIRST_LIMIT,
        };
        let outcome = outcome?;
        lock(&self.counters).count(operations, cause, outcome);
        trace::batch(&self.stream, operations, cause, outcome);
        Ok(())
    }
}
