//! What the derives say of a Rust type.

use crate::layout::Layout;

/// A type that has a layout of its own, and so is passed as its bytes.
#[derive(Clone, Copy)]
pub struct Type {
    pub layout: Layout,
    pub form: Form,
}

/// What is inside a [`Type`].
#[derive(Clone, Copy)]
pub enum Form {
    /// A number, a vector, a `DevicePtr`, or a struct whose `Plain` was written by hand.
    Whole,
    Array {
        element: &'static Type,
    },
    Struct {
        fields: &'static [Field],
    },
    Enum {
        variants: &'static [Variant],
    },
}

pub struct Field {
    /// The hash of its name without case and underscores.
    pub loose_name: u64,
    pub offset: usize,
    pub ty: Type,
}

pub struct Variant {
    /// The hash of its name without case and underscores.
    pub loose_name: u64,
    pub value: i128,
}

/// The type of a parameter, a `Params` field or a slice's elements.
#[derive(Clone, Copy)]
pub struct Declared {
    pub ty: Type,
    /// What is inside the type that `ty` leads to through any `DevicePtr`s. A [`Field`] has no such
    /// entry, since a struct may point to itself.
    pub target: Form,
}

/// A `Params` struct, or anything that one can hold.
#[derive(Clone, Copy)]
pub enum Part {
    Value(Declared),
    /// Optional or not.
    Slice {
        element: Declared,
        mutable: bool,
    },
    TensorMap {
        mutable: bool,
    },
    Array {
        element: &'static Part,
        len: usize,
    },
    Params {
        fields: &'static [ParamsField],
        zero_omitted: bool,
    },
}

pub struct ParamsField {
    /// The C++ name that it stands for, and the hash of that name.
    pub name: &'static str,
    pub exact_name: u64,
    /// How a launch's accesses and errors name it.
    pub label: &'static str,
    /// Its Rust type as written.
    pub type_text: &'static str,
    pub part: Part,
    /// Whether its own fields count as those of the struct that holds it.
    pub flatten: bool,
    pub vouched_read_only: bool,
}

impl Part {
    /// How many slots of a [`Plan`](super::Plan) it takes.
    pub const fn slots(&self) -> usize {
        match self {
            Self::Value(_) | Self::Slice { .. } | Self::TensorMap { .. } => 0,
            Self::Array { element, .. } => 1 + element.slots(),
            Self::Params { fields, .. } => {
                let mut slots = 0;
                each!(field in fields => {
                    slots += 2 + field.part.slots();
                });
                slots
            }
        }
    }

    /// The fields of a struct, or of each struct in an array.
    const fn fields(&self) -> &'static [ParamsField] {
        match self {
            Self::Array { element, .. } => element.fields(),
            Self::Params { fields, .. } => fields,
            _ => &[],
        }
    }

    /// Whether a field at any depth of `parts` is vouched to be read-only.
    pub(crate) const fn any_vouches(parts: &[Self]) -> bool {
        each!(part in parts => {
            each!(field in part.fields() => {
                if field.vouched_read_only || Self::any_vouches(std::slice::from_ref(&field.part)) {
                    return true;
                }
            });
        });
        false
    }

    /// Whether the field with this label, at any depth, is vouched to be read-only.
    pub(crate) fn vouches_for(&self, label: &str) -> bool {
        self.fields().iter().any(|field| {
            (field.vouched_read_only && field.label == label) || field.part.vouches_for(label)
        })
    }
}
