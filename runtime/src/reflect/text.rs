//! Builds an error message in a `const fn`, which has no `format!`.

const CAPACITY: usize = 2048;
const ELLIPSIS: &str = "...";

pub struct Text {
    bytes: [u8; CAPACITY],
    len: usize,
    is_full: bool,
}

impl Text {
    pub const EMPTY: Self = Self {
        bytes: [0; CAPACITY],
        len: 0,
        is_full: false,
    };

    /// Appends `pieces`. The first piece that does not fit ends the text with an ellipsis.
    pub const fn add(&mut self, pieces: &[&str]) {
        each!(piece in pieces => {
            if self.is_full {
                return;
            }
            self.is_full = self.len + piece.len() + ELLIPSIS.len() > CAPACITY;
            let piece = if self.is_full { ELLIPSIS } else { *piece };
            each!(byte in piece.as_bytes() => {
                self.bytes[self.len] = *byte;
                self.len += 1;
            });
        });
    }

    pub const fn as_str(&self) -> &str {
        match str::from_utf8(self.bytes.split_at(self.len).0) {
            Ok(text) => text,
            Err(_) => unreachable!(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_text_is_cut_between_pieces() {
        let mut text = Text::EMPTY;
        text.add(&["é"; CAPACITY]);
        text.add(&["x"]);
        assert_eq!(text.as_str(), "é".repeat(1022) + "...");
    }
}
