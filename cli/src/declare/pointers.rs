//! What kernels do through each pointer, and the comments that say so.

use std::collections::HashMap;

use kernelbind_manifest::{Access, Module, Param, Struct, Type};

/// What is done through one pointer or tensor map.
#[derive(Clone)]
pub struct Verdict {
    pub access: Access,
    pub store: Option<String>,
    pub used: bool,
}

impl Verdict {
    pub fn of(param: &Param) -> Self {
        Self {
            access: param.access,
            store: param.store.clone(),
            used: param.used,
        }
    }

    pub fn is_mutable(&self) -> bool {
        self.access != Access::ReadOnly
    }

    /// The comment for a pointer of type `ty`. `vouch` is what says that it is only read.
    pub fn notes(&self, ty: Type, vouch: &str) -> Vec<String> {
        let place = self.store.as_ref();
        let place = place.map_or(String::new(), |line| format!(" at {line}"));
        match (self.access, ty) {
            (Access::ReadOnly, Type::Pointer(_)) if !self.used => vec![
                "Unused in this build, but not `const`. If its memory is written in another way,"
                    .into(),
                "such as through a tensor map, make it `&mut`.".into(),
            ],
            (Access::Unknown, _) => vec![
                format!("Unknown: the build loses track of this pointer{place}."),
                format!("If it is only read, {vouch}."),
            ],
            (Access::Written, Type::ConstPointer(_)) => {
                vec![format!("`const`, but written{place}.")]
            }
            _ => Vec::new(),
        }
    }
}

/// Tells a struct from another of the same name in another source.
pub type StructId = (String, usize, Vec<(String, usize, String)>);

pub fn struct_id(structure: &Struct) -> StructId {
    let fields = structure.fields.iter();
    let fields = fields.map(|field| (field.name.clone(), field.offset, field.spelling.clone()));
    (structure.name.clone(), structure.size, fields.collect())
}

/// For each field of each struct that is passed by value, the most that any kernel does through it.
#[derive(Default)]
pub struct FieldVerdicts(HashMap<StructId, HashMap<String, Verdict>>);

impl FieldVerdicts {
    pub fn add(&mut self, module: &Module, param: &Param) {
        if let (Type::Value(_), Some(structure)) = (param.ty, module.structure(&param.definition)) {
            self.add_struct(module, param, structure, 0);
        }
    }

    fn add_struct(&mut self, module: &Module, param: &Param, structure: &Struct, start: usize) {
        for field in &structure.fields {
            let inner = module.structure(&field.definition);
            let inner =
                inner.filter(|it| matches!(field.ty, Type::Value(_)) && !it.is_tensor_map());
            let first = start + field.offset;
            for offset in (first..first + field.size()).step_by(field.stride().max(1)) {
                if let Some(inner) = inner {
                    self.add_struct(module, param, inner, offset);
                } else if let Some(found) = param.field_at(offset) {
                    let fields = self.0.entry(struct_id(structure)).or_default();
                    let known = fields.entry(field.name.clone()).or_insert(UNUSED);
                    known.used |= found.used;
                    if found.access > known.access {
                        (known.access, known.store) = (found.access, found.store.clone());
                    }
                }
            }
        }
    }

    /// Judges by `const` the fields of a launcher's struct that no kernel has a verdict for.
    pub fn add_by_const(&mut self, module: &Module, structure: &Struct) {
        for field in &structure.fields {
            let inner = module.structure(&field.definition);
            let access = match (field.ty, inner) {
                (Type::Value(_), Some(inner)) if !inner.is_tensor_map() => {
                    self.add_by_const(module, inner);
                    continue;
                }
                (Type::ConstPointer(_), _) => Access::ReadOnly,
                _ => Access::Written,
            };
            let fields = self.0.entry(struct_id(structure)).or_default();
            fields.entry(field.name.clone()).or_insert(Verdict {
                access,
                store: None,
                used: true,
            });
        }
    }

    pub fn get(&self, structure: &Struct, field: &str) -> Verdict {
        let fields = self.0.get(&struct_id(structure));
        let known = fields.and_then(|fields| fields.get(field));
        known.cloned().unwrap_or(UNUSED)
    }
}

const UNUSED: Verdict = Verdict {
    access: Access::ReadOnly,
    store: None,
    used: false,
};
