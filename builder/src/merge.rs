//! Combines what each architecture says of a source.

use std::collections::HashMap;
use std::collections::btree_map::Entry;
use std::iter;

use kernelbind_manifest::{Definition, Field, Kernel, Module, Param, Struct, Variable};

use crate::error::Problem;

/// Adds `other` to `module`. What a kernel may do in either, it may do in the result.
pub fn merge(module: &mut Module, other: Module) -> Result<(), Problem> {
    module.images.extend(other.images);
    module.launchers.extend(other.launchers);
    module.omitted.extend(other.omitted);
    module.omitted.sort();
    module.omitted.dedup();
    for (key, definition) in other.definitions {
        match module.definitions.entry(key) {
            Entry::Vacant(entry) => _ = entry.insert(definition),
            Entry::Occupied(entry) => add_definition(entry.into_mut(), definition),
        }
    }
    let variables = other.variables.into_iter();
    let indices: Vec<usize> = variables
        .map(|variable| add_variable(&mut module.variables, variable))
        .collect();
    let entries = module.kernels.iter().map(|kernel| kernel.entry.clone());
    let entries: HashMap<String, usize> = entries.zip(0..).collect();
    for mut kernel in other.kernels {
        for used in &mut kernel.variables {
            used.variable = indices[used.variable];
        }
        kernel.variables.sort_by_key(|used| used.variable);
        match entries.get(&kernel.entry) {
            Some(&index) => add_kernel(&mut module.kernels[index], kernel, &module.source)?,
            None => module.kernels.push(kernel),
        }
    }
    Ok(())
}

fn add_variable(variables: &mut Vec<Variable>, variable: Variable) -> usize {
    let Some(index) = variables
        .iter()
        .position(|known| known.symbol == variable.symbol)
    else {
        variables.push(variable);
        return variables.len() - 1;
    };
    let known = &mut variables[index];
    known.size = known.size.min(variable.size);
    known.align = known.align.min(variable.align);
    known.constant &= variable.constant;
    known.declarable &= variable.declarable;
    if known.ty != variable.ty {
        (known.ty, known.spelling, known.definition) = (None, None, None);
    } else if known.definition.is_none() {
        known.definition = variable.definition;
    }
    index
}

fn add_kernel(known: &mut Kernel, kernel: Kernel, file: &str) -> Result<(), Problem> {
    let types = |kernel: &Kernel| {
        kernel
            .params
            .iter()
            .map(|param| param.ty)
            .collect::<Vec<_>>()
    };
    if types(known) != types(&kernel) {
        return Err(Problem::SignatureVaries {
            file: file.into(),
            first: known.signature(),
            second: kernel.signature(),
        });
    }
    for (known, param) in known.params.iter_mut().zip(kernel.params) {
        add_param(known, param);
    }
    for alias in kernel.aliases {
        if !known.aliases.contains(&alias) {
            known.aliases.push(alias);
        }
    }
    known.archs.extend(kernel.archs);
    known.attributes.extend(kernel.attributes);
    known.opaque |= kernel.opaque;
    known.variables.extend(kernel.variables);
    known
        .variables
        .sort_by_key(|used| (used.variable, !used.written));
    known.variables.dedup_by_key(|used| used.variable);
    Ok(())
}

fn add_param(known: &mut Param, param: Param) {
    if param.access > known.access {
        (known.access, known.store) = (param.access, param.store);
    }
    known.used |= param.used;
    if known.definition.is_none() {
        known.definition = param.definition;
    }
    known.fields.extend(param.fields);
    known.fields.sort_by_key(|field| field.offset);
    known.fields.dedup_by(|later, earlier| {
        let is_same = later.offset == earlier.offset;
        if is_same {
            earlier.used |= later.used;
            if later.access > earlier.access {
                (earlier.access, earlier.store) = (later.access, later.store.take());
            }
        }
        is_same
    });
}

/// Keeps only what is true of the type in both architectures.
fn add_definition(known: &mut Definition, other: Definition) {
    match (known, other) {
        (Definition::Struct(known), Definition::Struct(other)) => add_struct(known, other),
        (Definition::Enum(known), Definition::Enum(other)) => {
            known
                .variants
                .retain(|variant| other.variants.contains(variant));
        }
        (Definition::Array(known), Definition::Array(other)) if known.definition.is_none() => {
            known.definition = other.definition;
        }
        _ => {}
    }
}

fn add_struct(known: &mut Struct, other: Struct) {
    let is_same = |(a, b): (&Field, &Field)| {
        (&a.name, a.offset, a.ty, &a.dims) == (&b.name, b.offset, b.ty, &b.dims)
    };
    if known.fields.len() != other.fields.len()
        || !iter::zip(&known.fields, &other.fields).all(is_same)
    {
        known.fields.clear();
        known.partial = true;
        return;
    }
    known.partial |= other.partial;
    // A struct that a field points to is defined only for the architectures whose code looks inside it.
    for (known, field) in iter::zip(&mut known.fields, other.fields) {
        if known.definition.is_none() {
            known.definition = field.definition;
        }
    }
}
