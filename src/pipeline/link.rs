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
            let lto =
                lto && parts.iter().any(|part| !part.source.is(&[Format::Ptx, Format::Cubin]));
            let expected = parts.iter().flat_map(|part| part.expected.clone()).collect();
            let sources = parts.iter().map(|part| part.source.clone()).collect();
            let task = Task::Link { to: build.format, relocatable, lto };
            let job = Job { expected, ..build.job(task, sources) };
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
