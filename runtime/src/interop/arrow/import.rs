//! From a device array to a column.

use std::ffi::c_void;
use std::sync::Arc;

use super::{DeviceArray, Schema};
use crate::error::{Operation, Result};
use crate::interop::column::Storage;
use crate::interop::descriptor::{check_device, refusal, start};
use crate::interop::{Column, ForeignMemory, Imported, Readiness};
use crate::plain::Plain;
use crate::recorder::trace;
use crate::stream::{Device, Stream};

impl Stream {
    /// Takes over a primitive array, read-only, as [`import`](Self::import) does memory. This
    /// stream waits for its sync event, and the host goes on.
    ///
    /// This needs the `arrow` feature.
    ///
    /// The array is released, perhaps on another thread, once the column is gone and its uses are
    /// over; or at once, if the import fails.
    ///
    /// # Safety
    ///
    /// The buffers are as long as the array says, and from its sync event on nothing writes them.
    ///
    /// # Errors
    ///
    /// If the array is malformed or released, is not of `T`, or is not on this device.
    #[track_caller]
    pub unsafe fn import_arrow<T: Plain>(
        &self,
        schema: &Schema,
        array: DeviceArray,
    ) -> Result<Column<T>> {
        let _site = trace::called();
        // SAFETY: the caller has vouched for the array's memory, and the column will only read it.
        unsafe { import(self, schema, array, true) }
    }

    /// Like [`import_arrow`](Self::import_arrow), but the column can be written. Arrow data is
    /// meant to be immutable, so this needs the producer's agreement.
    ///
    /// This needs the `arrow` feature.
    ///
    /// # Safety
    ///
    /// The same, and nothing else reads the elements or the bytes of the bitmap that cover them.
    #[track_caller]
    pub unsafe fn import_arrow_mut<T: Plain>(
        &self,
        schema: &Schema,
        array: DeviceArray,
    ) -> Result<Column<T>> {
        let _site = trace::called();
        // SAFETY: the caller has vouched for the array's memory, and that nothing else uses it.
        unsafe { import(self, schema, array, false) }
    }
}

/// # Safety
///
/// As for [`Stream::import_arrow`] or, unless `is_read_only`, [`Stream::import_arrow_mut`].
unsafe fn import<T: Plain>(
    stream: &Stream,
    schema: &Schema,
    array: DeviceArray,
    is_read_only: bool,
) -> Result<Column<T>> {
    let found = (schema.check::<T>())
        .and_then(|()| examine::<T>(&array, stream.device()))
        .map_err(refusal(Operation::new("Arrow import")))?;
    let buffers = Buffers {
        stream,
        array: Arc::new(array),
        event: found.event,
        is_read_only,
    };
    // SAFETY: the caller has vouched for the array's buffers, and `examine` took these elements from
    // its values.
    let mut column = Column::from(unsafe { buffers.import::<T>(found.values, found.len) }?);
    if let Some(address) = found.validity {
        let bytes = (found.offset % 8 + found.len).div_ceil(8);
        // SAFETY: these bytes hold the bits of the same elements, so they lie in the array's bitmap.
        let bitmap = unsafe { buffers.import(address, bytes) }?;
        column.validity = Some(Storage::Imported(bitmap));
        column.array_offset = found.offset;
        column.null_count = found.null_count;
    }
    Ok(column)
}

/// An array whose buffers are tracked apart, and which is released when the last is done with.
struct Buffers<'a> {
    stream: &'a Stream,
    array: Arc<DeviceArray>,
    event: Option<*mut c_void>,
    is_read_only: bool,
}

impl Buffers<'_> {
    /// # Safety
    ///
    /// As for [`import`], and the elements lie in one of the array's buffers.
    unsafe fn import<U: Plain>(&self, address: u64, len: usize) -> Result<Imported<U>> {
        let readiness = self.event.map_or(Readiness::Now, Readiness::Event);
        // SAFETY: the elements lie in a buffer that is valid after the array's event. The array becomes
        // their owner, and keeps both the memory and the event.
        let memory =
            unsafe { ForeignMemory::new(address, len, readiness) }.owner(Arc::clone(&self.array));
        self.stream.import(if self.is_read_only {
            memory.read_only()
        } else {
            memory
        })
    }
}

struct Found {
    values: u64,
    len: usize,
    offset: usize,
    null_count: Option<usize>,
    /// The byte that has the first element's bit.
    validity: Option<u64>,
    event: Option<*mut c_void>,
}

fn examine<T>(array: &DeviceArray, device: &Device) -> Result<Found, String> {
    let DeviceArray {
        length,
        offset,
        null_count,
        n_buffers,
        ..
    } = *array;
    if array.release.is_none() {
        return Err("the array has been released".into());
    }
    check_device(array.device_type, array.device_id, device)?;
    if array.n_children != 0 || !array.dictionary.is_null() {
        return Err("the array has children or a dictionary, but must be primitive".into());
    }
    if n_buffers != 2 {
        return Err(format!("`n_buffers` is {n_buffers}, but must be 2"));
    }
    if array.buffers.is_null() {
        return Err("`buffers` is null".into());
    }
    let (Ok(len), Ok(skipped)) = (usize::try_from(length), usize::try_from(offset)) else {
        return Err(format!("length {length} or offset {offset} is negative"));
    };
    (offset.checked_add(length))
        .and_then(|end| end.checked_mul(size_of::<T>() as i64))
        .ok_or_else(|| format!("length {length} at offset {offset} overflows"))?;
    if !(-1..=length).contains(&null_count) {
        return Err(format!(
            "`null_count` is {null_count}, but must be from -1 to the length, {length}"
        ));
    }

    // SAFETY: the promise of `DeviceArray::take`, and there are two.
    let [bitmap, data] = unsafe { array.buffers.cast::<[*const c_void; 2]>().read_unaligned() };
    if bitmap.is_null() && null_count > 0 {
        return Err(format!(
            "there are {null_count} nulls, but no validity bitmap"
        ));
    }
    let validity = (!bitmap.is_null() && len > 0)
        .then(|| start(bitmap, skipped as u64 / 8, len))
        .transpose()?;
    Ok(Found {
        values: start(data, (skipped * size_of::<T>()) as u64, len)?,
        len,
        offset: skipped,
        null_count: usize::try_from(null_count).ok(),
        validity,
        // SAFETY: the promise of `DeviceArray::take`.
        event: (!array.sync_event.is_null()).then(|| unsafe { array.sync_event.read_unaligned() }),
    })
}
