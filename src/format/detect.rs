//! Tells formats apart by their bytes.

use super::{Format, archive, bundle, fatbin};
use bytes::Bytes;

const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

pub fn is_bitcode(bytes: &[u8]) -> bool {
    bytes.starts_with(b"BC\xc0\xde") || bytes.starts_with(b"\xde\xc0\x17\x0b")
}

pub fn format(bytes: &[u8]) -> Option<Format> {
    let starts = |magic: &[u8]| bytes.starts_with(magic);
    Some(match bytes {
        _ if is_bitcode(bytes) => Format::LlvmIr,
        _ if starts(fatbin::MAGIC) => Format::Fatbin,
        _ if starts(fatbin::LTO_IR_MAGIC) => Format::LtoIr,
        _ if starts(bundle::MAGIC) || starts(bundle::COMPRESSED_MAGIC) => Format::Bundle,
        _ if starts(b"!<arch>\n") && archive::holds_bitcode(bytes) => Format::IrArchive,
        _ if starts(b"!<arch>\n") => Format::Archive,
        // The ELF header's type and machine.
        _ if starts(b"\x7fELF") => match bytes.get(16..20) {
            Some([_, _, 190, 0]) => Format::Cubin,
            Some([1, 0, 224, 0]) => Format::AmdObject,
            Some([_, _, 224, 0]) => Format::Hsaco,
            _ => Format::HostObject,
        },
        // PE, and COFF for x86-64 and Arm64.
        [b'M', b'Z', ..] | [0x64, 0x86 | 0xaa, ..] => Format::HostObject,
        _ => return text_format(bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(bytes)),
    })
}

fn text_format(text: &[u8]) -> Option<Format> {
    const IR_STARTS: [&[u8]; 9] = [
        b"target ",
        b"source_filename",
        b"define ",
        b"declare ",
        b"module asm",
        b";",
        b"@",
        b"%",
        b"!",
    ];
    let mut lines =
        text.split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii).filter(|line| !line.is_empty());
    let first = lines.clone().next()?;
    if IR_STARTS.iter().any(|start| first.starts_with(start)) {
        return Some(Format::LlvmIr);
    }
    lines.any(|line| line.starts_with(b".version")).then_some(Format::Ptx)
}

/// Text as an editor on Unix would save it.
pub fn clean_text(text: Bytes) -> Bytes {
    let mut body = text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&text);
    while let [rest @ .., 0] = body {
        body = rest;
    }
    if !body.contains(&b'\r') {
        return text.slice_ref(body);
    }
    let line_end = |index: usize| body[index] == b'\r' && body.get(index + 1) == Some(&b'\n');
    let unix = |index: usize| if body[index] == b'\r' { b'\n' } else { body[index] };
    (0..body.len()).filter(|index| !line_end(*index)).map(unix).collect()
}

/// The format of bytes that can be compiled, or why they cannot.
pub fn usable(format: Option<Format>, bytes: &[u8]) -> Result<Format, &'static str> {
    let text =
        matches!(format, None | Some(Format::LlvmIr | Format::Ptx | Format::Cuda | Format::Hip))
            && !is_bitcode(bytes);
    let content = bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(bytes);
    match bytes {
        _ if content.trim_ascii().is_empty() => Err("the input is empty"),
        [0xff, 0xfe, ..]
        | [0xfe, 0xff, ..]
        | [1..=127, 0, 1..=127, 0, ..]
        | [0, 1..=127, 0, 1..=127, ..]
            if text =>
        {
            Err("the text is UTF-16; save it as UTF-8")
        }
        // The vendors' tools stop reading at a NUL, and would drop the rest without a word.
        _ if text && format.is_some() && bytes.contains(&0) => Err("the text has a NUL byte in it"),
        _ => format.ok_or(
            "this is not LLVM IR, PTX or a GPU binary. C++ must be named: use the extension \
             .cu or .hip, or `Source::cuda` or `Source::hip`",
        ),
    }
}
