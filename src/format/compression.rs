//! Decompression within the size limit.

use super::{Format, damaged};
use crate::{Result, limits};
use bytes::Bytes;
use std::io::{self, Read};

#[derive(Clone, Copy)]
pub enum Method {
    Zlib,
    Zstd,
    Lz4,
}

/// Expands the compressed parts of one file, and counts their sizes together.
pub struct Expander {
    format: Format,
    total: u64,
}

impl Expander {
    pub fn new(format: Format) -> Self {
        Self { format, total: 0 }
    }

    /// Expands the stream at the start of `input` to exactly `size` bytes, and steps over it.
    pub fn expand(&mut self, method: Method, input: &mut &[u8], size: u64) -> Result<Bytes> {
        self.total = self.total.saturating_add(size);
        limits::check(self.total, limits::EXPANDED_BYTES, "decompressed bytes")?;
        // `size` is only a claim, so the buffer grows with what really comes out.
        let bounded = |stream: &mut dyn Read| {
            let mut bytes = Vec::new();
            stream.take(size + 1).read_to_end(&mut bytes).map(|_| bytes)
        };
        let expanded = match method {
            Method::Zlib => bounded(&mut flate2::bufread::ZlibDecoder::new(input)),
            Method::Zstd => zstd::Decoder::with_buffer(input).and_then(|mut decoder| {
                // clang's long-range mode uses windows past zstd's default limit.
                decoder.window_log_max(31)?;
                bounded(&mut decoder.single_frame())
            }),
            // An LZ4 block expands by a factor of 255 at most.
            Method::Lz4 => {
                let capacity = (size as usize).min(input.len().saturating_mul(255));
                lz4_flex::block::decompress(std::mem::take(input), capacity)
                    .map_err(io::Error::other)
            }
        };
        match expanded {
            Ok(bytes) if bytes.len() as u64 == size => Ok(bytes.into()),
            Ok(_) => Err(damaged(
                self.format,
                format_args!("it does not expand to the {size} bytes that it states"),
            )),
            Err(error) => Err(damaged(self.format, format_args!("decompression failed: {error}"))),
        }
    }
}
