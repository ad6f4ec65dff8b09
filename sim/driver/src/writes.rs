//! Which kernels have run, and which parameters each was seen writing through.
//!
//! This looks only at arguments and at the bytes written, never at a kernel's
//! instructions, so it can judge an analysis of those.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::Write;
use std::ops::Range;

use kernelbind_sim_ptx::Kernel;

const VARIABLE: &str = "KERNELBIND_SIM_WRITES";

/// Where a pointer is among a kernel's arguments.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Place {
    Param(usize),
    /// A parameter of over eight bytes, and an offset in it.
    Field(usize, usize),
}

#[derive(Default)]
pub struct Writes {
    /// By a kernel's name, and then by the length of its module.
    seen: BTreeMap<String, BTreeMap<usize, BTreeSet<Place>>>,
    file: Option<File>,
}

/// The pointers through which `bytes` of `allocation` were written. `bytes` is ascending.
///
/// A byte is put down to the pointer that is nearest below it, or at it. If two point there, it is
/// put down to none.
pub fn written_through(
    kernel: &Kernel,
    arguments: &[u8],
    allocation: Range<u64>,
    bytes: &[Range<usize>],
) -> Vec<Place> {
    let mut pointers = BTreeMap::<usize, Option<Place>>::new();
    for (index, param) in kernel.params().iter().enumerate() {
        let (words, _) = arguments[param.offset..][..param.size].as_chunks();
        for (number, &word) in words.iter().enumerate() {
            let address = u64::from_le_bytes(word);
            let place = match param.size {
                8 => Place::Param(index),
                _ => Place::Field(index, 8 * number),
            };
            if allocation.contains(&address) {
                pointers
                    .entry((address - allocation.start) as usize)
                    .and_modify(|only| *only = None)
                    .or_insert(Some(place));
            }
        }
    }
    let ends = pointers.keys().skip(1).chain([&usize::MAX]);
    let written = pointers.iter().zip(ends).filter(|&((&start, _), &end)| {
        let first = bytes.get(bytes.partition_point(|range| range.end <= start));
        first.is_some_and(|range| range.start < end)
    });
    written.filter_map(|((_, &place), _)| place).collect()
}

fn line(name: &str, module_bytes: usize, written: &BTreeSet<Place>) -> String {
    let text = |place: &Place| match place {
        Place::Param(index) => index.to_string(),
        Place::Field(index, offset) => format!("{index}+{offset}"),
    };
    let written: Vec<_> = written.iter().map(text).collect();
    format!("{name}\t{module_bytes}\t{}", written.join(","))
}

impl Writes {
    pub fn from_env() -> Result<Self, String> {
        let path = std::env::var_os(VARIABLE).filter(|path| !path.is_empty());
        let file = path.map(|path| {
            let opened = File::options().append(true).create(true).open(&path);
            opened
                .map_err(|error| format!("{VARIABLE} is {path:?}, which cannot be opened: {error}"))
        });
        Ok(Self {
            seen: BTreeMap::new(),
            file: file.transpose()?,
        })
    }

    /// Records a run. The file gets a line only if the run has shown something new.
    pub fn note(&mut self, kernel: &Kernel, written: Vec<Place>) {
        let (name, module_bytes) = (kernel.name(), kernel.module_bytes());
        let known = self
            .seen
            .get(name)
            .and_then(|modules| modules.get(&module_bytes));
        if known.is_some_and(|known| written.iter().all(|place| known.contains(place))) {
            return;
        }
        let modules = self.seen.entry(name.into()).or_default();
        let known = modules.entry(module_bytes).or_default();
        known.extend(written);
        if let Some(file) = &mut self.file {
            // One write keeps the lines of several processes apart.
            let text = line(name, module_bytes, known) + "\n";
            if let Err(error) = file.write_all(text.as_bytes()) {
                // A file with gaps would vouch for kernels wrongly.
                crate::error::report(format_args!("cannot append to {VARIABLE}: {error}"));
                std::process::abort();
            }
        }
    }

    pub fn lines(&self) -> impl Iterator<Item = String> {
        self.seen.iter().flat_map(|(name, modules)| {
            modules
                .iter()
                .map(|(&module_bytes, written)| line(name, module_bytes, written))
        })
    }
}
