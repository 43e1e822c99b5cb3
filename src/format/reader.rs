//! A cursor over little-endian binary data that reports truncation.

use super::{Format, damaged};
use crate::Result;

#[derive(Clone)]
pub struct Reader<'a> {
    format: Format,
    pub rest: &'a [u8],
}

impl<'a> Reader<'a> {
    pub fn new(format: Format, bytes: &'a [u8]) -> Self {
        Self { format, rest: bytes }
    }

    pub fn take(&mut self, count: u64) -> Result<&'a [u8]> {
        let left = self.rest.len();
        let parts = usize::try_from(count).ok().and_then(|count| self.rest.split_at_checked(count));
        let (taken, rest) = parts.ok_or_else(|| {
            damaged(
                self.format,
                format_args!("it is truncated: {count} bytes are needed where {left} are left"),
            )
        })?;
        self.rest = rest;
        Ok(taken)
    }

    /// An unsigned integer of up to 8 bytes.
    pub fn uint(&mut self, width: u64) -> Result<u64> {
        Ok(self.take(width)?.iter().rev().fold(0, |value, byte| value << 8 | u64::from(*byte)))
    }

    pub fn u32(&mut self) -> Result<u32> {
        Ok(self.uint(4)? as u32)
    }

    /// Skips the zeros that a linker puts between joined files, and says whether more follows.
    pub fn skip_padding(&mut self) -> bool {
        let zeros = self.rest.iter().take_while(|byte| **byte == 0).count();
        self.rest = &self.rest[zeros..];
        !self.rest.is_empty()
    }
}
