//! Lists the members of the structs and enums in the lowered source.
//!
//! Only names and values are taken from here. Lowering pads structs, turns references into pointers and
//! most enums into integers, so each field's offset and type are asked of the C++ compiler.

use std::collections::{HashMap, HashSet};

use kernelbind_manifest::{Enum, Variant};

use super::syntax::{code_lines, declaration, words};
use crate::signature::readable;

#[derive(Default)]
pub struct Records<'a> {
    /// For each struct's or union's tag, the text from its opening brace to the end of the source.
    structs: HashMap<&'a str, &'a str>,
    /// The same for each enum, in the source's order.
    enums: Vec<(&'a str, &'a str)>,
}

/// The fields of a struct that can be named from C++.
#[derive(Default)]
pub struct Members {
    /// The name of each field, and the text of its type before that name.
    pub fields: Vec<(String, String)>,
    /// Whether the struct has other data too.
    pub partial: bool,
}

impl<'a> Records<'a> {
    /// Notes the definition that starts `rest`, if one does. `line` is the first line of `rest`.
    pub fn note(&mut self, line: &'a str, rest: &'a str) {
        let mut parts = line.splitn(3, ' ');
        if let (Some(keyword), Some(tag), Some(after)) = (parts.next(), parts.next(), parts.next())
            && after.starts_with('{')
            && !tag.is_empty()
        {
            let body = &rest[line.len() - after.len() + 1..];
            match keyword {
                "struct" | "union" => _ = self.structs.insert(tag, body),
                "enum" => self.enums.push((tag, body)),
                _ => {}
            }
        }
    }

    /// `None` if the struct is only declared, as it is when no device code looks inside it.
    pub fn members(&self, tag: &str) -> Option<Members> {
        let mut members = Members::default();
        self.add_members(self.structs.get(tag)?, &mut members);
        // A field hides a base's field of the same name, and bases come first.
        let count = members.fields.len();
        let mut seen = HashSet::new();
        members.fields.reverse();
        members.fields.retain(|(name, _)| seen.insert(name.clone()));
        members.fields.reverse();
        members.partial |= members.fields.len() < count;
        Some(members)
    }

    fn add_members(&self, body: &str, members: &mut Members) {
        // An anonymous union is written in place, and its members are the struct's own.
        let mut depth = 1;
        for piece in code_lines(body).flat_map(|line| line.split_inclusive(['{', '}', ';'])) {
            match piece.as_bytes() {
                [.., b'{'] => depth += 1,
                [.., b'}'] if depth == 1 => return,
                [.., b'}'] => depth -= 1,
                _ if piece.contains(':') => members.partial = true,
                _ => {
                    if let Some((name, ty)) = declaration(piece) {
                        self.add_member(name, ty.trim_start(), members);
                    }
                }
            }
        }
    }

    fn add_member(&self, mut name: &str, ty: &str, members: &mut Members) {
        // A base is one member, `__b_4Base`. If the derived struct reuses the base's tail padding,
        // each of the base's fields is a member instead: `__b_4Base_count`.
        while let Some(rest) = name.strip_prefix("__b_") {
            let mut ends = rest.match_indices('_').map(|(at, _)| at);
            match ends.find(|&end| self.is_struct(&rest[..end])) {
                Some(end) => name = &rest[end + 1..],
                None => {
                    match words(ty).next_back().and_then(|tag| self.structs.get(tag)) {
                        Some(base) => self.add_members(base, members),
                        None => members.partial = true,
                    }
                    return;
                }
            }
        }
        if name == "__vptr" || name.starts_with("__v_") {
            members.partial = true;
        } else if !name.starts_with("__nv_no_debug_dummy") && !name.starts_with("__dummy") {
            members.fields.push((name.into(), ty.into()));
        }
    }

    /// Whether `mangled`, such as `4Base` or `N2ns4BaseE`, is the mangled name of a struct.
    fn is_struct(&self, mangled: &str) -> bool {
        let plain = mangled.trim_start_matches(|c: char| c.is_ascii_digit());
        let is_plain = mangled == format!("{}{plain}", plain.len());
        (is_plain && self.structs.contains_key(plain))
            || self.structs.contains_key(&*format!("_Z{mangled}"))
            || self.structs.contains_key(&*format!("__SO__{mangled}"))
    }

    /// The tag of each enum, in the order that [`Self::enumeration`] counts in.
    pub fn enum_tags(&self) -> impl Iterator<Item = &'a str> {
        self.enums.iter().map(|(tag, _)| *tag)
    }

    /// An enum's tag and its enumerators. `None` if a value is written in a form that is not known.
    pub fn enumeration(&self, index: usize) -> Option<(&'a str, Enum)> {
        let (tag, body) = self.enums.get(index)?;
        let list: String = code_lines(body.split('}').next()?).collect();
        let (mut variants, mut next) = (Vec::new(), 0);
        for item in list.split(',').filter(|item| !item.trim().is_empty()) {
            let value = match item.split_once('=') {
                Some((_, text)) => integer(text)?,
                None => next,
            };
            let name = source_name(words(item).next()?);
            let name = name.rsplit("::").next()?.into();
            variants.push(Variant { name, value });
            next = value + 1;
        }
        let name = source_name(tag);
        Some((tag, Enum { name, variants }))
    }
}

/// What the source calls a type or an enumerator. Names at the top level are not mangled.
pub fn source_name(lowered: &str) -> String {
    let mangled = Some(lowered).filter(|name| name.starts_with("_Z"));
    mangled.and_then(readable).unwrap_or_else(|| lowered.into())
}

/// Reads `5`, `7ULL`, `(-3)`, `(-2147483647-1)` or `((short)4)`.
fn integer(text: &str) -> Option<i128> {
    let text = text.trim().trim_end_matches(')');
    let text = text.rsplit(['(', ')']).next()?;
    let number = |digits: &str| digits.trim_end_matches(['U', 'L']).parse::<i128>().ok();
    match text.strip_suffix("-1").filter(|rest| !rest.is_empty()) {
        Some(rest) => Some(number(rest)? - 1),
        None => number(text),
    }
}
