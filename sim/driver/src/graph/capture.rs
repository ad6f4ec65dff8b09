//! Stream capture: which streams are in one, what their next nodes follow, and what breaks one.

use std::collections::{BTreeMap, BTreeSet};

use super::{Operation, Task};
use crate::driver::Driver;
use crate::error::{Error, Result, report, require};
use crate::streams::StreamName;
use crate::table::Handle;

/// A `CUstreamCaptureMode`, of a capture or of a thread.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Mode {
    #[default]
    Global = 0,
    ThreadLocal = 1,
    Relaxed = 2,
}

impl Mode {
    pub fn new(mode: u32) -> Result<Self> {
        let modes = [Self::Global, Self::ThreadLocal, Self::Relaxed];
        modes
            .get(mode as usize)
            .copied()
            .ok_or(Error::INVALID_VALUE)
    }
}

/// The nodes that a stream's next node follows, each once, in the order in which they came.
#[derive(Default)]
struct Dependencies {
    list: Vec<Handle>,
    set: BTreeSet<Handle>,
}

impl Dependencies {
    fn add(&mut self, nodes: &[Handle]) {
        self.list
            .extend(nodes.iter().filter(|&&node| self.set.insert(node)));
    }

    fn replace(&mut self, nodes: &[Handle]) -> Vec<Handle> {
        let old = std::mem::take(self);
        self.add(nodes);
        old.list
    }
}

/// What an event holds when its last record was captured.
#[derive(Clone)]
pub struct CapturedPoint {
    capture: u64,
    nodes: Vec<Handle>,
}

pub struct Capture {
    pub graph: Handle,
    pub invalidated: bool,
    origin: Handle,
    thread: u64,
    mode: Mode,
    streams: BTreeMap<Handle, Dependencies>,
    /// The last nodes of streams that have been destroyed, which must still be joined.
    abandoned: Vec<Handle>,
    /// Nodes that the caller has taken out of a stream's dependencies, which need not be.
    excused: Vec<Handle>,
}

impl Capture {
    pub fn dependencies(&self, stream: Handle) -> &[Handle] {
        &self.streams[&stream].list
    }
}

impl Driver {
    /// The capture that a stream is in, and its id.
    pub fn capture_of(&self, stream: Handle) -> Option<(u64, &Capture)> {
        let id = self.streams[stream].capture?;
        Some((id, &self.captures[&id]))
    }

    pub fn is_capturing(&self, stream: Handle) -> bool {
        self.streams[stream].capture.is_some()
    }

    /// The capture of a stream that is in one, if it is still valid.
    fn active_capture(&mut self, stream: Handle) -> Result<&mut Capture> {
        let capture = self.streams[stream]
            .capture
            .and_then(|id| self.captures.get_mut(&id));
        let capture = capture.ok_or(Error::ILLEGAL_STATE)?;
        require(!capture.invalidated, Error::STREAM_CAPTURE_INVALIDATED)?;
        Ok(capture)
    }

    /// Invalidates these captures for the call in progress, and fails it if there are any.
    fn break_captures(&mut self, ids: impl IntoIterator<Item = u64>, error: Error) -> Result {
        let mut result = Ok(());
        for id in ids {
            if let Some(capture) = self.captures.get_mut(&id) {
                if !std::mem::replace(&mut capture.invalidated, true) {
                    report(format_args!(
                        "{} invalidates capture {id} with error {}",
                        self.call, error.0
                    ));
                }
                result = Err(error);
            }
        }
        result
    }

    /// The captures that have a stream on `device`, or only those that have a `blocking` one.
    fn captures_on(&self, device: usize, blocking: bool) -> Vec<u64> {
        let counts = |&stream: &Handle| {
            let stream = &self.streams[stream];
            stream.device == device && (stream.blocking || !blocking)
        };
        let captures = self
            .captures
            .iter()
            .filter(|(_, capture)| capture.streams.keys().any(counts));
        captures.map(|(&id, _)| id).collect()
    }

    /// The captures that work on this stream would implicitly wait for.
    pub fn implicit_captures(&self, stream: Handle) -> Vec<u64> {
        match self.streams[stream].name {
            StreamName::Legacy { device } => self.captures_on(device, true),
            _ => Vec::new(),
        }
    }

    /// Like `stream`, for a call that can be captured.
    pub fn capturable_stream(&mut self, handle: Handle) -> Result<Handle> {
        let stream = self.resolve_stream(handle)?;
        self.break_captures(
            self.implicit_captures(stream),
            Error::STREAM_CAPTURE_IMPLICIT,
        )?;
        if self.is_capturing(stream) {
            self.active_capture(stream)?;
        }
        Ok(stream)
    }

    /// Resolves a `CUstream` for a call that uses it and cannot be captured.
    pub fn stream(&mut self, handle: Handle) -> Result<Handle> {
        let stream = self.capturable_stream(handle)?;
        self.break_captures(
            self.streams[stream].capture,
            Error::STREAM_CAPTURE_UNSUPPORTED,
        )?;
        Ok(stream)
    }

    /// Refuses a wait for a whole context while any of its streams is capturing, in any mode.
    pub fn check_context_wait(&mut self, device: usize) -> Result {
        self.break_captures(
            self.captures_on(device, false),
            Error::STREAM_CAPTURE_UNSUPPORTED,
        )
    }

    /// Refuses a "potentially unsafe" call if the modes of the thread and of some capture say so.
    pub fn check_unsafe_call(&mut self) -> Result {
        let thread = &self.threads[self.caller];
        let forbids = |capture: &Capture| match (thread.capture_mode, capture.mode) {
            (Mode::Relaxed, _) | (_, Mode::Relaxed) => false,
            (Mode::Global, Mode::Global) => true,
            _ => capture.thread == thread.number,
        };
        let captures = self.captures.iter().filter(|(_, capture)| forbids(capture));
        let ids: Vec<_> = captures.map(|(&id, _)| id).collect();
        self.break_captures(ids, Error::STREAM_CAPTURE_UNSUPPORTED)
    }

    /// Refuses to let the host ask about an event whose last record was captured.
    pub fn check_uncaptured(&mut self, event: Handle) -> Result {
        let Some(point) = &self.events.get(event)?.captured else {
            return Ok(());
        };
        self.break_captures([point.capture], Error::CAPTURED_EVENT)?;
        Err(Error::INVALID_VALUE)
    }

    pub fn begin_capture(&mut self, stream: Handle, mode: Mode) -> Result {
        let is_legacy = matches!(self.streams[stream].name, StreamName::Legacy { .. });
        require(!is_legacy, Error::STREAM_CAPTURE_UNSUPPORTED)?;
        require(!self.is_capturing(stream), Error::ILLEGAL_STATE)?;
        let graph = self.graphs.create();
        let id = self.graphs.table[graph].number;
        let capture = Capture {
            graph,
            invalidated: false,
            origin: stream,
            thread: self.thread().number,
            mode,
            streams: [(stream, Dependencies::default())].into(),
            abandoned: Vec::new(),
            excused: Vec::new(),
        };
        self.captures.insert(id, capture);
        self.streams[stream].capture = Some(id);
        Ok(())
    }

    /// Returns the graph.
    pub fn end_capture(&mut self, stream: Handle) -> Result<Handle> {
        let (id, capture) = self.capture_of(stream).ok_or(Error::ILLEGAL_STATE)?;
        if capture.origin != stream {
            self.break_captures([id], Error::STREAM_CAPTURE_UNMATCHED)?;
        }
        let capture = self.dissolve(id);
        let is_theirs =
            capture.mode != Mode::Relaxed && capture.thread != self.threads[self.caller].number;
        let verdict = require(!is_theirs, Error::STREAM_CAPTURE_WRONG_THREAD)
            .and_then(|()| self.check_complete(&capture));
        if verdict.is_err() {
            self.graphs.destroy(capture.graph)?;
        }
        verdict.map(|()| capture.graph)
    }

    fn dissolve(&mut self, id: u64) -> Capture {
        let capture = self
            .captures
            .remove(&id)
            .expect("a stream's capture exists");
        for &stream in capture.streams.keys() {
            self.streams[stream].capture = None;
        }
        capture
    }

    fn check_complete(&self, capture: &Capture) -> Result {
        require(!capture.invalidated, Error::STREAM_CAPTURE_INVALIDATED)?;
        let indices = |nodes: &[Handle]| self.graphs.indices(capture.graph, nodes);
        let ends = indices(&[capture.dependencies(capture.origin), &capture.excused].concat())?;
        let joined = self.graphs.table[capture.graph].leads_to(ends);
        let lists = capture
            .streams
            .values()
            .map(|dependencies| &dependencies.list);
        for nodes in lists.chain([&capture.abandoned]) {
            let all_joined = indices(nodes)?.into_iter().all(|node| joined[node]);
            require(all_joined, Error::STREAM_CAPTURE_UNJOINED)?;
        }
        Ok(())
    }

    /// Destroys a stream, and with it a capture that began there.
    pub fn destroy_stream(&mut self, stream: Handle) -> Result {
        if let Some(id) = self.streams.get(stream)?.capture
            && let Some(capture) = self.captures.get_mut(&id)
        {
            if capture.origin == stream {
                let graph = self.dissolve(id).graph;
                self.graphs.destroy(graph)?;
            } else if let Some(dependencies) = capture.streams.remove(&stream) {
                capture.abandoned.extend(dependencies.list);
            }
        }
        let name = self.streams.remove(stream)?.name;
        self.heap.pools.forget_stream(name);
        Ok(())
    }

    /// Adds a node for a call on a capturing stream.
    pub fn capture(&mut self, stream: Handle, operation: Operation) -> Result {
        let task = Task::new(operation, &self.heap);
        let capture = self.active_capture(stream)?;
        let (graph, dependencies) = (capture.graph, capture.dependencies(stream).to_vec());
        let node = self.graphs.add_node(graph, &dependencies, task)?;
        let capture = self.active_capture(stream)?;
        capture.streams.entry(stream).or_default().replace(&[node]);
        Ok(())
    }

    /// Adds to what the stream's next node follows, or `replaces` it.
    pub fn update_dependencies(
        &mut self,
        stream: Handle,
        nodes: &[Handle],
        replaces: bool,
    ) -> Result {
        let graph = self.active_capture(stream)?.graph;
        self.graphs.indices(graph, nodes)?;
        let capture = self.active_capture(stream)?;
        let dependencies = capture.streams.entry(stream).or_default();
        if replaces {
            capture.excused.extend(dependencies.replace(nodes));
        } else {
            dependencies.add(nodes);
        }
        Ok(())
    }

    /// What an event holds once it is recorded on this stream, if the stream is capturing.
    pub fn captured_point(&self, stream: Handle) -> Option<CapturedPoint> {
        self.capture_of(stream).map(|(id, capture)| CapturedPoint {
            capture: id,
            nodes: capture.dependencies(stream).to_vec(),
        })
    }

    /// A wait in which the stream is capturing, or the event was captured, or both.
    pub fn wait_in_capture(&mut self, stream: Handle, event: Handle) -> Result {
        let own = self.streams[stream].capture;
        let Some(CapturedPoint { capture: id, nodes }) = self.events[event].captured.clone() else {
            let crossed = own.filter(|_| self.events[event].recorded_on.is_some());
            return self.break_captures(crossed, Error::STREAM_CAPTURE_ISOLATION);
        };
        let capture = self.captures.get_mut(&id).ok_or(Error::INVALID_VALUE)?;
        require(!capture.invalidated, Error::STREAM_CAPTURE_INVALIDATED)?;
        match (own, self.streams[stream].name) {
            (Some(own), _) if own != id => {
                self.break_captures([own, id], Error::STREAM_CAPTURE_MERGE)
            }
            (_, StreamName::Legacy { .. }) => {
                self.break_captures([id], Error::STREAM_CAPTURE_IMPLICIT)
            }
            _ => {
                capture.streams.entry(stream).or_default().add(&nodes);
                self.streams[stream].capture = Some(id);
                Ok(())
            }
        }
    }
}
