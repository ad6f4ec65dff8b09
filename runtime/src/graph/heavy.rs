//! Which nodes keep program order although no data calls for it.
//!
//! A *heavy* node fills the GPU by itself, and has a good part of the L2 cache at stake: data that it
//! writes, or that it reads while an earlier node's use still has it cached. Heavy nodes gain nothing
//! side by side, and evict what each would have found or left there. Data that is read once, as a
//! model's weights are, is fetched from memory in any order, so it does not count.

use std::collections::HashMap;

use crate::order::{Mode, OwnedAccess};
use crate::recorder::{KernelWork, Step, Work};

/// A node is heavy from this fraction of the cache on. Below that, an H100 fetches the data again in
/// less time than overlap saves.
const CACHE_FRACTION: u64 = 20;

/// A rough model of the L2 cache, as the nodes would fill it in program order.
#[derive(Default)]
pub struct CacheModel {
    /// The bytes that the nodes so far have accessed.
    traffic: u64,
    /// The traffic at the end of each slice's last access. A slice is known by its memory and its start.
    last_use: HashMap<(usize, usize), u64>,
}

impl CacheModel {
    /// Notes the next node, and says whether it is heavy.
    pub fn add(&mut self, step: &Step<'_, '_>, accesses: &[OwnedAccess]) -> bool {
        let cache = u64::from(step.stream.device.l2_cache);
        let mut at_stake = 0;
        for access in accesses {
            let bytes = access.bytes().range();
            let size = bytes.len() as u64;
            self.traffic += size;
            let slice = (access.memory(), bytes.start);
            let last_use = self.last_use.insert(slice, self.traffic);
            let is_cached = last_use.is_some_and(|then| self.traffic - then <= cache);
            if is_cached || access.mode == Mode::Write {
                at_stake += size;
            }
        }
        at_stake >= cache / CACHE_FRACTION && fills_the_gpu(step)
    }
}

fn fills_the_gpu(step: &Step<'_, '_>) -> bool {
    match &*step.work {
        Work::Kernel(KernelWork {
            geometry: Some(geometry),
            ..
        }) => geometry.blocks() >= step.stream.device.multiprocessors.into(),
        Work::Transfer(_) => {
            let mut spans = step.accesses.iter().filter_map(|access| access.span);
            spans.all(|span| !span.allocation().on_host)
        }
        _ => false,
    }
}
