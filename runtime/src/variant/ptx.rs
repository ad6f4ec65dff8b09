//! Writes the PTX of a kernel's variant.
//!
//! The variant is a module of its own, with the kernel and only what the kernel reaches, so that the
//! driver's compiler need not go through a whole file again. This takes no more than the outline of
//! the text: where each top-level item starts and ends, and which other items it names.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

/// The first architecture that has `griddepcontrol`.
pub const FIRST_ARCH: u32 = 90;

/// Beginnings of the names that nvcc gives to its own constants: tables of the maths library, and
/// strings. Nothing writes them, so a second copy does no harm.
const CONSTANTS: [&str; 3] = ["__cudart_", "$str", "__unnamed_"];

/// Instructions that keep a kernel from having a variant. All but the first read through a cache
/// that assumes that nothing writes the memory during the kernel.
const REFUSED: [&str; 5] = ["griddepcontrol", "ldu", "tex", "tld4", "suld"];

/// When a variant lets the kernels behind it start.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Trigger {
    /// As soon as all of its blocks have started, even while they still wait. Several short kernels in
    /// a row are then all scheduled ahead.
    AtStart,
    /// Once all of its blocks have ended, which needs no instruction.
    AtEnd,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// A kernel or a function.
    Code,
    Shared,
    /// A variable in any other space.
    Variable,
    Target,
    /// Any other item, such as `.version`. Every variant has all of these.
    Directive,
}

struct Item {
    kind: Kind,
    bytes: Range<usize>,
}

/// The top-level items of one module.
pub struct Outline<'a> {
    text: &'a str,
    items: Vec<Item>,
    /// A function may have a prototype as well as a definition.
    by_name: HashMap<&'a str, Vec<usize>>,
    directives: Vec<usize>,
}

impl<'a> Outline<'a> {
    /// Splits `text` into its items.
    pub fn new(text: &'a str) -> Self {
        let mut outline = Self {
            text,
            items: Vec::new(),
            by_name: HashMap::new(),
            directives: Vec::new(),
        };
        let mut start = 0;
        while let Some((item, name)) = next_item(text, start) {
            let index = outline.items.len();
            match item.kind {
                Kind::Target | Kind::Directive => outline.directives.push(index),
                _ => outline.by_name.entry(name).or_default().push(index),
            }
            start = item.bytes.end;
            outline.items.push(item);
        }
        outline
    }

    /// The text of the kernel `entry`.
    pub fn text_of(&self, entry: &str) -> Option<&'a str> {
        let index = *self.by_name.get(entry)?.last()?;
        Some(&self.text[self.items[index].bytes.clone()])
    }

    /// The variant of the kernel `entry`, if it can have one.
    pub fn variant(&self, entry: &str, trigger: Trigger) -> Option<String> {
        let kernel = self.by_name.get(entry)?;
        let mut variant = String::new();
        for index in self.reached_from(kernel)? {
            let item = &self.items[index];
            let text = &self.text[item.bytes.clone()];
            match item.kind {
                Kind::Target => variant += &raised_target(text)?,
                Kind::Code => {
                    variant += &rewritten(text, kernel.contains(&index).then_some(trigger))
                }
                _ => variant += text,
            }
            variant.push('\n');
        }
        Some(variant)
    }

    /// The items that a variant of `kernel` needs, unless one of them rules a variant out.
    fn reached_from(&self, kernel: &[usize]) -> Option<BTreeSet<usize>> {
        let mut reached: BTreeSet<usize> = self.directives.iter().chain(kernel).copied().collect();
        let mut pending = kernel.to_vec();
        while let Some(index) = pending.pop() {
            let text = &self.text[self.items[index].bytes.clone()];
            let mut is_in_call = false;
            for (_, word) in Tokens::new(text, 0).skip_while(|&(_, word)| word != "{") {
                match word.split('.').next() {
                    Some("call") => is_in_call = true,
                    Some(";") => is_in_call = false,
                    Some(opcode) if word.contains('.') && REFUSED.contains(&opcode) => return None,
                    _ if word == ".callprototype" || word == ".calltargets" => return None,
                    _ => {}
                }
                for &named in self.by_name.get(word).into_iter().flatten() {
                    let is_allowed = match self.items[named].kind {
                        // In another module, a function has another address.
                        Kind::Code => is_in_call,
                        // And that module has its own copy of a variable.
                        Kind::Variable => CONSTANTS.iter().any(|start| word.starts_with(start)),
                        _ => true,
                    };
                    if !is_allowed {
                        return None;
                    }
                    if reached.insert(named) {
                        pending.push(named);
                    }
                }
            }
        }
        Some(reached)
    }
}

/// The first item at or after `from`, and its name if it has one.
fn next_item(text: &str, from: usize) -> Option<(Item, &str)> {
    let mut tokens = Tokens::new(text, from).peekable();
    let &(start, first) = tokens.peek()?;
    if matches!(first, ".version" | ".target" | ".address_size" | ".file") {
        let end = text[start..]
            .find('\n')
            .map_or(text.len(), |len| start + len);
        let kind = if first == ".target" {
            Kind::Target
        } else {
            Kind::Directive
        };
        return Some((
            Item {
                kind,
                bytes: start..end,
            },
            "",
        ));
    }

    let (mut kind, mut name) = (Kind::Directive, "");
    let (mut depth, mut has_initializer) = (0, false);
    for (at, word) in tokens {
        match word {
            "{" | "(" => depth += 1,
            "}" | ")" => depth -= 1,
            _ if depth > 0 => {}
            "=" => has_initializer = true,
            ".entry" | ".func" => kind = Kind::Code,
            ".shared" => kind = Kind::Shared,
            // An alias leads to its function in a way that is not followed here.
            ".global" | ".const" | ".local" | ".alias" => kind = Kind::Variable,
            _ if name.is_empty() && word.starts_with(starts_name) => name = word,
            _ => {}
        }
        if depth == 0 && (word == ";" || (word == "}" && !has_initializer)) {
            return Some((
                Item {
                    kind,
                    bytes: start..at + 1,
                },
                name,
            ));
        }
    }
    None
}

fn starts_name(first: char) -> bool {
    first.is_ascii_alphabetic() || "_$%".contains(first)
}

/// A `.target` line that allows `griddepcontrol`. A newer target stays as it is, with its suffix.
fn raised_target(line: &str) -> Option<String> {
    // Debugging information describes the whole module.
    let [_, (_, arch)] = Tokens::new(line, 0).collect::<Vec<_>>()[..] else {
        return None;
    };
    let number = arch
        .strip_prefix("sm_")?
        .trim_end_matches(char::is_alphabetic);
    if number.parse::<u32>().ok()? >= FIRST_ARCH {
        return Some(line.into());
    }
    Some(format!(".target sm_{FIRST_ARCH}"))
}

/// A function with no `.nc` on its loads, since the assembler may move such a load above the wait.
/// The kernel itself has a `trigger`, and gets the wait before all of its own instructions.
fn rewritten(function: &str, mut trigger: Option<Trigger>) -> String {
    let mut text = String::with_capacity(function.len());
    let mut copied = 0;
    for (at, word) in Tokens::new(function, 0) {
        let replacement = match (word, trigger) {
            ("{", Some(Trigger::AtStart)) => {
                "{ griddepcontrol.launch_dependents; griddepcontrol.wait;".into()
            }
            ("{", Some(Trigger::AtEnd)) => "{ griddepcontrol.wait;".into(),
            // Inline assembly may put spaces between an opcode's parts.
            _ if word.split('.').skip(1).any(|part| part == "nc") => {
                let parts: Vec<&str> = word.split('.').filter(|&part| part != "nc").collect();
                parts.join(".")
            }
            _ => continue,
        };
        if word == "{" {
            trigger = None;
        }
        text += &function[copied..at];
        text += &replacement;
        copied = at + word.len();
    }
    text + &function[copied..]
}

/// The words and punctuation of PTX, each with its offset. A word includes its dots, as in
/// `ld.global.f32`. Comments and strings are left out.
struct Tokens<'a> {
    text: &'a str,
    at: usize,
}

impl<'a> Tokens<'a> {
    fn new(text: &'a str, at: usize) -> Self {
        Self { text, at }
    }
}

impl<'a> Iterator for Tokens<'a> {
    type Item = (usize, &'a str);

    fn next(&mut self) -> Option<Self::Item> {
        let is_in_word = |byte: &u8| byte.is_ascii_alphanumeric() || b"_$.".contains(byte);
        loop {
            let start = self.at;
            let rest = &self.text[start..];
            let first = rest.chars().next()?;
            let through = |from: usize, end: &str| {
                rest[from..]
                    .find(end)
                    .map_or(rest.len(), |at| from + at + end.len())
            };
            let (len, is_token) = match first {
                '/' if rest.starts_with("//") => (through(2, "\n"), false),
                '/' if rest.starts_with("/*") => (through(2, "*/"), false),
                '"' => (through(1, "\""), false),
                _ if starts_name(first) || first == '.' || first.is_ascii_digit() => (
                    1 + rest.bytes().skip(1).take_while(is_in_word).count(),
                    true,
                ),
                _ => (first.len_utf8(), !first.is_whitespace()),
            };
            self.at += len;
            if is_token {
                return Some((start, &rest[..len]));
            }
        }
    }
}
