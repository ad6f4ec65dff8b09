//! Describes the types of parameters and variables, and all that is inside them.
//!
//! Built-in types are looked up (`built_in`). For the rest, the lowered source names each struct's fields,
//! and the C++ compiler is asked for every size, offset and type (`probe`), in one short extra pass that
//! most sources never need. `assemble` turns the answers into the manifest's definitions.

mod assemble;
mod built_in;
mod described;
mod probe;

use std::collections::{BTreeMap, HashMap, VecDeque};

use kernelbind_manifest::{DEEPEST, Definition, Definitions, Kind, Layout, Struct, Type};

use self::assemble::{Asked, AskedStruct, Assembler};
use self::built_in::built_in;
pub use self::built_in::scalar;
pub use self::described::{Described, arrange};
use self::probe::{Probe, Question};
use crate::error::Problem;
use crate::lowered::{Lowered, source_name};

/// The type of a parameter or a variable.
pub struct Subject<'a> {
    /// As a person would write it, if that is known.
    pub spelling: Option<&'a str>,
    /// C++ that names it after the source and the prelude.
    pub cpp: &'a str,
    /// As the lowered source writes it.
    pub lowered: &'a str,
}

/// Describes each of `subjects`. `compile` appends C++ to the source and returns the diagnostics.
///
/// A type that cannot be named from outside, such as a local class, comes back as unsupported,
/// which matters only if its kernel is declared.
pub fn resolve(
    subjects: &[Subject<'_>],
    lowered: &Lowered<'_>,
    prelude: &str,
    compile: impl FnOnce(&str) -> Result<String, Problem>,
) -> Result<(Vec<Described>, Definitions), Problem> {
    let mut described: HashMap<&str, Described> = HashMap::new();
    let mut unknown = Vec::new();
    for subject in subjects {
        described.entry(subject.cpp).or_insert_with(|| {
            let ty = subject.spelling.and_then(built_in).unwrap_or_else(|| {
                unknown.push(subject);
                Type::Value(Layout::new(Kind::Unsupported, 0, 1))
            });
            Described::plain(ty, subject.spelling.unwrap_or(subject.cpp))
        });
    }

    let mut definitions = Definitions::new();
    if let Some(first) = unknown.first() {
        let mut probe = Probe::new(prelude, lowered.records.enum_tags().map(source_name));
        let mut asked = Vec::new();
        for subject in &unknown {
            asked.push(Asked {
                question: probe.ask(subject.cpp),
                innermost: lowered.innermost(subject.lowered),
            });
        }
        let structs = ask_for_fields(&asked, lowered, &mut probe);
        let answers = probe.run(first.spelling.unwrap_or(first.cpp), compile)?;
        let mut assembler = Assembler::new(&answers, &structs, lowered);
        for (subject, asked) in unknown.iter().zip(&asked) {
            if let Some(found) = assembler.describe(asked) {
                described.insert(subject.cpp, found);
            }
        }
        definitions = assembler.finish();
    }
    let each = subjects
        .iter()
        .map(|subject| described[subject.cpp].clone());
    Ok((each.collect(), definitions))
}

/// Asks about each field of each struct that `roots` lead to, by value or through pointers.
fn ask_for_fields(
    roots: &[Asked],
    lowered: &Lowered<'_>,
    probe: &mut Probe,
) -> BTreeMap<String, AskedStruct> {
    let mut structs = BTreeMap::new();
    let mut pending: VecDeque<(Question, String)> = roots
        .iter()
        .map(|root| (root.question, root.innermost.clone()))
        .collect();
    while let Some((question, tag)) = pending.pop_front() {
        // CUDA's vectors and small floats are structs too, but Rust has its own types for them.
        if structs.contains_key(&tag) || scalar(&tag).is_some() {
            continue;
        }
        let members = if tag == Struct::TENSOR_MAP {
            Some(Default::default())
        } else {
            lowered.records.members(&tag)
        };
        let Some(members) = members else { continue };
        let mut fields = Vec::new();
        for (name, ty) in members.fields {
            let asked = Asked {
                question: probe.ask_field(question, &name),
                innermost: lowered.innermost(&ty),
            };
            pending.push_back((asked.question, asked.innermost.clone()));
            fields.push((name, asked));
        }
        structs.insert(
            tag,
            AskedStruct {
                question,
                fields,
                partial: members.partial,
            },
        );
    }
    structs
}

/// The offset of each pointer and tensor map inside a value, in ascending order.
pub fn pointer_offsets(value: &Described, definitions: &Definitions) -> Vec<usize> {
    let mut offsets = match value.ty {
        Type::Value(_) => offsets_within(&value.definition, definitions, DEEPEST),
        Type::ConstPointer(_) | Type::Pointer(_) => Vec::new(),
    };
    // The members of a union share an offset.
    offsets.sort_unstable();
    offsets.dedup();
    offsets
}

fn offsets_within(key: &Option<String>, definitions: &Definitions, limit: usize) -> Vec<usize> {
    let definition = key
        .as_ref()
        .filter(|_| limit > 0)
        .map(|key| &definitions[key]);
    let Some(Definition::Struct(outer)) = definition else {
        return Vec::new();
    };
    if outer.is_tensor_map() {
        return vec![0];
    }
    let mut offsets = Vec::new();
    for field in &outer.fields {
        let inner = match field.ty {
            Type::Value(_) => offsets_within(&field.definition, definitions, limit - 1),
            Type::ConstPointer(_) | Type::Pointer(_) => vec![0],
        };
        if !inner.is_empty() {
            for start in (field.offset..field.offset + field.size()).step_by(field.stride()) {
                offsets.extend(inner.iter().map(|offset| start + offset));
            }
        }
    }
    offsets
}
