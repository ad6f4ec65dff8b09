//! Buffers over memory that another library allocated.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use super::block::{ALIGNMENT, Block};
use super::buffer::{BlockOwner, Buffer};
use crate::error::Operation;
use crate::recorder::{Allocation, DeviceState, PerDevice, host};
use crate::sync::lock;

/// Those that are alive, by their tracked memory. They may overlap each other and our own blocks.
static IMPORTED: PerDevice<Mutex<BTreeMap<usize, Arc<Block>>>> = PerDevice::new();

/// What keeps the memory allocated.
struct Owner(Mutex<Option<Box<dyn Send>>>);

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
        let block = Arc::new(Block {
            allocation: Allocation::new(device, false).into(),
            address: if size == 0 { ALIGNMENT } else { address },
            size,
        });
        lock(IMPORTED.get(device)).insert(block.allocation.key(), Arc::clone(&block));
        Self::new(block, len, Some(Arc::new(Owner(Mutex::new(owner)))))
    }
}

impl Block {
    /// An imported block that has the byte at `address`, and that `generation` if one is given.
    pub(super) fn imported_at(
        device: &DeviceState,
        address: u64,
        generation: Option<u64>,
    ) -> Option<Arc<Self>> {
        let is_it = |block: &&Arc<Self>| {
            block.has(address) && generation.is_none_or(|wanted| block.occupant() == Some(wanted))
        };
        lock(IMPORTED.get(device)).values().find(is_it).cloned()
    }
}

impl BlockOwner for Owner {
    fn take_back(&self, block: Arc<Block>) {
        const OPERATION: Operation = Operation::new("releasing imported memory");
        lock(IMPORTED.get(block.allocation.device)).remove(&block.allocation.key());
        if let Some(owner) = lock(&self.0).take() {
            host::drop_after(block.allocation.unfinished(), &OPERATION, owner);
        }
    }
}
