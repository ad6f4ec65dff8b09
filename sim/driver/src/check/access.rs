//! A running operation's only way to memory.

use std::ops::Range;
use std::sync::Arc;

use kernelbind_sim_ptx::Memory;

use super::finding::touches;
use super::{Finding, FindingKind, Footprint, Origin, Use};
use crate::memory::{Allocation, Heap, Place, SlotId};
use crate::order::Clock;

/// The first allocations that a kernel touches are found by scanning, the rest through the heap.
const SCANNED: usize = 8;

/// How many bitmaps are kept for later kernels.
const SPARE_FOOTPRINTS: usize = 8;

type Checked<T = ()> = Result<T, Box<Finding>>;

pub struct Accessor<'a> {
    pub heap: &'a mut Heap,
    pub origin: &'a Arc<Origin>,
    /// What happens before the operation.
    pub after: &'a Clock,
    /// A lane's latest tick that all work yet to run is bound to follow.
    pub settled: &'a dyn Fn(usize) -> u64,
}

impl<'a> Accessor<'a> {
    /// Checks and records one access by a copy or a fill, and returns its first byte.
    pub fn range(&mut self, address: u64, len: usize, usage: Use) -> Checked<*mut u8> {
        let (slot, offset) = self.admit(address, len, usage, None)?;
        self.record(slot, usage, std::slice::from_ref(&(offset..offset + len)))?;
        Ok(self.heap.block(slot).bytes()?.wrapping_add(offset))
    }

    /// Like `range`, for `height` rows of `width` bytes. The gaps between them are not touched.
    pub fn rows(
        &mut self,
        address: u64,
        pitch: usize,
        width: usize,
        height: usize,
        usage: Use,
    ) -> Checked<*mut u8> {
        let len = (height - 1) * pitch + width;
        if len == width * height {
            return self.range(address, len, usage);
        }
        let (slot, offset) = self.admit(address, len, usage, None)?;
        let starts = (0..height).map(|row| offset + row * pitch);
        let rows: Vec<_> = starts.map(|start| start..start + width).collect();
        self.record(slot, usage, &rows)?;
        Ok(self.heap.block(slot).bytes()?.wrapping_add(offset))
    }

    /// Global memory for a kernel that runs on `device`.
    pub fn for_kernel(self, device: usize) -> KernelMemory<'a> {
        let node = self.origin.node.as_ref();
        let early_start = node.and_then(|node| node.early_start.as_ref());
        KernelMemory {
            before_wait: early_start.map(|start| start.clock(self.origin.stamp, self.after)),
            is_early: false,
            accessor: self,
            device,
            open: Vec::new(),
        }
    }

    /// Finds the allocation, if the operation may use these bytes of it, and their offset.
    fn admit(
        &self,
        address: u64,
        len: usize,
        usage: Use,
        device: Option<usize>,
    ) -> Checked<(SlotId, usize)> {
        let origin = self.origin;
        let Some(id) = self.heap.near(address) else {
            let line = format!("{origin} {usage} {len} bytes at {address:#x}, in no allocation");
            return Err(Finding::new(FindingKind::OutOfBounds, [line]));
        };
        let slot = self.heap.slot(id);
        let offset = address.wrapping_sub(slot.latest.address) as i64;
        let bytes = i128::from(offset)..i128::from(offset) + len as i128;
        let access = || touches(origin, usage, &bytes);
        let reused = |memory: &Allocation| {
            let line = format!("of freed memory, whose address has since gone to {memory}");
            Finding::new(FindingKind::UseAfterFree, [access(), line])
        };

        if origin
            .node
            .as_ref()
            .is_some_and(|node| node.stale.contains(&id))
        {
            return Err(reused(&slot.latest));
        }
        // The caller meant the latest allocation if it had been given that one by then.
        if slot.latest.precedes(origin) && !self.after.covers(slot.latest.origin.stamp) {
            return Err(Finding::use_before_allocation(access(), &slot.latest));
        }
        let Some(block) = &slot.block else {
            return Err(Finding::use_before_allocation(access(), &slot.latest));
        };
        let memory = &*block.allocation;
        if let Some(free) = &block.freed_by {
            return Err(Finding::use_after_free(access(), memory, free));
        }
        if !memory.precedes(origin) && memory.reuses_address {
            return Err(reused(memory));
        }
        if !self.after.covers(memory.origin.stamp) {
            return Err(Finding::use_before_allocation(access(), memory));
        }
        if bytes.start < 0 || bytes.end > memory.size as i128 {
            return Err(Finding::new(
                FindingKind::OutOfBounds,
                [access(), format!("of {memory}")],
            ));
        }
        if let Some(device) = device
            && !self.heap.is_reachable(memory, device)
        {
            let line = format!("of {memory}, which a kernel on device {device} cannot reach");
            return Err(Finding::new(FindingKind::OutOfBounds, [access(), line]));
        }
        if device.is_some() && memory.place == Place::Constant && usage != Use::Read {
            let line = format!("of {memory}, which kernels may only read");
            return Err(Finding::new(FindingKind::OutOfBounds, [access(), line]));
        }
        Ok((id, offset as usize))
    }

    fn record(&mut self, slot: SlotId, usage: Use, ranges: &[Range<usize>]) -> Checked {
        let block = self.heap.block(slot);
        if let Some(conflict) = block.history.conflict(self.after, usage, ranges) {
            return Err(Finding::race(
                self.origin,
                usage,
                &conflict,
                &block.allocation,
            ));
        }
        block
            .history
            .record(self.origin, usage, ranges, self.settled);
        Ok(())
    }
}

/// An allocation that a kernel has been admitted to.
struct Open {
    address: u64,
    size: usize,
    read_only: bool,
    bytes: *mut u8,
    slot: SlotId,
    footprints: [Option<Footprint>; 3],
    /// The part of each that was touched before `griddepcontrol.wait`.
    early_footprints: [Option<Footprint>; 3],
}

pub struct KernelMemory<'a> {
    accessor: Accessor<'a>,
    device: usize,
    open: Vec<Open>,
    /// What a kernel that starts early follows until it has waited.
    before_wait: Option<Clock>,
    /// Whether only that much precedes the accesses at hand.
    is_early: bool,
}

impl KernelMemory<'_> {
    #[inline]
    fn touch(&mut self, address: u64, len: usize, usage: Use) -> Checked<&mut [u8]> {
        let allows = |open: &Open| {
            let offset = address.wrapping_sub(open.address) as usize;
            offset < open.size
                && len <= open.size - offset
                && (usage == Use::Read || !open.read_only)
        };
        let index = match self.open.iter().take(SCANNED).position(allows) {
            Some(index) => index,
            None => self.find_or_open(address, len, usage)?,
        };
        let open = &mut self.open[index];
        let offset = (address - open.address) as usize;
        if len > 0 {
            let spare = &mut self.accessor.heap.spare_footprints;
            open.footprints[usage as usize]
                .get_or_insert_with(|| spare.pop().unwrap_or_default())
                .mark(offset..offset + len, open.size);
            if self.is_early {
                open.early_footprints[usage as usize]
                    .get_or_insert_default()
                    .mark(offset..offset + len, open.size);
            }
        }
        // SAFETY: the range lies inside the block, by `allows` or `admit`. The block cannot be
        // freed while we borrow the heap, and the slice borrows `self`, so it is the only one.
        Ok(unsafe { std::slice::from_raw_parts_mut(open.bytes.add(offset), len) })
    }

    #[cold]
    fn find_or_open(&mut self, address: u64, len: usize, usage: Use) -> Checked<usize> {
        let (slot, _) = self
            .accessor
            .admit(address, len, usage, Some(self.device))?;
        let block = self.accessor.heap.block(slot);
        if self
            .open
            .get(block.open_index)
            .is_none_or(|open| open.slot != slot)
        {
            block.open_index = self.open.len();
            self.open.push(Open {
                bytes: block.bytes()?,
                address: block.allocation.address,
                size: block.allocation.size,
                read_only: block.allocation.place == Place::Constant,
                slot,
                footprints: Default::default(),
                early_footprints: Default::default(),
            });
        }
        Ok(block.open_index)
    }

    /// Judges what the kernel touched before it had waited.
    fn check_early_accesses(&mut self) -> Checked {
        let Some(before_wait) = &self.before_wait else {
            return Ok(());
        };
        let mut ranges = Vec::new();
        for open in &mut self.open {
            let block = self.accessor.heap.block(open.slot);
            for (usage, footprint) in Use::BY_KERNELS.into_iter().zip(&mut open.early_footprints) {
                let Some(footprint) = footprint else {
                    continue;
                };
                footprint.drain_into(&mut ranges);
                if let Some(conflict) = block.history.conflict(before_wait, usage, &ranges) {
                    let origin = self.accessor.origin;
                    let mut finding = Finding::race(origin, usage, &conflict, &block.allocation);
                    finding.add_line(
                        "(the access comes before `griddepcontrol.wait`, or is a non-coherent load that may be moved there)".into(),
                    );
                    return Err(finding);
                }
            }
        }
        Ok(())
    }

    /// Judges all that the kernel touched. `wrote` learns which bytes of which addresses it changed.
    pub fn finish(mut self, mut wrote: impl FnMut(Range<u64>, &[Range<usize>])) -> Checked {
        self.check_early_accesses()?;
        let mut ranges = Vec::new();
        for open in self.open {
            for (usage, footprint) in Use::BY_KERNELS.into_iter().zip(open.footprints) {
                let Some(mut footprint) = footprint else {
                    continue;
                };
                footprint.drain_into(&mut ranges);
                if usage != Use::Read {
                    wrote(open.address..open.address + open.size as u64, &ranges);
                }
                self.accessor.record(open.slot, usage, &ranges)?;
                let spare = &mut self.accessor.heap.spare_footprints;
                if spare.len() < SPARE_FOOTPRINTS {
                    spare.push(footprint);
                }
            }
        }
        Ok(())
    }
}

impl Memory for KernelMemory<'_> {
    type Error = Box<Finding>;

    #[inline]
    fn load(&mut self, address: u64, bytes: &mut [u8]) -> Checked {
        bytes.copy_from_slice(self.touch(address, bytes.len(), Use::Read)?);
        Ok(())
    }

    #[inline]
    fn store(&mut self, address: u64, bytes: &[u8]) -> Checked {
        self.touch(address, bytes.len(), Use::Write)?
            .copy_from_slice(bytes);
        Ok(())
    }

    #[inline]
    fn atomic(&mut self, address: u64, size: usize, change: impl FnOnce(&mut [u8])) -> Checked {
        self.touch(address, size, Use::Atomic).map(change)
    }

    #[inline]
    fn set_before_grid_wait(&mut self, is_before: bool) {
        self.is_early = is_before && self.before_wait.is_some();
    }
}
