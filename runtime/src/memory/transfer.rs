//! Copies to, from, within and between devices.

use super::{OnHost, Slice};
use crate::driver::{self, Residence, Transfer};
use crate::error::{Error, Operation, Result};
use crate::order::Mode;
use crate::plain::Plain;
use crate::recorder::capture::{self, Work};
use crate::recorder::{self, Access, trace};
use crate::stream::Stream;

const UPLOAD: Operation = Operation::new("upload");
const DOWNLOAD: Operation = Operation::new("download");
const COPY: Operation = Operation::new("copy");

impl Stream {
    /// Copies host data over device memory. The data has been read when this returns.
    ///
    /// # Errors
    ///
    /// If the lengths differ, or `to` is on another device.
    #[track_caller]
    pub fn upload_to<T: Plain>(&self, from: &[T], to: &mut Slice<T>) -> Result<()> {
        let _site = trace::called();
        same_length(UPLOAD, from.len(), to.len())?;
        let target = to.place();
        // SAFETY: the lengths are equal.
        unsafe {
            self.copy_from_host(&UPLOAD, from, to, |source| {
                Transfer::bytes(source, target, size_of_val(from))
            })
        }
    }

    /// Waits for earlier writes to `from`, and for this stream, and returns the elements.
    ///
    /// # Errors
    ///
    /// If `from` is on another device, or earlier work fails.
    #[track_caller]
    pub fn download<T: Plain>(&self, from: &Slice<T>) -> Result<Vec<T>> {
        let _site = trace::called();
        let mut host = Vec::with_capacity(from.len());
        // SAFETY: the vector has room for the elements, and on success they have been written.
        unsafe {
            self.download_raw(from, host.as_mut_ptr())?;
            host.set_len(from.len());
        }
        Ok(host)
    }

    /// Like [`download`](Self::download), into memory that the caller has.
    ///
    /// # Errors
    ///
    /// Also if the lengths differ.
    #[track_caller]
    pub fn download_to<T: Plain>(&self, from: &Slice<T>, to: &mut [T]) -> Result<()> {
        let _site = trace::called();
        same_length(DOWNLOAD, from.len(), to.len())?;
        // SAFETY: the lengths are equal.
        unsafe { self.download_raw(from, to.as_mut_ptr()) }
    }

    /// Queues a copy from pinned memory, and returns at once.
    ///
    /// # Errors
    ///
    /// If the lengths differ, or `to` is on another device.
    #[track_caller]
    pub fn upload_pinned<T: Plain>(
        &self,
        from: &Slice<T, OnHost>,
        to: &mut Slice<T>,
    ) -> Result<()> {
        let _site = trace::called();
        self.copy_slice(&UPLOAD, from, to)
    }

    /// Queues a copy to pinned memory, and returns at once. [`Slice::host`] waits for it.
    ///
    /// # Errors
    ///
    /// If the lengths differ, or `from` is on another device.
    #[track_caller]
    pub fn download_pinned<T: Plain>(
        &self,
        from: &Slice<T>,
        to: &mut Slice<T, OnHost>,
    ) -> Result<()> {
        let _site = trace::called();
        self.copy_slice(&DOWNLOAD, from, to)
    }

    /// Queues a copy within the device.
    ///
    /// # Errors
    ///
    /// If the lengths differ, or either side is on another device.
    #[track_caller]
    pub fn copy<T: Plain>(&self, from: &Slice<T>, to: &mut Slice<T>) -> Result<()> {
        let _site = trace::called();
        self.copy_slice(&COPY, from, to)
    }

    /// Queues a copy from or to another device. It is ordered against uses on both.
    ///
    /// # Errors
    ///
    /// If the lengths differ, or neither side is on this stream's device.
    #[track_caller]
    pub fn copy_between_devices<T: Plain>(&self, from: &Slice<T>, to: &mut Slice<T>) -> Result<()> {
        let _site = trace::called();
        let (source, target) = (from.device(), to.device());
        if source == target {
            return self.copy(from, to);
        }
        same_length(COPY, from.len(), to.len())?;
        source
            .0
            .check_health(&COPY)
            .and_then(|()| target.0.check_health(&COPY))?;
        // A fast slot would pass for proof that the memory is on the stream's device.
        let spans = [
            from.region.span.without_fast_slot(),
            to.region.span.without_fast_slot(),
        ];
        let accesses = [
            Access {
                argument: "from",
                span: Some(&spans[0]),
                mode: Mode::Read,
            },
            Access {
                argument: "to",
                span: Some(&spans[1]),
                mode: Mode::Write,
            },
        ];
        let local = if source == *self.device() {
            &accesses[..1]
        } else {
            &accesses[1..]
        };
        let preflight = recorder::preflight(&self.queue, &COPY, local)?.across_devices(&accesses);
        if preflight.is_empty() {
            return Ok(());
        }
        let (source, target) = (
            (from.address(), source.0.context),
            (to.address(), target.0.context),
        );
        // SAFETY: the lengths are equal, and both uses are ordered.
        preflight
            .commit_fenced(None, |stream| unsafe {
                stream.copy_peer(source, target, from.size())
            })
            .map(drop)
    }

    /// # Safety
    ///
    /// `to` is valid for writing as many elements as `from` has.
    unsafe fn download_raw<T>(&self, from: &Slice<T>, to: *mut T) -> Result<()> {
        let copy = Transfer::bytes(
            from.place(),
            (to.expose_provenance() as u64, true),
            from.size(),
        );
        // SAFETY: `to` has room.
        unsafe { self.copy_to_host(&DOWNLOAD, &[from.reading("from")], copy) }
    }

    pub(crate) fn copy_slice<T, A, B>(
        &self,
        operation: &Operation,
        from: &Slice<T, A>,
        to: &mut Slice<T, B>,
    ) -> Result<()> {
        same_length(*operation, from.len(), to.len())?;
        let copy = Transfer::bytes(from.place(), to.place(), from.size());
        // SAFETY: the lengths are equal, and the borrows rule out overlap.
        unsafe { self.transfer(operation, &[from.reading("from"), to.writing("to")], copy) }
    }

    /// Queues or captures a copy or fill. An empty one does nothing.
    ///
    /// # Safety
    ///
    /// It touches no memory but `accesses`, as they are tagged, and its two sides do not overlap.
    pub(crate) unsafe fn transfer(
        &self,
        operation: &Operation,
        accesses: &[Access<'_>],
        transfer: Transfer,
    ) -> Result<()> {
        if capture::is_active() {
            // SAFETY: the caller's promise.
            return unsafe {
                capture::add(
                    &self.queue,
                    operation,
                    accesses,
                    &mut Work::Transfer(transfer),
                )
            };
        }
        let preflight = recorder::preflight(&self.queue, operation, accesses)?;
        if preflight.is_empty() {
            return Ok(());
        }
        // SAFETY: the caller's promise, and the recorder has ordered every access.
        preflight.commit(|stream| unsafe { stream.transfer(transfer) })
    }

    /// Makes a copy to host memory, and returns only when it is over.
    ///
    /// # Safety
    ///
    /// As for [`transfer`](Self::transfer), where it may also write memory that the caller has borrowed.
    pub(super) unsafe fn copy_to_host(
        &self,
        operation: &Operation,
        accesses: &[Access<'_>],
        copy: Transfer,
    ) -> Result<()> {
        let preflight = recorder::preflight(&self.queue, operation, accesses)?;
        if preflight.is_empty() {
            return Ok(());
        }
        // SAFETY: the caller's promise, and the recorder has ordered every access.
        preflight.commit_and_wait(|stream| unsafe { stream.transfer(copy) })
    }

    /// Makes a copy from `host`, which has been read when this returns. A graph keeps the bytes on
    /// the device, so `copy` is told where they are.
    ///
    /// # Safety
    ///
    /// The copy reads only as many bytes as `host` has from there, and writes only within `to`.
    pub(super) unsafe fn copy_from_host<T: Plain>(
        &self,
        operation: &Operation,
        host: &[T],
        to: &mut Slice<T>,
        copy: impl FnOnce((u64, bool)) -> Transfer,
    ) -> Result<()> {
        if capture::is_active() {
            let kept = self.constant(operation, host)?;
            // SAFETY: the caller's promise.
            return unsafe {
                self.transfer(
                    operation,
                    &[kept.reading("from"), to.writing("to")],
                    copy(kept.place()),
                )
            };
        }
        let (accesses, address) = ([to.writing("to")], host.as_ptr().expose_provenance() as u64);
        let preflight = recorder::preflight(&self.queue, operation, &accesses)?;
        if preflight.is_empty() {
            return Ok(());
        }
        preflight.commit(|stream| {
            // The driver stages ordinary memory at once. If another library has pinned it, it reads later.
            let staged = driver::residence(address)? == Residence::Unknown;
            // SAFETY: the caller's promise, the write is ordered, and `host` outlasts the copy.
            let queued = unsafe { stream.transfer(copy((address, true))) };
            if staged {
                queued
            } else {
                self.queue.drain().and(queued)
            }
        })
    }
}

pub(crate) fn same_length(operation: Operation, from: usize, to: usize) -> Result<()> {
    if from == to {
        Ok(())
    } else {
        Err(Error::LengthMismatch {
            operation,
            from,
            to,
        })
    }
}
