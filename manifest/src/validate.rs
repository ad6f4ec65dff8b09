//! Refuses a damaged manifest, so that its readers can index and recurse without checking.

use std::collections::HashMap;

use crate::definitions::{DEEPEST, Definition};
use crate::module::Module;
use crate::types::Type;

/// What is wrong with `module`, in words that follow "has".
pub fn flaw(module: &Module) -> Option<&'static str> {
    let mut uses = module.kernels.iter().flat_map(|kernel| &kernel.variables);
    if uses.any(|used| used.variable >= module.variables.len()) {
        return Some("a use of a variable that is not listed");
    }
    let mut params = Vec::from_iter(module.kernels.iter().flat_map(|kernel| &kernel.params));
    for launcher in &module.launchers {
        params.extend(launcher.function.params.iter().chain(&launcher.result));
    }
    let mut typed = Vec::from_iter(params.iter().map(|param| (param.ty, &param.definition)));
    for variable in &module.variables {
        typed.extend(variable.ty.map(|ty| (ty, &variable.definition)));
    }
    typed.extend(module.definitions.values().flat_map(members));
    for (ty, key) in typed {
        if !ty.layout().is_possible() {
            return Some("a type that C++ cannot have");
        }
        if key.is_some() && module.definition(key).is_none() {
            return Some("a type whose definition is not listed");
        }
    }
    let mut depths = HashMap::new();
    for (key, definition) in &module.definitions {
        if let Definition::Struct(outer) = definition {
            let mut fields = outer.fields.iter();
            if fields.any(|field| field.offset.saturating_add(field.size()) > outer.size) {
                return Some("a field outside its struct");
            }
        }
        if depth(module, key, DEEPEST, &mut depths).is_none() {
            return Some("a type that contains itself");
        }
    }
    None
}

/// The type and the definition's key of each thing that `definition` is made of.
fn members(definition: &Definition) -> Vec<(Type, &Option<String>)> {
    match definition {
        Definition::Struct(outer) => {
            let fields = outer.fields.iter();
            fields.map(|field| (field.ty, &field.definition)).collect()
        }
        Definition::Array(array) => vec![(array.element, &array.definition)],
        Definition::Enum(_) => Vec::new(),
    }
}

/// How many levels of definitions `key` holds, itself included, or `None` if that is over `limit`.
///
/// A struct may point to itself, so a struct's pointers are not followed.
fn depth<'a>(
    module: &'a Module,
    key: &'a str,
    limit: usize,
    known: &mut HashMap<&'a str, usize>,
) -> Option<usize> {
    if let Some(&depth) = known.get(key) {
        return (depth <= limit).then_some(depth);
    }
    let inner_limit = limit.checked_sub(1)?;
    let mut deepest = 0;
    for (ty, inner) in members(&module.definitions[key]) {
        let leads_to_array = matches!(module.definition(inner), Some(Definition::Array(_)));
        let is_array = matches!(module.definitions[key], Definition::Array(_));
        if let Some(inner) = inner
            && (matches!(ty, Type::Value(_)) || (is_array && leads_to_array))
        {
            deepest = deepest.max(depth(module, inner, inner_limit, known)?);
        }
    }
    known.insert(key, deepest + 1);
    Some(deepest + 1)
}
