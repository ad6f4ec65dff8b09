//! Findings and their wording.

use std::fmt::{self, Display, Formatter};
use std::ops::Range;

use cpp_demangle::{DemangleOptions, Symbol};
use kernelbind_sim_ptx::{Fault, FaultKind, Kernel};

use super::Use;
use super::history::Conflict;
use crate::error::Error;
use crate::graph::NodeRun;
use crate::memory::Allocation;
use crate::order::Stamp;
use crate::streams::StreamName;

/// What an operation is.
pub enum Action {
    Call(&'static str),
    Kernel(Kernel),
}

/// An operation, as a report names it.
pub struct Origin {
    pub action: Action,
    /// `None` for what the host does at once.
    pub stream: Option<StreamName>,
    pub stamp: Stamp,
    pub node: Option<Box<NodeRun>>,
}

impl Origin {
    pub fn host(call: &'static str) -> Self {
        Self {
            action: Action::Call(call),
            stream: None,
            stamp: Stamp::default(),
            node: None,
        }
    }
}

/// A kernel's name as its source has it. The symbol of an `extern "C"` kernel is that already.
fn cpp_name(symbol: &str) -> String {
    let options = DemangleOptions::new().no_params().no_return_type();
    let mangled = Symbol::new(symbol)
        .ok()
        .filter(|_| symbol.starts_with("_Z"));
    let name = mangled.and_then(|mangled| mangled.demangle_with_options(&options).ok());
    name.unwrap_or_else(|| symbol.into())
}

impl Display for Origin {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match &self.action {
            Action::Call(name) => f.write_str(name)?,
            Action::Kernel(kernel) => write!(f, "kernel `{}`", cpp_name(kernel.name()))?,
        }
        if let Some(node) = &self.node {
            write!(f, " in node {} of graph {}", node.index, node.graph)?;
        }
        match self.stream {
            Some(stream) if self.stamp == Stamp::default() => write!(f, " on {stream}"),
            Some(stream) => write!(f, " on {stream} (operation {})", self.stamp.tick),
            None => f.write_str(" on the host"),
        }
    }
}

/// The values are part of `kernelbind_sim_list`.
#[derive(Clone, Copy, Debug)]
pub enum FindingKind {
    Race = 0,
    OutOfBounds = 1,
    UseAfterFree = 2,
    UseBeforeAllocation = 3,
    Misaligned = 4,
    KernelFault = 5,
    CallFromCallback = 6,
}

#[derive(Debug)]
pub struct Finding {
    pub kind: FindingKind,
    /// The sticky error that it leaves.
    pub error: Error,
    lines: Vec<String>,
}

impl Finding {
    pub fn new(kind: FindingKind, lines: impl Into<Vec<String>>) -> Box<Self> {
        let error = match kind {
            FindingKind::Race | FindingKind::KernelFault => Error::LAUNCH_FAILED,
            FindingKind::Misaligned => Error::MISALIGNED_ADDRESS,
            FindingKind::CallFromCallback => Error::NOT_PERMITTED,
            _ => Error::ILLEGAL_ADDRESS,
        };
        Box::new(Self {
            kind,
            error,
            lines: lines.into(),
        })
    }

    pub fn race(origin: &Origin, usage: Use, other: &Conflict, memory: &Allocation) -> Box<Self> {
        let mut pair = [(origin, usage), (&*other.origin, other.usage)];
        pair.sort_by_key(|(origin, _)| origin.stamp.tick);
        let [first, second] = pair.map(|(origin, usage)| touches(origin, usage, &other.bytes));
        let verdict = "and nothing orders the two".into();
        Self::new(
            FindingKind::Race,
            [first, second, format!("of {memory},"), verdict],
        )
    }

    /// `access` says who touches which bytes.
    pub fn use_after_free(access: String, memory: &Allocation, free: &Origin) -> Box<Self> {
        let verdict = format!("but is not ordered before its free, {free}");
        Self::new(
            FindingKind::UseAfterFree,
            [access, format!("of {memory},"), verdict],
        )
    }

    pub fn use_before_allocation(access: String, memory: &Allocation) -> Box<Self> {
        let verdict = format!("but is not ordered after its allocation, {}", memory.origin);
        let mut lines = vec![access, format!("of {memory},"), verdict];
        if memory.reuses_address {
            lines.push("(the address has been freed before, so the pointer may be stale)".into());
        }
        Self::new(FindingKind::UseBeforeAllocation, lines)
    }

    pub fn kernel_fault(origin: &Origin, fault: Fault<Box<Finding>>) -> Box<Self> {
        let Fault {
            kind,
            block,
            thread,
            line,
            ..
        } = fault;
        let place = format!("in block {block:?}, thread {thread:?}, at line {line} of the PTX");
        let (finding_kind, error) = match kind {
            FaultKind::Memory(mut finding) => {
                finding.lines.push(place);
                return finding;
            }
            FaultKind::OutOfBounds { .. } => (FindingKind::OutOfBounds, Error::ILLEGAL_ADDRESS),
            FaultKind::Misaligned { .. } => (FindingKind::Misaligned, Error::MISALIGNED_ADDRESS),
            FaultKind::Assert(_) => (FindingKind::KernelFault, Error::ASSERT),
            FaultKind::Unsupported(_) => (FindingKind::KernelFault, Error::ILLEGAL_INSTRUCTION),
            FaultKind::StackOverflow => (FindingKind::KernelFault, Error::HARDWARE_STACK_ERROR),
            _ => (FindingKind::KernelFault, Error::LAUNCH_FAILED),
        };
        let lines = vec![format!("{origin}: {kind}"), place];
        Box::new(Self {
            kind: finding_kind,
            error,
            lines,
        })
    }

    pub fn add_line(&mut self, line: String) {
        self.lines.push(line);
    }

    pub fn report(&self, seed: u64) -> String {
        let title = match self.kind {
            FindingKind::Race => "race",
            FindingKind::OutOfBounds => "access out of bounds",
            FindingKind::UseAfterFree => "use after free",
            FindingKind::UseBeforeAllocation => "use before allocation",
            FindingKind::Misaligned => "misaligned access",
            FindingKind::KernelFault => "kernel fault",
            FindingKind::CallFromCallback => "driver call from a callback",
        };
        format!("{title} (KERNELBIND_SIM_SEED={seed})\n  {self}")
    }
}

impl Display for Finding {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(&self.lines.join("\n  "))
    }
}

/// One line of a report: who does what to which bytes.
pub fn touches<T: Display>(origin: &Origin, usage: Use, bytes: &Range<T>) -> String {
    format!("{origin} {usage} bytes {}..{}", bytes.start, bytes.end)
}

#[cfg(test)]
mod tests {
    use super::cpp_name;

    #[test]
    fn a_kernel_is_named_as_in_its_source() {
        assert_eq!(cpp_name("_Z10add_kernelIfEvPT_PKS0_l"), "add_kernel<float>");
        // As a mangled type, this name would mean `float`.
        assert_eq!(cpp_name("f"), "f");
    }
}
