//! Page-locked host memory, which copies can use while the host goes on.

use std::sync::Arc;
use std::{ptr, slice};

use super::buffer::{Buffer, Owner, size_of_elements};
use super::slice::{OnHost, Slice};
use super::view::{View, ViewMut};
use crate::device::Block;
use crate::driver;
use crate::error::{Error, Operation, Result};
use crate::plain::Plain;
use crate::recorder::host;
use crate::stream::Device;

const ALLOCATE: Operation = Operation::new("allocating pinned memory");

/// Blocks come in this many sizes from one power of two to the next, so an eighth is wasted at most.
const SIZES_PER_DOUBLING: usize = 8;
const SMALLEST_BLOCK: usize = 512;

/// Elements in pinned host memory, for [`Stream::upload_pinned`](crate::Stream::upload_pinned) and
/// [`download_pinned`](crate::Stream::download_pinned) on any device.
///
/// The host is tracked like a stream: [`host`](Slice::host) waits for the last write, and
/// [`host_mut`](Slice::host_mut) for every use, of just the bytes in the slice or view.
///
/// A drop never blocks. The device keeps the memory for a later buffer, because freeing it would stall
/// every launch: see [`Device::set_pinned_cache_limit`].
///
/// ```
/// # let device = kernelbind::Device::new(0)?;
/// # let stream = device.new_stream()?;
/// let (x, mut pinned) = (stream.upload(&[1u32, 2])?, device.pinned_zeros(2)?);
/// stream.download_pinned(&x, &mut pinned)?; // returns at once
/// assert_eq!(pinned.host()?, [1, 2]); // waits for the copy
/// # Ok::<(), kernelbind::Error>(())
/// ```
pub type Pinned<T> = Buffer<T, OnHost>;

impl Device {
    /// Allocates `len` pinned elements whose bytes are all zero. Unless a dropped buffer of about that
    /// size can be reused, the driver may block for this.
    ///
    /// # Errors
    ///
    /// If the host cannot pin that much.
    pub fn pinned_zeros<T: Plain>(&self, len: usize) -> Result<Pinned<T>> {
        let pinned = self.allocate_pinned::<T>(len)?;
        // SAFETY: no work is using the memory, and it has room for `len` elements.
        unsafe { pinned.pointer().write_bytes(0, len) };
        Ok(pinned)
    }

    /// Like [`pinned_zeros`](Self::pinned_zeros), holding a copy of `from`.
    pub fn pinned_from<T: Plain>(&self, from: &[T]) -> Result<Pinned<T>> {
        let pinned = self.allocate_pinned::<T>(from.len())?;
        // SAFETY: no work is using the memory, and it has room for the elements.
        unsafe {
            pinned
                .pointer()
                .copy_from_nonoverlapping(from.as_ptr(), from.len())
        };
        Ok(pinned)
    }

    /// Bytes of dropped pinned buffers that are kept for reuse.
    pub fn cached_pinned_bytes(&self) -> usize {
        self.0.pinned.bytes()
    }

    /// How many bytes of dropped pinned buffers are kept. It starts at 256 MiB.
    pub fn pinned_cache_limit(&self) -> usize {
        self.0.pinned.limit()
    }

    /// Sets [`pinned_cache_limit`](Self::pinned_cache_limit).
    ///
    /// Freeing pinned memory stalls all launches until the device is idle. So the surplus is freed only
    /// after a wait that left the device idle, or by a pinned allocation that finds nothing to reuse.
    pub fn set_pinned_cache_limit(&self, bytes: usize) {
        self.0.pinned.set_limit(bytes);
    }

    /// Frees the dropped pinned buffers whose uses are over. The driver waits for the device to do that,
    /// so nothing is freed while a stream has a value wait or a callback ahead of it.
    pub fn trim_pinned(&self) -> Result<()> {
        const OPERATION: Operation = Operation::new("freeing pinned memory");
        self.0.check(&OPERATION)?;
        self.0.pinned.free_finished(self.0, 0);
        self.0.check_health(&OPERATION)
    }

    /// A buffer that no work is using, whose contents are unspecified.
    pub(super) fn allocate_pinned<T>(&self, len: usize) -> Result<Pinned<T>> {
        // A thread that has no context gets this one, whether or not the cache has a block.
        self.0.call(&ALLOCATE, || Ok(()))?;
        let (requested, size) = size_of_elements::<T>(len);
        let block = match size {
            Some(0) => return Ok(Buffer::new(Block::empty(self.0, true), len, Owner::Nobody)),
            Some(size) => self.pinned_block(block_size(size))?,
            None => None,
        };
        let block = block.ok_or(Error::OutOfHostMemory {
            operation: ALLOCATE,
            requested,
        })?;
        Ok(Buffer::new(block, len, Owner::Static(&self.0.pinned)))
    }

    /// A dropped buffer of `size` bytes, which is a power of two, whose uses are over.
    pub(super) fn reuse_pinned(&self, size: usize) -> Option<Pinned<u8>> {
        let block = self.0.pinned.take_finished(size..=size)?;
        Some(Buffer::new(block, size, Owner::Static(&self.0.pinned)))
    }

    /// Returns `None` if the host has no room.
    fn pinned_block(&self, size: usize) -> Result<Option<Arc<Block>>> {
        let (device, cache) = (self.0, &self.0.pinned);
        if let Some(block) = cache.take_finished(size..=size) {
            return Ok(Some(block));
        }
        if cache.is_over_limit() {
            // Wasting part of a larger block is better than stalling the device to free it.
            if let Some(block) = cache.take_finished(size..=usize::MAX) {
                return Ok(Some(block));
            }
            cache.free_finished(device, cache.limit() / 2);
        }
        let allocate = || match device.call(&ALLOCATE, || driver::allocate_pinned(size)) {
            Err(error) if error.is_driver_out_of_memory() => Ok(None),
            address => Ok(Some(Arc::new(Block::new(device, true, address?, size)))),
        };
        match allocate()? {
            None if cache.bytes() > 0 => {
                cache.free_finished(device, 0);
                allocate()
            }
            block => Ok(block),
        }
    }
}

/// The size of the block that holds `size` bytes, which is at most `isize::MAX`.
fn block_size(size: usize) -> usize {
    let step = (1 << size.ilog2()) / SIZES_PER_DOUBLING;
    size.next_multiple_of(step.max(SMALLEST_BLOCK))
}

impl<T> Slice<T, OnHost> {
    /// Waits for the last write to these elements, and lends them to the host.
    ///
    /// # Errors
    ///
    /// If the device that was to write them has faulted.
    pub fn host(&self) -> Result<&[T]> {
        host::wait_for_access(
            &self.reading("self"),
            &Operation::new("reading pinned memory"),
        )?;
        // SAFETY: the elements are initialised, no write is under way, and the borrow allows none.
        Ok(unsafe { slice::from_raw_parts(self.pointer(), self.len()) })
    }

    /// Waits for every use of these elements, and lends them to the host for writing.
    ///
    /// # Errors
    ///
    /// If a device that was to use them has faulted.
    pub fn host_mut(&mut self) -> Result<&mut [T]> {
        host::wait_for_access(
            &self.writing("self"),
            &Operation::new("writing pinned memory"),
        )?;
        // SAFETY: the elements are initialised, no use is under way, and the borrow allows none.
        Ok(unsafe { slice::from_raw_parts_mut(self.pointer(), self.len()) })
    }

    /// Like [`host`](Self::host), but gives `None` instead of waiting.
    ///
    /// ```
    /// # let device = kernelbind::Device::new(0)?;
    /// # let stream = device.new_stream()?;
    /// let mut token = device.pinned_zeros::<u32>(1)?;
    /// stream.download_pinned(&stream.upload(&[7])?, &mut token)?;
    /// while token.try_host()?.is_none() {
    ///     std::thread::yield_now(); // or queue the next step
    /// }
    /// assert_eq!(token.try_host()?, Some(&[7][..]));
    /// # Ok::<(), kernelbind::Error>(())
    /// ```
    pub fn try_host(&self) -> Result<Option<&[T]>> {
        let operation = Operation::new("reading pinned memory");
        if !host::poll_access(&self.reading("self"), &operation)? {
            return Ok(None);
        }
        // SAFETY: the elements are initialised, no write is under way, and the borrow allows none.
        Ok(Some(unsafe {
            slice::from_raw_parts(self.pointer(), self.len())
        }))
    }

    /// Like [`host_mut`](Self::host_mut), but gives `None` instead of waiting.
    pub fn try_host_mut(&mut self) -> Result<Option<&mut [T]>> {
        let operation = Operation::new("writing pinned memory");
        if !host::poll_access(&self.writing("self"), &operation)? {
            return Ok(None);
        }
        // SAFETY: the elements are initialised, no use is under way, and the borrow allows none.
        Ok(Some(unsafe {
            slice::from_raw_parts_mut(self.pointer(), self.len())
        }))
    }

    /// The same memory as a kernel's argument. Each of the kernel's loads then crosses the bus, so this
    /// suits a few values that are read once. It is ordered like any other use of these elements.
    ///
    /// Copies and fills take the view too. The driver copies from host memory to host memory on the
    /// calling thread, so such a copy waits for its stream and cannot be captured. The same goes for a
    /// fill whose value does not repeat within four bytes.
    ///
    /// ```
    /// # let device = kernelbind::Device::new(0)?;
    /// # let stream = device.new_stream()?;
    /// let mut flags = device.pinned_zeros::<u32>(2)?;
    /// stream.fill(&mut flags.mapped_mut(), 1)?; // or a launch
    /// assert_eq!(flags.host()?, [1, 1]);
    /// # Ok::<(), kernelbind::Error>(())
    /// ```
    pub fn mapped(&self) -> View<'_, T> {
        View::of(self.region)
    }

    /// Like [`mapped`](Self::mapped), for a kernel that writes it.
    pub fn mapped_mut(&mut self) -> ViewMut<'_, T> {
        ViewMut::of(self.region)
    }

    pub(super) fn pointer(&self) -> *mut T {
        ptr::with_exposed_provenance_mut(self.address() as usize)
    }
}
