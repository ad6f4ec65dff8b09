//! Which kernel nodes start early, and which [variant](crate::variant) each of them runs.

use crate::driver::{Function, Geometry};
use crate::order::Span;
use crate::recorder::{KernelWork, Step, Work};
use crate::variant::{LARGEST_CLUSTER, Trigger};

/// The variant for a node to run, if the node can have programmatic edges.
pub fn variant(step: &Step<'_, '_>) -> Option<Function> {
    let Work::Kernel(KernelWork {
        variants: Some(variants),
        geometry: Some(geometry),
        is_opaque: false,
        ..
    }) = *step.work
    else {
        return None;
    };
    let cluster: u32 = geometry.grouping.cluster.map(u32::from).iter().product();
    if geometry.grouping.cooperative || cluster > LARGEST_CLUSTER {
        return None;
    }
    variants.get(step.stream.device, trigger(step, geometry))
}

/// A trigger at the start saves up to a microsecond, but costs an H100's block scheduler as much as
/// starting the block does, about 0.6 ns. That makes a kernel of many short blocks up to 1.6 times
/// slower. So the blocks must be few, or each have enough memory to move for that cost to be hidden.
fn trigger(step: &Step<'_, '_>, geometry: &Geometry) -> Trigger {
    const FEW_PER_MULTIPROCESSOR: u64 = 2;
    const MOST_PER_MULTIPROCESSOR: u64 = 32;
    const ENOUGH_BYTES: u64 = 4096;

    let multiprocessors = u64::from(step.stream.device.multiprocessors);
    let blocks = geometry.blocks();
    let spans = step.accesses.iter().filter_map(|access| access.span);
    let bytes = spans.map(Span::size).sum::<usize>() as u64;
    let are_few = blocks <= FEW_PER_MULTIPROCESSOR * multiprocessors;
    let are_long =
        blocks <= MOST_PER_MULTIPROCESSOR * multiprocessors && bytes >= blocks * ENOUGH_BYTES;
    if are_few || are_long {
        Trigger::AtStart
    } else {
        Trigger::AtEnd
    }
}
