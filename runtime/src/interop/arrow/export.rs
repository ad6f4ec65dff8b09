//! From a column to a device array.

use std::ffi::c_void;
use std::ptr;

use super::DeviceArray;
use super::array::ArrowArray;
use super::schema::format_of;
use crate::device::DeviceState;
use crate::device::background::DESTROYER;
use crate::driver;
use crate::error::ErrorWith;
use crate::error::{Operation, Result};
use crate::graph::with_accesses;
use crate::interop::Exportable;
use crate::interop::descriptor::{CUDA, drop_without_unwinding, pointer, refusal};
use crate::interop::handoff::{Direction, Handoff};
use crate::recorder::trace;
use crate::stream::Stream;

const EXPORT: Operation = Operation::new("Arrow export");

/// All that an exported array points to.
struct Export {
    buffers: [*const c_void; 2],
    event: SyncEvent,
    _column: Box<dyn Send>,
}

/// An event of its own, since the consumer may wait for it long after a pooled one has been reused.
struct SyncEvent(driver::Event, &'static DeviceState);

impl Stream {
    /// Hands a column to a consumer, whose schema for it is [`Schema::of`](super::Schema::of). This
    /// stream waits for the column's earlier uses and records the array's sync event. The host goes on.
    ///
    /// This needs the `arrow` feature.
    ///
    /// The array may be released on any thread. Later uses of the memory follow all that this
    /// stream has queued by then. The consumer's work on other streams must be over.
    ///
    /// The array's null count is [`Column::null_count`](crate::Column::null_count), or -1 if that is unknown.
    ///
    /// # Errors
    ///
    /// If the column is on another device, has a type that Arrow lacks or is not one-dimensional.
    #[track_caller]
    pub fn export_arrow<C: Exportable>(&self, mut column: C) -> Result<DeviceArray, ErrorWith<C>> {
        let _site = trace::called();
        let event = match record(self, &mut column) {
            Ok(event) => event,
            Err(error) => return Err(ErrorWith::new(error, column)),
        };
        let values = column.column();
        // An imported array goes back with its own pointers and offset. Its producer aligned and
        // padded the bitmap, and consumers read that in whole words.
        let (len, offset) = (values.len(), values.array_offset);
        let data = values.address() - (offset * size_of::<C::Element>()) as u64;
        let bitmap = match values.validity() {
            Some(bits) => pointer(bits.address() - offset as u64 / 8, len),
            None => ptr::null_mut(),
        };
        let null_count = match values.null_count() {
            _ if bitmap.is_null() => 0,
            Some(count) => count as i64,
            None => -1,
        };
        let export = Box::into_raw(Box::new(Export {
            buffers: [bitmap, pointer(data, len)],
            event,
            _column: Box::new(Handoff::new(Direction::Export, Some(self.clone()), column)),
        }));
        // SAFETY: the box is live until the release.
        let (buffers, event) = unsafe { (&raw mut (*export).buffers, &raw mut (*export).event.0) };
        Ok(DeviceArray {
            length: len as i64,
            null_count,
            offset: offset as i64,
            n_buffers: 2,
            n_children: 0,
            buffers: buffers.cast(),
            children: ptr::null_mut(),
            dictionary: ptr::null_mut(),
            release: Some(release),
            private_data: export.cast(),
            device_id: self.device().ordinal() as i64,
            device_type: CUDA,
            sync_event: event.cast(),
            reserved: [0; 3],
        })
    }
}

/// Checks the column, and records an event behind its earlier uses.
fn record<C: Exportable>(stream: &Stream, column: &mut C) -> Result<SyncEvent> {
    format_of::<C::Element>().map_err(refusal(EXPORT))?;
    let shape = column.column().shape();
    if shape.len() != 1 {
        return Err(refusal(EXPORT)(format!(
            "the shape is {shape:?}, but an array has one dimension; reshape the column"
        )));
    }
    let device = stream.device().0;
    let event = SyncEvent(
        device.call(&EXPORT, || driver::Event::create(false))?,
        device,
    );
    with_accesses(column, |accesses| {
        stream.record_event(&EXPORT, accesses, event.0)
    })?;
    Ok(event)
}

/// # Safety
///
/// `array` is the live copy of one that `export_arrow` made.
unsafe extern "C" fn release(array: *mut ArrowArray) {
    // SAFETY: the live copy's `private_data` is the box that `export_arrow` leaked. Clearing `release`
    // keeps it from being freed twice.
    let export = unsafe {
        (*array).release = None;
        Box::from_raw((*array).private_data.cast::<Export>())
    };
    drop_without_unwinding(export);
}

impl Drop for SyncEvent {
    fn drop(&mut self) {
        let Self(event, device) = *self;
        // SAFETY: this was the handle's only owner. Waits that are already queued are unharmed.
        DESTROYER.run(move || device.tear_down(|| unsafe { event.destroy() }));
    }
}
