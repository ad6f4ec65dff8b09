//! The environment variables, which are read once.

use std::ops::RangeInclusive;
use std::sync::LazyLock;

use crate::error::report;
use crate::limits::DRIVER_VERSIONS;
use crate::order::MAX_QUEUED;

#[derive(Clone, Copy)]
pub struct Settings {
    pub seed: u64,
    pub devices: usize,
    /// What `cuDriverGetVersion` gives.
    pub driver_version: u32,
    pub has_pools: bool,
    pub can_access_peers: bool,
    /// Whether the devices reach pageable memory themselves, so that no copy is staged.
    pub accesses_pageable: bool,
    /// The values that `Driver` starts with. A test can change both there.
    pub stalls: bool,
    pub queue_depth: usize,
}

const DEFAULT: Settings = Settings {
    seed: 1,
    devices: 2,
    driver_version: 13000,
    has_pools: true,
    can_access_peers: true,
    accesses_pageable: false,
    stalls: false,
    queue_depth: MAX_QUEUED,
};

/// `None` if a variable has a bad value, which has then been reported.
static FROM_ENV: LazyLock<Option<Settings>> = LazyLock::new(|| read().map_err(report).ok());

/// The settings, or the defaults if they are not valid.
pub fn settings() -> Settings {
    FROM_ENV.unwrap_or(DEFAULT)
}

pub fn are_valid() -> bool {
    FROM_ENV.is_some()
}

fn read() -> Result<Settings, String> {
    let versions = u64::from(*DRIVER_VERSIONS.start())..=u64::from(*DRIVER_VERSIONS.end());
    Ok(Settings {
        seed: number("KERNELBIND_SIM_SEED", 0..=u64::MAX)?.unwrap_or(DEFAULT.seed),
        devices: number("KERNELBIND_SIM_DEVICES", 0..=16)?.map_or(DEFAULT.devices, |n| n as usize),
        driver_version: number("KERNELBIND_SIM_DRIVER", versions)?
            .map_or(DEFAULT.driver_version, |n| n as u32),
        has_pools: switch("KERNELBIND_SIM_POOLS")?.unwrap_or(DEFAULT.has_pools),
        can_access_peers: switch("KERNELBIND_SIM_PEERS")?.unwrap_or(DEFAULT.can_access_peers),
        accesses_pageable: switch("KERNELBIND_SIM_PAGEABLE")?.unwrap_or(DEFAULT.accesses_pageable),
        stalls: switch("KERNELBIND_SIM_STALLS")?.unwrap_or(DEFAULT.stalls),
        queue_depth: number("KERNELBIND_SIM_QUEUE", 1..=MAX_QUEUED as u64)?
            .map_or(DEFAULT.queue_depth, |n| n as usize),
    })
}

fn switch(name: &str) -> Result<Option<bool>, String> {
    Ok(number(name, 0..=1)?.map(|number| number == 1))
}

/// An empty variable counts as unset.
fn number(name: &str, range: RangeInclusive<u64>) -> Result<Option<u64>, String> {
    let Some(text) = std::env::var_os(name).filter(|text| !text.is_empty()) else {
        return Ok(None);
    };
    match text.to_str().and_then(|text| text.parse().ok()) {
        Some(number) if range.contains(&number) => Ok(Some(number)),
        _ => Err(format!(
            "{name} is {text:?}, but must be a whole number from {} to {}",
            range.start(),
            range.end()
        )),
    }
}
