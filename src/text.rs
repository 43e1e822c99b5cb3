//! What the readers of PTX, C++ and IR attributes have in common.

/// The length of `text` up to and with the first `end` after `skip` bytes, or else all of it.
pub fn length_through(text: &[u8], skip: usize, end: &[u8]) -> usize {
    memchr::memmem::find(&text[skip..], end).map_or(text.len(), |at| skip + at + end.len())
}

/// An integer as C writes it: decimal, or with `0x`, `0b` or `0` before it.
pub fn integer(text: &str) -> Option<u64> {
    let (digits, radix) = match text.as_bytes() {
        [b'0', b'x' | b'X', ..] => (&text[2..], 16),
        [b'0', b'b' | b'B', ..] => (&text[2..], 2),
        [b'0', ..] => (text, 8),
        _ => (text, 10),
    };
    u64::from_str_radix(digits, radix).ok()
}
