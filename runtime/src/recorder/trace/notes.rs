//! What is remembered of unfinished operations, so that a wait for one can be explained.

use std::collections::{BTreeMap, VecDeque};
use std::fmt;
use std::ops::Range;
use std::panic::Location;
use std::sync::{Arc, Mutex};

use crate::device::StreamSlots;
use crate::error::Operation;
use crate::order::{Access, AccessIndex, EventLogs, Mode, OwnedAccess, Stamp, StreamIndex};
use crate::sync::lock;

/// For each stream. This is several times what the driver lets a stream queue.
const MOST_KEPT: usize = 8192;

static NOTES: Mutex<BTreeMap<StreamIndex, VecDeque<Arc<Note>>>> = Mutex::new(BTreeMap::new());

/// One operation.
pub struct Note {
    pub stamp: Stamp,
    pub operation: Operation,
    /// `None` for what a drop queued.
    pub site: Option<&'static Location<'static>>,
    accesses: Vec<OwnedAccess>,
}

/// Why an operation waited for one on another stream.
pub struct Wait {
    pub need: Stamp,
    pub earlier: Option<Arc<Note>>,
    /// `None` if the program asked for the wait.
    pub conflict: Option<Conflict>,
}

pub struct Conflict {
    pub argument: &'static str,
    pub earlier_argument: &'static str,
    /// Those that both use, counted from the start of the buffer.
    pub bytes: Range<usize>,
    modes: [Mode; 2],
}

/// Adds a note to its stream's, and forgets those that nothing will wait for.
pub(super) fn keep(note: &Arc<Note>) {
    let mut all = lock(&NOTES);
    let notes = all.entry(note.stamp.stream).or_default();
    while notes.len() >= MOST_KEPT
        || notes
            .front()
            .is_some_and(|oldest| StreamSlots.is_complete(oldest.stamp))
    {
        notes.pop_front();
    }
    notes.push_back(Arc::clone(note));
}

fn find(stamp: Stamp) -> Option<Arc<Note>> {
    let all = lock(&NOTES);
    let notes = all.get(&stamp.stream)?;
    let index = notes.binary_search_by_key(&stamp.tick, |note| note.stamp.tick);
    index.ok().map(|index| Arc::clone(&notes[index]))
}

impl Note {
    pub(super) fn new(
        stamp: Stamp,
        operation: Operation,
        site: Option<&'static Location<'static>>,
        accesses: &[Access<'_>],
    ) -> Self {
        Self {
            stamp,
            operation,
            site,
            accesses: accesses.iter().filter_map(Access::owned).collect(),
        }
    }

    pub(super) fn explain(&self, need: Stamp) -> Wait {
        let earlier = find(need);
        Wait {
            need,
            conflict: earlier.as_ref().and_then(|note| self.conflict_with(note)),
            earlier,
        }
    }

    /// The first access of `earlier` that conflicts with one of this operation's.
    fn conflict_with(&self, earlier: &Self) -> Option<Conflict> {
        // An operation may have thousands of accesses, so they are not compared pair by pair.
        let mut ours = AccessIndex::default();
        ours.insert(0, &self.accesses);
        earlier.accesses.iter().find_map(|theirs| {
            let (_, position) = ours.conflicts(theirs).min()?;
            let ours = &self.accesses[position];
            Some(Conflict {
                argument: ours.argument,
                earlier_argument: theirs.argument,
                bytes: ours.conflict_with(theirs)?,
                modes: [ours.mode, theirs.mode],
            })
        })
    }

    /// Such as ``reads `x` 0..16, writes `y` 0..16``.
    pub fn uses(&self) -> String {
        let text = |access: &OwnedAccess| {
            let verb = verb(access.mode);
            format!("{verb} `{}` {:?}", access.argument, access.bytes().range())
        };
        Vec::from_iter(self.accesses.iter().map(text)).join(", ")
    }
}

fn verb(mode: Mode) -> &'static str {
    match mode {
        Mode::Read => "reads",
        Mode::Write => "writes",
    }
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} on stream {}", self.operation, self.stamp.stream)?;
        self.site.map_or(Ok(()), |site| write!(f, " at {site}"))
    }
}

impl fmt::Display for Wait {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.earlier {
            Some(earlier) => write!(f, "{earlier}"),
            None => write!(f, "an operation on stream {}", self.need.stream),
        }?;
        let Some(Conflict {
            argument,
            earlier_argument,
            bytes,
            modes,
        }) = &self.conflict
        else {
            return Ok(());
        };
        let [ours, theirs] = modes.map(verb);
        write!(
            f,
            ": it {ours} bytes {bytes:?} as `{argument}`, which that {theirs} as `{earlier_argument}`"
        )
    }
}
