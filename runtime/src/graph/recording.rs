//! A graph while its nodes are being added.

use std::collections::HashMap;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use smallvec::SmallVec;

use super::capture::CaptureOptions;
use super::claims::{self, Loan};
use crate::driver::{self, CaptureMode, Grouping, Transfer};
use crate::error::{Error, Operation, Result};
use crate::memory::Arena;
use crate::order::plan::{Plan, Touch};
use crate::order::{Mode, StreamIndex};
use crate::recorder::callback::{self, Recurring};
use crate::recorder::capture::{self, KernelWork, Sink, Step, Work};
use crate::recorder::{Access, Allocation, DeviceState, Span, background, thread};

/// A node.
pub struct Recorded {
    pub handle: driver::Node,
    pub operation: Operation,
    pub kind: Kind,
    /// Whether it was made to follow the last such node of its stream. See [`is_heavy`].
    pub keeps_order: bool,
    pub uses: Box<[Use]>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Empty,
    Kernel {
        declaration: usize,
        grouping: Grouping,
        is_enabled: bool,
    },
    Copy,
    Fill,
    Host,
    Foreign,
}

/// An access that has bytes, in a form that outlasts its borrow.
#[derive(Clone, Copy)]
pub struct Use {
    pub argument: &'static str,
    pub touch: Touch,
    pub generation: u64,
    /// For a module's variable, which lives for ever.
    pub variable: Option<&'static Allocation>,
}

impl Use {
    pub fn all(accesses: &[Access<'_>]) -> Box<[Self]> {
        let uses: SmallVec<[_; 8]> = accesses.iter().filter_map(Self::new).collect();
        uses[..].into()
    }

    #[inline]
    pub fn new(access: &Access<'_>) -> Option<Self> {
        let (touch, span) = (access.touch()?, access.span?);
        Some(Self {
            argument: access.argument,
            touch,
            generation: claims::key(span).1,
            variable: span.variable(),
        })
    }
}

impl Recorded {
    /// The first of `uses` that conflicts with one of this node's.
    pub fn conflict<'a>(&self, uses: &'a [Use]) -> Option<&'a Use> {
        uses.iter().find(|theirs| {
            self.uses
                .iter()
                .any(|ours| ours.touch.conflicts_with(&theirs.touch))
        })
    }
}

/// Owns a driver graph.
pub struct Template(pub driver::Graph, &'static DeviceState);

impl Drop for Template {
    fn drop(&mut self) {
        let Self(graph, device) = *self;
        // SAFETY: this was the only owner, and whoever has the nodes has this too.
        background::soon(move || device.tear_down(|| unsafe { graph.destroy() }));
    }
}

/// All that a finished recording says, apart from its driver graph.
#[derive(Default)]
pub struct Contents {
    pub nodes: Vec<Recorded>,
    pub plan: Plan,
    pub callbacks: Vec<Arc<Recurring>>,
    /// The memory in the arena.
    pub owned: Vec<Loan>,
    arena: Arc<Arena>,
}

pub struct Recording {
    device: &'static DeviceState,
    options: CaptureOptions,
    template: Template,
    pub contents: Contents,
    /// Each stream's last node that keeps program order.
    latest: HashMap<StreamIndex, usize>,
    /// For an update, which of the graph's nodes keep it, so that other sizes give the same edges.
    pub ordered_before: Vec<bool>,
    /// For a builder, all that the next node is to follow.
    pub after: Option<Vec<usize>>,
    /// An error that may have left half an operation in the graph.
    pub spoiled: Option<Error>,
}

impl Recording {
    pub fn new(
        device: &'static DeviceState,
        operation: &Operation,
        options: CaptureOptions,
    ) -> Result<Self> {
        thread::check_uncaptured(operation)?;
        Ok(Self {
            device,
            options,
            template: Template(device.call(operation, driver::Graph::create)?, device),
            contents: Contents::default(),
            latest: HashMap::new(),
            ordered_before: Vec::new(),
            after: None,
            spoiled: None,
        })
    }

    /// Runs `code` with its operations becoming nodes.
    pub fn record<R>(&mut self, code: impl FnOnce() -> R) -> R {
        Arc::clone(&self.contents.arena).enter(|| capture::divert(self, code))
    }

    pub fn finish(mut self) -> Result<(Template, Contents)> {
        self.spoiled.map_or(Ok(()), Err)?;
        // The buffers that had a block in turn count as the one that has it now.
        let mut lives = HashMap::new();
        let owned = self.contents.arena.close(|memory, first| {
            _ = lives.insert(memory.key(), (first, memory.generation.load(Relaxed)))
        });
        for used in self
            .contents
            .nodes
            .iter_mut()
            .flat_map(|node| &mut node.uses)
        {
            if let Some(&(first, last)) = lives.get(&used.touch.memory)
                && used.generation.wrapping_sub(first) <= last.wrapping_sub(first)
            {
                used.generation = last;
            }
        }
        self.contents.owned = owned
            .into_iter()
            .map(|span| Loan::new(span, Mode::Write))
            .collect();
        Ok((self.template, self.contents))
    }

    fn add_node(&mut self, work: &mut Work<'_>) -> driver::Result<(driver::Node, Kind)> {
        let (graph, Contents { nodes, plan, .. }) = (self.template.0, &self.contents);
        let edges = plan.edges(nodes.len()).iter();
        let after: &SmallVec<[_; 4]> = &edges.map(|edge| nodes[edge.from].handle).collect();
        Ok(match *work {
            Work::Kernel(KernelWork {
                declaration,
                function,
                geometry: Some(geometry),
                ref mut params,
                ..
            }) => {
                // SAFETY: the parameters are the kernel's.
                let node = unsafe { graph.add_kernel(after, function, geometry, params) }?;
                (
                    node,
                    Kind::Kernel {
                        declaration,
                        grouping: geometry.grouping,
                        is_enabled: true,
                    },
                )
            }
            Work::Empty | Work::Kernel(_) => (graph.add_empty(after)?, Kind::Empty),
            Work::Transfer(transfer) => {
                let kind = if matches!(transfer, Transfer::Set { .. }) {
                    Kind::Fill
                } else {
                    Kind::Copy
                };
                (
                    graph.add_transfer(after, transfer, self.device.context)?,
                    kind,
                )
            }
            Work::Host(ref callback) => {
                let data = Arc::as_ptr(callback).cast_mut().cast();
                self.contents.callbacks.push(Arc::clone(callback));
                (graph.add_host(after, Recurring::run, data)?, Kind::Host)
            }
            Work::Foreign(child) => (graph.add_child(after, child)?, Kind::Foreign),
        })
    }
}

impl Sink for Recording {
    fn add(&mut self, step: Step<'_, '_>) -> Result<()> {
        let (device, operation, index) = (self.device, step.operation, self.contents.nodes.len());
        self.spoiled.clone().map_or(Ok(()), Err)?;
        device.expect(operation, "stream", step.queue.device)?;
        let uses = Use::all(step.accesses);
        let touches: SmallVec<[_; 8]> = uses.iter().map(|used| used.touch).collect();
        let is_barrier = match &*step.work {
            Work::Kernel(kernel) if kernel.geometry.is_none() => return Ok(()),
            Work::Transfer(_) if touches.len() < step.accesses.len() => return Ok(()),
            Work::Kernel(kernel) => kernel.is_opaque,
            Work::Host(_) | Work::Foreign(_) => true,
            Work::Empty | Work::Transfer(_) => false,
        };

        let keeps_order = self.options.program_order
            || self
                .ordered_before
                .get(index)
                .copied()
                .unwrap_or_else(|| self.after.is_none() && is_heavy(&step));
        let Contents { nodes, plan, .. } = &mut self.contents;
        if let Some(after) = &mut self.after {
            plan.add_after(&touches, after)
                .map_err(|missing| Error::Unordered {
                    operation: *operation,
                    argument: missing.touch.map_or("", |touch| uses[touch].argument),
                    other: missing.from,
                    work: nodes[missing.from].operation,
                })?;
            *after = vec![index];
        } else {
            let before = keeps_order.then(|| self.latest.insert(step.index(), index));
            plan.add(&touches, before.flatten(), is_barrier);
        }
        let added = device.call(operation, || self.add_node(step.work));
        let (handle, kind) = added.inspect_err(|error| self.spoiled = Some(error.clone()))?;
        self.contents.nodes.push(Recorded {
            handle,
            operation: *operation,
            kind,
            keeps_order,
            uses,
        });
        Ok(())
    }

    fn mode(&self) -> CaptureMode {
        self.options.mode
    }
}

/// Whether it fills the GPU by itself, and uses a good part of the L2 cache. Such nodes gain nothing
/// side by side, and lose what the one before left in the cache. Below this size, an H100 fetches
/// the data again in less time than overlap saves.
fn is_heavy(step: &Step<'_, '_>) -> bool {
    let (device, spans) = (
        step.queue.device,
        step.accesses.iter().filter_map(|access| access.span),
    );
    let fills = match &*step.work {
        Work::Kernel(KernelWork {
            geometry: Some(geometry),
            ..
        }) => {
            geometry
                .grid
                .iter()
                .map(|&side| u64::from(side))
                .product::<u64>()
                >= device.multiprocessors.into()
        }
        Work::Transfer(_) => spans.clone().all(|span| !span.memory().on_host),
        _ => false,
    };
    fills && spans.map(Span::size).sum::<usize>() >= device.l2_cache as usize / 20
}

/// Runs the user's closure, and turns its panic into an error so that the resources survive.
pub fn catch<E: From<Error>>(
    operation: &Operation,
    code: impl FnOnce() -> Result<(), E>,
) -> Result<(), E> {
    panic::catch_unwind(AssertUnwindSafe(code)).unwrap_or_else(|payload| {
        let message = callback::message(payload);
        Err(Error::CapturePanicked {
            operation: *operation,
            message,
        }
        .into())
    })
}
