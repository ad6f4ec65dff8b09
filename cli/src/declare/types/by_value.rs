//! Writes what is passed by value: enums, tensor maps, and `Params` structs that hold slices.

use std::collections::HashSet;

use kernelbind_manifest::{Definition, Enum, Field, Kind, Layout, Module, Struct, Type};

use super::{Cpp, Key, Types, arrays, innermost};
use crate::declare::names::{self, Scope};
use crate::declare::pointers::struct_id;

pub const TENSOR_MAP_NOTE: &str = "A guess: C++ does not give the element type or the rank.";

impl<'a> Types<'a> {
    /// A value that borrows for `lifetime` if it borrows at all. `is_written` is for a tensor map.
    pub fn value(&mut self, cpp: Cpp<'a>, lifetime: &str, is_written: bool) -> String {
        let layout = cpp.ty.layout();
        match cpp.module.definition(cpp.definition) {
            _ if layout.kind == Kind::Empty => {
                self.stand_in(cpp.module, innermost(cpp.spelling), 0, 1)
            }
            Some(Definition::Enum(it)) if layout.kind != Kind::Bool && !it.variants.is_empty() => {
                self.enumeration(cpp.module, it, layout)
            }
            Some(Definition::Struct(it)) if it.is_tensor_map() => {
                let name = if is_written {
                    "TensorMapMut"
                } else {
                    "TensorMap"
                };
                self.imports.insert(name);
                format!("{name}<{lifetime}, u8, 2>")
            }
            Some(Definition::Struct(it)) if borrows(cpp.module, it) => {
                format!("{}<{lifetime}>", self.params(cpp.module, it))
            }
            Some(Definition::Struct(it)) if has_enum(cpp.module, it) => self.params(cpp.module, it),
            _ => self.plain(cpp),
        }
    }

    /// Whether `cpp` points to a struct that `Params` would give slices.
    pub fn leads_to_slices(cpp: Cpp<'_>) -> bool {
        let structure = cpp.module.structure(cpp.definition);
        cpp.ty.layout().indirection == 0 && structure.is_some_and(|it| borrows(cpp.module, it))
    }

    fn enumeration(&mut self, module: &Module, cpp: &Enum, mut layout: Layout) -> String {
        if cpp.variants.iter().any(|variant| variant.value < 0) {
            layout.kind = Kind::Signed;
        }
        let cpp_names: Vec<&str> = cpp.variants.iter().map(|it| &*it.name).collect();
        let (mut scope, mut values, mut members) =
            (Scope::of_parameters(), HashSet::new(), Vec::new());
        for (variant, name) in cpp.variants.iter().zip(names::variants(&cpp_names)) {
            members.push(if values.insert(variant.value) {
                format!("{} = {},", scope.take(&name), variant.value)
            } else {
                format!("// `{}` is {} too.", variant.name, variant.value)
            });
        }
        let head = format!(
            "/// C++'s `{}`.\n#[derive(Clone, Copy, ByValue)]\n#[repr({})]\npub enum",
            cpp.name,
            layout.rust_type("")
        );
        let key = Key::Enum(head.clone() + &members.concat());
        if let Some(name) = self.names.get(&key) {
            return name.clone();
        }
        let name = self.add_name(key, module, &cpp.name, "Enum");
        self.imports.insert("ByValue");
        self.define(&format!("{head} {name}"), &members);
        name
    }

    fn params(&mut self, module: &'a Module, structure: &'a Struct) -> String {
        let key = Key::Params(struct_id(structure));
        if let Some(name) = self.names.get(&key) {
            return name.clone();
        }
        let name = self.add_name(key, module, &structure.name, "Params");
        let (mut scope, mut members) = (Scope::of_parameters(), Vec::new());
        let (mut zero_omitted, mut end) = (structure.partial, 0);
        for field in &structure.fields {
            if field.offset < end {
                members.push(format!(
                    "// `{}` shares these bytes, and can take their place.",
                    field.name
                ));
            } else if is_given(field) {
                self.add_field(module, structure, field, &mut scope, &mut members);
                end = field.offset + field.size();
            } else {
                zero_omitted = true;
            }
        }
        self.imports.insert("Params");
        let (note, option) = match zero_omitted {
            true => (
                " What is not listed here is zero.",
                "#[params(zero_omitted)]\n",
            ),
            false => ("", ""),
        };
        let lifetime = if borrows(module, structure) {
            "<'a>"
        } else {
            ""
        };
        let cpp = &structure.name;
        let head = format!(
            "/// C++'s `{cpp}`.{note}\n#[derive(Params)]\n{option}pub struct {name}{lifetime}"
        );
        self.define(&head, &members);
        name
    }

    fn add_field(
        &mut self,
        module: &'a Module,
        structure: &Struct,
        field: &'a Field,
        scope: &mut Scope,
        members: &mut Vec<String>,
    ) {
        let cpp = Cpp::of_field(module, field);
        let verdict = self.verdicts.get(structure, &field.name);
        let mut notes = Vec::new();
        let ty = if let Type::Value(_) = field.ty {
            if inner(module, field).is_some_and(Struct::is_tensor_map) {
                notes.push(TENSOR_MAP_NOTE.into());
            }
            self.value(cpp, "'a", verdict.is_mutable())
        } else {
            let vouch = "remove `mut` and add `#[params(unsafe(read_only))]`";
            notes = verdict.notes(field.ty, vouch);
            self.imports.insert("Slice");
            let marker = if verdict.is_mutable() { "mut " } else { "" };
            let slice = format!("&'a {marker}Slice<{}>", self.element(cpp));
            if verdict.used {
                slice
            } else {
                format!("Option<{slice}>")
            }
        };
        members.extend(notes.iter().map(|note| format!("// {note}")));
        let ident = scope.take(&names::field(&field.name));
        if ident.trim_start_matches("r#") != field.name {
            members.push(format!("#[name = {:?}]", field.name));
        }
        members.push(format!("pub {ident}: {},", arrays(ty, &field.dims)));
    }
}

/// Whether a `Params` struct can have this field.
fn is_given(field: &Field) -> bool {
    match field.ty {
        Type::Value(Layout {
            kind: Kind::Empty, ..
        }) => false,
        ty => ty.layout().kind != Kind::Unsupported,
    }
}

/// The struct that a field holds by value.
fn inner<'m>(module: &'m Module, field: &Field) -> Option<&'m Struct> {
    let structure = module.structure(&field.definition);
    structure.filter(|_| matches!(field.ty, Type::Value(_)))
}

/// Whether the fields that [`Types::params`] lists include a slice or a tensor map, at any depth.
fn borrows(module: &Module, structure: &Struct) -> bool {
    let mut end = 0;
    for field in structure.fields.iter().filter(|field| is_given(field)) {
        if field.offset < end {
            continue;
        }
        end = field.offset + field.size();
        let is_pointer = !matches!(field.ty, Type::Value(_));
        if is_pointer
            || inner(module, field).is_some_and(|it| it.is_tensor_map() || borrows(module, it))
        {
            return true;
        }
    }
    false
}

/// Whether it holds an enum, and `Params` can give all of its data.
fn has_enum(module: &Module, structure: &Struct) -> bool {
    let is_or_has_enum = |field: &Field| match module.definition(&field.definition) {
        _ if !matches!(field.ty, Type::Value(_)) => false,
        Some(Definition::Enum(_)) => true,
        Some(Definition::Struct(inner)) => has_enum(module, inner),
        _ => false,
    };
    !structure.partial && structure.fields.iter().any(is_or_has_enum)
}
