//! Reading and writing whole files.

use crate::{Error, Result, limits};
use std::io::{Read, Write};
use std::path::Path;

/// Reads a file that is within the size limit.
pub fn read(path: &Path) -> Result<Vec<u8>> {
    let failed = |error| Error::io(path, error);
    let file = std::fs::File::open(path).map_err(failed)?;
    let size = file.metadata().map_err(failed)?.len();
    let within_limit = |size| {
        limits::check(size, limits::INPUT_BYTES, "bytes")
            .map_err(|error| error.in_source(&path.to_string_lossy()))
    };
    within_limit(size)?;
    // A pipe has no size, so the read is bounded too.
    let mut bytes = Vec::with_capacity(size as usize);
    file.take(limits::INPUT_BYTES + 1).read_to_end(&mut bytes).map_err(failed)?;
    within_limit(bytes.len() as u64)?;
    Ok(bytes)
}

/// Writes a file so that a failure leaves what was there.
pub fn write_whole(path: &Path, bytes: &[u8]) -> Result<()> {
    let write = || {
        // Renaming would replace a link, a device or a pipe instead of writing to it.
        let (path, existing) =
            (path.canonicalize().unwrap_or_else(|_| path.to_owned()), std::fs::metadata(path).ok());
        if existing.as_ref().is_some_and(|record| !record.is_file()) {
            return std::fs::write(&path, bytes);
        }
        let folder = std::path::absolute(&path)?.with_file_name("");
        // `make_in` gives the new file the usual permissions, where a temporary one is private.
        let mut draft =
            tempfile::Builder::new().make_in(folder, |path| std::fs::File::create_new(path))?;
        draft.write_all(bytes)?;
        existing.map(|record| draft.as_file().set_permissions(record.permissions())).transpose()?;
        draft.persist(&path).map(drop).map_err(|error| error.error)
    };
    write().map_err(|error| Error::io(path, error))
}
