//! One launch of an executable graph.

use std::sync::Arc;

use super::{Graph, Node, Operation};
use crate::check::Origin;
use crate::driver::Driver;
use crate::error::Result;
use crate::injection::Occasion;
use crate::memory::SlotId;
use crate::order::{Clock, Stamp};
use crate::table::Handle;
use crate::work::{Job, Work};

/// The node that an operation comes from.
pub struct NodeRun {
    pub graph: u64,
    pub index: usize,
    /// The slots that its arguments point into, and that went to other allocations before the launch.
    pub stale: Vec<SlotId>,
    /// For a kernel that may start before all that it waits for has ended.
    pub early_start: Option<EarlyStart>,
}

/// What a kernel follows before its `griddepcontrol.wait`.
pub struct EarlyStart {
    /// The first tick of its graph's launch.
    first: u64,
    start: Clock,
}

impl EarlyStart {
    /// `after` is what the kernel at `stamp` follows once it has waited. That clock may have learnt
    /// of operations outside the launch since it was queued, and those precede the whole launch.
    pub fn clock(&self, stamp: Stamp, after: &Clock) -> Clock {
        after.without(self.first..=stamp.tick, &self.start)
    }
}

/// What the nodes of one launch share.
struct Launch {
    stream: Handle,
    /// The schedule's last tick before the launch.
    earlier: u64,
    /// The operation that was queued last.
    last: Option<Stamp>,
}

impl Node {
    /// Whether it is a kernel that is switched on. Any other node has only full edges.
    fn runs_kernel(&self) -> bool {
        self.enabled && matches!(self.task.operation, Operation::Kernel { .. })
    }

    fn has_grid_wait(&self) -> bool {
        matches!(&self.task.operation, Operation::Kernel { run, .. } if run.kernel.has_grid_wait())
    }
}

impl Driver {
    /// Queues a copy of every node, so that nothing done to the executable graph later can matter.
    ///
    /// Nothing runs until all are queued: a value wait that ended meanwhile could not add what it
    /// has learnt to the clocks that are held here.
    pub fn replay(&mut self, executable: Handle, stream: Handle) -> Result {
        if self.graphs.executables[executable].graph.calls_host() {
            self.start_callback_thread(self.streams[stream].device)?;
        }
        let mut start = self.frontier(stream);
        let launched = &mut self.graphs.executables[executable];
        start.join(&launched.launches);
        let graph = std::mem::take(&mut launched.graph);
        let mut launch = Launch {
            stream,
            earlier: self.schedule.last_tick(),
            last: None,
        };
        let all = self.queue_graph(&graph, &start, &mut launch);
        self.follow(stream, &all);
        let launched = &mut self.graphs.executables[executable];
        (launched.graph, launched.launches) = (graph, all);
        if let Some(last) = launch.last {
            self.add_to_backlog(stream, last);
        }
        self.run_some();
        Ok(())
    }

    /// Queues the nodes behind `start`, and returns the end of them all.
    fn queue_graph(&mut self, graph: &Graph, start: &Clock, launch: &mut Launch) -> Clock {
        let mut starts = vec![Clock::default(); graph.nodes.len()];
        let mut ends = starts.clone();
        let mut all = start.clone();
        for index in graph.shuffled(&mut self.rng) {
            let node = &graph.nodes[index];
            let mut at_start = start.clone();
            let mut after = start.clone();
            for &from in &node.dependencies {
                let overlaps = node.programmatic.contains(&from)
                    && node.runs_kernel()
                    && graph.nodes[from].runs_kernel();
                at_start.join(if overlaps { &starts[from] } else { &ends[from] });
                after.join(&ends[from]);
            }
            let mut early_start = None;
            if !at_start.covers_all(&after) {
                if node.has_grid_wait() && self.injected(Occasion::GridWait).is_none() {
                    early_start = Some(EarlyStart {
                        first: launch.earlier + 1,
                        start: at_start.clone(),
                    });
                } else {
                    after = at_start.clone();
                }
            }
            starts[index] = at_start;
            ends[index] = match &node.task.operation {
                Operation::Child(child) => self.queue_graph(child, &after, launch),
                _ => self.queue_node(graph, index, after, early_start, launch),
            };
            all.join(&ends[index]);
        }
        all
    }

    /// Queues a node's work, if it has any, and returns its end.
    fn queue_node(
        &mut self,
        graph: &Graph,
        index: usize,
        after: Clock,
        early_start: Option<EarlyStart>,
        launch: &mut Launch,
    ) -> Clock {
        let node = &graph.nodes[index];
        let Some((action, work)) = node.task.operation.work().filter(|_| node.enabled) else {
            return after;
        };
        let device = match node.task.operation {
            Operation::Kernel { device, .. } => device,
            _ => self.streams[launch.stream].device,
        };
        let stamp = self.schedule.place_in_batch(&after, launch.earlier);
        let origin = Arc::new(Origin {
            action,
            stream: Some(self.streams[launch.stream].name),
            stamp,
            node: Some(Box::new(NodeRun {
                graph: graph.number,
                index,
                stale: node.task.stale_slots(&self.heap),
                early_start,
            })),
        });

        let mut end = after.clone();
        end.add(stamp);
        end.time += work.duration();
        self.contexts[device].all_work.join(&end);
        let work = match work {
            Work::Kernel(run) => self.kernel_work(run),
            Work::Callback(_) => {
                self.expect_callback(device, &end);
                work
            }
            _ => work,
        };
        self.queue(
            after,
            Job {
                origin,
                device,
                work,
            },
        );
        launch.last = Some(stamp);
        end
    }

    /// An upload has no work here, only its place in the order.
    pub fn upload_graph(&mut self, executable: Handle, stream: Handle) {
        let mut clock = self.frontier(stream);
        let uploaded = &mut self.graphs.executables[executable];
        clock.join(&uploaded.launches);
        clock.join(&uploaded.uploads);
        uploaded.uploads = clock.clone();
        self.follow(stream, &clock);
    }
}
