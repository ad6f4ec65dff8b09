//! A finished graph, apart from its resources.

use std::mem;
use std::sync::Arc;

use smallvec::SmallVec;

use super::claims::{Claims, Loan};
use super::recording::{Contents, Kind, Recorded, Recording, Template};
use crate::driver;
use crate::error::{Error, Operation, Result};
use crate::order::{Clock, Mode, Stamp};
use crate::recorder::callback::Recurring;
use crate::recorder::{self, Access, DeviceState, background, blame, host, stalls};
use crate::stream::Stream;
use crate::sync::lock;

const LAUNCH: Operation = Operation::new("launch of a graph");
const UPDATE_FAILURE: u32 = 910;

pub struct Executable {
    pub device: &'static DeviceState,
    pub handle: driver::Executable,
    /// The graph that was instantiated. The driver knows the nodes by its handles for good.
    _template: Template,
    pub contents: Contents,
    pub claims: Claims,
    /// The last launch that may run the callbacks. The driver runs launches of one graph in turn.
    last_with_callbacks: Option<Stamp>,
    /// Always empty, and kept so that a launch does not allocate.
    accesses: Vec<Access<'static>>,
}

/// Finishes a recording, and checks it against `loans`.
fn complete(
    operation: &Operation,
    recording: Recording,
    loans: &[Loan],
) -> Result<(Template, Contents, Claims)> {
    let ((template, contents), mut claims) = (recording.finish()?, Claims::default());
    claims.check(operation, &contents.nodes, loans, &contents.owned)?;
    Ok((template, contents, claims))
}

impl Executable {
    pub fn new(
        device: &'static DeviceState,
        operation: &Operation,
        recording: Recording,
        loans: &[Loan],
    ) -> Result<Self> {
        let (template, contents, claims) = complete(operation, recording, loans)?;
        Ok(Self {
            device,
            handle: device.call(operation, || template.0.instantiate())?,
            _template: template,
            contents,
            claims,
            last_with_callbacks: None,
            accesses: Vec::new(),
        })
    }

    /// Takes on a recording of the same topology, or changes nothing.
    pub fn update(
        &mut self,
        operation: &Operation,
        recording: Recording,
        loans: &[Loan],
    ) -> Result<()> {
        let (template, mut contents, claims) = complete(operation, recording, loans)?;
        if let Some(difference) = difference(&self.contents, &contents) {
            return Err(Error::Topology {
                operation: *operation,
                difference,
            });
        }
        let updated = self
            .device
            .call(operation, || self.handle.update(template.0));
        updated.map_err(|error| match error {
            Error::Driver { cause, .. } if cause.code() == UPDATE_FAILURE => Error::Topology {
                operation: *operation,
                difference: "the driver cannot make this change to a copy, a fill or foreign work"
                    .into(),
            },
            other => other,
        })?;

        // The driver's update leaves a node that was switched off as it is.
        let mut enabled = Ok(());
        for (new, old) in contents.nodes.iter_mut().zip(&self.contents.nodes) {
            new.handle = old.handle;
            if let (
                Kind::Kernel { is_enabled, .. },
                Kind::Kernel {
                    is_enabled: false, ..
                },
            ) = (&mut new.kind, old.kind)
            {
                let result = self
                    .device
                    .call(operation, || self.handle.set_enabled(old.handle, true));
                *is_enabled = result.is_ok();
                enabled = enabled.and(result);
            }
        }
        // Dropping the old callbacks runs the user's code, which may panic, so it comes last.
        self.claims = claims;
        let old = mem::replace(&mut self.contents, contents);
        self.retire(old.callbacks);
        enabled
    }

    /// Queues it as one operation. The resources that `loans` came from are still borrowed.
    #[inline]
    #[track_caller]
    pub fn launch(&mut self, stream: &Stream, loans: &[Loan]) -> Result<()> {
        let Contents {
            nodes,
            callbacks,
            owned,
            ..
        } = &self.contents;
        stream.queue.check(&LAUNCH)?;
        self.device.expect(&LAUNCH, "stream", stream.queue.device)?;
        self.claims.check(&LAUNCH, nodes, loans, owned)?;
        let _guard: SmallVec<[_; 2]> = self
            .claims
            .variable_locks
            .iter()
            .map(|variable_lock| variable_lock.lock(Mode::Write))
            .collect();

        let mut accesses = mem::take(&mut self.accesses);
        accesses.extend(self.claims.spans.iter().map(|(span, mode)| Access {
            argument: "resources",
            span: Some(span),
            mode: *mode,
        }));
        // SAFETY: each node was checked when it was added, the edges order those that conflict,
        // the loans cover their memory, and the recorder has ordered all of that.
        let launch = |stream| unsafe { self.handle.launch(stream) };
        let launched = match recorder::preflight(&stream.queue, &LAUNCH, &accesses) {
            Ok(preflight) if callbacks.is_empty() => preflight.commit_launch(&LAUNCH, launch),
            Ok(preflight) => {
                callbacks
                    .iter()
                    .for_each(|callback| *lock(&callback.panics) = Arc::clone(stream.panics()));
                let last = &mut self.last_with_callbacks;
                blame::watch(&stream.queue, &LAUNCH, || {
                    stalls::commit(preflight, launch).map(|stamp| *last = Some(stamp))
                })
            }
            Err(error) => Err(error),
        };
        // Collecting in place keeps the allocation and drops the borrows.
        self.accesses = accesses.into_iter().map_while(|_| None).collect();
        launched
    }

    /// Drops the callbacks of the launches so far, once none can run them.
    fn retire(&mut self, callbacks: Vec<Arc<Recurring>>) {
        const OPERATION: Operation = Operation::new("dropping a graph's callbacks");
        if let Some(last) = self.last_with_callbacks.take() {
            let mut launches = Clock::default();
            launches.insert(last);
            host::drop_after(launches, &OPERATION, callbacks);
        }
    }
}

impl Drop for Executable {
    fn drop(&mut self) {
        let (device, handle) = (self.device, self.handle);
        // SAFETY: this was the handle's only owner.
        background::soon(move || device.tear_down(|| unsafe { handle.destroy() }));
        let callbacks = mem::take(&mut self.contents.callbacks);
        self.retire(callbacks);
    }
}

/// The first thing that keeps `old` from being updated to `new`.
fn difference(old: &Contents, new: &Contents) -> Option<String> {
    if old.nodes.len() != new.nodes.len() {
        return Some(format!(
            "the graph has {} nodes and the update {}",
            old.nodes.len(),
            new.nodes.len()
        ));
    }
    let form = |node: &Recorded| match node.kind {
        Kind::Kernel { grouping, .. } => Kind::Kernel {
            declaration: 0,
            grouping,
            is_enabled: true,
        },
        other => other,
    };
    old.nodes
        .iter()
        .zip(&new.nodes)
        .enumerate()
        .find_map(|(index, (was, now))| {
            let [before, after] = [old, new].map(|contents| {
                contents
                    .plan
                    .edges(index)
                    .iter()
                    .map(|edge| edge.from)
                    .collect::<Vec<_>>()
            });
            if form(was) != form(now) {
                Some(format!(
                    "node {index} is a {} and would become another kind of node, a {}",
                    was.operation, now.operation
                ))
            } else {
                (before != after).then(|| {
                    format!(
                        "node {index} ({}) follows nodes {before:?} and would follow {after:?}",
                        now.operation
                    )
                })
            }
        })
}
