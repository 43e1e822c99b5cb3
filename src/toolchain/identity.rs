//! Tells one tool's file from another. The version that a tool reports does not.

use std::fs::{self, File, Metadata};
use std::path::Path;

#[derive(Clone, Copy)]
pub enum Identity {
    /// By the file system's record of the file. This is instant, and holds on one machine.
    Record,
    /// By the contents. This takes about a tenth of a second for a toolkit, and holds anywhere.
    Contents,
}

impl Identity {
    pub fn of(self, path: &Path) -> String {
        let identity = match self {
            Self::Record => fs::metadata(path).map(|record| {
                format!(
                    "{}:{}:{:?}:{}",
                    path.display(),
                    record.len(),
                    record.modified().ok(),
                    inode(&record)
                )
            }),
            Self::Contents => File::open(path).and_then(|file| {
                Ok(blake3::Hasher::new().update_reader(file)?.finalize().to_string())
            }),
        };
        identity.unwrap_or_else(|error| format!("{}: {error}", path.display()))
    }
}

/// A copy can keep a file's size and modification time, but not its change time.
#[cfg(unix)]
fn inode(record: &Metadata) -> String {
    use std::os::unix::fs::MetadataExt;
    format!("{}:{}.{}", record.ino(), record.ctime(), record.ctime_nsec())
}

#[cfg(not(unix))]
fn inode(record: &Metadata) -> String {
    format!("{:?}", record.created().ok())
}
