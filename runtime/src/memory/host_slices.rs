//! Host callbacks that read and write pinned memory.

use std::ptr;

use super::{OnHost, Pinned, Slice, View, ViewMut};
use crate::error::Result;
use crate::plain::Plain;
use crate::recorder::callback::Code;
use crate::recorder::trace;
use crate::stream::Stream;

/// The pinned memory of a [callback](Stream::call_host_with): a reference to a [`Pinned`] buffer or to a
/// view of one, or a tuple of up to eight such references. `&` is read, and `&mut` may be written.
///
/// ```
/// # let device = kernelbind::Device::new(0)?;
/// # let stream = device.new_stream()?;
/// let (logits, mut token) = (device.pinned_from(&[3u32, 9, 4])?, device.pinned_zeros::<u32>(1)?);
/// stream.call_host_with((&logits, &mut token), |(logits, token)| {
///     token[0] = (0..3).max_by_key(|&index| logits[index as usize]).unwrap();
/// })?;
/// assert_eq!(token.host()?, [1]);
/// # Ok::<(), kernelbind::Error>(())
/// ```
pub trait HostSlices: sealed::Sealed {
    /// What the callback gets: `&[T]` for each `&`, and `&mut [T]` for each `&mut`.
    type Slices<'a>;

    /// # Safety
    ///
    /// `places` gives what `list` gave. During `'a` the memory is allocated, and nothing else uses it in
    /// a way that the references would have kept out.
    #[doc(hidden)]
    unsafe fn slices<'a>(places: &mut impl Iterator<Item = (u64, usize)>) -> Self::Slices<'a>;
}

mod sealed {
    use crate::order::Access;

    #[derive(Default)]
    pub struct List<'a> {
        pub(super) accesses: Vec<Access<'a>>,
        /// The address and the length of each slice.
        pub(super) places: Vec<(u64, usize)>,
    }

    pub trait Sealed {
        fn list<'a>(&'a mut self, list: &mut List<'a>);
    }
}

impl Stream {
    /// Like [`call_host`](Self::call_host), for code that uses pinned memory. The callback is ordered
    /// against all other uses of `slices`, on any stream, and gets them as ordinary slices.
    /// [`HostSlices`] has an example.
    #[track_caller]
    pub fn call_host_with<S: HostSlices>(
        &self,
        mut slices: S,
        mut code: impl FnMut(S::Slices<'_>) + Send + 'static,
    ) -> Result<()> {
        let _site = trace::called();
        let mut list = sealed::List::default();
        slices.list(&mut list);
        let places = list.places;
        // SAFETY: the callback is recorded with these accesses, so while it runs the memory is not
        // freed, and no other work or host access conflicts with it.
        let code = move || code(unsafe { S::slices(&mut places.iter().copied()) });
        self.queue_callback(Code::Repeatable(Box::new(code)), &list.accesses)
    }
}

fn next_slice<T>(places: &mut impl Iterator<Item = (u64, usize)>) -> *mut [T] {
    let (address, len) = places.next().expect("each slice was listed");
    ptr::slice_from_raw_parts_mut(ptr::with_exposed_provenance_mut(address as usize), len)
}

macro_rules! reference {
    ($ty:ty, $access:ident $(, $mutable:tt)?) => {
        impl<T: Plain> sealed::Sealed for &$($mutable)? $ty {
            fn list<'a>(&'a mut self, list: &mut sealed::List<'a>) {
                list.places.push((self.address(), self.len()));
                list.accesses.push(self.$access("slices"));
            }
        }

        impl<T: Plain> HostSlices for &$($mutable)? $ty {
            type Slices<'a> = &'a $($mutable)? [T];

            unsafe fn slices<'a>(places: &mut impl Iterator<Item = (u64, usize)>) -> Self::Slices<'a> {
                // SAFETY: pinned elements are initialised, and the caller keeps conflicting uses out.
                unsafe { &$($mutable)? *next_slice(places) }
            }
        }
    };
}

reference!(Slice<T, OnHost>, reading);
reference!(Pinned<T>, reading);
reference!(View<'_, T, OnHost>, reading);
reference!(ViewMut<'_, T, OnHost>, reading);
reference!(Slice<T, OnHost>, writing, mut);
reference!(Pinned<T>, writing, mut);
reference!(ViewMut<'_, T, OnHost>, writing, mut);

macro_rules! tuples {
    () => {};
    ($first:ident $($rest:ident)*) => {
        impl<$first: HostSlices, $($rest: HostSlices),*> sealed::Sealed for ($first, $($rest),*) {
            #[allow(non_snake_case, reason = "each field is named after its type")]
            fn list<'a>(&'a mut self, list: &mut sealed::List<'a>) {
                let ($first, $($rest),*) = self;
                $first.list(list);
                $($rest.list(list);)*
            }
        }

        impl<$first: HostSlices, $($rest: HostSlices),*> HostSlices for ($first, $($rest),*) {
            type Slices<'a> = ($first::Slices<'a>, $($rest::Slices<'a>),*);

            unsafe fn slices<'a>(places: &mut impl Iterator<Item = (u64, usize)>) -> Self::Slices<'a> {
                // SAFETY: the fields take their places in the order in which they listed them.
                unsafe { ($first::slices(places), $($rest::slices(places)),*) }
            }
        }

        tuples!($($rest)*);
    };
}

tuples!(A B C D E F G H);
