//! Finds where a `Plain` struct or an enum differs from the C++ type of the same size.
//!
//! The two sides may group their fields differently and name them differently, so the comparison
//! goes by position. For each C++ field it asks what the Rust type has at that offset. A name counts
//! only as evidence: a field that both sides have, at different offsets, is out of place.

use super::cpp::{self, Definition};
use super::rust::{Declared, Form, Type, Variant};
use crate::layout::{Kind, Layout};

/// A difference, as the macro worded it. The number chooses among its deprecated constants.
#[derive(Clone, Copy)]
pub struct Finding {
    pub number: usize,
    pub message: &'static str,
}

impl Finding {
    pub const NONE: Self = Self {
        number: 0,
        message: "",
    };

    pub const fn exists(&self) -> bool {
        self.number != 0
    }
}

/// A source file's definitions, and which differences from them count.
#[derive(Clone, Copy)]
pub struct Comparer {
    pub definitions: &'static [Definition],
    pub struct_fields: bool,
    pub enum_values: bool,
}

/// Returns from the function if the finding exists.
macro_rules! report {
    ($finding:expr) => {
        let finding = $finding;
        if finding.exists() {
            return finding;
        }
    };
}

impl Comparer {
    /// The first difference inside `declared`, or inside what it points to, from a definition.
    pub const fn compare(&self, declared: &Declared, definition: usize) -> Finding {
        let target = Type {
            layout: Layout {
                indirection: 0,
                ..declared.ty.layout
            },
            form: declared.target,
        };
        match (&self.definitions[definition], target.form) {
            (Definition::Struct(cpp), _) => self.structure(&target, 0, cpp),
            (Definition::Enum(cpp), Form::Enum { variants }) => {
                self.enumeration(variants, target.layout.size, cpp)
            }
            _ => Finding::NONE,
        }
    }

    /// Compares the C++ struct that starts `start` bytes into `root`.
    const fn structure(&self, root: &Type, start: usize, cpp: &cpp::Struct) -> Finding {
        each!(field in cpp.fields => {
            // The Rust struct can have only one of a union's members, and may leave padding implicit.
            if field.overlaps || field.is_padding {
                continue;
            }
            if self.struct_fields && is_misplaced(root, start, cpp, field) {
                return field.finding;
            }
            // An array's first and last elements show its type and its extent. Two more keep the
            // cost bounded and still cover a short array that Rust spells as separate fields.
            let (count, mut index) = (field.ty.count(), 0);
            while index < count {
                let offset = start + field.offset + index * field.ty.layout.own_size();
                report!(self.element(root, offset, field));
                index = if index == 2 && count > 3 { count - 1 } else { index + 1 };
            }
        });
        Finding::NONE
    }

    /// Compares one innermost element of `field`, which lies `offset` bytes into `root`.
    const fn element(&self, root: &Type, offset: usize, field: &cpp::Field) -> Finding {
        let layout = field.ty.layout;
        let mut enumeration = None;
        if layout.indirection == 0 {
            if let Some(index) = field.ty.definition {
                match &self.definitions[index] {
                    Definition::Struct(inner) => return self.structure(root, offset, inner),
                    Definition::Enum(cpp) => enumeration = Some(cpp),
                    Definition::TensorMap => {}
                }
            }
            if matches!(layout.kind, Kind::Struct | Kind::Empty | Kind::Unsupported) {
                return Finding::NONE;
            }
        }
        let mut lane = 0;
        while lane < layout.own_size() {
            let fits = match leaf_at(root, offset + lane) {
                Leaf::Padding => false,
                Leaf::Bytes => true,
                Leaf::Scalar(rust) => {
                    if let (Some(cpp), Form::Enum { variants }) = (enumeration, rust.form) {
                        report!(self.enumeration(variants, layout.size, cpp));
                    }
                    let is_enum = enumeration.is_some() || matches!(rust.form, Form::Enum { .. });
                    scalars_agree(rust.layout, layout, is_enum)
                }
            };
            if self.struct_fields && !fits {
                return field.finding;
            }
            lane += lane_size(layout);
        }
        Finding::NONE
    }

    /// Compares two enums of `size` bytes.
    const fn enumeration(&self, variants: &[Variant], size: usize, cpp: &cpp::Enum) -> Finding {
        // An enum with no enumerators, such as `std::byte`, is only a name for an integer.
        if !self.enum_values || cpp.variants.is_empty() {
            return Finding::NONE;
        }
        // The same bits may be read as signed on one side and unsigned on the other.
        let unused_bits = 128 - 8 * size;
        let mut has_stray_value = false;
        each!(ours in variants => {
            let (mut namesake, mut is_known, mut is_right) = (Finding::NONE, false, false);
            each!(theirs in cpp.variants => {
                let same_value = ours.value << unused_bits == theirs.value << unused_bits;
                is_known |= same_value;
                each!(name in theirs.loose_names => {
                    if *name == ours.loose_name {
                        is_right |= same_value;
                        if !namesake.exists() {
                            namesake = theirs.finding;
                        }
                    }
                });
            });
            if !is_right {
                report!(namesake);
            }
            has_stray_value |= !is_known;
        });
        if has_stray_value {
            cpp.finding
        } else {
            Finding::NONE
        }
    }
}

/// The field or element of `ty` that holds the byte at `offset`, and where it starts.
const fn child_at(ty: &Type, offset: usize) -> Option<(&'static Type, usize)> {
    match ty.form {
        Form::Array { element } if offset < ty.layout.size => {
            Some((element, offset - offset % element.layout.own_size()))
        }
        Form::Struct { fields } => {
            each!(field in fields => {
                if field.offset <= offset && offset - field.offset < field.ty.layout.own_size() {
                    return Some((&field.ty, field.offset));
                }
            });
            None
        }
        _ => None,
    }
}

/// Whether Rust has a field with this one's name, but not at this one's offset.
const fn is_misplaced(root: &Type, start: usize, cpp: &cpp::Struct, field: &cpp::Field) -> bool {
    let offset = start + field.offset;
    let (mut ty, mut base, mut is_elsewhere) = (root, 0, false);
    loop {
        // A Rust struct that reaches outside the C++ one has names that belong to other C++ structs.
        if let Form::Struct { fields } = ty.form
            && base >= start
            && base + ty.layout.size <= start + cpp.size
        {
            each!(ours in fields => {
                if ours.loose_name == field.loose_name {
                    if base + ours.offset == offset {
                        return false;
                    }
                    is_elsewhere = true;
                }
            });
        }
        let Some((child, child_offset)) = child_at(ty, offset - base) else {
            return is_elsewhere;
        };
        ty = child;
        base += child_offset;
    }
}

/// What a Rust type has at an offset.
enum Leaf {
    /// Padding, or the middle of a number.
    Padding,
    /// A stand-in, which claims nothing about its contents.
    Bytes,
    /// The start of a number, a pointer, an enum or a vector's lane.
    Scalar(Type),
}

const fn leaf_at(root: &Type, mut offset: usize) -> Leaf {
    let (mut ty, mut has_siblings) = (root, false);
    loop {
        match ty.form {
            Form::Array { element } if is_raw(element.layout, has_siblings) => return Leaf::Bytes,
            Form::Array { .. } => {}
            Form::Struct { fields } => has_siblings = fields.len() > 1,
            Form::Whole if ty.layout.indirection == 0 && matches!(ty.layout.kind, Kind::Struct) => {
                return Leaf::Bytes;
            }
            Form::Whole | Form::Enum { .. } if offset.is_multiple_of(lane_size(ty.layout)) => {
                return Leaf::Scalar(*ty);
            }
            Form::Whole | Form::Enum { .. } => return Leaf::Padding,
        }
        let Some((child, child_offset)) = child_at(ty, offset) else {
            return Leaf::Padding;
        };
        ty = child;
        offset -= child_offset;
    }
}

/// Whether an array of `element` is a stand-in: bytes anywhere, or words that are all of their struct.
const fn is_raw(element: Layout, has_siblings: bool) -> bool {
    let is_words =
        matches!(element.kind, Kind::Unsigned) && element.indirection == 0 && !has_siblings;
    is_words || (is_integer(element) && element.size == 1)
}

const fn is_integer(layout: Layout) -> bool {
    layout.indirection == 0 && matches!(layout.kind, Kind::Signed | Kind::Unsigned | Kind::Char)
}

const fn lane_size(layout: Layout) -> usize {
    if layout.indirection == 0 {
        layout.size / layout.lanes
    } else {
        layout.own_size()
    }
}

/// Whether one lane of `rust` can hold what one lane of `cpp` does.
const fn scalars_agree(rust: Layout, cpp: Layout, is_enum: bool) -> bool {
    let size = lane_size(cpp);
    if lane_size(rust) != size {
        return false;
    }
    let is_unsigned = matches!(rust.kind, Kind::Unsigned);
    match (rust.indirection > 0, cpp.indirection > 0) {
        (true, true) => rust.fits_element(cpp) || is_unsigned,
        // An address may be kept in an integer.
        (true, false) => is_integer(cpp),
        (false, true) => is_integer(rust),
        (false, false) => match cpp.kind {
            _ if rust.kind as u8 == cpp.kind as u8 => true,
            Kind::Signed | Kind::Unsigned if size > 1 => is_enum && is_integer(rust),
            Kind::Signed | Kind::Unsigned | Kind::Char | Kind::Bool => {
                is_integer(rust) || matches!(rust.kind, Kind::Bool)
            }
            // A float of 8 or 16 bits is often kept as its bits.
            _ => size <= 2 && is_unsigned,
        },
    }
}
