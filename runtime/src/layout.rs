//! How a Rust type is compared with a C++ one, in a declaration's const assertions.

/// The bytes in a device's pointer.
pub const POINTER_SIZE: usize = 8;

/// How a type's bytes are interpreted.
#[derive(Clone, Copy)]
pub enum Kind {
    /// A signed integer.
    Signed,
    /// An unsigned integer.
    Unsigned,
    /// An IEEE float.
    Float,
    /// `bf16`.
    BrainFloat,
    /// An 8-bit float with four bits of exponent.
    E4M3,
    /// An 8-bit float with five bits of exponent.
    E5M2,
    /// `bool`.
    Bool,
    /// A struct or an array.
    Struct,
    /// C++ only: `char`, of either sign.
    Char,
    /// C++ only: a struct with no members, which takes one byte.
    Empty,
    /// C++ only: `void` or an incomplete type.
    Void,
    /// C++ only: a type that Rust has no match for.
    Unsupported,
}

/// A type, or with `indirection` the type that it leads to.
#[derive(Clone, Copy)]
pub struct Layout {
    /// The kind of the type, or of each lane.
    pub kind: Kind,
    /// The lanes of a vector type, and otherwise 1.
    pub lanes: usize,
    /// How many pointers lead to the type.
    pub indirection: usize,
    /// In bytes.
    pub size: usize,
    /// In bytes.
    pub align: usize,
}

impl Layout {
    /// The layout of a `T` that is no vector and no pointer.
    pub const fn of<T>(kind: Kind) -> Self {
        Self {
            kind,
            lanes: 1,
            indirection: 0,
            size: size_of::<T>(),
            align: align_of::<T>(),
        }
    }

    /// The size of the value itself, which for a pointer is not that of what it leads to.
    pub const fn own_size(self) -> usize {
        if self.indirection == 0 {
            self.size
        } else {
            POINTER_SIZE
        }
    }

    /// Whether memory of this Rust type can stand for memory of the C++ type `cpp`.
    pub const fn fits_element(self, cpp: Self) -> bool {
        let same_kind = match (cpp.kind, self.kind) {
            (Kind::Void, _) => return self.indirection >= cpp.indirection,
            (Kind::Char, Kind::Signed | Kind::Unsigned) | (Kind::Empty, Kind::Struct) => true,
            (theirs, ours) => theirs as u8 == ours as u8,
        };
        same_kind
            && self.lanes == cpp.lanes
            && self.indirection == cpp.indirection
            && self.size == cpp.size
            && self.align == cpp.align
    }

    /// The same for a parameter, where a unit struct also stands for an empty one.
    pub const fn fits_value(self, cpp: Self) -> bool {
        let is_tag = matches!(cpp.kind, Kind::Empty) && cpp.indirection == 0;
        (is_tag && self.indirection == 0 && self.size == 0) || self.fits_element(cpp)
    }
}
