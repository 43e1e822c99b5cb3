//! Finds the places where C++ names a header.

use crate::text::length_through;
use std::ops::Range;

/// A header's name in a directive or in `__has_include`, with its quotes or brackets.
pub struct Mention {
    pub range: Range<usize>,
    /// Whether the search starts after the folder of the header that mentions it.
    pub next: bool,
}

/// Every mention of a header outside comments and strings, whatever `#if` says, and whether a
/// macro stands in place of one's name.
pub fn mentions(text: &[u8]) -> (Vec<Mention>, bool) {
    let in_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    let (mut found, mut computed, mut position) = (Vec::new(), false, 0);
    // `expected` is set when a header's name comes next.
    let (mut after_hash, mut line_start, mut expected) = (false, true, None);
    while let Some(rest @ [first, ..]) = text.get(position..) {
        let line = || rest.iter().position(|byte| *byte == b'\n').unwrap_or(rest.len());
        let length = match rest {
            [b'\\', b'\n', ..] => 2,
            [b' ' | b'\t', ..] => 1,
            [b'/', b'*', ..] => length_through(rest, 2, b"*/"),
            [b'/', b'/', ..] => line(),
            [b'(', ..] if expected.is_some() => 1,
            _ => {
                let closing = if *first == b'<' { b'>' } else { b'"' };
                let name_end = || {
                    rest[..line()].iter().skip(1).position(|byte| *byte == closing).map(|at| at + 2)
                };
                let word = &rest[..rest.iter().take_while(|byte| in_word(byte)).count()];
                let length = match (expected.take(), first) {
                    (Some(next), b'<' | b'"') => name_end()
                        .inspect(|end| {
                            found.push(Mention { range: position..position + end, next })
                        })
                        .unwrap_or(1),
                    (Some(_), _) => {
                        computed |= !word.is_empty();
                        word.len().max(1)
                    }
                    (None, b'"' | b'\'') => literal_length(rest),
                    _ if word.ends_with(b"R")
                        && word.len() <= 3
                        && rest.get(word.len()) == Some(&b'"') =>
                    {
                        let tag: Vec<u8> = rest[word.len() + 1..]
                            .iter()
                            .copied()
                            .take_while(|byte| *byte != b'(')
                            .take(16)
                            .collect();
                        length_through(rest, word.len() + 1, &[b")", &tag[..], b"\""].concat())
                    }
                    _ => word.len().max(1),
                };
                expected = match word {
                    b"include" | b"include_next" if after_hash => Some(word.ends_with(b"_next")),
                    b"__has_include" | b"__has_include_next"
                        if rest[word.len()..].trim_ascii_start().starts_with(b"(") =>
                    {
                        Some(word.ends_with(b"_next"))
                    }
                    _ => None,
                };
                (after_hash, line_start) = (line_start && *first == b'#', *first == b'\n');
                length
            }
        };
        position += length;
    }
    (found, computed)
}

/// The length of a string or character literal. One that does not end stops at its line's end.
fn literal_length(text: &[u8]) -> usize {
    let mut index = 1;
    while let Some(&byte) = text.get(index) {
        match byte {
            b'\\' => index += 2,
            b'\n' => return index,
            _ if byte == text[0] => return index + 1,
            _ => index += 1,
        }
    }
    text.len()
}
