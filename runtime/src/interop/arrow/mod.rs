//! Primitive columns through Arrow's C device data interface, in both directions. This needs the `arrow` feature.
//!
//! [`Stream::import_arrow`](crate::Stream::import_arrow) turns a [`DeviceArray`] into a
//! [`Column`](crate::Column), and [`Stream::export_arrow`](crate::Stream::export_arrow) does the reverse.
//!
//! ```
//! use kernelbind::Column;
//! use kernelbind::arrow::Schema;
//!
//! # let stream = kernelbind::Device::new(0)?.new_stream()?;
//! // What a producer hands over.
//! let schema = Schema::of::<i64>()?;
//! let array = stream.export_arrow(Column::from(stream.upload(&[1i64, 2])?))?;
//!
//! // SAFETY: the array is valid, and has this schema.
//! let column = unsafe { stream.import_arrow::<i64>(&schema, array) }?;
//! assert_eq!(stream.download(&column)?, [1, 2]);
//! # Ok::<(), kernelbind::Error>(())
//! ```

// The structs are written out because arrow-rs has no `ArrowDeviceArray`, and its `ArrowArray`
// comes with three crates that are made for host memory, and whose major versions would become ours.

mod array;
mod export;
mod import;
mod schema;

pub use array::DeviceArray;
pub use schema::Schema;
