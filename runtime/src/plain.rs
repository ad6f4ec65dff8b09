//! The types that can be shared with a kernel.

use float8::{F8E4M3, F8E5M2};
use half::{bf16, f16};

use crate::layout::{Kind, Layout};
use crate::reflect::{Declared, Form, Type};

/// Data that means the same to a kernel as it does to Rust: numbers, `bool`, [vectors](crate::vector),
/// [`DevicePtr`](crate::DevicePtr), and arrays and `#[repr(C)]` structs of those. Derive it for a struct:
///
/// ```
/// #[derive(Clone, Copy, kernelbind::Plain)]
/// #[repr(C, align(16))]
/// struct Sphere {
///     centre: [f32; 3],
///     radius: f32,
/// }
///
/// # let stream = kernelbind::Device::new(0)?.new_stream()?;
/// let spheres = stream.upload(&[Sphere { centre: [0.0; 3], radius: 2.0 }])?;
/// assert_eq!(stream.download(&spheres)?[0].radius, 2.0);
/// # Ok::<(), kernelbind::Error>(())
/// ```
///
/// # Safety
///
/// The type has C's layout and holds no host pointer or reference. All-zero bytes are a valid value,
/// and so is every value of the matching C++ type. It may have padding.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be shared with a kernel",
    label = "not plain data",
    note = "use a number, `bool`, `f16`, `bf16`, an array, or a `#[repr(C)]` struct with `#[derive(Clone, Copy, kernelbind::Plain)]`"
)]
pub unsafe trait Plain: Copy + Send + Sync + 'static {
    #[doc(hidden)]
    const LAYOUT: Layout = Layout::of::<Self>(Kind::Struct);

    /// What is inside it.
    #[doc(hidden)]
    const FORM: Form = Form::Whole;

    /// What is inside the type that it leads to through any `DevicePtr`s.
    #[doc(hidden)]
    const TARGET: Form = <Self as Plain>::FORM;

    /// Whether some bytes may be uninitialised, so that Rust must not read them.
    #[doc(hidden)]
    const PADDED: bool = true;

    /// Whether every bit pattern is a value.
    #[doc(hidden)]
    const ANY_BITS: bool = false;
}

macro_rules! scalars {
    ($($kind:ident: $($ty:ty),*;)*) => {$($(
        #[diagnostic::do_not_recommend]
        // SAFETY: a scalar has the representation of its C++ counterpart, and zero is a value.
        unsafe impl Plain for $ty {
            const LAYOUT: Layout = Layout::of::<Self>(Kind::$kind);
            const PADDED: bool = false;
            const ANY_BITS: bool = !matches!(Kind::$kind, Kind::Bool);
        }
    )*)*};
}

scalars! {
    Signed: i8, i16, i32, i64, i128, isize;
    Unsigned: u8, u16, u32, u64, u128, usize;
    Float: f16, f32, f64;
    BrainFloat: bf16;
    E4M3: F8E4M3;
    E5M2: F8E5M2;
    Bool: bool;
}

#[diagnostic::do_not_recommend]
// SAFETY: an array is its elements end to end.
unsafe impl<T: Plain, const N: usize> Plain for [T; N] {
    const FORM: Form = Form::Array {
        element: &Type {
            layout: <T as Plain>::LAYOUT,
            form: <T as Plain>::FORM,
        },
    };
    const PADDED: bool = T::PADDED;
    const ANY_BITS: bool = T::ANY_BITS;
}

/// What a kernel can take by value: all that is [`Plain`], and what derives `ByValue`.
///
/// # Safety
///
/// The type is laid out as `LAYOUT` says, and holds no pointer or reference.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be passed to a kernel",
    label = "not plain data",
    note = "use a number, `bool`, an array, a `#[repr(C)]` struct with `#[derive(Clone, Copy, kernelbind::Plain)]`, or an enum with `#[derive(Clone, Copy, kernelbind::ByValue)]`"
)]
pub unsafe trait ByValue: Copy {
    /// What it is compared with the C++ by.
    const LAYOUT: Layout;

    /// What is inside it.
    const FORM: Form;

    /// What is inside the type that it leads to through any `DevicePtr`s.
    const TARGET: Form = Self::FORM;
}

#[diagnostic::do_not_recommend]
// SAFETY: `Plain` promises more.
unsafe impl<T: Plain> ByValue for T {
    const LAYOUT: Layout = <T as Plain>::LAYOUT;
    const FORM: Form = <T as Plain>::FORM;
    const TARGET: Form = <T as Plain>::TARGET;
}

/// The layout of a slice's elements.
pub const fn element_layout<T: Plain>() -> Layout {
    <T as Plain>::LAYOUT
}

/// The layout of a parameter that is passed by value.
pub const fn value_layout<T: ByValue>() -> Layout {
    T::LAYOUT
}

/// The layout and contents of a slice's elements.
pub const fn element_type<T: Plain>() -> Declared {
    value_type::<T>()
}

/// The layout and contents of a value.
pub const fn value_type<T: ByValue>() -> Declared {
    Declared {
        ty: Type {
            layout: T::LAYOUT,
            form: T::FORM,
        },
        target: T::TARGET,
    }
}
