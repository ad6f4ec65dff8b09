//! Finds whether an `#if` may have removed a kernel's body.
//!
//! A kernel that does nothing may be meant to. The sign of an accident is a conditional directive
//! between the braces of the kernel, or of a function that it calls.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use super::syntax::{code_lines, header, words};
use crate::headers;

/// The text of each function that the lowered source defines, with its line markers.
pub struct Functions<'a>(HashMap<String, &'a str>);

impl<'a> Functions<'a> {
    pub fn parse(text: &'a str) -> Self {
        let (mut starts, mut at) = (Vec::new(), 0);
        for line in text.split_inclusive('\n') {
            if line.contains("__global__ ") || line.contains("___device__(") {
                starts.push(at);
            }
            at += line.len();
        }
        starts.push(text.len());

        let mut functions = HashMap::new();
        for pair in starts.windows(2) {
            let definition = &text[pair[0]..pair[1]];
            let (Some(open), Some(close)) = (definition.find("){"), definition.rfind('}')) else {
                continue;
            };
            let first: String = code_lines(&definition[..open + 2]).collect();
            if let Some((symbol, _)) = header(&first)
                && open < close
            {
                functions.insert(symbol, &definition[open..close]);
            }
        }
        Self(functions)
    }

    /// Whether an `#if` stands in `kernel` or in a function that it can call, outside `toolkit`.
    /// `inputs` are the files that the compilation read.
    pub fn has_conditional(
        &self,
        kernel: &str,
        inputs: &[PathBuf],
        toolkit: Option<&Path>,
    ) -> bool {
        let (mut pending, mut seen) = (vec![kernel], HashSet::new());
        while let Some(symbol) = pending.pop() {
            let Some(body) = self.0.get(symbol).filter(|_| seen.insert(symbol)) else {
                continue;
            };
            if spans_conditional(body, inputs, toolkit) {
                return true;
            }
            pending.extend(code_lines(body).flat_map(words));
        }
        false
    }
}

/// Whether the source has an `#if` between the first and the last line that `body`'s markers name.
fn spans_conditional(body: &str, inputs: &[PathBuf], toolkit: Option<&Path>) -> bool {
    let mut markers = body.lines().filter_map(marker);
    let Some((first, file)) = markers.next() else {
        return false;
    };
    let last = markers
        .rfind(|(_, other)| *other == file)
        .map_or(first, |(line, _)| line);
    let path = marked_file(file, inputs);
    if toolkit.is_some_and(|toolkit| path.starts_with(toolkit)) {
        return false;
    }
    // A `#line` directive may name a file that does not exist.
    let source = fs::read(path).unwrap_or_default();
    let lines = source.split(|&byte| byte == b'\n').take(last).skip(first);
    lines
        .filter_map(|line| line.trim_ascii_start().strip_prefix(b"#"))
        .any(|directive| directive.trim_ascii_start().starts_with(b"if"))
}

/// The file that a marker names. nvcc 13.5 writes a byte that is not ASCII as three octal digits with no
/// backslash. That cannot be decoded, so the inputs are spelt in the same way and compared.
fn marked_file(name: &str, inputs: &[PathBuf]) -> PathBuf {
    let spell = |byte: &u8| {
        if byte.is_ascii() {
            char::from(*byte).to_string()
        } else {
            format!("{byte:o}")
        }
    };
    for input in inputs {
        let bytes = input.as_os_str().as_encoded_bytes();
        if !bytes.is_ascii() && bytes.iter().map(spell).collect::<String>() == name {
            return input.clone();
        }
    }
    headers::unescape(name)
}

/// Reads `# 12 "k.cu"`, or MSVC's `#line 12 "k.cu"`.
fn marker(line: &str) -> Option<(usize, &str)> {
    let rest = line
        .strip_prefix("# ")
        .or_else(|| line.strip_prefix("#line "))?;
    let (number, rest) = rest.split_once(" \"")?;
    Some((number.parse().ok()?, rest.rsplit_once('"')?.0))
}
