use crate::symbols::{Listing, Symbols};

/// A driver call that some thread is blocked in.
///
/// ```
/// # use kernelbind_sim_control::{BlockedBy, Simulator};
/// # let sim = Simulator::find().unwrap();
/// # let device = kernelbind::Device::new(0)?;
/// # let stream = device.new_stream()?;
/// let gate = device.new_signal(0)?;
/// stream.wait_value(&gate, kernelbind::Until::Equals(1))?;
/// let waiter = std::thread::spawn(move || stream.synchronize());
/// assert_eq!(sim.wait_until_blocked(BlockedBy::Work).name(), "cuStreamSynchronize");
/// gate.set(1);
/// waiter.join().unwrap()?;
/// # Ok::<(), kernelbind::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BlockedCall {
    name: String,
    cause: BlockedBy,
}

/// What a [`BlockedCall`] waits for.
///
/// ```
/// # use kernelbind_sim_control::{BlockedBy, Simulator};
/// # let sim = Simulator::find().unwrap();
/// # let device = kernelbind::Device::new(0)?;
/// # let stream = device.new_stream()?;
/// let (gate, mut x) = (device.new_signal(0)?, stream.zeros::<u32>(1)?);
/// sim.set_queue_depth(4);
/// stream.wait_value(&gate, kernelbind::Until::Equals(1))?;
/// let filler = std::thread::spawn(move || (0..8).try_for_each(|value| stream.fill(&mut x, value)));
/// assert_eq!(sim.wait_until_blocked(BlockedBy::FullQueue).cause(), BlockedBy::FullQueue);
/// gate.set(1);
/// filler.join().unwrap()?;
/// # Ok::<(), kernelbind::Error>(())
/// ```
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
