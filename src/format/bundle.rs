//! Clang's offload bundles, as its "Clang Offload Bundler" page describes them.

use super::compression::{Expander, Method};
use super::reader::Reader;
use super::{Entry, Format, damaged, detect};
use crate::{Compression, Error, Result, Target, limits};
use bytes::Bytes;
use md5::{Digest, Md5};
use std::io::Write;

pub const MAGIC: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
pub const COMPRESSED_MAGIC: &[u8] = b"CCOB";

const HOST_ID: &str = "host-x86_64-unknown-linux-gnu-";

/// The device images of one or more joined bundles.
pub fn read(bytes: &Bytes) -> Result<Vec<Entry>> {
    let mut file = Reader::new(Format::Bundle, bytes);
    let mut expander = Expander::new(Format::Bundle);
    let mut entries = Vec::new();
    while file.skip_padding() {
        if file.rest.starts_with(COMPRESSED_MAGIC) {
            read_plain(&expand(&mut file, &mut expander)?, &mut entries)?;
        } else {
            let size = read_plain(&bytes.slice_ref(file.rest), &mut entries)?;
            file.take(size)?;
        }
    }
    Ok(entries)
}

/// Reads the bundle at the start of `bytes`, and returns its size.
fn read_plain(bytes: &Bytes, entries: &mut Vec<Entry>) -> Result<u64> {
    let mut header = Reader::new(Format::Bundle, bytes);
    if header.take(MAGIC.len() as u64)? != MAGIC {
        return Err(damaged(Format::Bundle, "it has data that is not a bundle"));
    }
    let count = header.uint(8)?;
    limits::check(count.saturating_add(entries.len() as u64), limits::ENTRIES, "bundle entries")?;
    let mut end = 0;
    for _ in 0..count {
        let (offset, size, id_size) = (header.uint(8)?, header.uint(8)?, header.uint(8)?);
        let id = String::from_utf8_lossy(header.take(id_size)?);
        let mut body = Reader::new(Format::Bundle, bytes);
        body.take(offset)?;
        let image = body.take(size)?;
        end = end.max(offset + size);
        if let Some(target) = device_target(&id)? {
            let format = detect::format(image).unwrap_or(Format::Hsaco);
            entries.push(Entry { target, format, bytes: bytes.slice_ref(image) });
        }
    }
    Ok(end.max((bytes.len() - header.rest.len()) as u64))
}

/// An ID is a kind, a triple and a target ID. Older ones leave out the triple's empty fourth part.
fn device_target(id: &str) -> Result<Option<Target>> {
    match id.split_once("-amdgcn-amd-amdhsa-") {
        Some((_kind, rest)) => match rest.find("gfx").map(|start| rest[start..].parse()) {
            Some(Ok(target)) => Ok(Some(target)),
            _ => Err(damaged(Format::Bundle, format_args!("the entry `{id}` names no AMD target"))),
        },
        None => Ok(None),
    }
}

fn expand(file: &mut Reader<'_>, expander: &mut Expander) -> Result<Bytes> {
    let mut header = file.clone();
    let (_magic, version, method) = (header.take(4)?, header.uint(2)?, header.uint(2)?);
    let (total, size) = match version {
        1 => (None, header.uint(4)?),
        2 => (Some(header.uint(4)?), header.uint(4)?),
        3 => (Some(header.uint(8)?), header.uint(8)?),
        _ => {
            return Err(Error::unsupported(format!(
                "the bundle is compressed in version {version}, and gpujit reads 1 to 3"
            )));
        }
    };
    let method = match method {
        0 => Method::Zlib,
        1 => Method::Zstd,
        _ => {
            return Err(damaged(
                Format::Bundle,
                format_args!("{method} is not a compression method"),
            ));
        }
    };
    let hash = header.take(8)?;
    if let Some(total) = total {
        file.clone().take(total)?;
    }
    // Version 1 states no total size: the end of the stream tells.
    let bundle = expander.expand(method, &mut header.rest, size)?;
    *file = header;
    if Md5::digest(&bundle)[..8] != *hash {
        return Err(damaged(Format::Bundle, "its checksum is wrong"));
    }
    Ok(bundle)
}

/// A bundle of an empty host entry and these images.
pub fn write(images: &[(&Target, &[u8])], alignment: usize) -> Vec<u8> {
    let devices =
        images.iter().map(|(target, bytes)| (format!("hipv4-amdgcn-amd-amdhsa--{target}"), *bytes));
    let entries: Vec<(String, &[u8])> =
        [(HOST_ID.to_owned(), &[][..])].into_iter().chain(devices).collect();
    let header_size = MAGIC.len() + 8 + entries.iter().map(|(id, _)| 24 + id.len()).sum::<usize>();

    let mut bundle = [MAGIC, &(entries.len() as u64).to_le_bytes()].concat();
    let mut end = header_size;
    for (id, bytes) in &entries {
        let offset = end.next_multiple_of(alignment);
        end = offset + bytes.len();
        bundle.extend(
            [offset, bytes.len(), id.len()]
                .into_iter()
                .flat_map(|number| (number as u64).to_le_bytes()),
        );
        bundle.extend(id.as_bytes());
    }
    bundle.reserve(end - header_size);
    for (_, bytes) in &entries {
        bundle.resize(bundle.len().next_multiple_of(alignment), 0);
        bundle.extend(*bytes);
    }
    bundle
}

/// Compresses in version 2, which ROCm 6 reads too.
pub fn compress(bundle: &[u8], compression: Compression) -> Result<Vec<u8>> {
    let (method, compressed): (u16, _) = match compression {
        Compression::Zlib => {
            let mut encoder =
                flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::default());
            (0, encoder.write_all(bundle).and_then(|()| encoder.finish()))
        }
        Compression::Zstd => (1, zstd::bulk::compress(bundle, zstd::DEFAULT_COMPRESSION_LEVEL)),
    };
    let compressed =
        compressed.map_err(|error| Error::crash(format!("compression failed: {error}")))?;
    let field = |size: usize| {
        u32::try_from(size)
            .map(u32::to_le_bytes)
            .map_err(|_| Error::limit("a compressed bundle holds less than 4 GiB"))
    };
    let (total, size) = (field(24 + compressed.len())?, field(bundle.len())?);
    Ok([
        COMPRESSED_MAGIC,
        &2_u16.to_le_bytes(),
        &method.to_le_bytes(),
        &total,
        &size,
        &Md5::digest(bundle)[..8],
        &compressed,
    ]
    .concat())
}
