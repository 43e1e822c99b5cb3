//! Keeps each stage's files, for people to read.

use crate::format::detect;
use crate::{Error, Format, Job, Output, Result};
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};

pub struct Temps {
    folder: PathBuf,
    count: AtomicUsize,
}

impl Temps {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, count: AtomicUsize::new(0) }
    }

    /// Writes a job's output and log. Of a job that failed, it writes the inputs.
    pub fn save(&self, backend: &str, job: &Job, output: Option<&Output>) -> Result<()> {
        let Some(format) = job.task.output_format() else { return Ok(()) };
        let target = job.target.as_ref().map(|target| format!("-{target}")).unwrap_or_default();
        let stem = format!(
            "{:03}-{}-{backend}{target}",
            self.count.fetch_add(1, Ordering::Relaxed),
            job.task.stage()
        );
        let stem = stem.replace(|c: char| !c.is_ascii_alphanumeric() && !"_-+".contains(c), "_");
        std::fs::create_dir_all(&self.folder).map_err(|error| Error::io(&self.folder, error))?;
        let write = |ending: &str, bytes: &[u8]| {
            let path = self.folder.join(format!("{stem}.{ending}"));
            std::fs::write(&path, bytes).map_err(|error| Error::io(path, error))
        };
        let extension = |format: Format, bytes: &[u8]| {
            if detect::is_bitcode(bytes) { "bc" } else { format.extension() }
        };
        match output {
            Some(output) => {
                write(extension(format, &output.bytes), &output.bytes)?;
                write("log", format!("{}\n{}", output.command, output.log).as_bytes())
            }
            None => job.inputs.iter().enumerate().try_for_each(|(index, input)| {
                write(
                    &format!(
                        "input{index}.{}",
                        input.format().map_or("bin", |format| extension(format, input.bytes()))
                    ),
                    input.bytes(),
                )
            }),
        }
    }
}
