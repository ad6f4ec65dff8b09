//! Splits PTX into words and single marks.

use super::lines::Lines;

/// Comments and strings are dropped, and line directives go to `lines`.
pub struct Tokens<'a> {
    text: &'a str,
    /// Where the token that [`Self::peek`] shows starts and ends.
    start: usize,
    end: usize,
    pub lines: Lines<'a>,
}

impl<'a> Tokens<'a> {
    pub fn new(text: &'a str) -> Self {
        let mut tokens = Self {
            text,
            start: 0,
            end: 0,
            lines: Lines::default(),
        };
        tokens.advance();
        tokens
    }

    /// The next token, which is empty at the end.
    pub fn peek(&self) -> &'a str {
        &self.text[self.start..self.end]
    }

    /// The first byte of the next token.
    pub fn lead(&self) -> Option<u8> {
        let bytes = self.text.as_bytes();
        if self.start < bytes.len() {
            Some(bytes[self.start])
        } else {
            None
        }
    }

    pub fn take(&mut self) -> &'a str {
        let token = self.peek();
        self.advance();
        token
    }

    pub fn take_if(&mut self, mark: u8) -> bool {
        let found = matches!(self.lead(), Some(lead) if lead == mark);
        if found {
            self.advance();
        }
        found
    }

    /// The next token with the modifiers that follow it, such as `.param .align`.
    pub fn take_with_modifiers(&mut self) -> &'a str {
        let start = self.start;
        loop {
            let end = self.end;
            self.advance();
            if !matches!(self.lead(), Some(b'.')) {
                return &self.text[start..end];
            }
        }
    }

    // Build scripts are not optimised, so this is written with plain loops.
    pub fn advance(&mut self) {
        let bytes = self.text.as_bytes();
        let length = bytes.len();
        let mut at = self.end;
        loop {
            while at < length && matches!(bytes[at], 0..=b' ' | 0x7f..) {
                at += 1;
            }
            self.start = at;
            while at < length {
                match bytes[at] {
                    b'a'..=b'z' | b'0'..=b'9' | b'.' | b'_' | b'$' | b'A'..=b'Z' => at += 1,
                    // `%` can only start a word, so `mov.u64%rd1` is two.
                    b'%' if at == self.start => at += 1,
                    b':' if at + 1 < length && bytes[at + 1] == b':' => at += 2,
                    _ => break,
                }
            }
            if at == self.start && at < length {
                at += 1;
            }
            let until = match bytes[self.start..at] {
                [b'/'] if at < length && bytes[at] == b'/' => "\n",
                [b'/'] if at < length && bytes[at] == b'*' => {
                    at += 1;
                    "*/"
                }
                [b'"'] => "\"",
                [b'.', b'l', b'o', b'c'] => {
                    let length = location_length(&bytes[at..]);
                    self.lines.enter(&self.text[at..at + length]);
                    at += length;
                    continue;
                }
                [b'.', b'f', b'i', b'l', b'e'] => "\n",
                // A pragma may stand between a header and its body, where `;` means no body.
                [b'.', b'p', b'r', b'a', b'g', b'm', b'a'] => ";",
                _ => break,
            };
            let rest = &self.text[at..];
            let found = if until.len() == 1 {
                rest.find(until.as_bytes()[0] as char)
            } else {
                rest.find(until)
            };
            let skipped = &rest[..found.unwrap_or(rest.len())];
            if let [b'.', b'f', ..] = bytes[self.start..at] {
                self.lines.name_file(skipped);
            }
            at = length.min(at + skipped.len() + until.len());
        }
        self.end = at;
    }
}

/// How much of `rest` belongs to the `.loc` before it.
///
/// The directive has no terminator, so an instruction may follow on the same line. Its form is
/// `1 14 9`, perhaps followed by `, function_name $L__info_string0 + 4, inlined_at 1 20 5`.
fn location_length(rest: &[u8]) -> usize {
    let (mut at, mut label_is_next) = (0, false);
    while at < rest.len() {
        match rest[at] {
            b' ' | b'\t' | b',' | b'+' | b'0'..=b'9' => at += 1,
            _ => {
                let mut end = at;
                while end < rest.len()
                    && matches!(rest[end], b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'$' | b'.')
                {
                    end += 1;
                }
                match &rest[at..end] {
                    [] => break,
                    _ if label_is_next => label_is_next = false,
                    b"function_name" => label_is_next = true,
                    b"inlined_at" => {}
                    _ => break,
                }
                at = end;
            }
        }
    }
    at
}

pub fn is_name(lead: u8) -> bool {
    matches!(lead, b'%' | b'a'..=b'z' | b'A'..=b'Z' | b'_' | b'$')
}

/// The value of a decimal or hexadecimal integer.
pub fn integer(token: &str) -> Option<i64> {
    let digits = token.strip_suffix('U').unwrap_or(token);
    let value = match digits.as_bytes() {
        [b'0', b'x' | b'X', ..] => u64::from_str_radix(&digits[2..], 16),
        [b'0', _, ..] => return None,
        _ => digits.parse(),
    };
    value.ok().map(u64::cast_signed)
}
