//! Turns the compiler's answers into the manifest's types and definitions.

use std::collections::{BTreeMap, HashMap};

use kernelbind_manifest::{Definition, Definitions, Field, Kind, Layout, Struct, Type};

use super::built_in::scalar;
use super::described::{Described, arrange};
use super::probe::{Answer, Question, Step};
use crate::lowered::{Lowered, source_name};

/// A type that the compiler was asked about.
pub struct Asked {
    pub question: Question,
    /// What [`Lowered::innermost`] says of it.
    pub innermost: String,
}

/// A struct whose fields the compiler was asked about.
pub struct AskedStruct {
    /// A question whose innermost type is this struct.
    pub question: Question,
    pub fields: Vec<(String, Asked)>,
    pub partial: bool,
}

pub struct Assembler<'a> {
    answers: &'a HashMap<Question, Answer>,
    /// By tag, which is also the key of the definition.
    structs: &'a BTreeMap<String, AskedStruct>,
    lowered: &'a Lowered<'a>,
    definitions: Definitions,
}

impl<'a> Assembler<'a> {
    pub fn new(
        answers: &'a HashMap<Question, Answer>,
        structs: &'a BTreeMap<String, AskedStruct>,
        lowered: &'a Lowered<'a>,
    ) -> Self {
        Self {
            answers,
            structs,
            lowered,
            definitions: Definitions::new(),
        }
    }

    /// `None` if the compiler gave no answer.
    pub fn describe(&mut self, asked: &Asked) -> Option<Described> {
        let answer = self.answers.get(&asked.question)?;
        let mut steps = &answer.steps[..];
        let mut described = match answer.layout {
            Some(layout) => self.innermost(asked, answer, layout),
            None => {
                steps = steps.split_last()?.1;
                Described::function_pointer()
            }
        };
        let is_pointed_to = steps
            .iter()
            .any(|step| matches!(step, Step::Pointer { .. }));
        let is_incomplete = answer
            .layout
            .is_some_and(|layout| layout.kind == Kind::Void);
        // Only device code can fill in a vtable pointer.
        if (answer.has_virtual_functions || is_incomplete) && !is_pointed_to {
            described.ty = Type::Value(Layout {
                kind: Kind::Unsupported,
                ..described.ty.layout()
            });
        }
        for step in steps.iter().rev() {
            match *step {
                Step::Array(length) => described.dims.insert(0, length),
                Step::Pointer { to_const } => {
                    described = described.pointer(to_const, &mut self.definitions)
                }
            }
        }
        Some(described)
    }

    fn innermost(&mut self, asked: &Asked, answer: &Answer, layout: Layout) -> Described {
        let tag = &asked.innermost;
        let mut described = Described::plain(Type::Value(layout), &source_name(tag));
        let enumeration = answer
            .enumeration
            .and_then(|index| self.lowered.records.enumeration(index));
        if let Some((key, enumeration)) = enumeration {
            described.spelling.clone_from(&enumeration.name);
            described.definition = Some(key.into());
            self.definitions
                .insert(key.into(), Definition::Enum(enumeration));
        } else if layout.kind == Kind::Struct {
            if let Some(built_in) = scalar(tag) {
                described.ty = Type::Value(built_in);
            } else if self.struct_layout(tag) == Some(layout) {
                described.definition = Some(tag.clone());
            }
        }
        described
    }

    /// The layout of the struct with this tag, if it is one that gets a definition.
    fn struct_layout(&self, tag: &str) -> Option<Layout> {
        let answer = self.answers.get(&self.structs.get(tag)?.question)?;
        answer.layout.filter(|layout| layout.kind == Kind::Struct)
    }

    /// Adds the structs to the definitions that [`Self::describe`] has made.
    pub fn finish(mut self) -> Definitions {
        for (tag, asked) in self.structs {
            let Some(Layout { size, align, .. }) = self.struct_layout(tag) else {
                continue;
            };
            let fields: Vec<Field> = asked
                .fields
                .iter()
                .filter_map(|(name, asked)| self.field(name, asked))
                .collect();
            let fields = arrange(fields, size);
            let partial = asked.partial || fields.len() < asked.fields.len();
            let structure = Struct {
                name: source_name(tag),
                size,
                align,
                fields,
                partial,
            };
            self.definitions
                .insert(tag.clone(), Definition::Struct(structure));
        }
        self.definitions
    }

    fn field(&mut self, name: &str, asked: &Asked) -> Option<Field> {
        let described = self.describe(asked)?;
        Some(described.field(name, self.answers[&asked.question].offset))
    }
}
