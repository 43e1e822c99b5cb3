//! `ar` archives: static libraries and Rust's `.rlib` files.

use super::{Format, damaged, detect};
use crate::Result;
use bytes::Bytes;
use object::read::archive::ArchiveFile;

/// Each member's name and contents.
pub fn members(bytes: &Bytes) -> Result<Vec<(String, Bytes)>> {
    let read = || -> object::Result<_> {
        let members = ArchiveFile::parse(&**bytes)?.members().map(|member| {
            let member = member?;
            Ok((
                String::from_utf8_lossy(member.name()).into_owned(),
                bytes.slice_ref(member.data(&**bytes)?),
            ))
        });
        members.collect()
    };
    read().map_err(|error| damaged(Format::Archive, error))
}

pub fn holds_bitcode(bytes: &[u8]) -> bool {
    ArchiveFile::parse(bytes).is_ok_and(|archive| {
        // A crate of macros or generics has metadata and no code.
        let mut members = archive.members().map_while(Result::ok);
        members.any(|member| {
            member.name() == b"lib.rmeta" || member.data(bytes).is_ok_and(detect::is_bitcode)
        })
    })
}
