//! What a graph's nodes use, and whether its resources lend all of that.

use std::collections::BTreeMap;
use std::ptr;
use std::sync::atomic::Ordering::Relaxed;

use super::recording::{Recorded, Use};
use crate::error::{Error, Operation, Result};
use crate::order::{Bytes, Mode};
use crate::recorder::{Access, Span, VariableLock};

/// Names one buffer: its allocation, and which of that allocation's buffers it is.
pub type Key = (usize, u64);

pub fn key(span: &Span) -> Key {
    (span.memory().key(), span.memory().generation.load(Relaxed))
}

/// Bytes that a graph may use for now. The span is good only while it may.
#[derive(Clone, Copy, PartialEq)]
pub struct Loan {
    key: Key,
    span: Span,
    mode: Mode,
}

impl Loan {
    #[inline]
    pub fn new(span: Span, mode: Mode) -> Self {
        Self {
            key: key(&span),
            span,
            mode,
        }
    }

    pub fn access(&self) -> Access<'_> {
        Access {
            argument: "resources",
            span: Some(&self.span),
            mode: self.mode,
        }
    }
}

/// The accesses of a launch of the graph, as the last loans that were checked provide them.
#[derive(Default)]
pub struct Claims {
    /// `None` if the nodes have changed since.
    checked: Option<Vec<Loan>>,
    /// No two overlap.
    pub spans: Vec<(Span, Mode)>,
    /// Those of the variables among them, in the order in which to open them.
    pub variable_locks: Vec<&'static VariableLock>,
}

impl Claims {
    pub fn forget(&mut self) {
        self.checked = None;
    }

    /// Checks that `lent` and `owned` cover what the nodes use. After that, `spans` are as good as they.
    #[inline]
    pub fn check(
        &mut self,
        operation: &Operation,
        nodes: &[Recorded],
        lent: &[Loan],
        owned: &[Loan],
    ) -> Result<()> {
        if self.checked.as_deref() != Some(lent) {
            *self = Self::new(operation, nodes, lent, owned)?;
        }
        Ok(())
    }

    #[cold]
    fn new(
        operation: &Operation,
        nodes: &[Recorded],
        lent: &[Loan],
        owned: &[Loan],
    ) -> Result<Self> {
        let variables = nodes
            .iter()
            .flat_map(|node| &node.uses)
            .filter_map(|used| Some(used.variable?.span(used.touch.bytes.end)));
        let variables: Vec<Loan> = variables.map(|span| Loan::new(span, Mode::Write)).collect();
        let mut buffers: BTreeMap<Key, Buffer> = BTreeMap::new();
        for loan in lent.iter().chain(owned).chain(&variables) {
            let buffer = buffers
                .entry(loan.key)
                .or_insert_with(|| Buffer::new(loan.span));
            buffer.readable.insert(loan.span.bytes);
            if loan.mode == Mode::Write {
                buffer.writable.insert(loan.span.bytes);
            }
        }

        for (index, node) in nodes.iter().enumerate() {
            for &Use {
                argument,
                touch,
                generation,
                ..
            } in &node.uses
            {
                let refuse = |reason| Error::NotInResources {
                    operation: *operation,
                    node: index,
                    work: node.operation,
                    argument,
                    reason,
                };
                let buffer = buffers
                    .get_mut(&(touch.memory, generation))
                    .filter(|buffer| buffer.readable.covers(touch.bytes));
                let buffer = buffer.ok_or_else(|| refuse("is not among the graph's resources; it was left out, or has been replaced, moved out or dropped"))?;
                if touch.mode == Mode::Write {
                    if !buffer.writable.covers(touch.bytes) {
                        return Err(refuse(
                            "is written, but the graph's resources only share it; give the graph the buffer or a `&mut`",
                        ));
                    }
                    buffer.written.insert(touch.bytes);
                }
                buffer.used.insert(touch.bytes);
                buffer.whole = buffer
                    .whole
                    .or(Some(touch.bytes).filter(|bytes| bytes.whole));
            }
        }

        let mut variable_locks: Vec<_> = variables
            .iter()
            .filter_map(|loan| loan.span.memory().variable_lock)
            .collect();
        variable_locks.sort_by_key(|&variable_lock| ptr::from_ref(variable_lock));
        variable_locks.dedup_by_key(|&mut variable_lock| ptr::from_ref(variable_lock));
        Ok(Self {
            checked: Some(lent.to_vec()),
            spans: buffers.values().flat_map(Buffer::claims).collect(),
            variable_locks,
        })
    }
}

struct Buffer {
    span: Span,
    /// All of it, if a node uses all of it.
    whole: Option<Bytes>,
    readable: Ranges,
    writable: Ranges,
    used: Ranges,
    written: Ranges,
}

impl Buffer {
    fn new(span: Span) -> Self {
        let [readable, writable, used, written] = Default::default();
        Self {
            span,
            whole: None,
            readable,
            writable,
            used,
            written,
        }
    }

    fn claims(&self) -> Vec<(Span, Mode)> {
        let mut claims = Vec::new();
        let mut claim = |start, end, mode| {
            let whole = self
                .whole
                .is_some_and(|all| (all.start, all.end) == (start, end));
            claims.extend(
                (start < end).then(|| (self.span.with_bytes(Bytes { start, end, whole }), mode)),
            );
        };
        for (&start, &end) in &self.used.0 {
            let mut read_from = start;
            for (&start, &end) in self.written.0.range(start..end) {
                claim(read_from, start, Mode::Read);
                claim(start, end, Mode::Write);
                read_from = end;
            }
            claim(read_from, end, Mode::Read);
        }
        claims
    }
}

/// The end of each range by its start. No two overlap or meet.
#[derive(Default)]
struct Ranges(BTreeMap<usize, usize>);

impl Ranges {
    fn insert(
        &mut self,
        Bytes {
            mut start, mut end, ..
        }: Bytes,
    ) {
        while let Some((&first, &last)) = self
            .0
            .range(..=end)
            .next_back()
            .filter(|(_, last)| **last >= start)
        {
            (start, end) = (start.min(first), end.max(last));
            self.0.remove(&first);
        }
        self.0.insert(start, end);
    }

    fn covers(&self, bytes: Bytes) -> bool {
        self.0
            .range(..=bytes.start)
            .next_back()
            .is_some_and(|(_, &end)| end >= bytes.end)
    }
}
