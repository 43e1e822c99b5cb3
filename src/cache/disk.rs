//! The tier on disk: one file an entry, in a folder that many processes use at once.
//!
//! An entry is written under another name and renamed, so it appears whole. Its modification time
//! is its last use. A ledger file holds an upper bound of the size, so that a write needs no scan.

use super::entry::{Key, Seal};
use crate::{Error, Result};
use bytes::Bytes;
use std::fs::{self, DirBuilder, File};
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

/// The folder that the user names may be shared, so the entries go in one of our own.
const FOLDER: &str = "entries";
const LEDGER: &str = "size.gpujit-ledger";
const ENTRY_ENDING: &str = ".gpujit-entry";
const DRAFT_ENDING: &str = ".gpujit-draft";
const LOCK_ATTEMPTS: u32 = 200;

pub struct Disk {
    folder: PathBuf,
    limit: u64,
    seal: Seal,
}

/// What the cache holds on disk.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CacheStats {
    /// Where the entries are.
    pub folder: PathBuf,
    /// How many there are.
    pub entries: usize,
    /// Their size in all.
    pub bytes: u64,
    /// The size past which the least recently used go.
    pub limit: u64,
}

struct OwnFile {
    used: SystemTime,
    size: u64,
    path: PathBuf,
}

impl Disk {
    pub fn new(root: &Path, limit: u64) -> Self {
        let root = std::path::absolute(root).unwrap_or_else(|_| root.to_owned());
        Self { folder: root.join(FOLDER), limit, seal: Seal::new(b"") }
    }

    fn path(&self, key: &Key) -> PathBuf {
        self.folder.join(format!("{key}{ENTRY_ENDING}"))
    }

    pub fn get(&self, key: &Key) -> Option<Bytes> {
        self.check_private().ok()?;
        let (mut file, mut entry) = (File::open(self.path(key)).ok()?, Vec::new());
        file.read_to_end(&mut entry).ok()?;
        drop(file.set_modified(SystemTime::now()));
        self.seal.unwrap(key, entry)
    }

    pub fn put(&self, key: &Key, payload: &[u8]) {
        let entry = self.seal.wrap(key, payload);
        let write = || -> io::Result<()> {
            self.create()?;
            let mut draft = tempfile::Builder::new()
                .prefix("")
                .suffix(DRAFT_ENDING)
                .tempfile_in(&self.folder)?;
            // The ledger comes before the bytes, so that a writer that is killed leaves it too high.
            self.reserve(entry.len() as u64, draft.path())?;
            draft.write_all(&entry)?;
            // The kernel's own clock is too coarse to order uses.
            draft.as_file().set_modified(SystemTime::now())?;
            draft.persist(self.path(key))?;
            Ok(())
        };
        if entry.len() as u64 <= self.limit {
            write()
                .unwrap_or_else(|error| tracing::debug!(%error, "a cache entry was not written"));
        }
    }

    fn create(&self) -> io::Result<()> {
        let mut builder = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(&self.folder)?;
        self.check_private()
    }

    /// Entries are code, so a folder that someone else can write to is not used.
    fn check_private(&self) -> io::Result<()> {
        #[cfg(unix)]
        {
            use std::os::unix::fs::MetadataExt;
            let record = fs::symlink_metadata(&self.folder)?;
            if !record.is_dir()
                || record.uid() != crate::ffi::process::user_id()
                || record.mode() & 0o022 != 0
            {
                return Err(io::Error::other(
                    "the folder is not private to this user, so it is not used",
                ));
            }
        }
        Ok(())
    }

    /// Adds to the ledger, and evicts if that passes the limit.
    fn reserve(&self, bytes: u64, draft: &Path) -> io::Result<()> {
        let mut ledger = self.lock_ledger()?;
        let mut stored = [0; 8];
        let known =
            ledger.read_exact(&mut stored).map_or(u64::MAX, |()| u64::from_le_bytes(stored));
        let mut size = known.saturating_add(bytes);
        if size > self.limit {
            // Making room for more than this entry keeps scans rare.
            size = self.shrink_to((self.limit / 5 * 4).min(self.limit - bytes), draft)? + bytes;
        }
        ledger.rewind()?;
        ledger.write_all(&size.to_le_bytes())
    }

    /// A process that is stopped may hold the lock for ever, so the wait is bounded.
    fn lock_ledger(&self) -> io::Result<File> {
        let ledger = File::options()
            .read(true)
            .write(true)
            .create(true)
            .truncate(false)
            .open(self.folder.join(LEDGER))?;
        for _ in 0..LOCK_ATTEMPTS {
            match ledger.try_lock() {
                Err(fs::TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(1)),
                // Some network file systems have no locks. The next scan corrects the ledger.
                _ => return Ok(ledger),
            }
        }
        Err(io::ErrorKind::WouldBlock.into())
    }

    fn shrink_to(&self, goal: u64, spared: &Path) -> io::Result<u64> {
        let mut files = self.own_files()?;
        files.retain(|file| file.path != spared);
        files.sort_by_key(|file| std::cmp::Reverse(file.used));
        let mut size: u64 = files.iter().map(|file| file.size).sum();
        while size > goal
            && let Some(oldest) = files.pop()
        {
            size -= fs::remove_file(&oldest.path).map_or(0, |()| oldest.size);
        }
        Ok(size)
    }

    /// The entries, and the drafts that killed writers have left.
    fn own_files(&self) -> io::Result<Vec<OwnFile>> {
        let describe = |item: fs::DirEntry| {
            let name = item.file_name().into_string().ok()?;
            let record = item.metadata().ok().filter(|record| {
                record.is_file() && (name.ends_with(ENTRY_ENDING) || name.ends_with(DRAFT_ENDING))
            })?;
            Some(OwnFile { used: record.modified().ok()?, size: record.len(), path: item.path() })
        };
        match self.check_private().and_then(|()| fs::read_dir(&self.folder)) {
            Ok(items) => Ok(items.flatten().filter_map(describe).collect()),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
            Err(error) => Err(error),
        }
    }

    pub fn stats(&self) -> Result<CacheStats> {
        let files = self.own_files().map_err(|error| Error::io(&self.folder, error))?;
        Ok(CacheStats {
            folder: self.folder.clone(),
            entries: files.len(),
            bytes: files.iter().map(|file| file.size).sum(),
            limit: self.limit,
        })
    }

    pub fn clear(&self) -> Result<()> {
        let files = self.own_files().map_err(|error| Error::io(&self.folder, error))?;
        files.into_iter().map(|file| file.path).chain([self.folder.join(LEDGER)]).try_for_each(
            |path| match fs::remove_file(&path) {
                Err(error) if error.kind() != io::ErrorKind::NotFound => {
                    Err(Error::io(path, error))
                }
                _ => Ok(()),
            },
        )
    }
}
