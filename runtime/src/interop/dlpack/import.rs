//! From a tensor to a column.

use std::borrow::Borrow;
use std::slice;

use super::Tensor;
use super::ffi::{DataType, Description};
use crate::error::{Operation, Result};
use crate::interop::column::element_count;
use crate::interop::descriptor::{check_device, refusal, start};
use crate::interop::{Column, ForeignMemory, Readiness};
use crate::plain::Plain;
use crate::recorder::trace;
use crate::stream::{Device, Stream};

/// The most that NumPy and CuPy allow. A larger number is more likely garbage than an array's length.
const MAX_DIMENSIONS: usize = 64;

impl Stream {
    /// Takes over a contiguous, row-major tensor, as [`import`](Self::import) does memory.
    ///
    /// This needs the `dlpack` feature.
    ///
    /// If the producer was given this stream's handle, as in `__dlpack__(stream=..)`, the readiness
    /// is this stream.
    ///
    /// `tensor` is a [`Tensor`] or a value that holds one. It is dropped, perhaps on another
    /// thread, once the column is gone and its uses are over; or at once, if the import fails.
    ///
    /// # Safety
    ///
    /// As for [`ForeignMemory::new`], of the tensor's elements.
    ///
    /// # Errors
    ///
    /// If the tensor is malformed, is not of `T`, is not contiguous or is not on this device.
    #[track_caller]
    pub unsafe fn import_dlpack<T: Plain>(
        &self,
        tensor: impl Borrow<Tensor> + Send + 'static,
        readiness: Readiness,
    ) -> Result<Column<T>> {
        let _site = trace::called();
        let found = examine::<T>(tensor.borrow(), self.device())
            .map_err(refusal(Operation::new("DLPack import")))?;
        // SAFETY: the caller has vouched for the tensor's memory from `readiness` on. `examine` took
        // the address and length from the tensor, which becomes the owner.
        let memory = unsafe { ForeignMemory::new(found.address, found.len, readiness) };
        let memory = if found.is_read_only {
            memory.read_only()
        } else {
            memory
        };
        let mut column = Column::from(self.import(memory.owner(tensor))?);
        column.shape = found.shape;
        Ok(column)
    }
}

struct Found {
    address: u64,
    len: usize,
    shape: Vec<usize>,
    is_read_only: bool,
}

fn examine<T: Plain>(tensor: &Tensor, device: &Device) -> Result<Found, String> {
    let (description, is_read_only) = tensor.read()?;
    let Description { dtype, ndim, .. } = description;
    check_device(
        description.device_type,
        description.device_id.into(),
        device,
    )?;
    let wanted = DataType::of::<T>()?;
    if dtype != wanted {
        return Err(format!("the dtype is {dtype}, but must be {wanted}"));
    }

    let ndim = usize::try_from(ndim)
        .ok()
        .filter(|&ndim| ndim <= MAX_DIMENSIONS)
        .ok_or_else(|| format!("`ndim` is {ndim}, but must be from 0 to {MAX_DIMENSIONS}"))?;
    let list = |name: &str, first: *mut i64| match first {
        _ if ndim == 0 => Ok(Some(&[][..])),
        _ if first.is_null() => Ok(None),
        _ if !first.is_aligned() => Err(format!("`{name}` is misaligned")),
        // SAFETY: the promise of `Tensor::from_raw`.
        _ => Ok(Some(unsafe { slice::from_raw_parts(first, ndim) })),
    };
    let extents = list("shape", description.shape)?
        .ok_or_else(|| format!("`shape` is null, with {ndim} dimensions"))?;
    let shape = (extents.iter().map(|&extent| usize::try_from(extent)))
        .collect::<Result<Vec<_>, _>>()
        .map_err(|_| format!("the shape {extents:?} has a negative extent"))?;
    let len = element_count(&shape).ok_or_else(|| format!("the shape {shape:?} overflows"))?;
    if let Some(strides) = list("strides", description.strides)?
        && len > 0
        && !is_row_major(extents, strides)
    {
        return Err(format!(
            "the strides {strides:?} of shape {shape:?} are not contiguous and row-major; pass a contiguous copy"
        ));
    }
    Ok(Found {
        address: start(description.data, description.byte_offset, len)?,
        len,
        shape,
        is_read_only,
    })
}

/// The stride of an extent of 1 is never used, and producers put anything there.
fn is_row_major(extents: &[i64], strides: &[i64]) -> bool {
    let step = |expected: i64, (&extent, &stride): (&i64, &i64)| {
        (extent == 1 || stride == expected).then(|| expected * extent)
    };
    extents.iter().zip(strides).try_rfold(1, step).is_some()
}
