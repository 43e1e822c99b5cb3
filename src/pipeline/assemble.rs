//! Turns each part's PTX into machine code, ahead of the link.

use super::part::{GENERATED, Part};
use super::route;
use super::target_build::TargetBuild;
use crate::exec::Registered;
use crate::format::ptx;
use crate::{About, Error, Format, Job, Output, Result, Source, Task};

fn cubin_job(build: &TargetBuild<'_>, relocatable: bool, input: Option<&Source>) -> Job {
    let task = Task::Link { to: Format::Cubin, relocatable, lto: false };
    build.job(task, input.into_iter().cloned().collect())
}

/// What makes the finished cubin: of this one input, or else of several parts.
pub fn finisher(build: &TargetBuild<'_>, only: Option<&Source>) -> Result<About> {
    let backends = route::candidates(build.build, &cubin_job(build, false, only))?;
    Ok(route::first_installed(backends, |backend| build.build.about(backend, None))?.0)
}

/// The back end that makes a relocatable cubin of this PTX, if there is one.
pub fn part_assembler<'a>(
    build: &TargetBuild<'a>,
    source: &Source,
) -> Option<(&'a Registered, About)> {
    let newest_read = finisher(build, None).ok().and_then(|linker| linker.ptx_version);
    let suits = |(_, about): &(&Registered, About)| {
        about.links_in_steps
            && newest_read.is_none_or(|newest| about.ptx_version <= Some(newest))
            && !(about.misplaces_variables && ptx::has_placed_variables(source.bytes()))
    };
    let backends = route::candidates(build.build, &cubin_job(build, true, Some(source))).ok()?;
    let described = |backend| Some((backend, build.build.about(backend, None).ok()?));
    backends.into_iter().filter_map(described).find(suits)
}

/// Gets PTX that we generated ready for the link. As one of `several` parts it is assembled now,
/// beside the others, if a tool can make a cubin for a later link.
pub fn part(build: &TargetBuild<'_>, part: Part, several: bool) -> Result<Part> {
    let mut part = part.amended(&build.build.request.options);
    if !part.source.is(&[Format::Ptx]) || build.format != Format::Cubin {
        return Ok(part);
    }
    let assembler = several.then(|| part_assembler(build, &part.source)).flatten();
    let reader = match &assembler {
        Some((_, about)) => about.clone(),
        None => finisher(build, (!several).then_some(&part.source))?,
    };
    let text = reader.ptx_version.into_iter().fold(part.source.shared_bytes(), ptx::limit_version);
    part.source = Source::of(Format::Ptx, GENERATED, text);
    let Some((backend, _)) = assembler else { return Ok(part) };
    let kernels = || part.routes.iter().map(|(kernel, _)| kernel.clone()).collect();
    let output = build
        .build
        .run(backend, &part_job(build, true, &part))
        .map_err(|error| error.amend(|report| report.kernels = kernels()))?;
    Ok(assembled(part, output))
}

fn part_job(build: &TargetBuild<'_>, relocatable: bool, part: &Part) -> Job {
    Job { expected: part.expected.clone(), ..cubin_job(build, relocatable, Some(&part.source)) }
}

fn assembled(part: Part, cubin: Output) -> Part {
    let source = Source::of(Format::Cubin, GENERATED, cubin.bytes);
    Part { source, log: part.log + &cubin.log, ..part }
}

/// Makes the image of NVRTC's PTX, with the flags that the caller meant for NVRTC's assembler.
pub fn in_place_of_nvrtc(build: &TargetBuild<'_>, compiled: Part) -> Result<Part> {
    let ready = part(build, compiled, false)?;
    let mut job = part_job(build, build.is_relocatable(), &ready);
    for flag in assembler_flags(build.build.request.options.flags_for("nvrtc")) {
        let spellings =
            [("nvjitlink", format!("-Xptxas={flag}")), ("ptxas", flag.clone()), ("driver", flag)];
        job.options.flags.extend(spellings.map(|(backend, flag)| (backend.to_owned(), flag)));
    }
    Ok(assembled(ready, route::run(build.build, &job)?.0))
}

/// What follows `-Xptxas`, in the same flag or in the next.
fn assembler_flags(mut flags: impl Iterator<Item = String>) -> Vec<String> {
    let mut passed = Vec::new();
    while let Some(flag) = flags.next() {
        let value = match flag.strip_prefix("-Xptxas").or(flag.strip_prefix("--ptxas-options")) {
            Some("") => flags.next().unwrap_or_default(),
            rest => rest.unwrap_or_default().trim_start_matches('=').to_owned(),
        };
        passed.extend(value.split_whitespace().map(str::to_owned));
    }
    passed
}

/// Finds out whether PTX suits its target, which only an assembler can say of inline PTX.
/// Without an assembler there is nothing to find out.
pub fn check(build: &TargetBuild<'_>, source: &Source) -> Result<()> {
    if !source.is(&[Format::Ptx]) {
        return Ok(());
    }
    let relocatable = part_assembler(build, source).is_some();
    match route::run(build.build, &cubin_job(build, relocatable, Some(source))) {
        Err(Error::NotFound { .. } | Error::Device(_)) => Ok(()),
        Err(Error::Input(report)) if report.log.contains("Undefined reference") => Ok(()),
        result => result.map(drop),
    }
}
