use crate::symbols::{Listing, Symbols};

/// A driver call that some thread is blocked in.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BlockedCall {
    name: String,
    cause: BlockedBy,
}

/// What a [`BlockedCall`] waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum BlockedBy {
    /// Queued work, which a value wait or a callback holds back.
    Work,
    /// Room in its stream's queue.
    FullQueue,
    /// The end of another thread's blocked call; see
    /// [`Simulator::set_stalls`](crate::Simulator::set_stalls).
    OtherCall,
}

impl BlockedCall {
    pub(crate) fn read(symbols: &Symbols) -> Vec<Self> {
        let mut rows = symbols.list(Listing::Blocked);
        rows.sort();
        let call = |(name, cause)| {
            let cause = match cause {
                1 => BlockedBy::FullQueue,
                2 => BlockedBy::OtherCall,
                _ => BlockedBy::Work,
            };
            Self { name, cause }
        };
        rows.into_iter().map(call).collect()
    }

    /// The call's name, with no `_v2` suffix.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What it waits for.
    pub fn cause(&self) -> BlockedBy {
        self.cause
    }
}
