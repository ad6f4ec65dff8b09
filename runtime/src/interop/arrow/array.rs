//! Ownership of an `ArrowDeviceArray`.

use std::ffi::c_void;
use std::ptr::NonNull;

/// C's `ArrowDeviceArray`, with the same layout. Dropping it releases it.
///
/// To hand it to C, [write](std::ptr::write) it to the receiver's struct.
///
/// ```
/// use kernelbind::Column;
/// use kernelbind::arrow::{DeviceArray, Schema};
///
/// # let stream = kernelbind::Device::new(0)?.new_stream()?;
/// let mut theirs = stream.export_arrow(Column::from(stream.upload(&[1u8, 2])?))?;
/// // SAFETY: this is a valid array of `u8`, as a C caller would pass it.
/// let column = unsafe {
///     let array = DeviceArray::take(std::ptr::NonNull::from(&mut theirs));
///     stream.import_arrow::<u8>(&Schema::of::<u8>()?, array)?
/// };
/// assert_eq!(stream.download(&column)?, [1, 2]);
/// # Ok::<(), kernelbind::Error>(())
/// ```
#[derive(Debug)]
#[must_use = "dropping this releases the array"]
#[repr(C)]
pub struct DeviceArray {
    // The embedded `ArrowArray`.
    pub(super) length: i64,
    pub(super) null_count: i64,
    pub(super) offset: i64,
    pub(super) n_buffers: i64,
    pub(super) n_children: i64,
    pub(super) buffers: *mut *const c_void,
    pub(super) children: *mut c_void,
    pub(super) dictionary: *mut c_void,
    pub(super) release: Option<unsafe extern "C" fn(*mut ArrowArray)>,
    pub(super) private_data: *mut c_void,

    pub(super) device_id: i64,
    pub(super) device_type: i32,
    /// Points to a `CUevent`.
    pub(super) sync_event: *mut *mut c_void,
    pub(super) reserved: [i64; 3],
}

/// What a release callback is given. A consumer may have moved it out of its device array, so only
/// the embedded struct's fields can be reached through it.
#[repr(C)]
pub(super) struct ArrowArray {
    _described: [u64; 8],
    pub release: Option<unsafe extern "C" fn(*mut Self)>,
    pub private_data: *mut c_void,
}

const _: () = {
    assert!(size_of::<DeviceArray>() == 128);
    assert!(size_of::<ArrowArray>() == std::mem::offset_of!(DeviceArray, device_id));
};

// SAFETY: the promise of `take`.
unsafe impl Send for DeviceArray {}
// SAFETY: a shared one is only read.
unsafe impl Sync for DeviceArray {}

impl DeviceArray {
    /// Moves an array out of C's struct, which is then marked as released. Its contents are checked
    /// by the import.
    ///
    /// # Safety
    ///
    /// `source` is an initialised `ArrowDeviceArray`. Unless it is released, its `buffers` and
    /// `sync_event` are each null or valid, and its release callback may be called on any thread.
    pub unsafe fn take(source: NonNull<Self>) -> Self {
        // SAFETY: the caller has said that `source` is initialised. Clearing its `release` leaves the
        // copy as the only owner.
        unsafe {
            let array = source.read();
            (*source.as_ptr()).release = None;
            array
        }
    }
}

impl Drop for DeviceArray {
    fn drop(&mut self) {
        if let Some(release) = self.release {
            // SAFETY: the struct starts with its `ArrowArray`, and this is its only live copy.
            unsafe { release(std::ptr::from_mut(self).cast()) };
        }
    }
}
