//! The changes that PTX needs before it is assembled.

use super::Version;
use super::tokens::TopLevel;
use crate::Options;
use crate::text::integer;
use bytes::Bytes;
use memchr::memmem;
use std::ops::Range;

/// Keeps the search for a statement's end from taking quadratic time.
const LONGEST_OPERANDS: usize = 1024;

/// A stretch of the text, and what replaces it. None moves a line, so messages keep their places.
type Edit = (Range<usize>, String);

fn apply(text: Bytes, mut edits: Vec<Edit>) -> Bytes {
    if edits.is_empty() {
        return text;
    }
    edits.sort_by_key(|(range, _)| (range.start, range.end));
    let (mut result, mut copied) = (Vec::with_capacity(text.len()), 0);
    for (range, replacement) in edits {
        result.extend_from_slice(&text[copied..range.start]);
        result.extend_from_slice(replacement.as_bytes());
        copied = range.end;
    }
    result.extend_from_slice(&text[copied..]);
    result.into()
}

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
            apply(text, vec![(range, format!("{major}.{minor}"))])
        }
        _ => text,
    }
}

/// Writes into the text what an assembler would get wrong by itself. Doing so twice changes nothing.
pub fn amend(text: Bytes, options: &Options) -> Bytes {
    let mut edits = short_negations(&text);
    if options.limits_kernels() {
        edits.extend(kernel_limits(&text, options));
    }
    apply(text, edits)
}

pub fn has_short_negations(text: &[u8]) -> bool {
    !short_negations(text).is_empty()
}

/// Respells `neg.s16` and `abs.s16`. ptxas 12.9 and 13.0 leave their result in 32 bits, so that
/// -32768 becomes 32768 where it must wrap.
fn short_negations(text: &[u8]) -> Vec<Edit> {
    let respell = |suffix: usize| {
        let (start, operands) = (suffix.checked_sub("neg".len())?, suffix + ".s16".len());
        let (opcode, more) = match &text[start..suffix] {
            b"neg" => ("mul.lo", ", -1"),
            b"abs" => ("sad", ", 0, 0"),
            _ => return None,
        };
        let mut rest = text[operands..].iter().take(LONGEST_OPERANDS);
        let end = operands + rest.position(|byte| b";\n/{}".contains(byte))?;
        let is_statement = b" \t\n;:{}/".contains(text[..start].last()?)
            && text[operands].is_ascii_whitespace()
            && text[end] == b';';
        is_statement.then(|| [(start..suffix, opcode.to_owned()), (end..end, more.to_owned())])
    };
    memmem::find_iter(text, b".s16").filter_map(respell).flatten().collect()
}

/// States the register cap and the launch bounds on each kernel. ptxas ignores its flag for the
/// cap where a kernel has bounds, and its flags for bounds where there is a cap.
fn kernel_limits(text: &[u8], options: &Options) -> Vec<Edit> {
    let mut reader = TopLevel::new(text);
    let tokens: Vec<_> = std::iter::from_fn(|| reader.next_range()).collect();
    let word = |range: &Range<usize>| str::from_utf8(&text[range.clone()]).unwrap_or_default();
    let mut edits = Vec::new();
    for statement in tokens.split_inclusive(|token| matches!(word(token), ";" | "}")) {
        let after = |directive| {
            statement.windows(2).find(|pair| word(&pair[0]) == directive).map(|pair| &pair[1])
        };
        let [.., last, body] = statement else { continue };
        if after(".entry").is_none() || word(body) != "}" {
            continue;
        }
        let mut add = |directive: &str, value: u32| {
            edits.push((last.end..last.end, format!(" {directive} {value}")));
        };
        if let Some(bounds) =
            options.launch_bounds.filter(|_| after(".maxntid").or(after(".reqntid")).is_none())
        {
            add(".maxntid", bounds.max_threads);
            if let (Some(blocks), None) = (bounds.min_blocks, after(".minnctapersm")) {
                add(".minnctapersm", blocks);
            }
        }
        match (options.max_registers, after(".maxnreg")) {
            (Some(cap), None) => add(".maxnreg", cap),
            (Some(cap), Some(own))
                if integer(word(own).trim_end_matches('U')).is_some_and(|own| own > cap.into()) =>
            {
                edits.push((own.clone(), cap.to_string()));
            }
            _ => {}
        }
    }
    edits
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::LaunchBounds;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    const SOUP: &str =
        r"((\.entry k|\.maxnreg|\.maxntid|neg\.s16|abs\.s16|64|0x8|\{ ; \}|//|[;{}é])[ \n]?){0,12}";

    proptest! {
        #![proptest_config(ProptestConfig { cases: 20_000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn any_text_keeps_its_lines_and_is_amended_once(text in SOUP) {
            let launch_bounds = Some(LaunchBounds { max_threads: 96, min_blocks: Some(2) });
            let options = Options { max_registers: Some(40), launch_bounds, ..Options::default() };
            let amended = amend(text.clone().into(), &options);
            prop_assert_eq!(memchr::memchr_iter(b'\n', &amended).count(), text.matches('\n').count());
            prop_assert_eq!(amend(amended.clone(), &options), amended);
        }
    }
}
