//! What is remembered of unfinished operations, so that a wait for one can be explained.

use std::collections::{BTreeMap, VecDeque};
use std::fmt;
use std::ops::Range;
use std::panic::Location;
use std::sync::{Arc, Mutex};

use crate::error::Operation;
use crate::order::plan::Touch;
use crate::order::{EventLogs, Mode, Stamp, StreamIndex};
use crate::recorder::Access;
use crate::recorder::slot::StreamSlots;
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
    touches: Vec<(&'static str, Touch)>,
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
        let touches = accesses
            .iter()
            .filter_map(|access| Some((access.argument, access.touch()?)));
        Self {
            stamp,
            operation,
            site,
            touches: touches.collect(),
        }
    }

    pub(super) fn explain(&self, need: Stamp) -> Wait {
        let earlier = find(need);
        let conflict = earlier
            .iter()
            .flat_map(|earlier| &earlier.touches)
            .find_map(|&(earlier_argument, theirs)| {
                let &(argument, ours) = self
                    .touches
                    .iter()
                    .find(|(_, ours)| ours.conflicts_with(&theirs))?;
                Some(Conflict {
                    argument,
                    earlier_argument,
                    bytes: ours.bytes.start.max(theirs.bytes.start)
                        ..ours.bytes.end.min(theirs.bytes.end),
                    modes: [ours.mode, theirs.mode],
                })
            });
        Wait {
            need,
            earlier,
            conflict,
        }
    }

    /// Such as ``reads `x` 0..16, writes `y` 0..16``.
    pub fn uses(&self) -> String {
        let text = |(argument, touch): &(_, Touch)| {
            format!(
                "{} `{argument}` {:?}",
                verb(touch.mode),
                touch.bytes.start..touch.bytes.end
            )
        };
        Vec::from_iter(self.touches.iter().map(text)).join(", ")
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
