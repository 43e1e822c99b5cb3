//! What the scanners of PTX and C++ have in common.

/// The length of `text` up to and with the first `end` after `skip` bytes, or else all of it.
pub fn length_through(text: &[u8], skip: usize, end: &[u8]) -> usize {
    memchr::memmem::find(&text[skip..], end).map_or(text.len(), |at| skip + at + end.len())
}
