//! The source lines that `-lineinfo` puts in PTX.

use std::collections::HashMap;

/// A `.loc` directive, by its place among them.
pub type Line = usize;

/// The text of the directives, which is parsed only for the few lines that are asked for.
#[derive(Default)]
pub struct Lines<'a> {
    locations: Vec<&'a str>,
    files: HashMap<&'a str, &'a str>,
}

/// How far back the call of an inlined function is looked for, which keeps a lookup's cost fixed.
const LOOK_BACK: usize = 4096;

impl<'a> Lines<'a> {
    /// Takes `7 120 3, function_name f, inlined_at 1 14 9`.
    pub fn enter(&mut self, location: &'a str) {
        self.locations.push(location);
    }

    /// Takes `1 "/src/k.cu"`.
    pub fn name_file(&mut self, text: &'a str) {
        if let Some((number, rest)) = text.split_once('"')
            && let Some((path, _)) = rest.rsplit_once('"')
        {
            self.files.insert(number.trim(), path);
        }
    }

    pub fn current(&self) -> Option<Line> {
        self.locations.len().checked_sub(1)
    }

    /// The file and line number of `line`, then those of the calls that it was inlined into.
    pub fn stack(&self, line: Line) -> Vec<(&'a str, u32)> {
        let mut stack = Vec::new();
        let mut wanted = None;
        for location in self.locations[..=line].iter().rev().take(LOOK_BACK) {
            let place = location.split(',').next().unwrap_or_default().trim();
            if wanted.is_some_and(|wanted| wanted != place) {
                continue;
            }
            stack.extend(self.place(place));
            wanted = location
                .split_once("inlined_at")
                .map(|(_, call)| call.trim());
            if wanted.is_none() {
                break;
            }
        }
        stack.extend(wanted.and_then(|place| self.place(place)));
        stack
    }

    fn place(&self, place: &str) -> Option<(&'a str, u32)> {
        let mut words = place.split_ascii_whitespace();
        let file = self.files.get(words.next()?)?;
        // Code that the compiler merged from several lines is on line 0.
        let number = words.next()?.parse().ok().filter(|&number| number > 0)?;
        Some((file, number))
    }
}

/// `ptx` without what `-lineinfo` added to it.
pub fn without_lines(ptx: &str) -> String {
    let mut kept = String::with_capacity(ptx.len());
    let mut in_section = false;
    for line in ptx.split_inclusive('\n') {
        match line.as_bytes() {
            bytes if in_section => in_section = !matches!(bytes, [b'\t', b'}', ..] | [b'}', ..]),
            [b'\t', b'.', b'l', b'o', b'c', b'\t' | b' ', ..]
            | [b'\t', b'.', b'f', b'i', b'l', b'e', b'\t' | b' ', ..] => {}
            [b'\t', b'.', b's', b'e', ..] if line.contains(".debug_") => {
                in_section = !line.contains('}')
            }
            _ => kept.push_str(line),
        }
    }
    kept
}
