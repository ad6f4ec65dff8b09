//! Turns the compiler's answers into the manifest's types and definitions.

use std::collections::{BTreeMap, HashMap};

use kernelbind_manifest::{Array, Definition, Definitions, Field, Kind, Layout, Struct, Type};

use super::built_in::scalar;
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

/// A type, or for an array its innermost element.
#[derive(Clone)]
pub struct Described {
    pub ty: Type,
    pub spelling: String,
    pub definition: Option<String>,
    /// The array's lengths.
    pub dims: Vec<usize>,
}

impl Described {
    pub fn plain(ty: Type, spelling: &str) -> Self {
        Self {
            ty,
            spelling: spelling.into(),
            definition: None,
            dims: Vec::new(),
        }
    }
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
                // A pointer to a function leads to no memory, so it is a value.
                steps = steps.split_last()?.1;
                let address = Layout {
                    indirection: 1,
                    ..Layout::new(Kind::Void, 0, 1)
                };
                Described::plain(Type::Value(address), "function*")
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
                Step::Pointer { to_const } => described = self.pointer_to(described, to_const),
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

    fn pointer_to(&mut self, mut target: Described, to_const: bool) -> Described {
        if !target.dims.is_empty() {
            target = self.array(target);
        }
        let layout = match target.ty {
            Type::Value(layout) => layout,
            Type::ConstPointer(layout) | Type::Pointer(layout) => Layout {
                indirection: layout.indirection + 1,
                ..layout
            },
        };
        let name = target.spelling;
        let (ty, spelling) = match to_const {
            false => (Type::Pointer(layout), format!("{name}*")),
            true if name.ends_with('*') => (Type::ConstPointer(layout), format!("{name} const*")),
            true => (Type::ConstPointer(layout), format!("const {name}*")),
        };
        Described {
            ty,
            spelling,
            ..target
        }
    }

    /// Makes an array into a type of its own, which has the layout of a struct.
    fn array(&mut self, element: Described) -> Described {
        let lengths: Vec<_> = element
            .dims
            .iter()
            .map(|length| format!("[{length}]"))
            .collect();
        let spelling = element.spelling.clone() + &lengths.concat();
        let (kind, align) = match element.ty {
            Type::Value(Layout {
                kind: Kind::Unsupported,
                align,
                ..
            }) => (Kind::Unsupported, align),
            Type::Value(Layout {
                indirection: 0,
                align,
                ..
            }) => (Kind::Struct, align),
            _ => (Kind::Struct, element.ty.size()),
        };
        let array = Array {
            dims: element.dims,
            spelling: element.spelling,
            element: element.ty,
            definition: element.definition,
        };
        let ty = Type::Value(Layout::new(kind, array.size(), align));
        self.definitions
            .insert(spelling.clone(), Definition::Array(array));
        Described {
            definition: Some(spelling.clone()),
            ..Described::plain(ty, &spelling)
        }
    }

    /// Adds the structs to the definitions that [`Self::describe`] has made.
    pub fn finish(mut self) -> Definitions {
        for (tag, asked) in self.structs {
            let Some(Layout { size, align, .. }) = self.struct_layout(tag) else {
                continue;
            };
            let mut fields: Vec<Field> = asked
                .fields
                .iter()
                .filter_map(|(name, asked)| self.field(name, asked))
                .collect();
            fields.retain(|field| field.size() > 0 && field.offset + field.size() <= size);
            fields.sort_by_key(|field| field.offset);
            mark_overlaps(&mut fields);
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
        let Described {
            ty,
            spelling,
            definition,
            dims,
        } = self.describe(asked)?;
        let offset = self.answers[&asked.question].offset;
        Some(Field {
            name: name.into(),
            offset,
            spelling,
            ty,
            dims,
            definition,
            overlaps: false,
        })
    }
}

/// `fields` are in order of offset.
fn mark_overlaps(fields: &mut [Field]) {
    let mut end = 0;
    for index in 0..fields.len() {
        let own_end = fields[index].offset + fields[index].size();
        let meets_next = fields
            .get(index + 1)
            .is_some_and(|next| next.offset < own_end);
        fields[index].overlaps = meets_next || fields[index].offset < end;
        end = end.max(own_end);
    }
}
