//! Copies to and from ordinary host memory, which is borrowed only for the call.
//!
//! While the driver copies to such memory, it holds up most calls of other threads. So a download goes
//! through pinned memory of ours, and its wait holds no lock.

use std::ptr;

use super::{Pinned, Slice};
use crate::driver::{self, Residence, Rows, Transfer};
use crate::error::{Error, Operation, Result};
use crate::order::{Access, Stamp};
use crate::recorder::{self, LARGEST_QUICK_UPLOAD, Work, host};
use crate::stream::Stream;

/// The sizes of a staging buffer. Copies run at full speed well before the largest.
const SMALLEST_STAGING: usize = 4 << 10;
const LARGEST_STAGING: usize = 4 << 20;

/// A part of a download that fits a staging buffer.
#[derive(Clone, Copy)]
struct Piece {
    from: Rows,
    to: Rows,
    width: usize,
    height: usize,
}

impl Stream {
    /// Makes a copy whose source is `size` bytes of host memory. They have been read when this returns.
    ///
    /// # Safety
    ///
    /// The copy reads only those bytes, which are borrowed, and writes only within `to`.
    pub(crate) unsafe fn copy_from_host<T>(
        &self,
        operation: &Operation,
        mut copy: Transfer,
        size: usize,
        to: &mut Slice<T>,
    ) -> Result<()> {
        if copy.is_within_host() {
            // SAFETY: the source is borrowed until the copy is over.
            return unsafe { self.copy_and_wait(operation, &[to.writing("to")], copy) };
        }
        let device = self.inner.device;
        let source = copy.source().expect("an upload is a copy");
        // The driver copies ordinary memory aside during the call, unless the GPU can read it in place.
        let is_read_at_once = copy.is_empty()
            || !device.reads_pageable_memory && !self.is_pinned(operation, source)?;
        let mut staging = None;
        if !is_read_at_once && size <= LARGEST_STAGING {
            staging = self.staging_buffer(size)?;
        } else if self.inner.is_batching() && !copy.is_empty() && size <= LARGEST_QUICK_UPLOAD {
            // A batch can hold a copy back only if its source lasts.
            staging = self.staging_buffer_within_limit(size)?;
        }
        if let Some(pinned) = &staging {
            // SAFETY: both sides have `size` bytes, and no work is using a new pinned buffer.
            unsafe {
                pinned
                    .pointer()
                    .copy_from_nonoverlapping(pointer(source), size)
            };
            copy = copy.with_source(pinned.place());
        }

        let mut accesses = [to.writing("to"); 2];
        let mut count = 1;
        if let Some(staging) = &staging {
            accesses[1] = staging.reading("from");
            count = 2;
        }
        let mut work = Work::Upload {
            copy,
            size,
            is_staged: staging.is_some(),
        };
        // SAFETY: the source is read during the call, is tracked, or is waited for below.
        let queued =
            unsafe { recorder::perform(&self.inner, operation, &accesses[..count], &mut work) };
        if is_read_at_once || staging.is_some() {
            return queued.map(drop);
        }
        self.drain_after(operation, queued)
    }

    /// Makes a copy to host memory, and returns only when it is over.
    ///
    /// # Safety
    ///
    /// The copy reads only within `from`, and writes only memory that the caller has borrowed.
    pub(super) unsafe fn copy_to_host(
        &self,
        operation: &Operation,
        from: Access<'_>,
        copy: Transfer,
    ) -> Result<()> {
        self.inner.check(operation)?;
        let whole = Piece::of(copy);
        let size = whole.width * whole.height;
        if size > 0
            && !self.is_pinned(operation, whole.to.address)?
            && let Some(first) = self.staging_buffer(size)?
        {
            // With two, the GPU fills one while the host empties the other.
            let second = if size > first.len() {
                self.staging_buffer(size)?
            } else {
                None
            };
            // SAFETY: the pieces make up the copy that the caller has vouched for.
            return unsafe { self.download_in_pieces(operation, from, whole, first, second) };
        }
        // SAFETY: the same copy, in one piece.
        unsafe { self.copy_and_wait(operation, &[from], copy) }
    }

    /// # Safety
    ///
    /// The copy touches only `accesses`, as they are tagged, and memory that the caller has borrowed.
    pub(super) unsafe fn copy_and_wait(
        &self,
        operation: &Operation,
        accesses: &[Access<'_>],
        copy: Transfer,
    ) -> Result<()> {
        let mut work = Work::Download(copy);
        // SAFETY: the borrowed memory outlasts the copy, which is waited for below.
        let queued = unsafe { recorder::perform(&self.inner, operation, accesses, &mut work) };
        self.drain_after(operation, queued)
    }

    /// Waits for the stream, if work on borrowed memory may have reached the driver.
    fn drain_after(&self, operation: &Operation, queued: Result<Option<Stamp>>) -> Result<()> {
        if matches!(queued, Ok(Some(_)) | Err(Error::Driver { .. })) {
            let drained = self.inner.drain();
            drained.map_err(|cause| self.inner.device.blame(operation, cause))?;
        }
        queued.map(drop)
    }

    /// # Safety
    ///
    /// As for [`copy_to_host`](Self::copy_to_host).
    unsafe fn download_in_pieces(
        &self,
        operation: &Operation,
        from: Access<'_>,
        whole: Piece,
        mut staging: Pinned<u8>,
        mut other: Option<Pinned<u8>>,
    ) -> Result<()> {
        let finish = |piece: Piece, staging: &Pinned<u8>| {
            host::wait_for_access(&staging.reading("staging"), operation)?;
            // SAFETY: the piece has arrived, and its destination is the caller's to write.
            unsafe { piece.copy_from(staging) };
            Ok(())
        };
        let mut in_other = None;
        for piece in whole.split(staging.len()) {
            let copy = piece.copy_to(&staging);
            // SAFETY: the piece lies within `from` and fits the staging buffer.
            unsafe { self.transfer(operation, &[from, staging.writing("to")], copy) }?;
            let Some(other) = &mut other else {
                finish(piece, &staging)?;
                continue;
            };
            if let Some(earlier) = in_other.replace(piece) {
                finish(earlier, other)?;
            }
            std::mem::swap(&mut staging, other);
        }
        match (in_other, &other) {
            (Some(last), Some(other)) => finish(last, other),
            _ => Ok(()),
        }
    }

    /// Whether another library has pinned the memory, so that the driver copies it after the call.
    fn is_pinned(&self, operation: &Operation, address: u64) -> Result<bool> {
        let residence = self
            .inner
            .device
            .call(operation, || driver::residence(address))?;
        Ok(residence != Residence::Unknown)
    }

    /// A buffer for `size` bytes, or for as many as a staging buffer holds, unless the host can pin no more.
    fn staging_buffer(&self, size: usize) -> Result<Option<Pinned<u8>>> {
        match self.device().allocate_pinned(staging_size(size)) {
            Err(Error::OutOfHostMemory { .. }) => Ok(None),
            pinned => pinned.map(Some),
        }
    }

    /// Like [`staging_buffer`](Self::staging_buffer), for a copy that can do without. Once the cache is
    /// full no more memory is pinned, however far the host is ahead of the GPU.
    fn staging_buffer_within_limit(&self, size: usize) -> Result<Option<Pinned<u8>>> {
        if self.inner.device.pinned.is_over_limit() {
            return Ok(self.device().reuse_pinned(staging_size(size)));
        }
        self.staging_buffer(size)
    }
}

fn staging_size(size: usize) -> usize {
    (size.clamp(SMALLEST_STAGING, LARGEST_STAGING)).next_power_of_two()
}

impl Piece {
    fn of(copy: Transfer) -> Self {
        let Transfer::Copy {
            from,
            to,
            width,
            height,
        } = copy
        else {
            unreachable!("a download is a copy");
        };
        Self {
            from,
            to,
            width,
            height,
        }
    }

    /// Pieces of at most `most` bytes: groups of rows, or parts of a row that is longer than that.
    fn split(self, most: usize) -> impl Iterator<Item = Self> {
        let width = self.width.min(most);
        let height = most / width;
        (0..self.height).step_by(height).flat_map(move |row| {
            (0..self.width).step_by(width).map(move |column| {
                let corner = |rows: Rows| Rows {
                    address: rows.address + (row * rows.pitch + column) as u64,
                    ..rows
                };
                Self {
                    from: corner(self.from),
                    to: corner(self.to),
                    width: width.min(self.width - column),
                    height: height.min(self.height - row),
                }
            })
        })
    }

    /// The copy that puts its rows end to end in `staging`.
    fn copy_to(self, staging: &Pinned<u8>) -> Transfer {
        Transfer::Copy {
            from: self.from,
            to: Rows {
                on_host: true,
                address: staging.address(),
                pitch: self.width,
            },
            width: self.width,
            height: self.height,
        }
    }

    /// # Safety
    ///
    /// The copy to `staging` is over, and the piece's destination is valid for writes.
    unsafe fn copy_from(self, staging: &Pinned<u8>) {
        for row in 0..self.height {
            let to = pointer(self.to.address + (row * self.to.pitch) as u64);
            // SAFETY: the row lies within both sides, which are different allocations.
            unsafe {
                to.copy_from_nonoverlapping(staging.pointer().add(row * self.width), self.width)
            };
        }
    }
}

fn pointer(address: u64) -> *mut u8 {
    ptr::with_exposed_provenance_mut(address as usize)
}
