//! Hands IR to libNVVM as it is, for a build with no LLVM to prepare it.
//!
//! The IR must be in libNVVM's own dialect. What that library would get wrong without a word is
//! refused, as far as the text shows it.

use super::part::Part;
use super::target_build::TargetBuild;
use super::{assemble, route};
use crate::format::detect;
use crate::{Contraction, Error, Format, Job, Result, Source, Task};

const LAYOUT: &str = "target datalayout = \"e-i64:64-i128:128-v16:16-v32:32-n16:32:64\" ";
const VERSION: &str = "\n!nvvmir.version = !{!2147483646}\n!2147483646 = !{i32 2, i32 0}\n";
const REMEDY: &str =
    "turn on gpujit's `llvm` feature, or name a `gpujit` executable as the engine's worker";

pub fn verify(build: &TargetBuild<'_>, modules: &[Source], libraries: &[Source]) -> Result<String> {
    Ok(route::run(build.build, &job(build, Task::Verify, modules, libraries)?)?.0.log)
}

pub fn compile(
    build: &TargetBuild<'_>,
    modules: &[Source],
    libraries: &[Source],
    lto: bool,
) -> Result<Part> {
    // libNVVM does not check what it compiles.
    let log = verify(build, modules, libraries)?;
    let to = match build.format {
        Format::LlvmIr => Format::LlvmIr,
        _ if lto => Format::LtoIr,
        _ => Format::Ptx,
    };
    let (output, route) =
        route::run(build.build, &job(build, Task::Compile { to }, modules, libraries)?)?;
    let part = Part::compiled(to, modules[0].name(), output, &route)?;
    assemble::part(build, Part { log: log + &part.log, ..part }, false)
}

fn job(
    build: &TargetBuild<'_>,
    task: Task,
    modules: &[Source],
    libraries: &[Source],
) -> Result<Job> {
    let complete = |sources: &[Source]| {
        sources
            .iter()
            .map(|source| complete(source).map_err(|error| error.in_source(source.name())))
            .collect::<Result<Vec<_>>>()
    };
    let mut job = Job { libraries: complete(libraries)?, ..build.job(task, complete(modules)?) };
    if job.options.launch_bounds.is_some() {
        return Err(Error::unsupported(format!("launch bounds need LLVM: {REMEDY}")));
    }
    // libNVVM cannot go by each instruction's flags.
    if job.options.contraction == Contraction::AsWritten {
        job.options.contraction = Contraction::Off;
    }
    Ok(job)
}

/// Adds the data layout and the version node where text lacks them.
fn complete(source: &Source) -> Result<Source> {
    let needs_llvm = |what: &str| Err(Error::unsupported(format!("{what} needs LLVM: {REMEDY}")));
    if source.is(&[Format::IrArchive]) {
        return needs_llvm("an archive of bitcode");
    }
    if detect::is_bitcode(source.bytes()) {
        return Ok(source.clone());
    }
    let text = String::from_utf8_lossy(source.bytes());
    let code = || text.lines().map(|line| line.split(';').next().unwrap_or_default().trim());
    let is_ordered = |word: &str| {
        matches!(word.trim_end_matches(','), "acquire" | "release" | "acq_rel" | "seq_cst")
    };
    if code().any(|line| line.split_whitespace().any(is_ordered)) {
        return needs_llvm("an ordered atomic operation");
    }
    if code().any(|line| line.contains("\"nvvm.") || line.starts_with("target triple = \"amdgcn")) {
        return needs_llvm("IR with `nvvm.` attributes, or for AMD,");
    }
    let unless = |start: &str, addition: &'static str| {
        if code().any(|line| line.starts_with(start)) { "" } else { addition }.as_bytes()
    };
    Ok(Source::of(
        Format::LlvmIr,
        source.name(),
        [unless("target datalayout", LAYOUT), source.bytes(), unless("!nvvmir.version", VERSION)]
            .concat(),
    ))
}
