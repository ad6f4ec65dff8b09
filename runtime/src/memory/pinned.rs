//! Page-locked host memory, which copies can use while the host goes on.

use std::sync::Arc;
use std::{ptr, slice};

use super::block::Block;
use super::buffer::{BlockOwner, Buffer, size_of_elements};
use super::slice::{OnHost, Slice};
use crate::driver::{self, DriverError};
use crate::error::{Error, Operation, Result};
use crate::plain::Plain;
use crate::recorder::background::CLEANER;
use crate::recorder::{Allocation, host, stalls};
use crate::stream::Device;

/// Elements in pinned host memory, for [`Stream::upload_pinned`](crate::Stream::upload_pinned) and
/// [`download_pinned`](crate::Stream::download_pinned) on any device.
///
/// The host is tracked like a stream: [`host`](Slice::host) waits for the last write, and
/// [`host_mut`](Slice::host_mut) for every use, of just the bytes in the slice or view.
///
/// A drop never blocks. A thread of kernelbind's frees the memory once its uses are over and no
/// stream has a wait on a [`Signal`](crate::Signal) or a host callback ahead of it.
pub type Pinned<T> = Buffer<T, OnHost>;

impl Device {
    /// Allocates `len` pinned elements whose bytes are all zero. The driver may block for this.
    ///
    /// # Errors
    ///
    /// If the host cannot pin that much.
    pub fn pinned_zeros<T: Plain>(&self, len: usize) -> Result<Pinned<T>> {
        let pinned = self.allocate_pinned::<T>(len)?;
        // SAFETY: the memory is new, and has room for `len` elements.
        unsafe { pinned.pointer().write_bytes(0, len) };
        Ok(pinned)
    }

    /// Like [`pinned_zeros`](Self::pinned_zeros), holding a copy of `from`.
    pub fn pinned_from<T: Plain>(&self, from: &[T]) -> Result<Pinned<T>> {
        let pinned = self.allocate_pinned::<T>(from.len())?;
        // SAFETY: the memory is new, and has room for the elements.
        unsafe {
            pinned
                .pointer()
                .copy_from_nonoverlapping(from.as_ptr(), from.len())
        };
        Ok(pinned)
    }

    fn allocate_pinned<T>(&self, len: usize) -> Result<Pinned<T>> {
        const OPERATION: Operation = Operation::new("allocating pinned memory");
        self.0.check(&OPERATION)?;
        let (requested, size) = size_of_elements::<T>(len);
        let no_room = || Error::OutOfHostMemory {
            operation: OPERATION,
            requested,
        };
        let size = size.ok_or_else(no_room)?;
        if size == 0 {
            return Ok(Buffer::new(Block::empty(self.0, true), len, None));
        }
        match self.0.call(&OPERATION, || driver::allocate_pinned(size)) {
            Ok(address) => Ok(Buffer::new(
                Block::new(Allocation::new(self.0, true).into(), address, size),
                len,
                Some(Arc::new(Cleaner)),
            )),
            Err(Error::Driver { cause, .. }) if cause.code() == DriverError::OUT_OF_MEMORY => {
                Err(no_room())
            }
            Err(other) => Err(other),
        }
    }
}

struct Cleaner;

impl BlockOwner for Cleaner {
    /// Always on the cleaner's thread, since the driver waits for the whole device to free this.
    fn take_back(&self, block: Arc<Block>) {
        const OPERATION: Operation = Operation::new("freeing pinned memory");
        CLEANER.add(move || {
            match host::poll_all(&block.allocation.unfinished(), &OPERATION) {
                Ok(true) => {}
                Ok(false) => return false,
                // It cannot be shown to be over, so the memory is leaked.
                Err(_) => return true,
            }
            // SAFETY: every use is complete, and the buffer is gone.
            let free = || unsafe { driver::free_pinned(block.address) };
            stalls::if_none(&OPERATION, || block.allocation.device.tear_down(free))
        });
    }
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

    pub(super) fn pointer(&self) -> *mut T {
        ptr::with_exposed_provenance_mut(self.address() as usize)
    }
}
