//! A Python module whose kernel takes and returns any library's CUDA tensors, through DLPack.

mod array;
mod capsule;
mod shutdown;

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use kernelbind::{Column, Device, Readiness, Stream, kernel};
use pyo3::exceptions::{PyBufferError, PyRuntimeError};
use pyo3::prelude::*;

use crate::array::{Array, CUDA};
use crate::shutdown::Guarded;

#[kernel]
unsafe extern "C" {
    /// Sets `y` to `a * x + b`.
    #[launch(threads = n)]
    #[name = "affine"]
    safe fn affine_kernel(
        #[from(x.len())] n: usize,
        a: f32,
        b: f32,
        x: &[f32],
        #[len(n)] y: &mut [f32],
    );

    /// CUB's inclusive sum. It checks the size of `scratch` against `bytes`.
    #[launcher]
    fn running_sum(
        scratch: Option<&mut [u8]>,
        bytes: &mut usize,
        x: &[f32],
        #[len(n)] y: &mut [f32],
        #[from(x.len())] n: usize,
        #[stream] stream: Stream,
    ) -> i32;
}

/// Returns `a * x + b` for a contiguous float32 tensor on a GPU, without waiting for it.
#[pyfunction]
fn affine(x: &Bound<'_, PyAny>, a: f32, b: f32) -> PyResult<Array> {
    let py = x.py();
    let (stream, x) = import(x)?;
    // The driver blocks while its queue is full, and other threads should run meanwhile.
    let y = py.detach(|| {
        let mut y = Column::from(stream.zeros(x.len())?);
        y.reshape(x.shape())?;
        if !x.is_empty() {
            affine_kernel::launch(&stream, (a, b, &x, y.try_mut()?))?;
        }
        Ok(y)
    });
    // Dropping `x` leaves its deleter to be called once the kernel has ended.
    y.map(Array::new).map_err(exception)
}

/// Returns the running sum of a contiguous float32 tensor's elements, as a vector, without waiting for it.
#[pyfunction]
fn cumsum(x: &Bound<'_, PyAny>) -> PyResult<Array> {
    let py = x.py();
    let (stream, x) = import(x)?;
    let result = py.detach(|| {
        let (mut y, mut bytes) = (stream.zeros(x.len())?, 0);
        // SAFETY: with no scratch memory, CUB only sets `bytes`.
        unsafe { running_sum::launch(&stream, (None, &mut bytes, &x, &mut y)) }?;
        let mut scratch = stream.zeros(bytes)?;
        let arguments = (Some(&mut *scratch), &mut bytes, &*x, &mut *y);
        // SAFETY: `scratch` has `bytes` bytes.
        let status = unsafe { running_sum::launch(&stream, arguments) }?;
        Ok((status, y))
    });
    match result.map_err(exception)? {
        (0, y) => Ok(Array::new(Column::from(y))),
        (status, _) => Err(PyRuntimeError::new_err(format!(
            "CUB failed with CUDA error {status}"
        ))),
    }
}

/// Has the tensor's producer order our stream behind its work, and takes the tensor over.
fn import(tensor: &Bound<'_, PyAny>) -> PyResult<(Stream, Column<f32>)> {
    let (kind, ordinal): (i32, usize) = tensor.call_method0("__dlpack_device__")?.extract()?;
    if kind != CUDA {
        return Err(PyBufferError::new_err(format!(
            "the tensor must be on a CUDA device, but its device type is {kind}"
        )));
    }
    let stream = stream_of(ordinal).map_err(exception)?;
    let handle = stream.to_raw().map_err(exception)?;
    let tensor = Guarded::new(capsule::request(tensor, handle.addr())?);
    // SAFETY: the stream now follows the producer's work, and Python leaves it to the caller not
    // to change a tensor that is in use.
    let column = unsafe { stream.import_dlpack(tensor, Readiness::Stream(stream.clone())) };
    Ok((stream, column.map_err(exception)?))
}

/// The module's own stream on a device.
fn stream_of(ordinal: usize) -> kernelbind::Result<Stream> {
    static STREAMS: Mutex<BTreeMap<usize, Stream>> = Mutex::new(BTreeMap::new());
    let mut streams = STREAMS.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(stream) = streams.get(&ordinal) {
        return Ok(stream.clone());
    }
    let stream = Device::new(ordinal)?.new_stream()?;
    streams.insert(ordinal, stream.clone());
    Ok(stream)
}

fn exception(error: kernelbind::Error) -> PyErr {
    use kernelbind::Error::{Descriptor, Handoff};
    match error {
        Descriptor { .. } | Handoff { .. } => PyBufferError::new_err(error.to_string()),
        _ => PyRuntimeError::new_err(error.to_string()),
    }
}

/// A kernel for PyTorch, CuPy and any other library that speaks DLPack.
#[pymodule]
fn gpu_ops(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Array>()?;
    module.add_function(wrap_pyfunction!(affine, module)?)?;
    module.add_function(wrap_pyfunction!(cumsum, module)?)?;
    shutdown::register(module)
}
