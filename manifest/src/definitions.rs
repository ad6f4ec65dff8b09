//! What is inside the structs, enums and arrays that parameters and variables lead to.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::types::Type;

/// A module's definitions, each under a key that means nothing outside the module.
pub type Definitions = BTreeMap<String, Definition>;

/// How deep structs may be nested by value, which bounds every recursion over their fields.
pub const DEEPEST: usize = 128;

/// A C++ type that is not built in.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Definition {
    /// A struct, a class or a union.
    Struct(Struct),
    /// An enum, scoped or not.
    Enum(Enum),
    /// An array that a pointer leads to, as in `float (*)[4]`.
    Array(Array),
}

/// A struct, a class or a union, as the C++ compiler laid it out.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Struct {
    /// The C++ name with namespaces and template arguments.
    pub name: String,
    /// Its size in bytes.
    pub size: usize,
    /// Its alignment in bytes.
    pub align: usize,
    /// Its fields in order of offset, with those of its bases and anonymous members among them.
    pub fields: Vec<Field>,
    /// Whether it has data that is in no listed field, such as a bit-field or a vtable pointer.
    pub partial: bool,
}

impl Struct {
    /// The name of the struct that `CUtensorMap` stands for.
    pub const TENSOR_MAP: &str = "CUtensorMap_st";

    /// Whether it is `CUtensorMap`, which lists no fields.
    pub fn is_tensor_map(&self) -> bool {
        self.name == Self::TENSOR_MAP
    }
}

/// A member of a [`Struct`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Field {
    /// The C++ name.
    pub name: String,
    /// Its distance in bytes from the start of the struct.
    pub offset: usize,
    /// The C++ type as text, with typedefs resolved. For an array, that of the innermost element.
    pub spelling: String,
    /// What the C++ compiler says of that type.
    pub ty: Type,
    /// The lengths of an array, outermost first. It is empty for any other field.
    pub dims: Vec<usize>,
    /// The key of the definition of `ty`, or of what `ty` points to.
    pub definition: Option<String>,
    /// Whether it shares bytes with another field, as the members of a union do.
    pub overlaps: bool,
}

impl Field {
    /// The size in bytes of one innermost element, or of the field if it is no array.
    pub fn stride(&self) -> usize {
        self.ty.size()
    }

    /// The size in bytes of the whole field.
    pub fn size(&self) -> usize {
        array_size(self.ty, &self.dims)
    }
}

/// An enum. Its underlying type is in the [`Layout`](crate::Layout) of whatever refers to it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Enum {
    /// The C++ name with namespaces.
    pub name: String,
    /// Its enumerators, in the source's order.
    pub variants: Vec<Variant>,
}

/// An enumerator.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Variant {
    /// The C++ name, without that of the enum.
    pub name: String,
    /// Its value.
    pub value: i128,
}

/// An array that a pointer leads to.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Array {
    /// Its lengths, outermost first.
    pub dims: Vec<usize>,
    /// The C++ type of the innermost element, as text.
    pub spelling: String,
    /// What the C++ compiler says of that type.
    pub element: Type,
    /// The key of the definition of `element`, or of what `element` points to.
    pub definition: Option<String>,
}

impl Array {
    /// Its size in bytes.
    pub fn size(&self) -> usize {
        array_size(self.element, &self.dims)
    }
}

fn array_size(element: Type, dims: &[usize]) -> usize {
    let multiply = |size: usize, length: &usize| size.saturating_mul(*length);
    dims.iter().fold(element.size(), multiply)
}
