//! lld: links AMD objects into a code object.

use super::executable::Executable;
use super::{Backend, not_its_job};
use crate::format::code_object;
use crate::toolchain::{Tool, Toolchain};
use crate::{About, Error, Format, Job, Output, Result, Task, Vendor};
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
        // The flavor makes `rust-lld` behave as `ld.lld`.
        let lld = Executable { path: &self.0.path(Tool::Lld)?, mode: &["-flavor", "gnu"] };
        match job.task {
            Task::Describe => Ok(About::version(version(&lld)?).into()),
            Task::Link { .. } => link(&lld, job)
                .map_err(|error| error.in_tool("lld", version(&lld).unwrap_or_default())),
            _ => Err(not_its_job(self, job)),
        }
    }
}

fn version(lld: &Executable<'_>) -> Result<String> {
    let banner = lld.banner()?;
    let mut words = banner.split_whitespace().skip_while(|word| *word != "LLD");
    Ok(words.nth(1).unwrap_or(banner.trim()).to_owned())
}

fn link(lld: &Executable<'_>, job: &Job) -> Result<Output> {
    refuse_unsound_links(job)?;
    // Without `--no-undefined`, lld leaves a missing function to a loader that cannot supply it.
    let flags = ["-shared", "--no-undefined", "--no-demangle", "--threads=1"].map(str::to_owned);
    let flags: Vec<String> = flags.into_iter().chain(job.options.flags_for("lld")).collect();
    lld.run(&flags, &job.inputs, "the link failed")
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
