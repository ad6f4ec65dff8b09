//! The simulated device: an H100's limits under a driver of CUDA 12 or later.

use std::ops::RangeInclusive;

use crate::settings::settings;

pub const NAME: &str = "kernelbind simulated H100";
pub const DRIVER_VERSIONS: RangeInclusive<u32> = 12000..=99990;
pub const ARCHITECTURE: u32 = 90;
pub const MEMORY_BYTES: u64 = 80 << 30;

pub const THREADS_PER_BLOCK: u32 = 1024;
pub const BLOCK: [u32; 3] = [1024, 1024, 64];
pub const GRID: [u32; 3] = [i32::MAX as u32, 65535, 65535];
pub const SHARED_BYTES: u32 = 48 << 10;
pub const SHARED_BYTES_OPT_IN: u32 = 227 << 10;
pub const PARAM_BYTES: usize = 32_764;
pub const PORTABLE_CLUSTER_BLOCKS: u32 = 8;
pub const CLUSTER_BLOCKS: u32 = 16;
pub const MAX_PITCH: u32 = i32::MAX as u32;

/// No registers are allocated here. Every kernel is said to use this many a thread.
pub const NOMINAL_REGISTERS: u32 = 32;

/// The least and the greatest priority of a stream.
pub const PRIORITIES: (i32, i32) = (0, -5);

const WARP: u32 = 32;
const REGISTERS: u32 = 64 << 10;
const SHARED_GRANULE: u32 = 128;
const MULTIPROCESSORS: u32 = 132;
const THREADS_PER_MULTIPROCESSOR: u32 = 2048;
const BLOCKS_PER_MULTIPROCESSOR: u32 = 32;
const SHARED_BYTES_PER_MULTIPROCESSOR: u32 = 228 << 10;
const RESERVED_SHARED_BYTES_PER_BLOCK: u32 = 1 << 10;

/// The newest PTX that the driver compiles.
pub fn ptx_version() -> (u32, u32) {
    let version = settings().driver_version;
    match (version / 1000, version % 1000 / 10) {
        (12, minor @ 0..=5) => (8, minor),
        // CUDA 12.6 brought no new PTX, so the numbers part here.
        (12, minor) => (8, minor.min(9) - 1),
        // CUDA 13.0 has PTX 9.0.
        (major, minor) => (major - 4, minor),
    }
}

/// How many blocks one multiprocessor can hold at once.
pub fn occupancy(threads: u32, shared_bytes: u32) -> u32 {
    let threads = threads.next_multiple_of(WARP);
    let shared_bytes =
        shared_bytes.next_multiple_of(SHARED_GRANULE) + RESERVED_SHARED_BYTES_PER_BLOCK;
    (THREADS_PER_MULTIPROCESSOR / threads)
        .min(REGISTERS / (threads * NOMINAL_REGISTERS))
        .min(SHARED_BYTES_PER_MULTIPROCESSOR / shared_bytes)
        .min(BLOCKS_PER_MULTIPROCESSOR)
}

/// How many blocks the device can hold at once.
pub fn resident_blocks(threads: u32, shared_bytes: u32) -> u32 {
    MULTIPROCESSORS * occupancy(threads, shared_bytes)
}

/// The value of a `CUdevice_attribute`. Features that are not simulated read as absent.
pub fn attribute(attribute: u32, device: usize) -> Option<u32> {
    Some(match attribute {
        1 => THREADS_PER_BLOCK,
        2..=4 => BLOCK[attribute as usize - 2],
        5..=7 => GRID[attribute as usize - 5],
        8 => SHARED_BYTES,
        9 => 64 << 10, // TOTAL_CONSTANT_MEMORY
        10 => WARP,
        11 => MAX_PITCH,
        12 | 82 => REGISTERS, // MAX_REGISTERS_PER_BLOCK, MAX_REGISTERS_PER_MULTIPROCESSOR
        13 => 1_980_000,      // CLOCK_RATE
        14 => 512,            // TEXTURE_ALIGNMENT
        15 => 1,              // GPU_OVERLAP
        16 => MULTIPROCESSORS,
        19 => 1,                 // CAN_MAP_HOST_MEMORY
        31 => 1,                 // CONCURRENT_KERNELS
        33 => device as u32 + 1, // PCI_BUS_ID
        36 => 2_619_000,         // MEMORY_CLOCK_RATE
        37 => 5120,              // GLOBAL_MEMORY_BUS_WIDTH
        38 => 50 << 20,          // L2_CACHE_SIZE
        39 => THREADS_PER_MULTIPROCESSOR,
        40 => 3,  // ASYNC_ENGINE_COUNT
        41 => 1,  // UNIFIED_ADDRESSING
        51 => 32, // TEXTURE_PITCH_ALIGNMENT
        75 => ARCHITECTURE / 10,
        76 => ARCHITECTURE % 10,
        78 => 1, // STREAM_PRIORITIES_SUPPORTED
        81 => SHARED_BYTES_PER_MULTIPROCESSOR,
        95 => 1, // COOPERATIVE_LAUNCH
        97 => SHARED_BYTES_OPT_IN,
        106 => BLOCKS_PER_MULTIPROCESSOR,
        111 => RESERVED_SHARED_BYTES_PER_BLOCK,
        // PAGEABLE_MEMORY_ACCESS, PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES
        88 | 100 => settings().accesses_pageable.into(),
        115 => settings().has_pools.into(), // MEMORY_POOLS_SUPPORTED
        120 => 1,                           // CLUSTER_LAUNCH
        122 | 123 => 1, // CAN_USE_64_BIT_STREAM_MEM_OPS, CAN_USE_STREAM_WAIT_VALUE_NOR
        0 | 148.. => return None,
        _ => 0,
    })
}
