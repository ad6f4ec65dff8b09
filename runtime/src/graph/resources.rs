//! What a graph holds, and how it shows that it does.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::fmt;
use std::marker::PhantomData;
use std::rc::Rc;
use std::sync::Arc;

use half::{bf16, f16};

use super::loan_list::LoanList;
use crate::memory::{Buffer, PagePool, PageSet, Pitched, Slice, View, ViewMut};
use crate::order::{Access, Mode};

/// Why a node may not use some memory.
pub(super) const NOT_LENT: &str = "is not among the graph's resources; it was left out, or has been replaced, moved out or dropped";
pub(super) const ONLY_SHARED: &str =
    "is written, but the graph's resources only share it; give the graph the buffer or a `&mut`";

/// A value that holds the memory of a [`Graph`](crate::Graph).
///
/// Buffers, views, page sets, and tuples, collections and pointers of them are resources. What is behind `&`,
/// `Arc` or `Rc` can only be read, and so can be shared with other graphs and with eager code.
/// What a value lends must depend on that value alone, since a graph asks again only after the program
/// has reached its resources. Derive it for a struct or an enum:
///
/// ```
/// use kernelbind::{Buffer, Resources};
///
/// #[derive(Resources)]
/// struct Layer {
///     weights: std::sync::Arc<Buffer<f32>>,
///     output: Buffer<f32>,
/// }
///
/// # let stream = kernelbind::Device::new(0)?.new_stream()?;
/// let layer = Layer { weights: stream.upload(&[0.5])?.into(), output: stream.zeros(1)? };
/// let mut graph = stream.capture(layer, |layer, stream| stream.copy(&layer.weights, &mut layer.output))?;
/// graph.launch(&stream)?;
/// assert_eq!(stream.download(&graph.resources().output)?, [0.5]);
/// # Ok::<(), kernelbind::Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "a graph cannot tell what memory `{Self}` holds",
    note = "add `#[derive(kernelbind::Resources)]` to it, or `#[resources(skip)]` to a field that holds none"
)]
pub trait Resources {
    /// Lends all its slices for reading.
    fn lend<'a>(&'a self, loans: &mut Loans<'a>);

    /// Lends all its slices, for writing where it can.
    fn lend_mut<'a>(&'a mut self, loans: &mut Loans<'a>);
}

/// The slices that [`Resources`] have lent. Pass it on to each field's own `lend` or `lend_mut`.
///
/// ```
/// use kernelbind::{Buffer, Loans, Resources};
///
/// struct Counter(Buffer<u32>);
///
/// impl Resources for Counter {
///     fn lend<'a>(&'a self, loans: &mut Loans<'a>) {
///         self.0.lend(loans);
///     }
///
///     fn lend_mut<'a>(&'a mut self, loans: &mut Loans<'a>) {
///         self.0.lend_mut(loans);
///     }
/// }
///
/// # let stream = kernelbind::Device::new(0)?.new_stream()?;
/// let mut graph = stream.capture(Counter(stream.zeros(1)?), |counter, stream| stream.fill(&mut counter.0, 7))?;
/// graph.launch(&stream)?;
/// assert_eq!(stream.download(&graph.resources().0)?, [7]);
/// # Ok::<(), kernelbind::Error>(())
/// ```
pub struct Loans<'a> {
    list: LoanList,
    /// Whether one of them is an import whose drop orders its producer's stream.
    pub(crate) has_producer: bool,
    borrows: PhantomData<&'a mut &'a ()>,
}

impl<'a> Loans<'a> {
    /// Fills `list`, whose loans are good while `resources` stays borrowed.
    #[inline]
    pub(super) fn collect(resources: &'a mut impl Resources, list: LoanList) -> LoanList {
        let mut loans = Self {
            list,
            has_producer: false,
            borrows: PhantomData,
        };
        resources.lend_mut(&mut loans);
        loans.list.finish();
        loans.list
    }

    /// Whether nobody else shares the memory of `resources`, or is waiting to have it back.
    pub(crate) fn are_exclusive(resources: &'a mut impl Resources) -> bool {
        let mut loans = Self {
            list: LoanList::default(),
            has_producer: false,
            borrows: PhantomData,
        };
        resources.lend_mut(&mut loans);
        !loans.has_producer && loans.list.iter().all(|loan| loan.mode == Mode::Write)
    }
}

/// Calls `code` with an access to all that `resources` lend.
pub fn with_accesses<T>(
    resources: &mut impl Resources,
    code: impl FnOnce(&[Access<'_>]) -> T,
) -> T {
    let loans = Loans::collect(resources, LoanList::default());
    // SAFETY: the resources stay borrowed until this returns.
    code(&Vec::from_iter(
        loans.iter().map(|loan| unsafe { loan.borrowed() }),
    ))
}

impl fmt::Debug for Loans<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Loans").finish_non_exhaustive()
    }
}

impl<T, L> Resources for Slice<T, L> {
    #[inline]
    fn lend<'a>(&'a self, loans: &mut Loans<'a>) {
        loans.list.push(self.loan(Mode::Read));
    }

    #[inline]
    fn lend_mut<'a>(&'a mut self, loans: &mut Loans<'a>) {
        loans.list.push(self.loan(Mode::Write));
    }
}

impl<T> Resources for PageSet<T> {
    fn lend<'a>(&'a self, loans: &mut Loans<'a>) {
        loans.list.push(self.loan(Mode::Read));
    }

    fn lend_mut<'a>(&'a mut self, loans: &mut Loans<'a>) {
        loans.list.push(self.loan(Mode::Write));
    }
}

/// A pool lends nothing, since its pages belong to its sets.
impl<T> Resources for PagePool<T> {
    fn lend<'a>(&'a self, _: &mut Loans<'a>) {}

    fn lend_mut<'a>(&'a mut self, _: &mut Loans<'a>) {}
}

/// Implements it for types that dereference to resources, mutably or not.
macro_rules! pointers {
    ($([$($generics:tt)*] $ty:ty => $method:ident;)*) => {$(
        impl<$($generics)*> Resources for $ty {
            fn lend<'a>(&'a self, loans: &mut Loans<'a>) {
                (**self).lend(loans);
            }

            fn lend_mut<'a>(&'a mut self, loans: &mut Loans<'a>) {
                (**self).$method(loans);
            }
        }
    )*};
}

pointers! {
    [T, L] Buffer<T, L> => lend_mut;
    [T, L] View<'_, T, L> => lend;
    [T, L] ViewMut<'_, T, L> => lend_mut;
    [T] Pitched<T> => lend_mut;
    [R: Resources + ?Sized] &R => lend;
    [R: Resources + ?Sized] &mut R => lend_mut;
    [R: Resources + ?Sized] Box<R> => lend_mut;
    [R: Resources + ?Sized] Arc<R> => lend;
    [R: Resources + ?Sized] Rc<R> => lend;
    [R: Resources] Vec<R> => lend_mut;
}

macro_rules! collections {
    ($([$($generics:tt)*] $ty:ty => $items:ident, $items_mut:ident;)*) => {$(
        impl<R: Resources, $($generics)*> Resources for $ty {
            fn lend<'a>(&'a self, loans: &mut Loans<'a>) {
                self.$items().for_each(|item| item.lend(loans));
            }

            fn lend_mut<'a>(&'a mut self, loans: &mut Loans<'a>) {
                self.$items_mut().for_each(|item| item.lend_mut(loans));
            }
        }
    )*};
}

collections! {
    [] [R] => iter, iter_mut;
    [const N: usize] [R; N] => iter, iter_mut;
    [] Option<R> => iter, iter_mut;
    [] VecDeque<R> => iter, iter_mut;
    [K] BTreeMap<K, R> => values, values_mut;
    [K, S] HashMap<K, R, S> => values, values_mut;
}

macro_rules! without_memory {
    ($($ty:ty),*) => {$(
        impl Resources for $ty {
            #[inline]
            fn lend<'a>(&'a self, _: &mut Loans<'a>) {}

            #[inline]
            fn lend_mut<'a>(&'a mut self, _: &mut Loans<'a>) {}
        }
    )*};
}

without_memory!((), bool, char, str, String, f16, bf16, f32, f64);
without_memory!(
    i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, u128, usize
);

macro_rules! tuples {
    () => {};
    ($first:ident $($rest:ident)*) => {
        #[allow(non_snake_case, reason = "each field is named after its type")]
        impl<$first: Resources, $($rest: Resources),*> Resources for ($first, $($rest),*) {
            fn lend<'a>(&'a self, loans: &mut Loans<'a>) {
                let ($first, $($rest),*) = self;
                $first.lend(loans);
                $($rest.lend(loans);)*
            }

            fn lend_mut<'a>(&'a mut self, loans: &mut Loans<'a>) {
                let ($first, $($rest),*) = self;
                $first.lend_mut(loans);
                $($rest.lend_mut(loans);)*
            }
        }

        tuples!($($rest)*);
    };
}

tuples!(A B C D E F G H I J K L);
