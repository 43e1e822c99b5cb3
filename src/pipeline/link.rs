//! Assembles parts, and links them into one image.

use super::target_build::{Part, TargetBuild};
use super::{inputs, route};
use crate::exec::Registered;
use crate::format::{self, ptx};
use crate::outline::{Outline, Role};
use crate::{About, Error, Format, Job, Result, Source, Task, Vendor};

fn link_job(
    build: &TargetBuild<'_>,
    to: Format,
    relocatable: bool,
    lto: bool,
    inputs: Vec<Source>,
) -> Job {
    build.job(Task::Link { to, relocatable, lto }, inputs)
}

/// The first of these back ends that is installed.
fn installed<'a>(
    build: &TargetBuild<'a>,
    backends: Vec<&'a Registered>,
) -> Result<(&'a Registered, About)> {
    let describe = |backend| {
        Ok((backend, build.build.executor.about(backend, None, &build.build.request.cancel)?))
    };
    Ok(route::first_installed(backends, describe)?.0)
}

/// The back end that joins several parts.
fn linker<'a>(build: &TargetBuild<'a>) -> Result<(&'a Registered, About)> {
    installed(
        build,
        route::candidates(build.build, &link_job(build, Format::Cubin, false, false, Vec::new()))?,
    )
}

/// The back end that makes a relocatable cubin of this PTX, if there is one.
fn part_assembler<'a>(build: &TargetBuild<'a>, source: &Source) -> Option<(&'a Registered, About)> {
    let job = link_job(build, Format::Cubin, true, false, vec![source.clone()]);
    let newest_read = linker(build).ok().and_then(|(_, about)| about.ptx_version);
    let suits = |(backend, about): &(&Registered, About)| {
        about.links_in_steps
            && newest_read.is_none_or(|newest| about.ptx_version <= Some(newest))
            && !(backend.name() == "nvjitlink" && ptx::has_placed_variables(source.bytes()))
    };
    let backends = route::candidates(build.build, &job).ok()?;
    backends.into_iter().filter_map(|backend| installed(build, vec![backend]).ok()).find(suits)
}

/// Loading nvJitLink takes as long as preparing a large module, so the two can overlap.
pub fn warm_up<'a>(build: &'a TargetBuild<'a>) -> Option<impl FnOnce() + Send + 'a> {
    let executor = &build.build.executor;
    let is_cold = || {
        executor.backends.iter().all(|backend| !executor.descriptions.knows(&(backend.index, None)))
    };
    let compiles_ir = || {
        build
            .build
            .inputs
            .iter()
            .any(|input| input.sample().is_some_and(|source| source.is(&[Format::LlvmIr])))
    };
    (build.format == Format::Cubin && executor.slots.count > 1 && is_cold() && compiles_ir())
        .then_some(|| drop(linker(build)))
}

/// Makes a part of code that the caller has compiled.
pub fn adopt(build: &TargetBuild<'_>, source: &Source) -> Result<Part> {
    let format = source.format().unwrap_or(Format::Ptx);
    let contents = format::contents(format, source.bytes()).unwrap_or_default();
    let refusal = match contents
        .target
        .as_ref()
        .map(|own| (own, own.fit(build.target, format.is_portable())))
    {
        _ if contents.linked => Some(inputs::already_linked()),
        // A feature that is "any" in the target must be so in an AMD object too, or lld would decide it.
        Some((own, _)) if own.vendor() == Vendor::Amd && own != build.target => {
            Some(Error::unsupported(format!("this object is for {own}, not for {}", build.target)))
        }
        Some((own, Err(reason))) => Some(Error::unsupported(format!(
            "this {format} is for {own}, and for {} it {reason}",
            build.target
        ))),
        _ => None,
    };
    let expected = contents.kernels.into_iter().map(|kernel| kernel.symbol).collect();
    let part = Part {
        source: source.clone(),
        expected,
        routes: Vec::new(),
        log: String::new(),
        foldings: Vec::new(),
    };
    refusal.map_or(Ok(part), |error| Err(error.in_source(source.name())))
}

/// Gets PTX that we generated ready for the link. As one of `several` parts it is assembled now,
/// beside the others, if a tool can make a cubin for a later link.
pub fn assemble(build: &TargetBuild<'_>, mut part: Part, several: bool) -> Result<Part> {
    if build.format != Format::Cubin || !part.source.is(&[Format::Ptx]) {
        return Ok(part);
    }
    let assembler = several.then(|| part_assembler(build, &part.source)).flatten();
    let about = match &assembler {
        Some((_, about)) => about.clone(),
        None if several => linker(build)?.1,
        None => {
            let job = link_job(build, Format::Cubin, false, false, vec![part.source.clone()]);
            installed(build, route::candidates(build.build, &job)?)?.1
        }
    };
    let text = about.ptx_version.into_iter().fold(part.source.shared_bytes(), ptx::limit_version);
    part.source = Source::of(Format::Ptx, GENERATED, text);
    if let Some((backend, _)) = assembler {
        let job = Job {
            expected: part.expected.clone(),
            ..link_job(build, Format::Cubin, true, false, vec![part.source])
        };
        let kernels = || part.routes.iter().map(|(kernel, _)| kernel.clone()).collect();
        let output = build
            .build
            .executor
            .run(backend, &job, &build.build.request.cancel)
            .map_err(|error| error.amend(|report| report.kernels = kernels()))?;
        part.log.push_str(&output.log);
        part.source = Source::of(Format::Cubin, GENERATED, output.bytes);
    }
    Ok(part)
}

const GENERATED: &str = "generated code";

/// Finds out whether PTX suits its target, which only an assembler can say of inline PTX.
/// Without an assembler there is nothing to find out.
pub fn check_assembles(build: &TargetBuild<'_>, source: &Source) -> Result<()> {
    if !source.is(&[Format::Ptx]) {
        return Ok(());
    }
    let relocatable = part_assembler(build, source).is_some();
    match route::run(
        build.build,
        &link_job(build, Format::Cubin, relocatable, false, vec![source.clone()]),
    ) {
        Err(Error::NotFound { .. } | Error::Device(_)) => Ok(()),
        Err(Error::Input(report)) if report.log.contains("Undefined reference") => Ok(()),
        result => result.map(drop),
    }
}

/// Returns the image and the linker's log.
pub fn link(
    build: &TargetBuild<'_>,
    parts: &[Part],
    lto: bool,
    outline: Option<&Outline>,
) -> Result<(Source, String)> {
    let relocatable = build.is_relocatable();
    let result = match parts {
        [only] if only.source.is(&[build.format]) && build.format.is_portable() => {
            unlinked(build, &only.source)
        }
        [only] if only.source.is(&[Format::Cubin]) && relocatable => unlinked(build, &only.source),
        // Where no tool can make a relocatable cubin, PTX links just as well.
        [only]
            if only.source.is(&[Format::Ptx])
                && relocatable
                && build.build.request.format.is_none()
                && part_assembler(build, &only.source).is_none() =>
        {
            unlinked(build, &only.source)
        }
        _ if build.format.is_portable()
            && !(build.format == Format::Ptx
                && parts.iter().all(|part| part.source.is(&[Format::LtoIr]))) =>
        {
            Err(Error::unsupported(format!(
                "these inputs cannot be joined as {}; link them to machine code",
                build.format
            )))
        }
        _ => {
            let lto =
                lto && parts.iter().any(|part| !part.source.is(&[Format::Ptx, Format::Cubin]));
            let expected = parts.iter().flat_map(|part| part.expected.clone()).collect();
            let job = Job {
                expected,
                ..link_job(
                    build,
                    build.format,
                    relocatable,
                    lto,
                    parts.iter().map(|part| part.source.clone()).collect(),
                )
            };
            route::run(build.build, &job)
                .map(|(output, _)| (Source::of(build.format, GENERATED, output.bytes), output.log))
        }
    };
    result.map_err(|error| name_undefined(error, outline))
}

fn unlinked(build: &TargetBuild<'_>, image: &Source) -> Result<(Source, String)> {
    let format = image.format().unwrap_or(build.format);
    match format::contents(format, image.bytes())?.unresolved(format) {
        Some(symbol) if !build.is_relocatable() => {
            Err(Error::input(format!("`{symbol}` is not defined"))
                .with_log(format!("undefined symbol: {symbol}")))
        }
        _ => Ok((image.clone(), String::new())),
    }
}

/// A linker names what is missing. The outline knows who wanted it.
fn name_undefined(error: Error, outline: Option<&Outline>) -> Error {
    let Some(outline) = outline else { return error };
    error.amend(|report| {
        let complaints = report.log.lines().filter(|line| {
            line.to_ascii_lowercase().contains("undefined") || line.contains("Unresolved")
        });
        let words: foldhash::HashSet<&str> =
            complaints.flat_map(|line| line.split([' ', '\'', '"'])).collect();
        let undefined = outline.symbols.iter().filter(|symbol| {
            symbol.role == Role::Undefined && words.contains(symbol.name.as_str())
        });
        let describe = |symbol: &crate::outline::Symbol| {
            Some(format!(
                "`{}` is not defined, and `{}` uses it",
                symbol.source_name(),
                outline.user_of(&symbol.name)?.source_name()
            ))
        };
        let causes: Vec<String> = undefined.filter_map(describe).collect();
        if !causes.is_empty() {
            report.message = causes.join("; ");
        }
    })
}
