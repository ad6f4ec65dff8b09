//! Compares the inside of a Rust type with the inside of a C++ one, while the user's crate compiles.
//!
//! No macro sees both sides. A derive sees the Rust struct but not the kernels that take it, and
//! `#[kernel]` sees the C++ struct but only the name of the Rust one. So each writes what it knows as
//! a constant (`rust` and `cpp`), and the `const fn`s here put the two together:
//!
//! - `compare` judges a type that has a layout of its own, such as a `Plain` struct or an enum. The
//!   result is a finding, which the macro turns into a warning or an error.
//! - `plan` matches a `Params` struct to the C++ by field name. The result is each field's offset in
//!   the kernel's parameter, which `launch::packing` follows at every launch.
//!
//! Names are compared as hashes that the macros computed, which keeps a struct of hundreds of fields
//! within the compiler's limit on steps. Nothing here runs in the user's program.

#![allow(
    missing_docs,
    reason = "only generated code uses these, and a field's name says what it holds"
)]

/// A `for` loop over a slice, which a `const fn` cannot have.
macro_rules! each {
    ($item:ident in $slice:expr => $body:block) => {
        let mut rest: &[_] = $slice;
        while let [$item, after @ ..] = rest {
            rest = after;
            $body
        }
    };
}

mod compare;
pub mod cpp;
mod plan;
mod rust;
mod text;

pub use compare::{Comparer, Finding};
pub use plan::{Parameter, Plan};
pub use rust::{Declared, Field, Form, ParamsField, Part, Type, Variant};
