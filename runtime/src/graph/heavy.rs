//! Which nodes keep program order although no data calls for it.

use crate::order::Span;
use crate::recorder::{KernelWork, Step, Work};

/// Whether it fills the GPU by itself, and uses a good part of the L2 cache. Such nodes gain nothing
/// side by side, and lose what the one before left in the cache. Below this size, an H100 fetches
/// the data again in less time than overlap saves.
pub fn is_heavy(step: &Step<'_, '_>) -> bool {
    let device = step.stream.device;
    let spans = step.accesses.iter().filter_map(|access| access.span);
    let fills = match &*step.work {
        Work::Kernel(KernelWork {
            geometry: Some(geometry),
            ..
        }) => {
            let blocks: u64 = geometry.grid.iter().map(|&side| u64::from(side)).product();
            blocks >= device.multiprocessors.into()
        }
        Work::Transfer(_) => spans.clone().all(|span| !span.allocation().on_host),
        _ => false,
    };
    fills && spans.map(Span::size).sum::<usize>() >= device.l2_cache as usize / 20
}
