//! DLPack tensors, in both directions. This needs the `dlpack` feature.
//!
//! [`Stream::import_dlpack`](crate::Stream::import_dlpack) turns a [`Tensor`] into a
//! [`Column`](crate::Column), and [`Tensor::export`] does the reverse.
//!
//! ```
//! use kernelbind::dlpack::{Abi, Tensor};
//! use kernelbind::{Column, Readiness};
//!
//! # let stream = kernelbind::Device::new(0)?.new_stream()?;
//! // A producer is given the consumer's stream, and hands over a pointer.
//! let (column, handle) = (Column::from(stream.upload(&[1.0f32, 2.0])?), stream.to_raw()? as i64);
//! // SAFETY: the stream outlives the tensor.
//! let managed = unsafe { Tensor::export(column, Some(handle), Abi::Versioned) }?.into_raw();
//!
//! // SAFETY: it is a valid tensor, whose producer has ordered this stream.
//! let column = unsafe {
//!     let tensor = Tensor::from_raw(managed, Abi::Versioned);
//!     stream.import_dlpack::<f32>(tensor, Readiness::Stream(stream.clone()))?
//! };
//! assert_eq!(stream.download(&column)?, [1.0, 2.0]);
//! # Ok::<(), kernelbind::Error>(())
//! ```

mod export;
mod ffi;
mod import;
mod tensor;

pub use tensor::{Abi, Tensor};
