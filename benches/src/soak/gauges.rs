//! How much memory of each kind the process uses, as the system and the driver report it.

use std::{array, fs};

use kernelbind::{Device, MemoryPool};
use kernelbind_sim_control::Simulator;

use crate::bare;
use crate::measure::{Driver, driver};

const MIB: f64 = (1 << 20) as f64;

pub struct Gauge {
    pub name: &'static str,
    /// Growth up to this is noise, however little is in use.
    pub slack_mib: f64,
}

/// Host memory is all that is resident, so it includes the pinned. Device memory includes the pool's.
pub const GAUGES: [Gauge; 4] = [
    Gauge {
        name: "host",
        slack_mib: 8.0,
    },
    Gauge {
        name: "pinned",
        slack_mib: 8.0,
    },
    // A pool grows and shrinks by 32 MiB.
    Gauge {
        name: "pool",
        slack_mib: 64.0,
    },
    Gauge {
        name: "device",
        slack_mib: 64.0,
    },
];

/// MiB for each of `GAUGES`.
pub type Sample = [f64; GAUGES.len()];

pub struct Gauges {
    device: Device,
    pool: MemoryPool,
    start: Sample,
}

impl Gauges {
    pub fn new(device: &Device) -> Result<Self, String> {
        const TRIAL: usize = 64 << 20;
        bare::enter();
        let before = pinned_bytes()?;
        if bare::with_pinned(TRIAL, pinned_bytes)? < before + TRIAL / 2 {
            println!("# pinned memory cannot be told apart here, and shows only as host memory");
        }
        let mut gauges = Self {
            device: device.clone(),
            pool: device.current_pool().map_err(|error| error.to_string())?,
            start: Sample::default(),
        };
        gauges.start = gauges.read()?;
        Ok(gauges)
    }

    /// The growth since `new`.
    pub fn read(&self) -> Result<Sample, String> {
        let reserved = self
            .pool
            .reserved_bytes()
            .map_err(|error| error.to_string())?;
        let free = self
            .device
            .free_memory()
            .map_err(|error| error.to_string())?;
        let bytes = [
            resident_bytes()? as f64,
            pinned_bytes()? as f64,
            reserved as f64,
            -(free as f64),
        ];
        Ok(array::from_fn(|gauge| {
            bytes[gauge] / MIB - self.start[gauge]
        }))
    }
}

fn read(path: &str) -> Result<String, String> {
    fs::read_to_string(path).map_err(|error| format!("{path}: {error}"))
}

fn resident_bytes() -> Result<usize, String> {
    let status = read("/proc/self/status")?;
    let kib = status.lines().find_map(|line| {
        line.strip_prefix("VmRSS:")?
            .split_whitespace()
            .next()?
            .parse::<usize>()
            .ok()
    });
    Ok(kib.ok_or("/proc/self/status has no VmRSS")? << 10)
}

/// NVIDIA's driver maps pinned memory as shared and writable, and nothing else in this program does.
fn pinned_bytes() -> Result<usize, String> {
    if driver() == Driver::Simulated
        && let Some(simulator) = Simulator::find()
    {
        return Ok(simulator.live().pinned_bytes() as usize);
    }
    let shared_bytes = |line: &str| {
        let (start, end) = line.split_once(" rw-s ")?.0.split_once('-')?;
        Some(usize::from_str_radix(end, 16).ok()? - usize::from_str_radix(start, 16).ok()?)
    };
    Ok(read("/proc/self/maps")?
        .lines()
        .filter_map(shared_bytes)
        .sum())
}
