//! Devices, streams and events.

mod callback;
mod completion;
mod device;
mod event;
mod foreign;
mod handle;
mod pool;

pub use completion::Completion;
pub use device::{CurrentDevice, Device, Properties, WaitMode};
pub use event::Event;
pub use handle::{Stream, StreamOptions};
pub use pool::{StreamId, StreamPool};
