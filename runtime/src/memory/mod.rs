//! Device and pinned memory, and the operations that allocate, copy and fill it.

mod allocate;
mod buffer;
mod cache;
mod carve;
mod device_ptr;
mod fill;
mod foreign;
mod host_slices;
mod page_pool;
mod page_set;
mod pageable;
mod peer;
mod pinned;
mod pool;
mod pool_state;
mod raw;
mod signal;
mod slice;
mod take_block;
mod transfer;
mod view;
mod window;

pub use buffer::Buffer;
pub use device_ptr::DevicePtr;
pub use host_slices::HostSlices;
pub use page_pool::PagePool;
pub use page_set::PageSet;
pub use pinned::Pinned;
pub use pool::MemoryPool;
pub use raw::RawSlice;
pub use signal::{Signal, Until};
pub use slice::{Location, OnDevice, OnHost, Slice};
pub(crate) use transfer::same_length;
pub use view::{View, ViewMut};
pub use window::{Pitched, Window};
