//! Defines `Plain` structs: with the C++ fields where `#[repr(C)]` can place them, and otherwise as bytes.

use kernelbind_manifest::{Field, Kind, Module, Param, Struct, Type};

use super::{Cpp, Key, Types, arrays};
use crate::declare::names::{self, Scope};
use crate::declare::pointers::struct_id;

const DERIVE: &str = "#[derive(Clone, Copy, Plain)]";

impl<'a> Types<'a> {
    pub(super) fn plain_struct(&mut self, module: &'a Module, structure: &'a Struct) -> String {
        let can_place = |field: &Field| {
            !field.overlaps
                && field.ty.layout().kind != Kind::Unsupported
                && field.offset.is_multiple_of(alignment(field))
                && alignment(field) <= structure.align
        };
        let Struct {
            size,
            align,
            ref fields,
            ..
        } = *structure;
        if structure.partial || fields.is_empty() || !fields.iter().all(can_place) {
            return self.stand_in(module, &structure.name, size, align);
        }
        let key = Key::Plain(struct_id(structure));
        if let Some(name) = self.names.get(&key) {
            return name.clone();
        }
        // The name comes first, since a field may point to this struct.
        let name = self.add_name(key, module, &structure.name, "Data");

        let (mut scope, mut members, mut end) = (Scope::of_parameters(), Vec::new(), 0_usize);
        for field in fields {
            if field.offset > end.next_multiple_of(alignment(field)) {
                let padding = scope.take("padding");
                members.push(format!("pub {padding}: [u8; {}],", field.offset - end));
            }
            let ident = scope.take(&names::field(&field.name));
            let ty = arrays(self.plain(Cpp::of_field(module, field)), &field.dims);
            members.push(format!("pub {ident}: {ty},"));
            end = field.offset + field.size();
        }
        if size > end.next_multiple_of(align) {
            members.push(format!(
                "pub {}: [u8; {}],",
                scope.take("padding"),
                size - end
            ));
        }
        let repr = if fields.iter().any(|field| alignment(field) == align) {
            "C".into()
        } else {
            format!("C, align({align})")
        };
        self.imports.insert("Plain");
        let cpp = &structure.name;
        let head = format!("/// C++'s `{cpp}`.\n{DERIVE}\n#[repr({repr})]\npub struct {name}");
        self.define(&head, &members);
        name
    }

    /// Bytes in place of a struct whose fields are not all known. A size of 0 gives a unit struct.
    pub(super) fn stand_in(
        &mut self,
        module: &Module,
        cpp: &str,
        size: usize,
        align: usize,
    ) -> String {
        let key = Key::StandIn(cpp.into(), size, align);
        if let Some(name) = self.names.get(&key) {
            return name.clone();
        }
        let name = self.add_name(key, module, cpp, "Bytes");
        self.imports.insert("Plain");
        self.definitions += &match size {
            0 => format!("\n/// C++'s `{cpp}`.\n{DERIVE}\npub struct {name};\n"),
            _ => format!(
                "\n/// The bytes of C++'s `{cpp}`.\n{DERIVE}\n#[repr(C, align({align}))]\n\
                 pub struct {name}(pub [u8; {size}]);\n"
            ),
        };
        name
    }
}

impl<'a> Cpp<'a> {
    pub fn of_param(module: &'a Module, param: &'a Param) -> Self {
        Self {
            module,
            ty: param.ty,
            spelling: &param.spelling,
            definition: &param.definition,
        }
    }

    pub(super) fn of_field(module: &'a Module, field: &'a Field) -> Self {
        Self {
            module,
            ty: field.ty,
            spelling: &field.spelling,
            definition: &field.definition,
        }
    }
}

fn alignment(field: &Field) -> usize {
    match field.ty {
        Type::Value(layout) if layout.indirection == 0 => layout.align,
        address => address.size(),
    }
}
