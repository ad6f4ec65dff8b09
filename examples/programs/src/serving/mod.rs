//! Serves several prompts at once from one paged cache.
//!
//! Each *step* is one pass for all running sequences, which join and leave between steps. The host does
//! not wait for a step before it queues the next. A step writes its tokens to pinned memory, where the
//! next step reads them, and the host looks at them when they are there. So a sequence may run a few steps
//! past its end, and those tokens are dropped. Its pages go back to the pool at once, since kernelbind
//! orders their next owner behind the steps that are still queued.

mod client;
mod pass;

use std::collections::{BTreeMap, VecDeque};
use std::iter::zip;
use std::sync::Arc;

use anyhow::{Result, ensure};
use kernelbind::{Buffer, Event, PagePool, PageSet, Pinned, Stream, StreamOptions, bf16};
use tokio::sync::mpsc::{self, UnboundedReceiver};

use self::client::Job;
pub use self::client::{Client, Request};
use self::pass::{Member, PagedModel, Token};
use crate::Weights;

/// The most steps that are queued at a time. More would only delay the requests that arrive.
pub const STEPS_AHEAD: usize = 3;

/// How much a server can hold. Further requests wait their turn.
#[derive(Clone, Copy, Debug)]
pub struct Capacity {
    /// The most sequences in a step.
    pub sequences: usize,
    /// The pages of the cache.
    pub pages: usize,
    /// The positions in a page.
    pub page_rows: usize,
}

/// What a server has done.
#[derive(Clone, Copy, Debug, Default)]
pub struct Summary {
    /// The steps that it has queued.
    pub steps: usize,
    /// The most sequences that one of them had.
    pub largest_batch: usize,
}

/// Decodes for [`Client`]s while [`run`](Self::run) is awaited.
#[derive(Debug)]
pub struct Server {
    stream: Stream,
    model: PagedModel,
    most_sequences: usize,
    jobs: UnboundedReceiver<Job>,
    waiting: VecDeque<Job>,
    /// By the number that each got when it joined.
    running: BTreeMap<u64, Sequence>,
    joined: u64,
    /// The steps whose tokens the host has not seen, oldest first.
    queued: VecDeque<Step>,
    summary: Summary,
}

#[derive(Debug)]
struct Sequence {
    job: Job,
    /// The prompt, and the tokens that the host has seen since.
    tokens: Vec<u32>,
    /// The position of its next pass.
    position: usize,
    /// Its index in the latest step that it was part of.
    index: usize,
    pages: PageSet<bf16>,
}

#[derive(Debug)]
struct Step {
    /// Each sequence's number and position.
    members: Vec<(u64, usize)>,
    chosen: Pinned<u32>,
    done: Event,
}

impl Server {
    /// Allocates the cache on the device of the weights.
    pub fn new(weights: Arc<Weights<Buffer<bf16>>>, capacity: Capacity) -> Result<(Self, Client)> {
        ensure!(
            capacity.sequences > 0,
            "a step must have room for a sequence"
        );
        let config = weights.config;
        let options = StreamOptions::new().batched(true);
        let stream = weights.embedding.device().new_stream_with(options)?;
        let model = PagedModel::new(&stream, weights, capacity.pages, capacity.page_rows)?;
        stream.flush()?;
        let (sender, jobs) = mpsc::unbounded_channel();
        let client = Client {
            jobs: sender,
            config,
            cache_rows: capacity.pages * capacity.page_rows,
        };
        let server = Self {
            stream,
            model,
            most_sequences: capacity.sequences,
            jobs,
            waiting: VecDeque::new(),
            running: BTreeMap::new(),
            joined: 0,
            queued: VecDeque::new(),
            summary: Summary::default(),
        };
        Ok((server, client))
    }

    /// The cache.
    pub fn pool(&self) -> &PagePool<bf16> {
        &self.model.pool
    }

    /// The stream that runs the steps.
    pub fn stream(&self) -> &Stream {
        &self.stream
    }

    /// Serves until all clients have been dropped and all replies are over. An error cuts them short.
    pub async fn run(mut self) -> Result<Summary> {
        loop {
            self.deliver()?;
            self.running.retain(|_, one| !one.job.reply.is_closed());
            self.admit()?;
            if self.queued.len() < STEPS_AHEAD && self.running.values().any(Sequence::needs_pass) {
                self.step()?;
                tokio::task::yield_now().await;
            } else if let Some(oldest) = self.queued.front() {
                (&oldest.done).await?;
            } else if let Some(job) = self.jobs.recv().await {
                self.waiting.push_back(job);
            } else {
                return Ok(self.summary);
            }
        }
    }

    /// Sends out the tokens of the steps that have ended, and drops each sequence that is over.
    fn deliver(&mut self) -> Result<()> {
        while let Some(step) = self.queued.front()
            && let Some(tokens) = step.chosen.try_host()?
        {
            for (&(number, position), &token) in zip(&step.members, tokens) {
                if let Some(sequence) = self.running.get_mut(&number)
                    && !sequence.goes_on_after(position, token)
                {
                    self.running.remove(&number);
                }
            }
            self.queued.pop_front();
        }
        Ok(())
    }

    /// Lets waiting requests join in turn. Each gets all the pages that it may need, so none can run out.
    fn admit(&mut self) -> Result<()> {
        while let Ok(job) = self.jobs.try_recv() {
            self.waiting.push_back(job);
        }
        self.waiting.retain(|job| !job.reply.is_closed());
        while self.running.len() < self.most_sequences
            && let Some(job) = self.waiting.pop_front()
        {
            let needed = job.positions.div_ceil(self.model.page_rows);
            if needed > self.model.pool.free_page_count() {
                self.waiting.push_front(job);
                break;
            }
            let mut pages = self.model.pool.new_set();
            pages.grow(needed)?;
            let sequence = Sequence {
                tokens: job.request.prompt.clone(),
                job,
                position: 0,
                index: 0,
                pages,
            };
            self.running.insert(self.joined, sequence);
            self.joined += 1;
        }
        Ok(())
    }

    fn step(&mut self) -> Result<()> {
        let (mut members, mut batch) = (Vec::new(), Vec::new());
        for (&number, sequence) in self.running.iter_mut().filter(|(_, one)| one.needs_pass()) {
            members.push((number, sequence.position));
            batch.push(sequence.join_step(batch.len()));
        }
        let mut chosen = self.stream.device().pinned_zeros(batch.len())?;
        let none = self.stream.alloc(0)?;
        let previous = match self.queued.back() {
            Some(step) => step.chosen.mapped(),
            None => none.slice(..),
        };
        let (stream, out) = (&self.stream, &mut chosen.mapped_mut());
        // SAFETY: `admit` gave each sequence pages of this pool for all positions that need a pass.
        unsafe { self.model.pass(stream, &mut batch, &previous, out) }?;
        stream.flush()?;

        self.summary.steps += 1;
        self.summary.largest_batch = self.summary.largest_batch.max(members.len());
        self.queued.push_back(Step {
            members,
            chosen,
            done: stream.event()?,
        });
        Ok(())
    }
}

impl Sequence {
    fn needs_pass(&self) -> bool {
        self.position < self.job.positions
    }

    /// Takes the place `index` in the next step.
    fn join_step(&mut self, index: usize) -> Member<'_> {
        let position = self.position;
        let token = match self.tokens.get(position) {
            Some(&token) => Token::Known(token),
            None => Token::Chosen(self.index),
        };
        self.position += 1;
        self.index = index;
        Member {
            position,
            token,
            pages: &mut self.pages,
        }
    }

    /// Takes the token that the pass at `position` chose, and says whether the reply goes on.
    fn goes_on_after(&mut self, position: usize, token: u32) -> bool {
        if position + 1 < self.job.request.prompt.len() {
            return true;
        }
        if self.job.request.ends.contains(&token) {
            return false;
        }
        self.tokens.push(token);
        self.job.reply.send(token).is_ok() && position + 1 < self.job.positions
    }
}
