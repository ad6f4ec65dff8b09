use crate::symbols::{Listing, Symbols};

/// Counts of the driver objects that exist, over all devices.
///
/// Memory counts from the call that allocates it to the call that frees it, whether or not their
/// streams have got that far.
///
/// ```
/// # let sim = kernelbind_sim_control::Simulator::find().unwrap();
/// # let device = kernelbind::Device::new(0)?;
/// let before = sim.live().streams();
/// let _stream = device.new_stream()?;
/// assert_eq!(sim.live().streams(), before + 1);
/// # Ok::<(), kernelbind::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Live {
    streams: u64,
    events: u64,
    modules: u64,
    pools: u64,
    graphs: u64,
    executable_graphs: u64,
    queued_callbacks: u64,
    device_allocations: u64,
    device_bytes: u64,
    pinned_allocations: u64,
    pinned_bytes: u64,
}

impl Live {
    pub(crate) fn read(symbols: &Symbols) -> Self {
        let mut live = Self::default();
        for (name, count) in symbols.list(Listing::Live) {
            match name.as_str() {
                "streams" => live.streams = count,
                "events" => live.events = count,
                "modules" => live.modules = count,
                "graphs" => live.graphs = count,
                "executable_graphs" => live.executable_graphs = count,
                "pools" => live.pools = count,
                "queued_callbacks" => live.queued_callbacks = count,
                "device_allocations" => live.device_allocations = count,
                "device_bytes" => live.device_bytes = count,
                "pinned_allocations" => live.pinned_allocations = count,
                "pinned_bytes" => live.pinned_bytes = count,
                _ => {}
            }
        }
        live
    }

    /// Created streams. The legacy and per-thread streams do not count.
    pub fn streams(&self) -> u64 {
        self.streams
    }

    /// Events.
    pub fn events(&self) -> u64 {
        self.events
    }

    /// Loaded modules.
    pub fn modules(&self) -> u64 {
        self.modules
    }

    /// Created memory pools. The devices' default pools do not count.
    pub fn pools(&self) -> u64 {
        self.pools
    }

    /// Graphs, those of unfinished captures included.
    pub fn graphs(&self) -> u64 {
        self.graphs
    }

    /// Executable graphs.
    pub fn executable_graphs(&self) -> u64 {
        self.executable_graphs
    }

    /// Host functions that have neither started nor been skipped after a fault.
    pub fn queued_callbacks(&self) -> u64 {
        self.queued_callbacks
    }

    /// Allocations of device memory. A module's variables do not count.
    pub fn device_allocations(&self) -> u64 {
        self.device_allocations
    }

    /// The bytes that those allocations asked for.
    pub fn device_bytes(&self) -> u64 {
        self.device_bytes
    }

    /// Allocations of pinned host memory.
    pub fn pinned_allocations(&self) -> u64 {
        self.pinned_allocations
    }

    /// The bytes that the pinned allocations asked for.
    pub fn pinned_bytes(&self) -> u64 {
        self.pinned_bytes
    }
}
