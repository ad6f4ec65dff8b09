//! Describes an object's `extern "C"` functions, and the types that they lead to, from its debug information.

use std::collections::HashSet;
use std::error::Error;

use gimli::constants as dw;
use kernelbind_manifest::{
    Access, Definition, Definitions, Enum, Field, FieldAccess, Kernel, Kind, Launcher, Layout,
    Module, Param, Struct, Type, Variant, without_abi_tags,
};

use super::dwarf::{self, Id, Node, Tree};
use super::{HostCode, entry_points, symbols};
use crate::types::{self, Described};

/// Adds the launchers that `object` defines to `module`. Their entry points are not named yet.
pub fn add_launchers(
    module: &mut Module,
    code: &HostCode,
    object: &[u8],
) -> Result<(), Box<dyn Error>> {
    let object = object::File::parse(object)?;
    // A kernel has a function of its own name on the host, which launches it.
    let mut names = symbols::functions(&object)?;
    names.retain(|name| {
        !name.starts_with("_Z") && name != "main" && !code.entries.contains_key(name)
    });
    if names.is_empty() {
        return Ok(());
    }
    let tree = dwarf::read(&object)?;
    let mut describer = Describer {
        tree: &tree,
        definitions: &mut module.definitions,
        started: HashSet::new(),
    };
    for node in tree.values() {
        if node.tag != dw::DW_TAG_subprogram || node.has(dw::DW_AT_declaration) {
            continue;
        }
        let declared = node.specification.map_or(node, |id| &tree[&id]);
        let symbol = declared.name.as_ref();
        let has_c_linkage =
            declared.has(dw::DW_AT_external) && !declared.has(dw::DW_AT_linkage_name);
        if let Some(name) = symbol.filter(|name| has_c_linkage && names.remove(*name)) {
            let launcher = describer.launcher(name, node, declared.ty);
            module.launchers.push(launcher);
        }
    }
    entry_points::mark_unsupported(module);
    match names.first() {
        Some(name) => Err(format!("it does not describe `{name}`").into()),
        None => Ok(()),
    }
}

struct Describer<'a> {
    tree: &'a Tree,
    definitions: &'a mut Definitions,
    /// The structs whose definitions are made or being made.
    started: HashSet<Id>,
}

impl<'a> Describer<'a> {
    fn launcher(&mut self, name: &str, function: &'a Node, result: Option<Id>) -> Launcher {
        let mut params = Vec::new();
        for child in self.children(function) {
            params.push(match child.tag {
                dw::DW_TAG_formal_parameter => self.param(child.name.clone(), child.ty),
                _ => param(None, unsupported("..."), Vec::new()),
            });
        }
        Launcher {
            function: Kernel {
                name: name.into(),
                params,
                ..Kernel::default()
            },
            result: self.bare(result).0.map(|_| self.param(None, result)),
        }
    }

    fn param(&mut self, name: Option<String>, ty: Option<Id>) -> Param {
        let mut described = self.describe(ty);
        // C++ passes such a class by the address of a copy, which only its own code can make.
        if !self.is_trivial(ty) {
            described = unsupported(&described.spelling);
        }
        let is_reference = |id| {
            let tag = self.tree[&id].tag;
            tag == dw::DW_TAG_reference_type || tag == dw::DW_TAG_rvalue_reference_type
        };
        if self.bare(ty).0.is_some_and(is_reference) {
            described.spelling.pop();
            described.spelling.push('&');
        }
        // A struct that is pointed to may be on the host, and is then packed as if it were passed by value.
        let layout = described.ty.layout();
        let mut offsets = Vec::new();
        if layout.indirection == 0 {
            let ty = Type::Value(layout);
            offsets = types::pointer_offsets(
                &Described {
                    ty,
                    ..described.clone()
                },
                self.definitions,
            );
        }
        param(name, described, offsets)
    }

    fn children(&self, node: &'a Node) -> impl Iterator<Item = &'a Node> + use<'a> {
        let tree = self.tree;
        node.children.iter().map(move |id| &tree[id])
    }

    /// The type without its typedefs and qualifiers, whether it is `const`, and the last typedef.
    fn bare(&self, mut ty: Option<Id>) -> (Option<Id>, bool, Option<Id>) {
        let (mut is_const, mut typedef) = (false, None);
        while let Some(node) = ty.and_then(|id| self.tree.get(&id)) {
            match node.tag {
                dw::DW_TAG_const_type => is_const = true,
                dw::DW_TAG_typedef => typedef = ty,
                dw::DW_TAG_volatile_type | dw::DW_TAG_restrict_type => {}
                _ => return (ty, is_const, typedef),
            }
            ty = node.ty;
        }
        (None, is_const, typedef)
    }

    fn describe(&mut self, ty: Option<Id>) -> Described {
        let (id, _, typedef) = self.bare(ty);
        let Some(id) = id else {
            return Described::plain(Type::Value(Layout::new(Kind::Void, 0, 1)), "void");
        };
        let node = &self.tree[&id];
        // In `typedef struct { .. } Job;` the struct has no name of its own.
        let name = match (&node.name, typedef) {
            (None, Some(typedef)) => self.name(typedef),
            _ => self.name(id),
        };
        match node.tag {
            dw::DW_TAG_base_type => base(node),
            dw::DW_TAG_pointer_type
            | dw::DW_TAG_reference_type
            | dw::DW_TAG_rvalue_reference_type => self.pointer(node.ty),
            dw::DW_TAG_array_type => {
                let mut element = self.describe(node.ty);
                let lengths = self.children(node).map(|range| {
                    let last = range.size(dw::DW_AT_upper_bound);
                    let count = last.and_then(|last| last.checked_add(1));
                    range.size(dw::DW_AT_count).or(count).unwrap_or(0)
                });
                element.dims.splice(..0, lengths);
                element
            }
            dw::DW_TAG_enumeration_type => self.enumeration(id, name),
            _ if is_class(node) => self.class(id, name),
            _ => unsupported(&name),
        }
    }

    fn pointer(&mut self, target: Option<Id>) -> Described {
        let (mut id, mut to_const, _) = self.bare(target);
        if id.is_some_and(|id| self.tree[&id].tag == dw::DW_TAG_subroutine_type) {
            return Described::function_pointer();
        }
        // An array is `const` if its elements are.
        while let Some(array) = id.filter(|id| self.tree[id].tag == dw::DW_TAG_array_type) {
            let (element, is_const, _) = self.bare(self.tree[&array].ty);
            (id, to_const) = (element, to_const || is_const);
        }
        self.describe(target).pointer(to_const, self.definitions)
    }

    /// The name with its namespaces and classes.
    fn name(&self, id: Id) -> String {
        let node = &self.tree[&id];
        if let Some(declared) = node.specification {
            return self.name(declared);
        }
        let own = node.name.as_deref().unwrap_or("unnamed");
        let mut scope = node.parent;
        while let Some(outer) = scope.map(|id| &self.tree[&id]) {
            let name = outer.name.as_ref().filter(|_| outer.parent.is_some());
            if name.is_some_and(|name| !name.starts_with("_GLOBAL__N_")) {
                break;
            }
            scope = outer.parent;
        }
        match scope {
            Some(scope) => without_abi_tags(&format!("{}::{own}", self.name(scope))),
            None => own.into(),
        }
    }

    fn enumeration(&mut self, id: Id, name: String) -> Described {
        let node = &self.tree[&id];
        let variants = self.children(node).filter_map(|variant| {
            Some(Variant {
                name: variant.name.clone()?,
                value: variant.number(dw::DW_AT_const_value)?,
            })
        });
        let (key, variants) = (key(id, &name), variants.collect());
        let described = Described {
            definition: Some(key.clone()),
            ..Described::plain(self.describe(node.ty).ty, &name)
        };
        self.definitions
            .insert(key, Definition::Enum(Enum { name, variants }));
        described
    }

    fn class(&mut self, id: Id, name: String) -> Described {
        let node = &self.tree[&id];
        if let Some(layout) = types::scalar(&name) {
            return Described::plain(Type::Value(layout), &name);
        }
        let Some(size) = node.size(dw::DW_AT_byte_size) else {
            return Described::plain(Type::Value(Layout::new(Kind::Void, 0, 1)), &name);
        };
        let mut members = Members::default();
        self.add_members(node, 0, &mut members);
        if size == 1 && members.fields.is_empty() && !members.partial {
            return Described::plain(Type::Value(Layout::new(Kind::Empty, 1, 1)), &name);
        }
        let (key, align) = (key(id, &name), self.alignment(Some(id)));
        // The fields come last, since one of them may point to this struct.
        if self.started.insert(id) {
            if name == Struct::TENSOR_MAP {
                members.fields.clear();
            }
            let count = members.fields.len();
            let fields = members.fields.into_iter();
            let fields = fields.map(|(name, offset, ty)| self.describe(ty).field(name, offset));
            let fields: Vec<Field> = types::arrange(fields.collect(), size);
            let structure = Struct {
                name: name.clone(),
                size,
                align,
                partial: members.partial || fields.len() < count,
                fields,
            };
            self.definitions
                .insert(key.clone(), Definition::Struct(structure));
        }
        Described {
            definition: Some(key),
            ..Described::plain(Type::Value(Layout::new(Kind::Struct, size, align)), &name)
        }
    }

    /// The bases and the data members of a class.
    fn parts(&self, class: &'a Node) -> impl Iterator<Item = &'a Node> + use<'a> {
        self.children(class).filter(|child| {
            [dw::DW_TAG_member, dw::DW_TAG_inheritance].contains(&child.tag)
                && !child.has(dw::DW_AT_declaration)
        })
    }

    fn add_members(&self, class: &'a Node, start: usize, members: &mut Members<'a>) {
        for part in self.parts(class) {
            let offset = start + part.size(dw::DW_AT_data_member_location).unwrap_or(0);
            let has_no_offset = [
                dw::DW_AT_bit_size,
                dw::DW_AT_artificial,
                dw::DW_AT_virtuality,
            ];
            if has_no_offset.into_iter().any(|name| part.has(name)) {
                members.partial = true;
            } else if let Some(name) = &part.name {
                // A field hides a base's field of the same name.
                let count = members.fields.len();
                members.fields.retain(|(other, ..)| other != name);
                members.partial |= members.fields.len() < count;
                members.fields.push((name, offset, part.ty));
            } else if let Some(inner) = self.bare(part.ty).0 {
                // This is a base or an anonymous union. A base with virtual functions may only be declared.
                members.partial |= self.tree[&inner].has(dw::DW_AT_declaration);
                self.add_members(&self.tree[&inner], offset, members);
            }
        }
    }

    /// Debug information gives an alignment only where the source asks for one.
    fn alignment(&self, ty: Option<Id>) -> usize {
        let Some(node) = ty.and_then(|id| self.tree.get(&id)) else {
            return 1;
        };
        let size = node.size(dw::DW_AT_byte_size).unwrap_or(8);
        if let Some(align) = node.size(dw::DW_AT_alignment) {
            return align;
        }
        if !is_class(node) {
            return match node.tag {
                dw::DW_TAG_base_type => 1 << size.max(1).trailing_zeros(),
                dw::DW_TAG_pointer_type | dw::DW_TAG_reference_type => 8,
                _ => self.alignment(node.ty),
            };
        }
        // In a packed struct, the size or an offset is no multiple of what the members would need.
        let (mut align, mut limit) = (1, 1 << size.max(1).trailing_zeros());
        for part in self.parts(node) {
            let own = self.alignment(part.ty);
            let offset = part.size(dw::DW_AT_data_member_location).unwrap_or(0);
            if !offset.is_multiple_of(own) {
                limit = limit.min(1 << offset.trailing_zeros());
            }
            align = align.max(own);
        }
        align.min(limit)
    }

    /// Whether a value of this type is passed as its bytes.
    fn is_trivial(&self, ty: Option<Id>) -> bool {
        let Some(id) = self.bare(ty).0 else {
            return true;
        };
        let node = &self.tree[&id];
        if node.tag == dw::DW_TAG_array_type {
            return self.is_trivial(node.ty);
        }
        if !is_class(node) {
            return true;
        }
        let mut children = self.children(node);
        !node.has(dw::DW_AT_declaration)
            && !children.any(|child| child.has(dw::DW_AT_virtuality) || self.is_special(child, id))
            && self.parts(node).all(|part| self.is_trivial(part.ty))
    }

    /// Whether `member` is a destructor, or a copy or move constructor, that the source wrote for `class`.
    fn is_special(&self, member: &'a Node, class: Id) -> bool {
        let is_default = member.has(dw::DW_AT_artificial)
            || member.number(dw::DW_AT_defaulted) == Some(dw::DW_DEFAULTED_in_class.0.into());
        let (Some(name), Some(class_name)) = (&member.name, &self.tree[&class].name) else {
            return false;
        };
        if member.tag != dw::DW_TAG_subprogram || is_default {
            return false;
        }
        // The first parameter is `this`.
        let argument = self.children(member).nth(1);
        let argument = argument.and_then(|param| self.bare(param.ty).0);
        let takes_class = argument.map(|id| &self.tree[&id]).is_some_and(|ty| {
            ty.tag != dw::DW_TAG_pointer_type && self.bare(ty.ty).0 == Some(class)
        });
        name.starts_with('~') || (class_name.split('<').next() == Some(name) && takes_class)
    }
}

#[derive(Default)]
struct Members<'a> {
    /// Each one's name, offset and type.
    fields: Vec<(&'a str, usize, Option<Id>)>,
    partial: bool,
}

fn is_class(node: &Node) -> bool {
    [
        dw::DW_TAG_structure_type,
        dw::DW_TAG_class_type,
        dw::DW_TAG_union_type,
    ]
    .contains(&node.tag)
}

/// A definition's key, which differs from those of the device's types.
fn key(id: Id, name: &str) -> String {
    format!("host {id} {name}")
}

fn unsupported(spelling: &str) -> Described {
    Described::plain(Type::Value(Layout::new(Kind::Unsupported, 0, 1)), spelling)
}

fn base(node: &Node) -> Described {
    let name = match node.name.as_deref().unwrap_or_default() {
        "short int" => "short",
        "long int" => "long",
        "long long int" => "long long",
        "short unsigned int" => "unsigned short",
        "long unsigned int" => "unsigned long",
        "long long unsigned int" => "unsigned long long",
        name => name,
    };
    let size = node.size(dw::DW_AT_byte_size).unwrap_or(1);
    let layout = match (types::scalar(name), node.encoding) {
        (Some(layout), _) => layout,
        (_, Some(dw::DW_ATE_signed)) => Layout::new(Kind::Signed, size, size),
        (_, Some(dw::DW_ATE_unsigned | dw::DW_ATE_UTF)) => Layout::new(Kind::Unsigned, size, size),
        _ => return unsupported(name),
    };
    Described::plain(Type::Value(layout), name)
}

/// What host code does with a pointer shows only when it runs. Until then, `const` is all that is known.
fn param(name: Option<String>, described: Described, field_offsets: Vec<usize>) -> Param {
    let field = |offset| FieldAccess {
        offset,
        access: Access::Unknown,
        store: None,
        used: true,
    };
    Param {
        name,
        access: match described.ty {
            Type::Pointer(_) => Access::Unknown,
            Type::ConstPointer(_) | Type::Value(_) => Access::ReadOnly,
        },
        spelling: described.spelling,
        ty: described.ty,
        definition: described.definition,
        used: true,
        store: None,
        fields: field_offsets.into_iter().map(field).collect(),
    }
}
