//! Reads the C that nvcc's front end lowers device code to.
//!
//! There, macros are expanded, templates are instantiated and names are mangled, but parameters keep
//! their names, structs their fields and variables their types.

mod guards;
mod records;
mod syntax;

use std::collections::HashMap;

pub use self::guards::Functions;
use self::records::Records;
pub use self::records::source_name;
pub use self::syntax::Parameter;
use self::syntax::{code_lines, declaration, header, words};
use crate::unit::MARKER;

/// How many typedefs are followed from one type. It only guards against a cycle.
const TYPEDEF_LIMIT: usize = 64;

#[derive(Default)]
pub struct Lowered<'a> {
    /// For each kernel's symbol, its parameters.
    pub params: HashMap<String, Vec<Parameter>>,
    /// For the number of each instance, the symbol that it names.
    pub instances: HashMap<usize, &'a str>,
    pub records: Records<'a>,
    /// For each variable's symbol, the text of its type before that symbol.
    pub variables: HashMap<&'a str, &'a str>,
    typedefs: HashMap<&'a str, &'a str>,
}

/// The type of a variable, or of its innermost element.
pub struct Element {
    pub is_const: bool,
    pub spelling: Option<String>,
}

enum Base<'a> {
    /// With the text of the type that it stands for.
    Typedef(&'a str),
    Named(String),
}

impl<'a> Lowered<'a> {
    pub fn parse(text: &'a str) -> Self {
        let mut lowered = Self::default();
        let mut lines = code_lines(text);
        while let Some(line) = lines.next() {
            match line.as_bytes() {
                [b't', b'y', ..] => lowered
                    .typedefs
                    .extend(line.strip_prefix("typedef ").and_then(declaration)),
                [b's', b't', b'r', b'u', ..] | [b'u', b'n', b'i', ..] | [b'e', b'n', ..] => {
                    let start = line.as_ptr().addr() - text.as_ptr().addr();
                    lowered.records.note(line, &text[start..]);
                }
                [b'_' | b's' | b'e' | b' ', ..] if line.contains("__global__ ") => {
                    let mut joined = String::from(line);
                    while !joined.contains("){")
                        && !joined.trim_end().ends_with(';')
                        && let Some(line) = lines.next()
                    {
                        joined += line;
                    }
                    lowered.params.extend(header(&joined));
                }
                [b'_' | b's' | b'e' | b' ', ..] => {
                    if let Some((_, rest)) = line.split_once("__var_used__ ") {
                        lowered.variables.extend(declaration(rest));
                    } else if let Some((_, rest)) = line.split_once(MARKER)
                        && let Some((Ok(number), _)) = rest
                            .split_once("(void){")
                            .map(|(number, rest)| (number.parse(), rest))
                        && let Some(body) = lines.find(|line| line.contains("return"))
                    {
                        lowered
                            .instances
                            .extend(words(body).last().map(|symbol| (number, symbol)));
                    }
                }
                _ => {}
            }
        }
        lowered
    }

    /// The tag of the struct, or the name of the built-in type, that is left of the type `ty` without
    /// its typedefs, pointers and arrays.
    pub fn innermost(&self, ty: &str) -> String {
        let mut ty = ty;
        for _ in 0..TYPEDEF_LIMIT {
            let base = ty.split(['*', '(']).next().unwrap_or(ty);
            match self.base(base) {
                Base::Typedef(target) => ty = target,
                Base::Named(name) => return name,
            }
        }
        ty.into()
    }

    /// Reads the part of a type that comes before its pointers, such as `const struct Job`.
    fn base(&self, text: &str) -> Base<'a> {
        let is_keyword = |word: &&str| matches!(*word, "struct" | "union" | "enum");
        let is_qualifier = |word: &&str| matches!(*word, "const" | "volatile" | "__restrict__");
        let name: Vec<&str> = words(text)
            .filter(|word| !is_keyword(word) && !is_qualifier(word))
            .collect();
        let name = name.join(" ");
        match name.as_str() {
            "__nv_bool" | "_Bool" => return Base::Named("bool".into()),
            "unsigned" => return Base::Named("unsigned int".into()),
            "signed short" | "signed int" | "signed long" | "signed long long" => {
                return Base::Named(name["signed ".len()..].into());
            }
            _ => {}
        }
        match self.typedefs.get(&*name) {
            Some(target) if !words(text).any(|word| is_keyword(&word)) => Base::Typedef(target),
            _ => Base::Named(name),
        }
    }

    /// `None` if the source has no such variable.
    pub fn variable(&self, symbol: &str) -> Option<Element> {
        let mut ty = *self.variables.get(symbol)?;
        let (mut is_const, mut pointers) = (false, String::new());
        // Each pass takes one typedef apart.
        for _ in 0..TYPEDEF_LIMIT {
            let mut levels = ty.rsplit('*').peekable();
            let mut base = "";
            while let Some(level) = levels.next() {
                if words(level).any(|word| word == "const") {
                    if pointers.is_empty() {
                        is_const = true
                    } else {
                        pointers.insert_str(0, " const")
                    }
                }
                if levels.peek().is_some() {
                    pointers.insert(0, '*');
                }
                base = level;
            }
            if ty.contains('(') {
                break;
            }
            let name = match self.base(base) {
                Base::Typedef(target) => {
                    ty = target;
                    continue;
                }
                Base::Named(name) => source_name(&name),
            };
            let spelling = match pointers.as_str() {
                " const*" => format!("const {name}*"),
                _ => name + &pointers,
            };
            return Some(Element {
                is_const,
                spelling: Some(spelling),
            });
        }
        Some(Element {
            is_const,
            spelling: None,
        })
    }
}
