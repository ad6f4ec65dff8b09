//! Working beside [`cudarc`](::cudarc): its streams and slices in our launchers, and ours in its
//! libraries. This needs the `cudarc` feature.

mod borrow;
mod context;
mod handles;
mod lend;

pub use borrow::CudarcSlices;
pub use lend::{Lendable, Lent, LentMut};

/// Has `implement` write an impl for each tuple of one to twelve.
macro_rules! for_tuples {
    ($implement:ident) => {
        for_tuples!($implement: A a B b C c D d E e F f G g H h I i J j K k L l);
    };
    ($implement:ident:) => {};
    ($implement:ident: $first:ident $name:ident $($rest:ident)*) => {
        $implement!($first $name $($rest)*);
        for_tuples!($implement: $($rest)*);
    };
}
use for_tuples;
