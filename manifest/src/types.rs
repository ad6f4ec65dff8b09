//! What the C++ compiler says of a type, and what Rust calls it.

use serde::{Deserialize, Serialize};

/// A parameter's C++ type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Type {
    /// Passed by value. A pointer to a function is such a value: `void` behind one pointer.
    Value(Layout),
    /// A pointer or a reference to `const` elements.
    ConstPointer(Layout),
    /// A pointer or a reference to other elements.
    Pointer(Layout),
}

impl Type {
    /// The layout of the value, or of the elements that it points to.
    pub fn layout(self) -> Layout {
        let (Self::Value(layout) | Self::ConstPointer(layout) | Self::Pointer(layout)) = self;
        layout
    }

    /// The size in bytes of the value, or of the pointer itself.
    pub fn size(self) -> usize {
        match self {
            Self::Value(layout) if layout.indirection == 0 => layout.size,
            _ => 8,
        }
    }
}

/// A C++ type, or with `indirection` the type that it leads to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Layout {
    /// How its bytes are interpreted, or those of each lane.
    pub kind: Kind,
    /// The lanes of one of CUDA's vector types, and otherwise 1.
    pub lanes: usize,
    /// How many pointers lead to it: 1 for the elements of a `float**`.
    pub indirection: usize,
    /// Its size in bytes.
    pub size: usize,
    /// Its alignment in bytes.
    pub align: usize,
}

/// How the bytes of a C++ type are interpreted. An enum has the kind of its underlying type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Kind {
    /// A signed integer.
    Signed,
    /// An unsigned integer.
    Unsigned,
    /// Plain `char`, whose sign depends on the platform.
    Char,
    /// `float`, `double` or `__half`.
    Float,
    /// `__nv_bfloat16`.
    BrainFloat,
    /// `__nv_fp8_e4m3`.
    E4M3,
    /// `__nv_fp8_e5m2`.
    E5M2,
    /// `bool`.
    Bool,
    /// A struct, a union or an array.
    Struct,
    /// A struct with no members, which takes one byte.
    Empty,
    /// `void` or an incomplete type, which has no size.
    Void,
    /// A type that Rust has no match for, such as a pointer to a member.
    Unsupported,
}

/// The stem of each vector type's name in both languages, with the kind and size of its lanes.
pub const VECTORS: [(&str, Kind, usize); 12] = [
    ("char", Kind::Signed, 1),
    ("uchar", Kind::Unsigned, 1),
    ("short", Kind::Signed, 2),
    ("ushort", Kind::Unsigned, 2),
    ("int", Kind::Signed, 4),
    ("uint", Kind::Unsigned, 4),
    ("longlong", Kind::Signed, 8),
    ("ulonglong", Kind::Unsigned, 8),
    ("half", Kind::Float, 2),
    ("bfloat16", Kind::BrainFloat, 2),
    ("float", Kind::Float, 4),
    ("double", Kind::Float, 8),
];

impl Layout {
    /// A type that is no vector and no pointer.
    pub const fn new(kind: Kind, size: usize, align: usize) -> Self {
        Self {
            kind,
            lanes: 1,
            indirection: 0,
            size,
            align,
        }
    }

    /// Whether a C++ compiler could have given it, as far as readers depend on that.
    pub(crate) fn is_possible(&self) -> bool {
        // The standard asks compilers for 256 levels of pointers.
        (1..=4).contains(&self.lanes)
            && self.indirection <= 256
            && self.align.is_power_of_two()
            && self.size.is_multiple_of(self.align)
            && self.size.checked_mul(8).is_some()
    }

    /// The matching Rust type, with `kernelbind::*` imported. `other` stands for a struct or `void`.
    pub fn rust_type(&self, other: &str) -> String {
        let vector = VECTORS.iter().find(|&&(_, kind, size)| {
            self.lanes > 1 && (kind, size * self.lanes) == (self.kind, self.size)
        });
        let bits = 8 * self.size;
        let name = match (vector, self.kind) {
            (Some((stem, ..)), _) => format!("vector::{stem}{}", self.lanes),
            (_, Kind::Signed) => format!("i{bits}"),
            (_, Kind::Unsigned | Kind::Char) => format!("u{bits}"),
            (_, Kind::Float) => format!("f{bits}"),
            (_, Kind::BrainFloat) => "bf16".into(),
            (_, Kind::E4M3) => "F8E4M3".into(),
            (_, Kind::E5M2) => "F8E5M2".into(),
            (_, Kind::Bool) => "bool".into(),
            (_, Kind::Struct | Kind::Empty | Kind::Void | Kind::Unsupported) => other.into(),
        };
        (0..self.indirection).fold(name, |name, _| format!("DevicePtr<{name}>"))
    }
}
