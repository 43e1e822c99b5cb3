//! NVRTC's precompiled headers, for the toolkit headers at the top of a source.
//!
//! Only those are precompiled, because NVRTC does not notice when a header in memory changes.
//! A file is good only in the process that made it, and processes that share one crash. So each
//! is unlinked at once, and reached through its descriptor.

use crate::includes::HEADER_PREFIX;
use crate::{Output, Result};
use lru::LruCache;
use parking_lot::Mutex;
use std::fs::File;
use std::num::NonZeroUsize;
use std::sync::Arc;

/// Each takes tens of megabytes of temporary space.
const MOST_FILES: NonZeroUsize = NonZeroUsize::new(4).unwrap();
const MOST_REMEMBERED: NonZeroUsize = NonZeroUsize::new(256).unwrap();

/// Warning 20283 says that the `#line` after the stop mark ends what can be precompiled.
const QUIET: [&str; 2] = ["--pch-messages=false", "--diag-suppress=20283"];

/// The `#include` lines, and the options.
type Key = (Vec<u8>, Vec<String>);

pub struct Precompiled {
    files: Mutex<LruCache<Key, Arc<File>>>,
    seen: Mutex<LruCache<Key, ()>>,
}

impl Precompiled {
    pub fn new() -> Self {
        Self {
            files: Mutex::new(LruCache::new(MOST_FILES)),
            seen: Mutex::new(LruCache::new(MOST_REMEMBERED)),
        }
    }

    /// Runs `compile` on a text and options that use or make a precompiled header, where that pays.
    pub fn compile(
        &self,
        text: &[u8],
        options: &[String],
        compile: impl Fn(&[u8], &[String]) -> Result<Output>,
    ) -> Result<Output> {
        let Some((includes, marked)) = mark_stop(text).filter(|_| cfg!(target_os = "linux")) else {
            return compile(text, options);
        };
        let key = (includes, options.to_vec());
        let with = |option: String| {
            compile(&marked, &[options, &[option], &QUIET.map(str::to_owned)].concat())
        };
        let known = self.files.lock().get(&key).cloned();
        if let Some(file) = known {
            return with(format!("--use-pch={}", path_of(&file)));
        }
        let Some(folder) = self.is_worth_making(&key).then(|| tempfile::tempdir().ok()).flatten()
        else {
            return compile(text, options);
        };
        let path = folder.path().join("headers.pch");
        // Making one can fail for its own reasons, such as a full disk.
        let output =
            with(format!("--create-pch={}", path.display())).or_else(|error| {
                match error.report() {
                    Some(report)
                        if report.log.contains("headers.pch")
                            || report.log.contains("precompiled") =>
                    {
                        compile(text, options)
                    }
                    _ => Err(error),
                }
            })?;
        if let Ok(file) = File::open(path) {
            self.files.lock().put(key, Arc::new(file));
        }
        Ok(output)
    }

    /// Making one costs about a fifth more than a plain compile, and other options need another.
    /// So after the first for these headers, options must come up twice.
    fn is_worth_making(&self, key: &Key) -> bool {
        let mut seen = self.seen.lock();
        let first = !seen.iter().any(|((includes, _), ())| *includes == key.0);
        seen.put(key.clone(), ()).is_some() || first
    }
}

#[cfg(unix)]
fn path_of(file: &File) -> String {
    format!("/proc/self/fd/{}", std::os::fd::AsRawFd::as_raw_fd(file))
}

#[cfg(not(unix))]
fn path_of(_: &File) -> String {
    String::new()
}

/// The toolkit's `#include` lines at the top, and the text with a stop mark after them.
fn mark_stop(text: &[u8]) -> Option<(Vec<u8>, Vec<u8>)> {
    let (mut includes, mut stop, mut offset, mut in_comment) = (Vec::new(), None, 0, false);
    for (number, whole) in (1..).zip(text.split_inclusive(|byte| *byte == b'\n')) {
        let line = str::from_utf8(whole).unwrap_or("?").trim();
        offset += whole.len();
        let header = line
            .strip_prefix('#')
            .and_then(|rest| rest.trim_start().strip_prefix("include"))
            .map(str::trim_start);
        if line.ends_with('\\') || !whole.ends_with(b"\n") {
            break;
        } else if in_comment || line.starts_with("/*") {
            match line.split_once("*/") {
                Some((_, "")) => in_comment = false,
                Some(_) => break,
                None => in_comment = true,
            }
        } else if header.is_some_and(|name| {
            name.starts_with(['<', '"']) && !name.contains(HEADER_PREFIX) && !name.contains("/*")
        }) {
            includes.extend(whole);
            stop = Some((offset, number + 1));
        } else if !line.is_empty() && !line.starts_with("//") {
            break;
        }
    }
    let (offset, next_line) = stop?;
    Some((
        includes,
        [
            &text[..offset],
            format!("#pragma nv_hdrstop\n#line {next_line}\n").as_bytes(),
            &text[offset..],
        ]
        .concat(),
    ))
}
