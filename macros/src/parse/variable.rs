//! Reads a `static` in a block, which stands for a `__device__` or `__constant__` variable.

use syn::{Attribute, ForeignItemStatic, LitStr, Type};

use super::attributes::{is_passed_on, string};
use crate::errors::Errors;
use crate::syntax::{text, ungrouped_type};

pub struct Variable {
    /// With only the attributes that go on the module.
    pub item: ForeignItemStatic,
    pub cfgs: Vec<Attribute>,
    pub name: Option<LitStr>,
    pub source: Option<LitStr>,
    pub errors: Errors,
}

impl Variable {
    pub fn new(mut item: ForeignItemStatic) -> Self {
        let (mut cfgs, mut name, mut source, mut errors) =
            (Vec::new(), None, None, Errors::default());
        for attr in std::mem::take(&mut item.attrs) {
            match &*text(attr.path()) {
                "cfg" => cfgs.push(attr),
                "name" => name = errors.keep(string(&attr, "the C++ name", "ns::variable")),
                "source" => {
                    source = errors.keep(string(&attr, "the end of the path", "kernels.cu"))
                }
                other if is_passed_on(other) => item.attrs.push(attr),
                _ => errors.at(
                    attr,
                    "a variable does not take this attribute; use `name` or `source`",
                ),
            }
        }
        Self {
            item,
            cfgs,
            name,
            source,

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
