//! Keeps the contents of a buffer whose memory served temporaries earlier in the same graph.
//!
//! An allocation in a capture may get the block of a temporary that was just dropped. Whether the new
//! buffer is one more temporary, or state that must last from one launch to the next, shows only when
//! the capture ends. By then the nodes hold the address. So for state the graph gets two hidden nodes:
//! one saves the contents before all other nodes, and one puts them back where the buffer was allocated.

use super::contents::Contents;
use super::node::Kind;
use crate::device::Block;
use crate::driver::{self, Transfer};
use crate::error::{Operation, Result};
use crate::order::{Mode, OwnedAccess};
use crate::stream::Stream;

/// Adds the two nodes for `block`, whose buffer was allocated after `boundary` nodes, if it needs them.
pub fn preserve(
    stream: &Stream,
    operation: &Operation,
    graph: driver::Graph,
    contents: &mut Contents,
    block: &Block,
    boundary: usize,
) -> Result<()> {
    let whole = OwnedAccess::new("resources", block.span(), Mode::Write);
    if !needs_preserving(contents, &whole, boundary) {
        return Ok(());
    }
    let mut backup = stream.alloc::<u8>(block.size)?;
    let buffer = (block.address(), false);
    let save = Transfer::bytes(buffer, backup.place(), block.size);
    let restore = Transfer::bytes(backup.place(), buffer, block.size);

    let Contents { nodes, plan, .. } = &*contents;
    let device = stream.inner.device;
    device.call(operation, || {
        // The restoring node lies between all earlier and all later nodes, so that no update of a
        // node's arguments can come to race with it.
        let mut is_last = vec![true; boundary];
        let saved = graph.add_transfer(&[], save, device.context)?;
        for (index, node) in nodes[..boundary].iter().enumerate() {
            plan.edges(index)
                .iter()
                .for_each(|&from| is_last[from] = false);
            if plan.edges(index).is_empty() {
                graph.add_edge(saved, node.handle)?;
            }
        }
        let last = nodes.iter().zip(is_last).filter(|(_, is_last)| *is_last);
        let last = Vec::from_iter(last.map(|(node, _)| node.handle));
        let restored = graph.add_transfer(&last, restore, device.context)?;
        for (index, node) in nodes.iter().enumerate().skip(boundary) {
            if plan.edges(index).iter().all(|&from| from < boundary) {
                graph.add_edge(restored, node.handle)?;
            }
        }
        Ok(())
    })?;
    contents.hidden.push(whole);
    contents.hidden.extend(backup.writing("resources").owned());
    contents.buffers.push(backup);
    Ok(())
}

/// Whether an earlier node writes the block, and the buffer does not start by being filled.
fn needs_preserving(contents: &Contents, whole: &OwnedAccess, boundary: usize) -> bool {
    let (earlier, later) = contents.nodes.split_at(boundary);
    let is_to_block = |access: &&OwnedAccess| access.buffer() == whole.buffer();
    let first_use = later.iter().find_map(|node| {
        let access = node.accesses.iter().find(is_to_block)?;
        Some((node.kind, access.bytes().whole))
    });
    let mut earlier_uses = earlier
        .iter()
        .flat_map(|node| &node.accesses)
        .filter(is_to_block);
    first_use != Some((Kind::Fill, true)) && earlier_uses.any(|access| access.mode == Mode::Write)
}
