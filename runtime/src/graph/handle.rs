//! A graph with its resources.

use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering};

use super::executable::Executable;
use super::held::Held;
use super::options::CaptureOptions;
use super::recording::{self, Recording};
use super::resources::Resources;
use crate::error::ErrorWith;
use crate::error::{Error, Operation, Result};
use crate::recorder::trace;
use crate::stream::{Device, Stream};

/// Work that was recorded once and can be launched many times, with the memory that it uses.
///
/// [`Stream::capture`] makes one from ordinary calls, and [`Stream::build_graph`] node by node.
/// Dropping it does not wait, and queued launches still run.
///
/// ```
/// # let stream = kernelbind::Device::new(0)?.new_stream()?;
/// let buffers = (stream.upload(&[1u32, 2])?, stream.zeros::<u32>(2)?);
/// let mut graph = stream.capture(buffers, |(x, y), stream| stream.copy(x, y))?;
/// graph.with_resources_mut(|(x, _)| stream.fill(x, 7))?;
/// graph.launch(&stream)?;
/// assert_eq!(stream.download(&graph.resources().1)?, [7, 7]);
/// # Ok::<(), kernelbind::Error>(())
/// ```
pub struct Graph<R> {
    pub(super) executable: Executable,
    pub(super) resources: Held<R>,
    pub(super) origin: Origin,
}

/// How a graph was made.
pub(super) struct Origin {
    /// Tells its nodes from those of other graphs.
    pub identity: u64,
    pub stream: Stream,
    options: CaptureOptions,
}

impl Origin {
    /// Makes a recording with `body`.
    fn record<R, E: From<Error>>(
        &self,
        operation: &Operation,
        resources: &mut R,
        body: impl FnOnce(&Self, &mut Recording, &mut R) -> Result<(), E>,
    ) -> Result<Recording, E> {
        let mut recording = Recording::new(&self.stream, operation, self.options.clone())?;
        recording::catch(operation, || body(self, &mut recording, resources))?;
        Ok(recording)
    }
}

impl<R: Resources> Graph<R> {
    pub(super) fn new<E: From<Error>>(
        stream: &Stream,
        operation: &Operation,
        options: CaptureOptions,
        resources: R,
        body: impl FnOnce(&Origin, &mut Recording, &mut R) -> Result<(), E>,
    ) -> Result<Self, ErrorWith<R, E>> {
        static GRAPHS: AtomicU64 = AtomicU64::new(0);
        let origin = Origin {
            identity: GRAPHS.fetch_add(1, Ordering::Relaxed),
            stream: stream.clone(),
            options,
        };
        let mut resources = Held::new(resources);
        let made = origin
            .record(operation, resources.get_mut(), body)
            .and_then(|recording| {
                let device = stream.inner.device;
                Ok(Executable::new(
                    device,
                    operation,
                    recording,
                    resources.loans(),
                )?)
            });
        match made {
            Ok(executable) => Ok(Self {
                executable,
                resources,
                origin,
            }),
            Err(error) => Err(ErrorWith::new(error, resources.into_inner())),
        }
    }

    pub(super) fn update<E: From<Error>>(
        &mut self,
        body: impl FnOnce(&Origin, &mut Recording, &mut R) -> Result<(), E>,
    ) -> Result<(), E> {
        const OPERATION: Operation = Operation::new("updating a graph");
        let nodes = &self.executable.contents.nodes;
        let recording = self.origin.record(
            &OPERATION,
            self.resources.get_mut(),
            |origin, recording, resources| {
                recording.ordered_before = nodes.iter().map(|node| node.keeps_order).collect();
                body(origin, recording, resources)
            },
        )?;
        let loans = self.resources.loans();
        Ok(self.executable.update(&OPERATION, recording, loans)?)
    }

    /// Queues the graph on any stream of its device, as one operation that reads and writes all
    /// that its nodes do. Launches of one graph run one after another.
    ///
    /// # Errors
    ///
    /// If memory that a node uses is no longer among the resources, or the stream is another
    /// device's. Nothing has then been queued.
    #[track_caller]
    pub fn launch(&mut self, stream: &Stream) -> Result<()> {
        let _site = trace::called();
        self.executable.launch(stream, self.resources.loans())
    }

    /// Like [`launch`](Self::launch), with `more` counted among the resources for this launch alone.
    /// In that way several graphs can take turns writing one buffer.
    ///
    /// ```
    /// # let stream = kernelbind::Device::new(0)?.new_stream()?;
    /// let mut shared = stream.zeros::<u32>(2)?;
    /// let ones = stream.capture(&mut shared, |x, stream| stream.fill(x, 1))?;
    /// let mut ones = ones.map_resources(drop); // ends the borrow
    /// ones.launch_with(&stream, &mut shared)?;
    /// assert_eq!(stream.download(&shared)?, [1, 1]);
    /// # Ok::<(), kernelbind::Error>(())
    /// ```
    #[track_caller]
    pub fn launch_with(&mut self, stream: &Stream, mut more: impl Resources) -> Result<()> {
        let _site = trace::called();
        self.executable
            .launch(stream, self.resources.loans_with(&mut more))
    }
}

impl<R> Graph<R> {
    /// The resources, to read. Such work is ordered against launches of the graph like any other.
    pub fn resources(&self) -> &R {
        self.resources.get()
    }

    /// Lends the resources to `change`, as for new inputs.
    ///
    /// If it takes away a buffer that a node uses, launches fail until that is put back or the node
    /// is updated.
    pub fn with_resources_mut<T>(&mut self, change: impl FnOnce(&mut R) -> T) -> T {
        change(self.resources.get_mut())
    }

    /// The same graph, holding what `change` makes of its resources. Memory that `change` leaves out
    /// must be given to each [`launch_with`](Self::launch_with).
    pub fn map_resources<S>(self, change: impl FnOnce(R) -> S) -> Graph<S> {
        Graph {
            executable: self.executable,
            resources: self.resources.map(change),
            origin: self.origin,
        }
    }

    /// Destroys the graph and returns the resources.
    pub fn into_resources(self) -> R {
        self.resources.into_inner()
    }

    /// The device that it runs on.
    pub fn device(&self) -> &Device {
        self.origin.stream.device()
    }

    /// How many nodes it has.
    pub fn node_count(&self) -> usize {
        self.executable.contents.nodes.len()
    }

    /// How many edges it has. None of them is implied by the others.
    pub fn edge_count(&self) -> usize {
        (0..self.node_count())
            .map(|node| self.executable.contents.plan.edges(node).len())
            .sum()
    }

    /// The number of kernel nodes that may [start early](CaptureOptions::early_start), before a
    /// kernel that they follow has ended.
    pub fn early_start_count(&self) -> usize {
        let contents = &self.executable.contents;
        let starts_early = |&node: &usize| contents.programmatic_edges(node).any(|is| is);
        (0..contents.nodes.len()).filter(starts_early).count()
    }
}

impl<R> fmt::Debug for Graph<R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Graph")
            .field("nodes", &self.node_count())
            .field("edges", &self.edge_count())
            .finish_non_exhaustive()
    }
}
