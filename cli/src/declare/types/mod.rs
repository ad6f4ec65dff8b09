//! Writes C++ types in Rust, and defines the structs and enums among them.
//!
//! What lies in a buffer must be `Plain` (`plain`). What is passed by value can also hold slices and
//! enums (`by_value`). So one C++ struct may get two Rust ones.

mod by_value;
mod plain;

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use kernelbind_manifest::{Definition, Kind, Layout, Module, Struct, Type};

pub use self::by_value::TENSOR_MAP_NOTE;
use super::names::{self, Scope};
use super::pointers::{FieldVerdicts, StructId};

/// What kernelbind exports, of all that [`Layout::rust_type`] can write.
const EXPORTS: [&str; 6] = ["DevicePtr", "F8E4M3", "F8E5M2", "bf16", "f16", "vector"];

/// The type of a parameter, a variable or a field, with the module that defines it.
#[derive(Clone, Copy)]
pub struct Cpp<'a> {
    pub module: &'a Module,
    pub ty: Type,
    pub spelling: &'a str,
    pub definition: &'a Option<String>,
}

/// What a Rust type was defined for.
#[derive(PartialEq, Eq, Hash)]
enum Key {
    Plain(StructId),
    Params(StructId),
    /// A C++ name, size and alignment.
    StandIn(String, usize, usize),
    /// The text of the enum's definition, less its name.
    Enum(String),
}

/// The imports and definitions that the types written so far need.
pub struct Types<'a> {
    modules: &'a [Module],
    /// Structs and kernels' modules share a namespace.
    pub scope: Scope,
    pub imports: BTreeSet<&'static str>,
    pub verdicts: FieldVerdicts,
    names: HashMap<Key, String>,
    definitions: String,
}

impl<'a> Types<'a> {
    pub fn new(modules: &'a [Module]) -> Self {
        Self {
            modules,
            scope: Scope::of_items(),
            imports: BTreeSet::from(["kernel"]),
            verdicts: FieldVerdicts::default(),
            names: HashMap::new(),
            definitions: String::new(),
        }
    }

    /// What a pointer leads to.
    pub fn element(&mut self, cpp: Cpp<'a>) -> String {
        self.plain_layout(cpp, cpp.ty.layout())
    }

    /// The type itself as plain data, in which a pointer is an address and an enum is its integer.
    pub fn plain(&mut self, cpp: Cpp<'a>) -> String {
        let mut layout = cpp.ty.layout();
        layout.indirection += usize::from(!matches!(cpp.ty, Type::Value(_)));
        self.plain_layout(cpp, layout)
    }

    fn plain_layout(&mut self, cpp: Cpp<'a>, layout: Layout) -> String {
        let outline = layout.rust_type("");
        let words: Vec<&str> = outline.split(['<', '>', ':']).collect();
        let used = EXPORTS.into_iter().filter(|name| words.contains(name));
        self.imports.extend(used);
        if !matches!(layout.kind, Kind::Struct | Kind::Empty) {
            return layout.rust_type("u8");
        }
        let name = match cpp.module.definition(cpp.definition) {
            Some(Definition::Array(array)) => {
                let element = self.plain(Cpp {
                    module: cpp.module,
                    ty: array.element,
                    spelling: &array.spelling,
                    definition: &array.definition,
                });
                arrays(element, &array.dims)
            }
            Some(Definition::Struct(structure)) => self.plain_struct(cpp.module, structure),
            _ => {
                let name = innermost(cpp.spelling);
                match self.defined_elsewhere(name, layout) {
                    Some((module, structure)) => self.plain_struct(module, structure),
                    None => self.stand_in(cpp.module, name, layout.size, layout.align),
                }
            }
        };
        layout.rust_type(&name)
    }

    /// A source that only passes a struct along does not list its fields, but another may.
    fn defined_elsewhere(&self, name: &str, layout: Layout) -> Option<(&'a Module, &'a Struct)> {
        self.modules.iter().find_map(|module| {
            module.definitions.values().find_map(|it| match it {
                Definition::Struct(it)
                    if (&*it.name, it.size, it.align) == (name, layout.size, layout.align) =>
                {
                    Some((module, it))
                }
                _ => None,
            })
        })
    }

    /// Names a new type for the C++ type `cpp`. `ending` tells it from another Rust type for the same one.
    fn add_name(&mut self, key: Key, module: &Module, cpp: &str, ending: &str) -> String {
        let short = names::structure(cpp);
        let mut choices = vec![short.clone()];
        choices.extend(names::namespace(cpp).map(|outer| names::structure(outer) + &short));
        choices.push(short.clone() + ending);
        let file = Path::new(&module.source).file_stem().unwrap_or_default();
        choices.push(names::structure(&file.to_string_lossy()) + &short);
        let name = self.scope.take_any(&choices);
        self.names.insert(key, name.clone());
        name
    }

    /// Adds a definition, whose `members` are its lines between the braces.
    fn define(&mut self, head: &str, members: &[String]) {
        let body: String = members.iter().map(|line| format!("    {line}\n")).collect();
        self.definitions += &format!("\n{head} {{\n{body}}}\n");
    }

    /// What goes before the declarations.
    pub fn preamble(self) -> String {
        let list = match Vec::from_iter(self.imports)[..] {
            [only] => only.into(),
            ref all => format!("{{{}}}", all.join(", ")),
        };
        let mut line = format!("use kernelbind::{list};");
        if line.len() > 100 {
            line = format!("use kernelbind::{{\n    {},\n}};", &list[1..list.len() - 1]);
        }
        format!("{line}\n{}", self.definitions)
    }
}

/// `f32` and `[2, 3]` give `[[f32; 3]; 2]`.
fn arrays(element: String, dims: &[usize]) -> String {
    let wrap = |inner, length| format!("[{inner}; {length}]");
    dims.iter().rev().fold(element, wrap)
}

/// `const Pair<int*>* const*` gives `Pair<int*>`.
fn innermost(spelling: &str) -> &str {
    let mut rest = spelling.strip_prefix("const ").unwrap_or(spelling);
    while let Some(shorter) = ["*", "&", " const", " volatile", " restrict"]
        .iter()
        .find_map(|end| rest.strip_suffix(end))
    {
        rest = shorter;
    }
    rest
}
