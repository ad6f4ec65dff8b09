//! Arguments on their way to becoming a kernel's parameters.

use std::ffi::c_void;
use std::ptr;

use crate::memory::Slice;
use crate::order::{Access, Mode};

/// Where the driver finds the parameter that `value` stands for. It only reads there.
#[inline(always)]
pub fn argument<T>(value: &T) -> *mut c_void {
    // A unit struct stands for an empty C++ struct, which has one byte.
    let address: *const c_void = if size_of::<T>() == 0 {
        ptr::from_ref(&0u8).cast()
    } else {
        ptr::from_ref::<T>(value).cast()
    };
    address.cast_mut()
}

/// A tuple of a kernel's parameters. It is quicker to compile than an array of pointers to them.
pub trait Values {
    /// Where the driver finds each parameter.
    fn pointers(&self) -> impl AsMut<[*mut c_void]>;
}

macro_rules! tuples {
    () => {};
    ($first:ident $($rest:ident)*) => {
        impl<$first, $($rest),*> Values for ($first, $($rest,)*) {
            #[inline(always)]
            #[allow(non_snake_case, reason = "each value is named after its type")]
            fn pointers(&self) -> impl AsMut<[*mut c_void]> {
                let ($first, $($rest,)*) = self;
                [argument($first), $(argument($rest)),*]
            }
        }
        tuples!($($rest)*);
    };
}

// `#[kernel]` knows this number of values as `MOST_IN_TUPLE`.
tuples!(A B C D E F G H I J K L M N O P);

/// [`Pointer::address`] for a slice that is not optional. It is quicker to compile than the trait's method.
#[inline(always)]
pub fn address<T>(slice: &Slice<T>) -> u64 {
    slice.address()
}

/// The four forms that a slice argument can take.
pub trait Pointer<'a> {
    /// The device address and the length, unless the argument is absent.
    fn span(&self) -> Option<(u64, usize)>;

    /// Tags the argument as a read or a write.
    fn access(self, argument: &'static str) -> Access<'a>;

    /// The value of the parameter.
    #[inline]
    fn address(&self) -> u64 {
        self.span().map_or(0, |(address, _)| address)
    }
}

impl<'a, T> Pointer<'a> for &'a Slice<T> {
    #[inline]
    fn span(&self) -> Option<(u64, usize)> {
        Some((Slice::address(self), self.len()))
    }

    #[inline]
    fn access(self, argument: &'static str) -> Access<'a> {
        self.reading(argument)
    }
}

impl<'a, T> Pointer<'a> for &'a mut Slice<T> {
    #[inline]
    fn span(&self) -> Option<(u64, usize)> {
        Some((Slice::address(self), self.len()))
    }

    #[inline]
    fn access(self, argument: &'static str) -> Access<'a> {
        self.writing(argument)
    }
}

impl<'a, P: Pointer<'a>> Pointer<'a> for Option<P> {
    #[inline]
    fn span(&self) -> Option<(u64, usize)> {
        self.as_ref()?.span()
    }

    #[inline]
    fn access(self, argument: &'static str) -> Access<'a> {
        match self {
            Some(slice) => slice.access(argument),
            None => Access {
                argument,
                span: None,
                mode: Mode::Read,
            },
        }
    }
}
