//! Files that repeat a job which crashed or hit a limit.

use crate::{Error, Job, Result, SOURCE_HASH};
use std::io::Write;
use std::path::Path;

const MAGIC: &[u8] = b"gpujit reproducer\n";

pub fn attach(error: Error, folder: &Path, backend: &str, job: &Job) -> Error {
    // A limit that a tool reports is about the input's size. One that stopped a worker names no tool.
    if !matches!(&error, Error::Crash(_))
        && !matches!(&error, Error::Limit(report) if report.tool.is_none())
    {
        return error;
    }
    let write = || {
        let mut file =
            tempfile::Builder::new().prefix("gpujit-").suffix(".job").tempfile_in(folder).ok()?;
        file.write_all(
            &[MAGIC, SOURCE_HASH.as_bytes(), &postcard::to_stdvec(&(backend, job)).ok()?].concat(),
        )
        .ok()?;
        file.into_temp_path().keep().ok()
    };
    error.amend(|report| report.reproducer = write())
}

/// The back end's name and the job.
pub fn read(path: &Path) -> Result<(String, Job)> {
    let refuse = |why: &str| Error::input(why).in_source(&path.to_string_lossy());
    let bytes = crate::files::read(path)?;
    let rest = bytes.strip_prefix(MAGIC).ok_or_else(|| refuse("this is not a reproducer"))?;
    let job = rest.strip_prefix(SOURCE_HASH.as_bytes()).ok_or_else(|| {
        refuse("another build of gpujit wrote this reproducer; replay it with that one")
    })?;
    postcard::from_bytes(job).map_err(|_| refuse("the reproducer is damaged"))
}
