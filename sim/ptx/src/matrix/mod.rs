//! What the tensor cores' instructions compute.
//!
//! These instructions work on matrices that are spread over the registers of a whole warp. The part that the lanes
//! hold of one matrix is a [`Fragment`]. Each instruction gathers its operands into plain arrays of elements, works on
//! those, and scatters the result. `decode::matrix` makes a [`MatrixOp`], and `machine::matrix` runs it.

mod fragment;
mod product;
mod sum;

pub(crate) use fragment::{Fragment, Shape};
pub(crate) use product::{Element, Product, Summation};

use crate::program::Access;

/// A step that all 32 lanes of a warp take together.
pub(crate) enum MatrixOp {
    /// The sources are the registers of A, B and C, and the targets are those of D.
    Multiply(Box<Product>),
    /// Gathers the source as the first fragment, and scatters it to the target as the second.
    Rearrange(Fragment, Fragment),
    /// The sources are the address and the stride, and the targets are the fragment's registers.
    Load(Transfer),
    /// The sources are the address, the stride, and the fragment's registers.
    Store(Transfer),
}

/// A matrix in memory, as rows that may lie apart. For a matrix that is stored by columns, read "column" for "row".
pub(crate) struct Transfer {
    pub access: Access,
    pub fragment: Fragment,
    pub rows: usize,
    pub row_bytes: usize,
    pub row_starts: RowStarts,
}

#[derive(Clone, Copy)]
pub(crate) enum RowStarts {
    /// Each lane gives the address of the row with its number, as for `ldmatrix`. The stride is ignored.
    OneForEachLane,
    /// All lanes give the first row's address and the stride in elements, as for `wmma.load`.
    Strided,
}
