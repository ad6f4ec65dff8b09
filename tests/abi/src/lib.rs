//! Compares the runtime's declarations of the CUDA driver with cudarc's, which bindgen made from
//! the `cuda.h` of each release.
//!
//! Both sides are read as source text. That finds every declaration, private ones and new ones too,
//! and lets one run see all releases, where a build of cudarc has only one. `names.txt` says which of
//! CUDA's names each of ours stands for.

mod compare;
mod layout;
mod read;

use std::collections::BTreeMap;

pub use compare::{Names, differences};
pub use layout::{Field, Layout};
pub use read::releases;

/// What one side declares.
#[derive(Default)]
pub struct Declarations {
    /// Integer constants and the variants of enums. An array has several values.
    constants: BTreeMap<String, Vec<i128>>,
    /// Type aliases, and enums as their integer types.
    aliases: BTreeMap<String, Type>,
    records: BTreeMap<String, Record>,
    functions: BTreeMap<String, Type>,
    /// Our names for the driver's opaque pointers.
    handles: Vec<String>,
    /// The functions without which we refuse to load a driver.
    required: Vec<String>,
    /// Whatever is declared twice, or in a form that cannot be compared.
    unreadable: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
enum Type {
    /// A number, `c_void`, or a declared type.
    Named(String),
    Pointer {
        is_mut: bool,
        to: Box<Type>,
    },
    Array(Box<Type>, usize),
    Function {
        parameters: Vec<Type>,
        result: Box<Type>,
    },
}

/// A struct or union with C's layout.
struct Record {
    is_union: bool,
    /// From `repr(align)`, or else 1.
    least_align: usize,
    fields: Vec<(String, Type)>,
}
