//! The forms of argument that only a launcher takes.

use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::ptr;

use super::memory::Accesses;
use crate::launch::{Pointees, Pointer};
use crate::memory::Slice;
use crate::order::Access;

/// A reference to the host's memory.
pub trait HostPointer {
    /// The value of the parameter.
    fn address(self) -> *mut c_void;
}

impl<T: ?Sized> HostPointer for &T {
    #[inline]
    fn address(self) -> *mut c_void {
        ptr::from_ref(self).cast_mut().cast()
    }
}

impl<T: ?Sized> HostPointer for &mut T {
    #[inline]
    fn address(self) -> *mut c_void {
        ptr::from_mut(self).cast()
    }
}

impl<P: HostPointer> HostPointer for Option<P> {
    #[inline]
    fn address(self) -> *mut c_void {
        self.map_or(ptr::null_mut(), P::address)
    }
}

/// For `#[len]` on a slice of the host's, which is no access to the device's memory.
impl<'a, T> Pointer<'a> for &'a [T] {
    #[inline]
    fn span(&self) -> Option<(u64, usize)> {
        Some((self.as_ptr().addr() as u64, self.len()))
    }

    #[inline]
    fn access(self, argument: &'static str) -> Access<'a> {
        None::<&Slice<T>>.access(argument)
    }
}

/// Room for a packed struct that host code reads in place. No struct needs more alignment than a tensor map.
#[repr(C, align(128))]
pub struct Aligned<const N: usize>(pub [MaybeUninit<u8>; N]);

/// `accesses`, and then those of `pointees`.
pub fn with_pointees<'a>(accesses: &[Access<'a>], pointees: &'a Pointees<'_>) -> Accesses<'a> {
    let mut all = Accesses::from_slice(accesses);
    all.extend_from_slice(&pointees.0);
    all
}
