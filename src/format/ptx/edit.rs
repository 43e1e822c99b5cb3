//! The changes that generated PTX needs before it is assembled.

use super::Version;
use super::tokens::TopLevel;
use bytes::Bytes;
use memchr::memmem;
use std::ops::Range;

fn version_range(text: &[u8]) -> Option<(Version, Range<usize>)> {
    let mut tokens = TopLevel::new(text);
    tokens.next().filter(|first| *first == ".version")?;
    let range = tokens.next_range()?;
    let (major, minor) = str::from_utf8(&text[range.clone()]).ok()?.split_once('.')?;
    Some(((major.parse().ok()?, minor.parse().ok()?), range))
}

/// Lowers the version of generated PTX to what the assembler reads. A compiler stamps its own
/// version whatever the code uses, and the assembler still refuses an instruction that is too new.
pub fn limit_version(text: Bytes, (major, minor): Version) -> Bytes {
    match version_range(&text) {
        Some((version, range)) if version > (major, minor) => {
            [&text[..range.start], format!("{major}.{minor}").as_bytes(), &text[range.end..]]
                .concat()
                .into()
        }
        _ => text,
    }
}

/// Respells `neg.s16` and `abs.s16`. ptxas 12.9 and 13.0 leave their result in 32 bits, so that
/// -32768 becomes 32768 where it must wrap.
pub fn wrap_short_negations(text: Bytes) -> Bytes {
    let (mut result, mut copied) = (Vec::new(), 0);
    for start in memmem::find_iter(&text, b".s16").filter_map(|at| at.checked_sub("neg".len())) {
        if let Some((length, respelled)) = respell(&text, start) {
            result.extend([&text[copied..start], respelled.as_bytes()].concat());
            copied = start + length;
        }
    }
    if copied == 0 { text } else { [&result, &text[copied..]].concat().into() }
}

/// The length of the statement at `start`, and what replaces it.
fn respell(text: &[u8], start: usize) -> Option<(usize, String)> {
    let (before, rest) = text.split_at(start);
    let previous = before.iter().rfind(|byte| !b" \t".contains(byte))?;
    if !b"\n;{".contains(previous) || !(rest.starts_with(b"neg") || rest.starts_with(b"abs")) {
        return None;
    }
    let statement = str::from_utf8(&rest[..memchr::memchr2(b';', b'\n', rest)?]).ok()?;
    let words: Vec<&str> =
        statement.split([' ', '\t', ',']).filter(|word| !word.is_empty()).collect();
    let respelled = match words[..] {
        _ if rest[statement.len()] != b';' => return None,
        ["neg.s16", to, from] => format!("mul.lo.s16 {to}, {from}, -1;"),
        ["abs.s16", to, from] => format!(
            "{{ .reg .s16 %negated; mul.lo.s16 %negated, {from}, -1; max.s16 {to}, {from}, %negated; }}"
        ),
        _ => return None,
    };
    Some((statement.len() + 1, respelled))
}
