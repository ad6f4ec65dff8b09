//! Buffers over memory that another library allocated.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use super::buffer::{Buffer, Owner};
use crate::device::{ALIGNMENT, Block, BlockOwner, DeviceState, PerDevice, drop_after, host};
use crate::order::Intervals;
use crate::recorder::thread;
use crate::sync::lock;

/// Those that are alive, by address. They may overlap each other and our own blocks.
static IMPORTED: PerDevice<Mutex<Intervals<Arc<Block>>>> = PerDevice::new();

/// What keeps the memory allocated.
struct ForeignOwner(Mutex<Option<Box<dyn Send>>>);

impl<T> Buffer<T> {
    /// # Safety
    ///
    /// `len` valid elements lie at `address` on `device`, until `owner` is dropped or, without
    /// one, until the buffer's uses are over. Their size fits an `isize`.
    pub(crate) unsafe fn foreign(
        device: &'static DeviceState,
        address: u64,
        len: usize,
        owner: Option<Box<dyn Send>>,
    ) -> Self {
        let size = len * size_of::<T>();
        let address = if size == 0 { ALIGNMENT } else { address };
        let block = Arc::new(Block::new(device, false, address, size));
        let key = block.allocation.key();
        lock(IMPORTED.get(device)).insert(addresses(&block), key, Arc::clone(&block));
        let owner = Arc::new(ForeignOwner(Mutex::new(owner)));
        Self::new(block, len, Owner::Shared(owner))
    }
}

fn addresses(block: &Block) -> Range<usize> {
    block.address() as usize..block.address() as usize + block.size
}

/// An imported block that has the byte at `address`, and that `generation` if one is given.
pub(super) fn block_at(
    device: &DeviceState,
    address: u64,
    generation: Option<u64>,
) -> Option<Arc<Block>> {
    let byte = address as usize..(address as usize).saturating_add(1);
    let imported = lock(IMPORTED.get(device));
    let mut blocks = imported.overlapping(byte);
    let block = blocks.find(|block| generation.is_none() || block.occupant() == generation);
    block.cloned()
}

impl BlockOwner for ForeignOwner {
    fn take_back(&self, block: Arc<Block>) {
        let device = block.device();
        lock(IMPORTED.get(device)).remove(addresses(&block), block.allocation.key());
        let uses = block.unfinished();
        // A batch looks at the allocations of its operations when it is sent.
        if uses
            .stamps()
            .iter()
            .any(|&stamp| host::may_be_unsent(stamp))
        {
            drop_after::later(device, uses.clone(), Box::new(block));
        }
        let Some(owner) = lock(&self.0).take() else {
            return;
        };
        // The owner's drop may call the driver, which not every thread may.
        if !uses.is_empty() || !thread::is_running() {
            drop_after::later(device, uses, owner);
        } else if let Err(owner) = drop_after::now(device, owner) {
            drop_after::later(device, uses, owner);
        }
    }
}
