//! Sizes past which input is refused. `docs/safety.md` lists them.

use crate::{Error, Result};

/// The bytes of one source or module file.
pub const INPUT_BYTES: u64 = 4 << 30;
/// The bytes that the compressed parts of one file may expand to.
pub const EXPANDED_BYTES: u64 = 4 << 30;
/// The images in one bundle or fatbin file, and the headers that one source reaches.
pub const ENTRIES: u64 = 1 << 16;
/// How deep brackets may nest in IR text.
#[cfg(feature = "llvm")]
pub const NESTING: u64 = 4096;

pub fn check(amount: u64, limit: u64, what: &str) -> Result<()> {
    if amount > limit {
        return Err(Error::limit(format!("{amount} {what} is more than the limit of {limit}")));
    }
    Ok(())
}
