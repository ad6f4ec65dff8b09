//! Copies to, from, within and between devices.

use super::{OnHost, Slice, peer};
use crate::driver::Transfer;
use crate::error::{Error, Operation, Result};
use crate::order::Access;
use crate::plain::Plain;
use crate::recorder::{self, Work, trace};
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
        self.upload_as(&UPLOAD, from, to)
    }

    pub(super) fn upload_as<T: Plain>(
        &self,
        operation: &Operation,
        from: &[T],
        to: &mut Slice<T>,
    ) -> Result<()> {
        same_length(*operation, from.len(), to.len())?;
        let source = (from.as_ptr().expose_provenance() as u64, true);
        let copy = Transfer::bytes(source, to.place(), to.size());
        // SAFETY: the lengths are equal.
        unsafe { self.copy_from_host(operation, copy, to.size(), to) }
    }

    /// Waits for earlier writes to `from`, and for this stream, and returns the elements.
    ///
    /// ```
    /// # let device = kernelbind::Device::new(0)?;
    /// # let stream = device.new_stream()?;
    /// let x = device.new_stream()?.upload(&[1u32, 2])?;
    /// assert_eq!(stream.download(&x)?, [1, 2]); // follows the other stream's upload
    /// # Ok::<(), kernelbind::Error>(())
    /// ```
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
        self.copy_slice(&DOWNLOAD, from, to)?;
        // The host will ask for this copy, and must not have to wait for what is queued behind it.
        self.inner.slot.order.log.want_event();
        Ok(())
    }

    /// Queues a copy within the device.
    ///
    /// ```
    /// # let stream = kernelbind::Device::new(0)?.new_stream()?;
    /// let mut x = stream.upload(&[1u32, 2, 0, 0])?;
    /// let (left, mut right) = x.split_at_mut(2);
    /// stream.copy(&left, &mut right)?;
    /// assert_eq!(stream.download(&x)?, [1, 2, 1, 2]);
    /// # Ok::<(), kernelbind::Error>(())
    /// ```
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
    /// Where the devices allow, the first copy gives each device access to the other's memory, so
    /// that the data does not pass through the host. `KERNELBIND_PEER_ACCESS=0` prevents that.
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
        let from_address = from.address();
        let to_address = to.address();
        let mut work = Work::PeerCopy {
            from: (from_address, source.0.context),
            to: (to_address, target.0.context),
            size: from.size(),
        };
        let accesses = [from.reading("from"), to.writing("to")];
        let local = if source == *self.device() {
            &accesses[..1]
        } else {
            &accesses[1..]
        };
        let preflight = recorder::preflight(&self.inner, &COPY, local)?;
        if !work.is_skipped() {
            peer::open_to(target.0, source.0, from_address);
            peer::open_to(source.0, target.0, to_address);
        }
        // SAFETY: the lengths are equal, and the accesses name both sides.
        unsafe { preflight.with_accesses(&accesses).commit(&mut work) }.map(drop)
    }

    /// # Safety
    ///
    /// `to` is valid for writing as many elements as `from` has.
    pub(crate) unsafe fn download_raw<T>(&self, from: &Slice<T>, to: *mut T) -> Result<()> {
        let copy = Transfer::bytes(
            from.place(),
            (to.expose_provenance() as u64, true),
            from.size(),
        );
        // SAFETY: `to` has room.
        unsafe { self.copy_to_host(&DOWNLOAD, from.reading("from"), copy) }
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

    /// Queues or captures a copy or fill. An empty one does nothing. The driver makes a copy within host
    /// memory on the calling thread, so that one is waited for.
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
        if transfer.is_within_host() {
            // SAFETY: the accesses cover all that the copy touches.
            return unsafe { self.copy_and_wait(operation, accesses, transfer) };
        }
        let mut work = Work::Transfer(transfer);
        // SAFETY: the accesses cover all that the transfer touches.
        unsafe { recorder::perform(&self.inner, operation, accesses, &mut work) }.map(drop)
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
