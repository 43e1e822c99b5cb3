//! Links parts into one image.

use super::part::{GENERATED, Part};
use super::target_build::TargetBuild;
use super::{assemble, route};
use crate::format;
use crate::outline::{Outline, Role};
use crate::{Error, Format, Job, Result, Source, Task};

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
                && assemble::part_assembler(build, &only.source).is_none() =>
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
            let parts: Vec<&Part> = parts.iter().collect();
            let lto =
                lto && parts.iter().any(|part| !part.source.is(&[Format::Ptx, Format::Cubin]));
            let amended = if lto { through_ptx(build, &parts).transpose() } else { None };
            amended.unwrap_or_else(|| run(build, &parts, build.format, lto))
        }
    };
    result.map_err(|error| name_undefined(error, outline))
}

fn run(
    build: &TargetBuild<'_>,
    parts: &[&Part],
    to: Format,
    lto: bool,
) -> Result<(Source, String)> {
    let sources = parts.iter().map(|part| part.source.clone()).collect();
    let task = Task::Link { to, relocatable: build.is_relocatable(), lto };
    let job = Job { expected: expected(parts), ..build.job(task, sources) };
    let (output, _) = route::run(build.build, &job)?;
    Ok((Source::of(to, GENERATED, output.bytes), output.log))
}

fn expected(parts: &[&Part]) -> Vec<String> {
    parts.iter().flat_map(|part| part.expected.clone()).collect()
}

/// Optimizes the LTO-IR to PTX first, which can be amended before it is assembled. `None` leaves
/// both steps to one link.
fn through_ptx(build: &TargetBuild<'_>, parts: &[&Part]) -> Result<Option<(Source, String)>> {
    let (optimized, others): (Vec<&Part>, Vec<&Part>) =
        parts.iter().partition(|part| part.source.is(&[Format::LtoIr]));
    // Only the linker knows which members of a container it will optimize.
    if others.iter().any(|part| !part.source.is(&[Format::Ptx, Format::Cubin]))
        || (build.is_relocatable() && build.format == Format::Cubin)
    {
        return Ok(None);
    }
    let (text, log) = run(build, &optimized, Format::Ptx, true)?;
    let part = Part::new(text.clone(), expected(&optimized)).amended(&build.build.request.options);
    if build.format == Format::Ptx {
        return Ok(Some((unlinked(build, &part.source)?.0, log)));
    }
    // Of the assemblers, only ptxas makes code that is as fast as that of one link.
    let assembler = assemble::part_assembler(build, &text).map(|(backend, _)| backend.name());
    if assembler != Some("ptxas") && part.source.bytes() == text.bytes() {
        return Ok(None);
    }
    let part = assemble::part(build, part, !others.is_empty())?;
    match run(build, &[&[&part], &others[..]].concat(), Format::Cubin, false) {
        // The optimizer drops what only the other parts use. One link may be able to keep it.
        Err(Error::Input(_)) if !others.is_empty() => Ok(None),
        result => result.map(|(image, last)| Some((image, log + &part.log + &last))),
    }
}

fn unlinked(build: &TargetBuild<'_>, image: &Source) -> Result<(Source, String)> {
    let format = image.format().unwrap_or(build.format);
    match format::contents(format, image.bytes())?.unresolved(format) {
        Some(symbol) if !build.is_relocatable() => Err(Error::undefined(symbol)),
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
