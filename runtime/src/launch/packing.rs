//! Lays a `Params` struct out as the kernel's C++ struct, and gathers the accesses inside it.
//!
//! The offsets come from a [`Plan`](crate::reflect::Plan), which is a constant. Everything here is
//! inlined, so an optimised launch stores each field straight to its place.

use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::{ptr, slice};

use super::kernel::Kernel;
use super::pointer::{Pointer, argument};
use crate::error::Result;
use crate::memory::Slice;
use crate::order::{Access, Mode};
use crate::plain::{ByValue, Plain, element_type, value_type};
use crate::reflect::Part;

/// What a kernel can take as a struct, or inside a `Params` struct.
///
/// # Safety
///
/// `pack` visits the parts that `PART` lists, in that order, and writes each with that part's own
/// `pack`. The implementation is the same for all lifetimes.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be passed to a kernel",
    label = "neither plain data nor `Params`",
    note = "use a number, an array, a `#[repr(C)]` struct with `#[derive(Clone, Copy, kernelbind::Plain)]`, an enum with `#[derive(Clone, Copy, kernelbind::ByValue)]`, or a struct with `#[derive(kernelbind::Params)]`, which can also hold `&Slice<T>` and `&mut Slice<T>`"
)]
pub unsafe trait Argument {
    /// What it is matched to the C++ by.
    const PART: Part;

    /// Checks the conditions on its fields.
    #[inline(always)]
    fn check(&self, _: &Kernel) -> Result<()> {
        Ok(())
    }

    /// Writes it to `place`, and adds its accesses under the name `name`.
    ///
    /// A `&mut Slice` inside is tagged as written, although `self` is shared. That is right because
    /// the launcher owns the whole value, and so holds the exclusive borrow.
    fn pack<'a>(&'a self, name: &'static str, place: Place<'_>, accesses: &mut Accesses<'a, '_>);
}

/// The bytes of a parameter from some part's start on, and that part's slots of the plan.
pub struct Place<'a> {
    bytes: &'a mut [MaybeUninit<u8>],
    slots: &'a [usize],
}

impl Place<'_> {
    /// The place of a struct's next field.
    #[inline(always)]
    pub fn next_field(&mut self) -> Place<'_> {
        let (offset, count) = (self.slots[0], self.slots[1]);
        let (slots, rest) = self.slots[2..].split_at(count);
        self.slots = rest;
        Place {
            bytes: &mut self.bytes[offset..],
            slots,
        }
    }

    /// The place of an array's element.
    #[inline(always)]
    pub fn element(&mut self, index: usize) -> Place<'_> {
        Place {
            bytes: &mut self.bytes[index * self.slots[0]..],
            slots: &self.slots[1..],
        }
    }

    #[inline(always)]
    pub(super) fn write<T: Copy>(self, value: &T) {
        // SAFETY: the bytes of any value, padding included, are valid as `MaybeUninit<u8>`.
        let bytes = unsafe { slice::from_raw_parts(ptr::from_ref(value).cast(), size_of::<T>()) };
        self.bytes[..bytes.len()].copy_from_slice(bytes);
    }
}

/// The entries of a launch's list of accesses that are not filled in yet.
pub struct Accesses<'a, 'list>(slice::IterMut<'list, Access<'a>>);

impl<'a, 'list> Accesses<'a, 'list> {
    /// A list of `N` entries with no memory.
    #[inline(always)]
    pub fn list<const N: usize>() -> [Access<'a>; N] {
        [None::<&Slice<u8>>.access(""); N]
    }

    /// All the entries of `list`.
    #[inline(always)]
    pub fn new(list: &'list mut [Access<'a>]) -> Self {
        Self(list.iter_mut())
    }

    /// Fills the next entry in.
    #[inline(always)]
    pub fn push(&mut self, access: Access<'a>) {
        *self.0.next().expect("the plan counts every access") = access;
    }

    /// Adds a slice whose exclusive borrow the launcher holds.
    #[inline(always)]
    pub(super) fn push_write<T>(&mut self, slice: &'a Slice<T>, name: &'static str) {
        self.push(Access {
            mode: Mode::Write,
            ..slice.reading(name)
        });
    }
}

#[diagnostic::do_not_recommend]
// SAFETY: a value is one part, and is written as its own bytes.
unsafe impl<T: ByValue> Argument for T {
    const PART: Part = Part::Value(value_type::<T>());

    #[inline(always)]
    fn pack(&self, _: &'static str, place: Place<'_>, _: &mut Accesses<'_, '_>) {
        place.write(self);
    }
}

#[diagnostic::do_not_recommend]
// SAFETY: a slice is one part, and is written as its address.
unsafe impl<T: Plain> Argument for &Slice<T> {
    const PART: Part = Part::Slice {
        element: element_type::<T>(),
        mutable: false,
    };

    #[inline(always)]
    fn pack<'a>(&'a self, name: &'static str, place: Place<'_>, accesses: &mut Accesses<'a, '_>) {
        place.write(&Slice::address(self));
        accesses.push(self.reading(name));
    }
}

#[diagnostic::do_not_recommend]
// SAFETY: a slice is one part, and is written as its address.
unsafe impl<T: Plain> Argument for &mut Slice<T> {
    const PART: Part = Part::Slice {
        element: element_type::<T>(),
        mutable: true,
    };

    #[inline(always)]
    fn pack<'a>(&'a self, name: &'static str, place: Place<'_>, accesses: &mut Accesses<'a, '_>) {
        place.write(&Slice::address(self));
        accesses.push_write(self, name);
    }
}

macro_rules! optional {
    ($($slice:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        // SAFETY: it is the slice's part, and `None` leaves the null pointer that the bytes start as.
        unsafe impl<T: Plain> Argument for Option<$slice> {
            const PART: Part = <$slice>::PART;

            #[inline(always)]
            fn pack<'a>(&'a self, name: &'static str, place: Place<'_>, accesses: &mut Accesses<'a, '_>) {
                if let Some(slice) = self {
                    slice.pack(name, place, accesses);
                }
            }
        }
    )*};
}

optional!(&Slice<T>, &mut Slice<T>);

/// [`Packer::pack`] for one type of value.
type Pack = for<'a> unsafe fn(
    &Kernel,
    *const (),
    &'static str,
    Place<'_>,
    &mut Accesses<'a, '_>,
) -> Result<*mut c_void>;

/// All that a declaration needs of an [`Argument`]. Asking once gives one error if the type is none.
pub struct ArgumentType {
    /// What it is matched to the C++ by.
    pub part: Part,
    pack: Pack,
}

impl ArgumentType {
    /// The description of `T`.
    pub const fn of<T: Argument + 'static>() -> Self {
        Self {
            part: T::PART,
            pack: pack_as::<T>,
        }
    }

    /// The packer that follows a plan's slots.
    pub const fn packer(&self, slots: &'static [usize]) -> Packer {
        Packer {
            pack: self.pack,
            slots,
        }
    }
}

/// Packs one parameter of one kernel. It hides the value's type, so that a family's generic launcher
/// needs no bound on that type.
pub struct Packer {
    pack: Pack,
    slots: &'static [usize],
}

impl Packer {
    /// For a family's member that was not built, whose launch fails before it reads a parameter.
    pub const ABSENT: Self = Self {
        pack: |_, _, _, _, _| Ok(ptr::null_mut()),
        slots: &[],
    };

    /// Checks the value's conditions, and returns where the driver finds the parameter: in `bytes`,
    /// or in `value` if that already has the C++ layout.
    ///
    /// # Safety
    ///
    /// Apart from lifetimes, `T` is the type that the packer was made for. The caller owns `value`.
    #[inline(always)]
    pub unsafe fn pack<'a, T>(
        &self,
        kernel: &Kernel,
        value: &'a T,
        name: &'static str,
        bytes: &mut [MaybeUninit<u8>],
        accesses: &mut Accesses<'a, '_>,
    ) -> Result<*mut c_void> {
        let place = Place {
            bytes,
            slots: self.slots,
        };
        // SAFETY: the caller vouches for the type, and `value` is borrowed for as long as the accesses.
        unsafe { (self.pack)(kernel, ptr::from_ref(value).cast(), name, place, accesses) }
    }
}

/// # Safety
///
/// `value` points to a `T`, apart from lifetimes, that outlives the accesses.
#[inline(always)]
unsafe fn pack_as<T: Argument + 'static>(
    kernel: &Kernel,
    value: *const (),
    name: &'static str,
    place: Place<'_>,
    accesses: &mut Accesses<'_, '_>,
) -> Result<*mut c_void> {
    // SAFETY: the type is right by this function's contract. Its lifetimes read as `'static` here,
    // which does no harm, since `Argument` promises code that is the same for all lifetimes.
    let value = unsafe { &*value.cast::<T>() };
    if const { matches!(T::PART, Part::Value(_)) } {
        return Ok(argument(value));
    }
    value.check(kernel)?;
    let Place { bytes, slots } = place;
    // Omitted fields, absent slices and padding are all zero.
    bytes.fill(MaybeUninit::new(0));
    value.pack(
        name,
        Place {
            bytes: &mut *bytes,
            slots,
        },
        accesses,
    );
    Ok(bytes.as_mut_ptr().cast())
}

/// The largest of `counts`, or zero.
pub const fn largest(counts: &[usize]) -> usize {
    let (mut largest, mut index) = (0, 0);
    while index < counts.len() {
        if counts[index] > largest {
            largest = counts[index];
        }
        index += 1;
    }
    largest
}
