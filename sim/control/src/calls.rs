use std::collections::BTreeMap;
use std::fmt;

use crate::Scope;
use crate::symbols::{Listing, Symbols};

/// Counts of driver calls by name, taken at one moment.
///
/// ```
/// # use kernelbind_docs::saxpy;
/// # use kernelbind_sim_control::{Scope, Simulator};
/// # let sim = Simulator::find().unwrap();
/// # let stream = kernelbind::Device::new(0)?.new_stream()?;
/// let (x, mut y) = (stream.zeros(4)?, stream.zeros(4)?);
/// let before = sim.calls(Scope::Thread);
/// saxpy::launch(&stream, (4, 2.0, &x, &mut y))?;
/// assert_eq!(sim.calls(Scope::Thread).since(&before).get("cuStreamWaitEvent"), 0);
/// # Ok::<(), kernelbind::Error>(())
/// ```
#[derive(Clone)]
pub struct Calls {
    symbols: &'static Symbols,
    counts: BTreeMap<String, u64>,
}

impl Calls {
    pub(crate) fn read(symbols: &'static Symbols, scope: Scope) -> Self {
        let rows = symbols.list(match scope {
            Scope::Process => Listing::ProcessCalls,
            Scope::Thread => Listing::ThreadCalls,
        });
        let counts = rows.into_iter().collect();
        Self { symbols, counts }
    }

    /// The count for one call, such as `"cuStreamWaitEvent"`. A `_v2` suffix is optional.
    ///
    /// # Panics
    ///
    /// If the simulated driver has no such call.
    #[track_caller]
    pub fn get(&self, name: &str) -> u64 {
        let name = self.symbols.call_name(name);
        self.counts.get(name).copied().unwrap_or(0)
    }

    /// The count for all calls together.
    pub fn total(&self) -> u64 {
        self.counts.values().sum()
    }

    /// Each call that was made and its count, in order of name. Names have no `_v2` suffix.
    pub fn iter(&self) -> impl Iterator<Item = (&str, u64)> {
        self.counts.iter().map(|(name, &n)| (name.as_str(), n))
    }

    /// The calls made between `earlier` and these counts.
    #[must_use]
    pub fn since(&self, earlier: &Calls) -> Calls {
        let mut later = self.clone();
        later.counts.retain(|name, count| {
            *count = count.saturating_sub(earlier.counts.get(name).copied().unwrap_or(0));
            *count > 0
        });
        later
    }
}

impl fmt::Debug for Calls {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.counts.fmt(f)
    }
}
