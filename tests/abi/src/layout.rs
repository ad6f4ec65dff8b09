//! C's rules for sizes and offsets, on a 64-bit host.

use crate::{Declarations, Type};

const POINTER_SIZE: usize = 8;

/// How a type lies in memory.
#[derive(Debug)]
pub struct Layout {
    /// In bytes.
    pub size: usize,
    /// In bytes.
    pub align: usize,
    /// The fields of a struct, with those of nested structs in their place. A union is one field.
    pub fields: Vec<Field>,
}

/// A field of a struct.
#[derive(Debug)]
pub struct Field {
    /// Such as `location.id`.
    pub path: String,
    /// From the start of the outermost struct.
    pub offset: usize,
    pub(crate) size: usize,
    pub(crate) ty: Type,
}

/// The Rust name and the size of a number type.
pub(crate) fn number(name: &str) -> Option<(&str, usize)> {
    let name = match name {
        "c_char" => "i8",
        "c_uchar" => "u8",
        "c_ushort" => "u16",
        "c_int" => "i32",
        "c_uint" => "u32",
        "c_longlong" => "i64",
        "c_ulonglong" => "u64",
        "usize" => return Some((name, POINTER_SIZE)),
        other => other,
    };
    let bits: usize = name.strip_prefix(['i', 'u', 'f'])?.parse().ok()?;
    Some((name, bits / 8))
}

impl Declarations {
    /// Follows aliases.
    pub(crate) fn resolve<'a>(&'a self, mut ty: &'a Type) -> &'a Type {
        while let Type::Named(name) = ty
            && let Some(target) = self.aliases.get(name)
        {
            ty = target;
        }
        ty
    }

    /// `None` if the type, or the type of one of its fields, is not declared with C's layout.
    pub fn layout_of(&self, name: &str) -> Option<Layout> {
        self.layout(&Type::Named(name.into()))
    }

    fn layout(&self, ty: &Type) -> Option<Layout> {
        let (size, align) = match self.resolve(ty) {
            Type::Pointer { .. } | Type::Function { .. } => (POINTER_SIZE, POINTER_SIZE),
            Type::Array(element, len) => {
                let element = self.layout(element)?;
                (element.size * len, element.align)
            }
            Type::Named(name) if self.handles.contains(name) => (POINTER_SIZE, POINTER_SIZE),
            Type::Named(name) => match number(name) {
                Some((_, size)) => (size, size),
                None => return self.record_layout(name),
            },
        };
        Some(Layout {
            size,
            align,
            fields: Vec::new(),
        })
    }

    fn record_layout(&self, name: &str) -> Option<Layout> {
        let record = self.records.get(name)?;
        let mut whole = Layout {
            size: 0,
            align: record.least_align,
            fields: Vec::new(),
        };
        for (name, ty) in &record.fields {
            let part = self.layout(ty)?;
            whole.align = whole.align.max(part.align);
            if record.is_union {
                whole.size = whole.size.max(part.size);
                continue;
            }
            let offset = whole.size.next_multiple_of(part.align);
            whole.size = offset + part.size;
            if part.fields.is_empty() {
                whole.fields.push(Field {
                    path: name.clone(),
                    offset,
                    size: part.size,
                    ty: self.resolve(ty).clone(),
                });
            }
            whole
                .fields
                .extend(part.fields.into_iter().map(|inner| Field {
                    path: format!("{name}.{}", inner.path),
                    offset: offset + inner.offset,
                    ..inner
                }));
        }
        whole.size = whole.size.next_multiple_of(whole.align);
        Some(whole)
    }
}
