//! A device address as plain data.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::marker::PhantomData;

use super::slice::Slice;
use crate::layout::Layout;
use crate::plain::Plain;
use crate::reflect::Form;

/// A C++ `T*` as plain data: an element of a pointer table, a field of a struct, or a parameter
/// that the recorder is not to track.
///
/// It borrows nothing, keeps nothing alive and orders nothing. Whoever launches a kernel that
/// follows one vouches for the memory behind it.
///
/// ```
/// # let stream = kernelbind::Device::new(0)?.new_stream()?;
/// let rows = [stream.zeros::<f32>(8)?, stream.zeros::<f32>(8)?];
/// let table = stream.upload(&[rows[0].device_ptr(), rows[1].device_ptr()])?; // for a `float**`
/// assert_eq!(stream.download(&table)?[1].address(), rows[1].as_raw().address());
/// # Ok::<(), kernelbind::Error>(())
/// ```
#[repr(transparent)]
pub struct DevicePtr<T> {
    address: u64,
    element: PhantomData<fn() -> T>,
}

impl<T> Slice<T> {
    /// The address of its first element.
    pub fn device_ptr(&self) -> DevicePtr<T> {
        DevicePtr::new(self.address())
    }
}

impl<T> DevicePtr<T> {
    /// A pointer to `address`, which is not checked.
    pub const fn new(address: u64) -> Self {
        Self {
            address,
            element: PhantomData,
        }
    }

    /// The null pointer.
    pub const fn null() -> Self {
        Self::new(0)
    }

    /// The address on the device.
    pub const fn address(self) -> u64 {
        self.address
    }
}

#[diagnostic::do_not_recommend]
// SAFETY: it is a `u64`, as a device's pointers are, and Rust never follows it.
unsafe impl<T: Plain> Plain for DevicePtr<T> {
    const LAYOUT: Layout = Layout {
        indirection: T::LAYOUT.indirection + 1,
        ..T::LAYOUT
    };
    const TARGET: Form = T::TARGET;
    const PADDED: bool = false;
    const ANY_BITS: bool = true;
}

// Deriving these would ask the same of `T`.
impl<T> Clone for DevicePtr<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for DevicePtr<T> {}

impl<T> PartialEq for DevicePtr<T> {
    fn eq(&self, other: &Self) -> bool {
        self.address == other.address
    }
}

impl<T> Eq for DevicePtr<T> {}

impl<T> Hash for DevicePtr<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.address.hash(state);
    }
}

impl<T> fmt::Debug for DevicePtr<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "DevicePtr({:#x})", self.address)
    }
}
