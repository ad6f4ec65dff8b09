//! Words the differences that the compiler may find inside a struct or an enum.
//!
//! A warning's text must be a literal, so every message that could be needed is written in advance.
//! The runtime's `reflect` module chooses among them.

use kernelbind_manifest::{
    Array, Definition, Enum, Field, Kind, Layout, Module, Struct, Type, Variant,
};

use crate::parse::Lint;
use crate::syntax::loose_name;

pub const TENSOR_MAP: &str = "`TensorMap<'_, T, RANK>` or `TensorMapMut<'_, T, RANK>`";

/// The layout of a value of `ty`, which for a pointer is that of a `DevicePtr`.
pub fn own_layout(ty: Type) -> Layout {
    match ty {
        Type::Value(layout) => layout,
        Type::Pointer(layout) | Type::ConstPointer(layout) => Layout {
            indirection: layout.indirection + 1,
            ..layout
        },
    }
}

/// The Rust type for `layout`. A struct goes by its C++ name, and `void` is `T`.
pub fn rust_type(module: &Module, layout: Layout, definition: &Option<String>) -> String {
    let innermost = match module.definition(definition) {
        Some(Definition::Array(array)) => {
            let element = rust_type(module, own_layout(array.element), &array.definition);
            in_arrays(element, &array.dims)
        }
        Some(Definition::Struct(cpp)) => cpp.name.clone(),
        Some(Definition::Enum(_)) | None => "T".into(),
    };
    layout.rust_type(&innermost)
}

fn in_arrays(element: String, dims: &[usize]) -> String {
    dims.iter()
        .rev()
        .fold(element, |inner, length| format!("[{inner}; {length}]"))
}

/// The field's C++ type, with its array's lengths.
pub fn spelling(field: &Field) -> String {
    let lengths = field.dims.iter().map(|length| format!("[{length}]"));
    field.spelling.clone() + &lengths.collect::<String>()
}

/// The type that a `Params` struct needs for `field`, in words.
pub fn advice(module: &Module, field: &Field) -> String {
    let layout = field.ty.layout();
    let element = rust_type(module, layout, &field.definition);
    let quoted = |element: String| format!("`{}`", in_arrays(element, &field.dims));
    match (field.ty, module.structure(&field.definition)) {
        _ if layout.kind == Kind::Unsupported => {
            "nothing, since Rust has no match for it; leave it out, with `#[params(zero_omitted)]`"
                .into()
        }
        (Type::Pointer(_), _) => quoted(format!("&mut Slice<{element}>")),
        (Type::ConstPointer(_), _) => quoted(format!("&Slice<{element}>")),
        (Type::Value(_), Some(cpp)) if cpp.is_tensor_map() => {
            format!(
                "{} or the same with `TensorMapMut`",
                quoted("TensorMap<T, RANK>".into())
            )
        }
        (Type::Value(_), _) if layout.kind == Kind::Struct => format!(
            "{}, with a `Params` struct or a `Plain` one of size {} and alignment {}",
            quoted(element),
            layout.size,
            layout.align
        ),
        (Type::Value(_), _) => quoted(element),
    }
}

/// Whether the field's name says that it only fills space.
pub fn is_padding(field: &Field) -> bool {
    let name = loose_name(&field.name);
    let stem = name.trim_end_matches(|letter: char| letter.is_ascii_digit());
    ["pad", "padding", "reserved", "unused"].contains(&stem)
}

pub fn field_differs(module: &Module, cpp: &Struct, field: &Field) -> String {
    let ty = rust_type(module, own_layout(field.ty), &field.definition);
    Lint::StructFields.explain(&format!(
        "the C++ `{}` has `{}` (`{}`) at byte {}, and the Rust struct does not; give it `{}: {}` there",
        cpp.name,
        field.name,
        spelling(field),
        field.offset,
        field.name,
        in_arrays(ty, &field.dims)
    ))
}

pub fn array_differs(module: &Module, array: &Array) -> String {
    let element = rust_type(module, own_layout(array.element), &array.definition);
    Lint::StructFields.explain(&format!(
        "the C++ points to arrays of `{}`, and the Rust type has other elements; write `{}`",
        array.spelling,
        in_arrays(element, &array.dims)
    ))
}

pub fn variant_differs(cpp: &Enum, variant: &Variant) -> String {
    let Variant { name, value } = variant;
    Lint::EnumValues.explain(&format!(
        "`{name}` is {value} in the C++ `{}`, and has another value in the Rust enum; give it `= {value}`",
        cpp.name
    ))
}

pub fn stray_variant(cpp: &Enum) -> String {
    const MOST: usize = 16;
    let variants = cpp.variants.iter().take(MOST);
    let mut list: Vec<_> = variants
        .map(|it| format!("{} = {}", it.name, it.value))
        .collect();
    if cpp.variants.len() > MOST {
        list.push("..".into());
    }
    Lint::EnumValues.explain(&format!(
        "the Rust enum has a value that the C++ `{}` lacks; use only `{}`",
        cpp.name,
        list.join(", ")
    ))
}

/// The names that a Rust variant for `variant` may have: each end of its name that starts a word,
/// without case and underscores. `BLEND_ADD` gives `blendadd` and `add`, and `kAdd` gives `kadd` and `add`.
pub fn loose_names(variant: &Variant) -> Vec<String> {
    let name = &variant.name;
    let (mut names, mut previous) = (Vec::new(), '_');
    for (at, letter) in name.char_indices() {
        let starts_word = previous == '_' || (letter.is_uppercase() && previous.is_lowercase());
        if starts_word && letter != '_' {
            names.push(loose_name(&name[at..]));
        }
        previous = letter;
    }
    names
}
