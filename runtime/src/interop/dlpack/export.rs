//! From a column to a tensor.

use std::ffi::c_void;
use std::ptr::{self, NonNull};

use super::ffi::{DataType, Description, Header, Legacy, MAJOR, MINOR, READ_ONLY, Versioned};
use super::{Abi, Tensor};
use crate::device::{StreamSlots, host};
use crate::error::ErrorWith;
use crate::error::{Operation, Result};
use crate::graph::{Resources, with_accesses};
use crate::interop::Exportable;
use crate::interop::descriptor::{CUDA, drop_without_unwinding, pointer, refusal};
use crate::interop::fence::fence;
use crate::interop::handoff::{Direction, Handoff};
use crate::recorder::trace;
use crate::stream::{Device, Stream};

const EXPORT: Operation = Operation::new("DLPack export");

/// A managed tensor, followed by all that it points to.
#[repr(C)]
struct Export<M> {
    managed: M,
    _shape_and_strides: Vec<i64>,
    _column: Box<dyn Send>,
}

impl Tensor {
    /// Hands a column to a consumer. The host does not wait.
    ///
    /// `stream` is the consumer's, as the array API standard's `__dlpack__` takes it:
    ///
    /// | `stream` | what waits for the column's earlier uses |
    /// | --- | --- |
    /// | `None` or 1 | the legacy default stream |
    /// | 2 | this thread's default stream |
    /// | above 2 | the stream with that handle |
    /// | -1 | nothing, though a batch that holds them is sent |
    ///
    /// The deleter may be called on any thread. Later uses of the memory, and its release, follow
    /// all that the stream has queued by then.
    ///
    /// # Safety
    ///
    /// A handle stays valid until the deleter has been called. If that is in a host function, a
    /// background thread uses the handle afterwards, so it must stay valid for good.
    ///
    /// # Errors
    ///
    /// If `stream` is 0, below -1 or another device's, if the column has a validity bitmap or a
    /// type with no dtype, or if it is read-only or shared and `abi` cannot say so.
    #[track_caller]
    pub unsafe fn export<C: Exportable>(
        mut column: C,
        stream: Option<i64>,
        abi: Abi,
    ) -> Result<Self, ErrorWith<C>> {
        let _site = trace::called();
        let is_read_only = C::IS_SHARED || column.column().is_read_only();
        let device = column.column().device();
        let prepared = check(&column, is_read_only, abi)
            .map_err(refusal(EXPORT))
            .and_then(|dtype| {
                // SAFETY: the caller keeps the stream's handle valid until the deleter is called.
                let consumer = unsafe { consumer(&device, stream) }?;
                match &consumer {
                    Some(consumer) => drop(fence(consumer, &EXPORT, &mut column)?),
                    None => send_batches(&mut column)?,
                }
                Ok((dtype, consumer))
            });
        let (dtype, consumer) = match prepared {
            Ok(prepared) => prepared,
            Err(error) => return Err(ErrorWith::new(error, column)),
        };

        let values = column.column();
        let (ndim, mut lists) = (values.shape.len(), shape_and_strides(&values.shape));
        let shape = lists.as_mut_ptr();
        let description = Description {
            data: pointer(values.address(), values.len()),
            device_type: CUDA,
            device_id: device.ordinal() as i32,
            ndim: ndim as i32,
            dtype,
            shape,
            strides: shape.wrapping_add(ndim),
            byte_offset: 0,
        };
        let (column, context) = (
            Box::new(Handoff::new(Direction::Export, consumer, column)),
            ptr::null_mut(),
        );
        let managed = match abi {
            Abi::Versioned => {
                let managed = Versioned {
                    header: Header {
                        major: MAJOR,
                        minor: MINOR,
                        context,
                        deleter: Some(delete::<Versioned>),
                    },
                    flags: if is_read_only { READ_ONLY } else { 0 },
                    description,
                };
                leak(managed, lists, column)
            }
            Abi::Legacy => {
                let managed = Legacy {
                    description,
                    context,
                    deleter: Some(delete::<Legacy>),
                };
                leak(managed, lists, column)
            }
        };
        // SAFETY: it is the struct of `abi`, and all that its deleter drops is `Send`.
        Ok(unsafe { Self::from_raw(managed, abi) })
    }
}

fn check<C: Exportable>(column: &C, is_read_only: bool, abi: Abi) -> Result<DataType, String> {
    if column.column().validity.is_some() {
        return Err("a tensor cannot have the column's validity bitmap; use Arrow".into());
    }
    if is_read_only && abi == Abi::Legacy {
        return Err(
            "the column is read-only or shared, which only a versioned tensor can say".into(),
        );
    }
    DataType::of::<C::Element>()
}

/// # Safety
///
/// As for [`Tensor::export`].
unsafe fn consumer(device: &Device, stream: Option<i64>) -> Result<Option<Stream>> {
    match stream.unwrap_or(1) {
        -1 => Ok(None),
        handle @ 1.. => {
            // SAFETY: the caller keeps the handle valid until the export, which holds the result, has
            // ended. DLPack numbers the default streams as the driver does.
            unsafe { device.wrap_stream(ptr::with_exposed_provenance_mut(handle as usize)) }
                .map(Some)
        }
        other => Err(refusal(EXPORT)(format!(
            "stream {other} is not allowed; pass 1 for the legacy stream, 2 for the per-thread one, \
             a handle, or -1 for no ordering"
        ))),
    }
}

/// Has every use of `resources` that conflicts reach the driver, for a consumer that waits for the
/// device by itself.
fn send_batches(resources: &mut impl Resources) -> Result<()> {
    with_accesses(resources, |accesses| {
        for access in accesses {
            for &stamp in access.unfinished(&StreamSlots).stamps() {
                if host::may_be_unsent(stamp) {
                    let device = host::device_of(stamp);
                    device.check(&EXPORT)?;
                    host::flush(stamp).map_err(|cause| device.blame(&EXPORT, cause))?;
                }
            }
        }
        Ok(())
    })
}

/// The extents and then the strides. A column's shape overflows neither.
fn shape_and_strides(shape: &[usize]) -> Vec<i64> {
    let mut lists = vec![0; 2 * shape.len()];
    let mut stride = 1;
    for (axis, &extent) in shape.iter().enumerate().rev() {
        lists[axis] = extent as i64;
        lists[shape.len() + axis] = stride;
        stride *= extent.max(1) as i64;
    }
    lists
}

fn leak<M>(managed: M, shape_and_strides: Vec<i64>, column: Box<dyn Send>) -> NonNull<c_void> {
    let export = Box::new(Export {
        managed,
        _shape_and_strides: shape_and_strides,
        _column: column,
    });
    NonNull::from(Box::leak(export)).cast()
}

/// # Safety
///
/// `managed` is null, or is from `leak::<M>` and is not used again.
unsafe extern "C" fn delete<M>(managed: *mut c_void) {
    if !managed.is_null() {
        // SAFETY: a pointer that is not null is the box that `leak::<M>` made, and this is its last
        // use.
        drop_without_unwinding(unsafe { Box::from_raw(managed.cast::<Export<M>>()) });
    }
}
