//! What `#[kernel]` says of a C++ type, from the build's manifest.

use super::Finding;
use crate::layout::Layout;

pub enum Definition {
    /// A struct or a union. An array behind a pointer is a struct with that array as its one field.
    Struct(Struct),
    Enum(Enum),
    TensorMap,
}

pub struct Struct {
    pub name: &'static str,
    pub size: usize,
    /// In order of offset, with those of its bases among them.
    pub fields: &'static [Field],
    /// Whether it has data that is in no listed field, such as a bit-field.
    pub partial: bool,
}

pub struct Field {
    pub name: &'static str,
    /// The hashes of its name as it is, and without case and underscores.
    pub exact_name: u64,
    pub loose_name: u64,
    pub offset: usize,
    pub ty: Type,
    /// Whether it shares bytes with another field, as the members of a union do.
    pub overlaps: bool,
    /// Whether its name says that it only fills space.
    pub is_padding: bool,
    /// Its type as text, and then the Rust type that a `Params` struct needs for it.
    pub spelling: &'static str,
    pub advice: &'static str,
    /// What to report if a `Plain` struct has something else in its place.
    pub finding: Finding,
}

#[derive(Clone, Copy)]
pub struct Type {
    /// For an array, that of its innermost element.
    pub layout: Layout,
    /// An array's lengths, outermost first.
    pub dims: &'static [usize],
    /// Whether the innermost element points to data, and so can be given a slice.
    pub is_pointer: bool,
    /// The index of the definition of that element, or of what it points to.
    pub definition: Option<usize>,
}

pub struct Enum {
    pub variants: &'static [Variant],
    /// What to report if the Rust enum has a value that this one lacks.
    pub finding: Finding,
}

pub struct Variant {
    /// The hashes of each end of its name, so that `Add` can stand for `BLEND_ADD`.
    pub loose_names: &'static [u64],
    pub value: i128,
    /// What to report if the Rust variant of that name has another value.
    pub finding: Finding,
}

/// What a kernel does through one pointer or tensor map inside a parameter.
pub struct Verdict {
    pub offset: usize,
    pub access: Access,
    /// ` at file:line` for the store or the escape, or nothing.
    pub place: &'static str,
    /// Whether the kernel may read or write the memory behind it.
    pub used: bool,
}

pub enum Access {
    ReadOnly,
    Unknown,
    Written,
}

impl Type {
    /// The number of innermost elements.
    pub(super) const fn count(&self) -> usize {
        let mut count = 1;
        each!(length in self.dims => {
            count *= *length;
        });
        count
    }

    pub(super) const fn size(&self) -> usize {
        self.count() * self.layout.own_size()
    }
}
