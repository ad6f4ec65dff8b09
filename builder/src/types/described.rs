//! A type on its way into the manifest, and the ways to build one type from another.

use kernelbind_manifest::{Array, Definition, Definitions, Field, Kind, Layout, Type};

/// A type, or for an array its innermost element.
#[derive(Clone)]
pub struct Described {
    pub ty: Type,
    pub spelling: String,
    pub definition: Option<String>,
    /// The array's lengths.
    pub dims: Vec<usize>,
}

impl Described {
    pub fn plain(ty: Type, spelling: &str) -> Self {
        Self {
            ty,
            spelling: spelling.into(),
            definition: None,
            dims: Vec::new(),
        }
    }

    /// A pointer to a function leads to no memory, so it is a value.
    pub fn function_pointer() -> Self {
        let address = Layout {
            indirection: 1,
            ..Layout::new(Kind::Void, 0, 1)
        };
        Self::plain(Type::Value(address), "function*")
    }

    /// A pointer to this type.
    pub fn pointer(self, to_const: bool, definitions: &mut Definitions) -> Self {
        let target = if self.dims.is_empty() {
            self
        } else {
            Self::array(self, definitions)
        };
        let layout = match target.ty {
            Type::Value(layout) => layout,
            Type::ConstPointer(layout) | Type::Pointer(layout) => Layout {
                indirection: layout.indirection + 1,
                ..layout
            },
        };
        let name = target.spelling;
        let (ty, spelling) = match to_const {
            false => (Type::Pointer(layout), format!("{name}*")),
            true if name.ends_with('*') => (Type::ConstPointer(layout), format!("{name} const*")),
            true => (Type::ConstPointer(layout), format!("const {name}*")),
        };
        Self {
            ty,
            spelling,
            ..target
        }
    }

    /// Makes an array into a type of its own, which has the layout of a struct.
    fn array(element: Self, definitions: &mut Definitions) -> Self {
        let lengths: Vec<_> = element
            .dims
            .iter()
            .map(|length| format!("[{length}]"))
            .collect();
        let spelling = element.spelling.clone() + &lengths.concat();
        let (kind, align) = match element.ty {
            Type::Value(Layout {
                kind: Kind::Unsupported,
                align,
                ..
            }) => (Kind::Unsupported, align),
            Type::Value(Layout {
                indirection: 0,
                align,
                ..
            }) => (Kind::Struct, align),
            _ => (Kind::Struct, element.ty.size()),
        };
        let array = Array {
            dims: element.dims,
            spelling: element.spelling,
            element: element.ty,
            definition: element.definition,
        };
        let ty = Type::Value(Layout::new(kind, array.size(), align));
        definitions.insert(spelling.clone(), Definition::Array(array));
        Self {
            definition: Some(spelling.clone()),
            ..Self::plain(ty, &spelling)
        }
    }

    pub fn field(self, name: &str, offset: usize) -> Field {
        Field {
            name: name.into(),
            offset,
            spelling: self.spelling,
            ty: self.ty,
            dims: self.dims,
            definition: self.definition,
            overlaps: false,
        }
    }
}

/// The fields that have bytes in a struct of `size`, in order of offset and with their overlaps marked.
pub fn arrange(mut fields: Vec<Field>, size: usize) -> Vec<Field> {
    fields.retain(|field| field.size() > 0 && field.offset + field.size() <= size);
    fields.sort_by_key(|field| field.offset);
    mark_overlaps(&mut fields);
    fields
}

/// `fields` are in order of offset.
fn mark_overlaps(fields: &mut [Field]) {
    let mut end = 0;
    for index in 0..fields.len() {
        let own_end = fields[index].offset + fields[index].size();
        let meets_next = fields
            .get(index + 1)
            .is_some_and(|next| next.offset < own_end);
        fields[index].overlaps = meets_next || fields[index].offset < end;
        end = end.max(own_end);
    }
}
