//! lld: links AMD objects into a code object.

use super::{Backend, not_its_job};
use crate::format::code_object;
use crate::toolchain::{Tool, Toolchain};
use crate::{About, Error, Format, Job, Output, Result, Task, Vendor};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Arc;

pub struct Lld(pub Arc<Toolchain>);

impl Backend for Lld {
    fn name(&self) -> &str {
        "lld"
    }

    fn accepts(&self, job: &Job) -> bool {
        let task = matches!(
            job.task,
            Task::Describe | Task::Link { to: Format::Hsaco, relocatable: false, .. }
        );
        task && job.is_for(Vendor::Amd)
    }

    fn fingerprint(&self) -> String {
        self.0.fingerprint(&[Tool::Lld])
    }

    fn run(&self, job: &Job) -> Result<Output> {
        let lld = self.0.path(Tool::Lld)?;
        match job.task {
            Task::Describe => Ok(About::version(version(&lld)?).into()),
            Task::Link { .. } => link(&lld, job)
                .map_err(|error| error.in_tool("lld", version(&lld).unwrap_or_default())),
            _ => Err(not_its_job(self, job)),
        }
    }
}

fn start(
    lld: &Path,
    configure: impl FnOnce(&mut Command) -> &mut Command,
) -> Result<std::process::Output> {
    // The flavor makes `rust-lld` behave as `ld.lld`.
    configure(Command::new(lld).args(["-flavor", "gnu"]).stdin(Stdio::null()))
        .output()
        .map_err(|error| Error::io(lld, error))
}

fn version(lld: &Path) -> Result<String> {
    let banner = start(lld, |command| command.arg("--version"))?.stdout;
    let banner = String::from_utf8_lossy(&banner);
    Ok(banner
        .split_whitespace()
        .skip_while(|word| *word != "LLD")
        .nth(1)
        .unwrap_or(banner.trim())
        .to_owned())
}

fn link(lld: &Path, job: &Job) -> Result<Output> {
    refuse_unsound_links(job)?;
    let folder = tempfile::tempdir().map_err(|error| Error::io(std::env::temp_dir(), error))?;
    let names: Vec<String> = (0..job.inputs.len()).map(|index| format!("part{index}.o")).collect();
    for (name, input) in names.iter().zip(&job.inputs) {
        std::fs::write(folder.path().join(name), input.bytes())
            .map_err(|error| Error::io(folder.path(), error))?;
    }
    // Without `--no-undefined`, lld leaves a missing function to a loader that cannot supply it.
    let flags = ["-shared", "--no-undefined", "--no-demangle", "--threads=1", "-o", "-"];
    let flags: Vec<String> =
        flags.into_iter().map(str::to_owned).chain(job.options.flags_for("lld")).collect();
    let result = start(lld, |command| command.current_dir(&folder).args(&flags).args(&names))?;
    let log = String::from_utf8_lossy(&result.stderr);
    let log = names
        .iter()
        .zip(&job.inputs)
        .fold(log.into_owned(), |log, (name, input)| log.replace(name, input.name()));
    match result.status.code() {
        Some(0) => Ok(Output::new(result.stdout, log).with_command(&flags)),
        Some(1) => Err(Error::input("the link failed").with_log(log)),
        _ => Err(Error::crash(format!("the linker ended with {}", result.status)).with_log(log)),
    }
}

/// Links that lld accepts, and whose result is wrong.
fn refuse_unsound_links(job: &Job) -> Result<()> {
    let mut objects = Vec::new();
    for input in &job.inputs {
        let read = || {
            Ok((
                input.name(),
                code_object::linkage(input.bytes())?,
                code_object::contents(input.bytes())?.undefined,
            ))
        };
        objects.push(read().map_err(|error: Error| error.in_source(input.name()))?);
    }
    let definers: foldhash::HashMap<&String, &str> = objects
        .iter()
        .flat_map(|(name, linkage, _)| {
            linkage.functions.iter().map(move |function| (function, *name))
        })
        .collect();
    for (caller, linkage, undefined) in &objects {
        if let Some((function, callee)) =
            undefined.iter().find_map(|symbol| definers.get_key_value(symbol))
        {
            return Err(Error::input(format!(
                "{caller} calls `{function}` in {callee}. A kernel's register count would leave out a callee in another AMD object: link the bitcode instead"
            )));
        }
        let (first, first_linkage, _) = &objects[0];
        if linkage.code_object_version != first_linkage.code_object_version {
            return Err(Error::input(format!(
                "{first} has code object version {}, and {caller} has {}",
                first_linkage.code_object_version, linkage.code_object_version
            )));
        }
    }
    let mut printers = objects.iter().filter(|(_, linkage, _)| linkage.has_printf_formats);
    match (printers.next(), printers.next()) {
        (Some((first, ..)), Some((second, ..))) => Err(Error::input(format!(
            "{first} and {second} both carry `printf` formats, and ROCm would list the kernels of only one: link the bitcode instead"
        ))),
        _ => Ok(()),
    }
}
