use std::fmt;

use crate::symbols::{Listing, Symbols};

/// A fault that the simulated driver found. It displays as the report on standard error.
///
/// ```
/// # use kernelbind_sim_control::{Injection, Scope, Simulator};
/// # let sim = Simulator::find().unwrap();
/// # let device = kernelbind::Device::new(0)?;
/// # let stream = device.new_stream()?;
/// let (other, mut x) = (device.new_stream()?, stream.zeros::<u32>(4)?);
/// let _no_wait = sim.inject(Scope::Thread, Injection::ignore_wait(1));
/// let result = other.fill(&mut x, 1).and_then(|()| device.synchronize());
/// assert!(result.is_err());
/// assert!(sim.findings()[0].to_string().contains("not ordered after its allocation"));
/// # Ok::<(), kernelbind::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    kind: FindingKind,
    report: String,
}

/// What a [`Finding`] is about.
///
/// ```
/// # use kernelbind_sim_control::{FindingKind, Injection, Scope, Simulator};
/// # let sim = Simulator::find().unwrap();
/// # let device = kernelbind::Device::new(0)?;
/// # let stream = device.new_stream()?;
/// let (other, mut x) = (device.new_stream()?, stream.zeros::<u32>(4)?);
/// stream.synchronize()?;
/// stream.fill(&mut x, 1)?;
/// let _no_wait = sim.inject(Scope::Thread, Injection::ignore_wait(1));
/// assert!(other.fill(&mut x, 2).and_then(|()| device.synchronize()).is_err());
/// assert_eq!(sim.findings()[0].kind(), FindingKind::Race);
/// # Ok::<(), kernelbind::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FindingKind {
    /// Two unordered operations touch the same byte, and they are not both reads or both atomic.
    Race,
    /// An access outside every allocation that the operation can reach.
    OutOfBounds,
    /// An access that is not ordered before the memory's free.
    UseAfterFree,
    /// An access or a free that is not ordered after the memory's allocation.
    UseBeforeAllocation,
    /// An access at an address that is not a multiple of its size.
    Misaligned,
    /// A kernel that could not finish for another reason, such as a trap.
    KernelFault,
    /// A kind that is newer than this crate.
    Unknown,
    /// A driver call by a host function. The call is refused, and the context stays usable.
    CallFromCallback,
}

impl Finding {
    pub(crate) fn read(symbols: &Symbols) -> Vec<Self> {
        let finding = |(report, kind)| {
            let kind = match kind {
                0 => FindingKind::Race,
                1 => FindingKind::OutOfBounds,
                2 => FindingKind::UseAfterFree,
                3 => FindingKind::UseBeforeAllocation,
                4 => FindingKind::Misaligned,
                5 => FindingKind::KernelFault,
                6 => FindingKind::CallFromCallback,
                _ => FindingKind::Unknown,
            };
            Self { kind, report }
        };
        let rows = symbols.list(Listing::Findings);
        rows.into_iter().map(finding).collect()
    }

    /// What the finding is about.
    pub fn kind(&self) -> FindingKind {
        self.kind
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.report)
    }
}
