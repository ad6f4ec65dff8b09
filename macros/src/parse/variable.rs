//! Reads a `static` in a block, which stands for a `__device__` or `__constant__` variable.

use syn::{Attribute, ForeignItemStatic, LitStr, Type};

use super::attributes::{build, is_passed_on, source, string};
use super::lint::{self, Lint};
use super::model::Origin;
use crate::errors::Errors;
use crate::syntax::{text, ungrouped_type};

pub struct Variable {
    /// With only the attributes that go on the module.
    pub item: ForeignItemStatic,
    pub cfgs: Vec<Attribute>,
    pub name: Option<LitStr>,
    pub origin: Origin,
    /// The warnings that are switched off.
    pub intended: Vec<Lint>,
    pub errors: Errors,
}

impl Variable {
    pub fn new(mut item: ForeignItemStatic) -> Self {
        let mut cfgs = Vec::new();
        let mut name = None;
        let mut origin = Origin::default();
        let mut intended = Vec::new();
        let mut errors = Errors::default();
        for attr in std::mem::take(&mut item.attrs) {
            match &*text(attr.path()) {
                "cfg" => cfgs.push(attr),
                "name" => name = errors.keep(string(&attr, "the C++ name", "ns::variable")),
                "source" => origin.source = errors.keep(source(&attr)),
                "build" => origin.build = errors.keep(build(&attr)),
                "intended" => intended.extend(lint::intended(&attr, &mut errors)),
                other if is_passed_on(other) => item.attrs.push(attr),
                _ => errors.at(
                    attr,
                    "a variable does not take this attribute; use `name`, `source`, `build` or `intended`",
                ),
            }
        }
        Self {
            item,
            cfgs,
            name,
            origin,
            intended,
            errors,
        }
    }

    /// The type inside the variable's arrays, however deeply they nest.
    pub fn element(&self) -> &Type {
        let mut ty = &*self.item.ty;
        while let Type::Array(array) = ungrouped_type(ty) {
            ty = &array.elem;
        }
        ty
    }
}
