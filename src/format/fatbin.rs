//! Reads NVIDIA's fatbins. nvFatbin writes them.
//!
//! The layout is not documented. The tests compare with files from nvcc and nvFatbin.

use super::compression::{Expander, Method};
use super::reader::Reader;
use super::{Entry, Format, damaged, detect};
use crate::target::{Features, Sm};
use crate::{Result, Target, limits};
use bytes::Bytes;

pub const MAGIC: &[u8] = b"\x50\xed\x55\xba";
pub const LTO_IR_MAGIC: &[u8] = b"\xed\x43\x4e\x7f";

const LZ4: u64 = 0x2000;
const ZSTD: u64 = 0x8000;
const SPECIFIC: u64 = 0x10_0000;
const FAMILY: u64 = 0x20_0000;

/// The images of one or more joined fatbins.
pub fn read(bytes: &Bytes) -> Result<Vec<Entry>> {
    let mut file = Reader::new(Format::Fatbin, bytes);
    let mut expander = Expander::new(Format::Fatbin);
    let mut entries = Vec::new();
    while file.skip_padding() {
        let mut header = file.clone();
        if header.take(4)? != MAGIC {
            return Err(damaged(Format::Fatbin, "other data follows it"));
        }
        let (_version, header_size, size) = (header.uint(2)?, header.uint(2)?, header.uint(8)?);
        file.take(header_size.max(16))?;
        let mut body = Reader::new(Format::Fatbin, file.take(size)?);
        while !body.rest.is_empty() {
            entries.extend(entry(&mut body, bytes, &mut expander)?);
            limits::check(entries.len() as u64, limits::ENTRIES, "images")?;
        }
    }
    Ok(entries)
}

fn entry(body: &mut Reader<'_>, file: &Bytes, expander: &mut Expander) -> Result<Option<Entry>> {
    let (start, mut header) = (body.rest, body.clone());
    let (kind, _version, header_size, size) =
        (header.uint(2)?, header.uint(2)?, header.uint(4)?, header.uint(8)?);
    let (compressed_size, _, version, _) =
        (header.uint(4)?, header.take(8)?, header.u32()?, header.take(8)?);
    let (flags, _, expanded_size) = (header.uint(8)?, header.take(8)?, header.uint(8)?);
    body.take(header_size.max(64))?;
    let payload = body.take(size)?;

    let format = match kind {
        1 => Format::Ptx,
        2 => Format::Cubin,
        // Only nvJitLink can unpack LTO-IR, so such an entry stays in a fatbin of its own.
        8 => Format::LtoIr,
        _ => return Ok(None),
    };
    let method =
        [(LZ4, Method::Lz4), (ZSTD, Method::Zstd)].into_iter().find(|(flag, _)| flags & flag != 0);
    let bytes = match method {
        _ if format == Format::LtoIr => alone(&start[..start.len() - body.rest.len()]),
        Some((_, method)) => {
            let mut compressed = Reader::new(Format::Fatbin, payload).take(compressed_size)?;
            expander.expand(method, &mut compressed, expanded_size)?
        }
        None => file.slice_ref(payload),
    };
    let features = match flags {
        _ if flags & SPECIFIC != 0 => Features::Specific,
        _ if flags & FAMILY != 0 => Features::Family,
        _ => Features::Baseline,
    };
    let target = Sm { version, features, ptx_only: format == Format::Ptx }.into();
    let bytes = if format == Format::Ptx { detect::clean_text(bytes) } else { bytes };
    Ok(Some(Entry { target, format, bytes }))
}

fn alone(entry: &[u8]) -> Bytes {
    [MAGIC, &[1, 0, 16, 0], &(entry.len() as u64).to_le_bytes(), entry].concat().into()
}

/// The header points to a list of tagged numbers. The first is the architecture times ten.
pub fn lto_ir_target(bytes: &[u8]) -> Option<Target> {
    let number_at = |offset: usize| Some(u16::from_le_bytes(*bytes.get(offset..)?.first_chunk()?));
    let list = usize::from(number_at(12)?);
    let version = u32::from(number_at(list + 2).filter(|_| number_at(list) == Some(1))?) / 10;
    Some(Sm { version, features: Features::Baseline, ptx_only: false }.into())
}
