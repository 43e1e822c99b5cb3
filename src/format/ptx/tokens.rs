//! Cuts PTX into words and marks.

use crate::text::length_through;
use std::ops::Range;

/// The words and marks outside function bodies, initializers and comments.
pub struct TopLevel<'a> {
    text: &'a [u8],
    position: usize,
    depth: u32,
}

impl<'a> TopLevel<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        Self { text, position: 0, depth: 0 }
    }

    pub fn next_range(&mut self) -> Option<Range<usize>> {
        let in_word = |byte: &u8| byte.is_ascii_alphanumeric() || b"_$%".contains(byte);
        loop {
            let (start, rest) = (self.position, self.text.get(self.position..)?);
            let (length, is_token) = match rest {
                [] => return None,
                [b'/', b'/', ..] => (length_through(rest, 2, b"\n"), false),
                [b'/', b'*', ..] => (length_through(rest, 2, b"*/"), false),
                [b'"', ..] => (length_through(rest, 1, b"\""), false),
                [b'}', ..] => {
                    self.depth = self.depth.saturating_sub(1);
                    (1, true)
                }
                [b'{', ..] => {
                    self.depth += 1;
                    (1, false)
                }
                _ if self.depth > 0 => (
                    1 + rest[1..].iter().take_while(|byte| !b"{}/\"".contains(byte)).count(),
                    false,
                ),
                // One may stand between a kernel's parameters and its body, with its own semicolon.
                _ if rest.starts_with(b".pragma") => (length_through(rest, 0, b";"), false),
                [b'0'..=b'9', ..] => {
                    (rest.iter().take_while(|byte| in_word(byte) || **byte == b'.').count(), true)
                }
                [first, tail @ ..] if in_word(first) || *first == b'.' => {
                    (1 + tail.iter().take_while(|byte| in_word(byte)).count(), true)
                }
                [first, ..] => (1, !first.is_ascii_whitespace()),
            };
            self.position += length;
            if is_token && self.depth == 0 {
                return Some(start..self.position);
            }
        }
    }
}

impl<'a> Iterator for TopLevel<'a> {
    type Item = &'a str;

    fn next(&mut self) -> Option<&'a str> {
        self.next_range().map(|range| str::from_utf8(&self.text[range]).unwrap_or("?"))
    }
}
