//! Compiles one C++ source, as far as the rest of the build needs.

use super::inputs::CppSource;
use super::part::Part;
use super::target_build::TargetBuild;
use super::{assemble, route};
use crate::{CppUnit, Error, Format, Job, Options, Result, Task};

pub struct Compiled {
    pub part: Part,
    /// Each name expression with its symbol.
    pub names: Vec<(String, String)>,
    /// Whether it needs no link.
    pub is_image: bool,
}

/// Whether the compiler will read files that no job holds.
pub fn reads_files(source: &CppSource, options: &Options) -> bool {
    const READING_FLAGS: [&str; 8] =
        ["-I", "-i", "--include", "--pre-include", "-pch", "--pch", "--use-pch", "@"];
    source.gathered.folders.is_some()
        || options
            .flags
            .iter()
            .any(|(_, flag)| READING_FLAGS.iter().any(|start| flag.starts_with(start)))
}

/// `alone` says that it is the only input, and that all of its kernels are wanted as they are.
pub fn compile(
    build: &TargetBuild<'_>,
    source: &CppSource,
    alone: bool,
    lto: bool,
) -> Result<Compiled> {
    let (request, gathered) = (&build.build.request, &source.gathered);
    let options = &request.options;
    // Our own passes apply what hipRTC has no flag for.
    let hiprtc_suffices =
        !options.limits_kernels() && options.precise_division == options.precise_sqrt;
    let wants_llvm = request.backends.iter().any(|name| name == "llvm");
    let (to, is_image) = match (gathered.source.is(&[Format::Hip]), build.format) {
        (true, Format::Hsaco) if alone && hiprtc_suffices && !wants_llvm => (Format::Hsaco, true),
        (true, _) => (Format::LlvmIr, false),
        (false, Format::LlvmIr) => return Err(Error::unsupported("NVRTC does not give LLVM IR")),
        (false, format) if alone => (format, true),
        (false, _) => (if lto { Format::LtoIr } else { Format::Ptx }, false),
    };
    // Without this, a device function that nothing calls never reaches the assembler.
    let relocatable = !is_image || build.is_relocatable() || (request.probe && to != Format::Hsaco);
    let name = gathered.source.name();
    let run = |to| {
        let unit = CppUnit {
            to,
            relocatable,
            name_expressions: source.name_expressions.clone(),
            reads_files: reads_files(source, options),
            include_dirs: gathered.folders.clone().unwrap_or_default(),
        };
        let job = Job {
            libraries: gathered.headers.clone(),
            ..build.job(Task::CompileCpp(unit), vec![gathered.source.clone()])
        };
        let (output, route) =
            route::run(build.build, &job).map_err(|error| error.in_source(name))?;
        let names = source.name_expressions.iter().cloned().zip(output.symbols.clone()).collect();
        let misassembled = output.misassembled;
        let part = Part::compiled(to, name, output, &route)?;
        Ok((Compiled { part, names, is_image }, misassembled))
    };
    if to != Format::Cubin || request.probe {
        let (compiled, _) = run(to)?;
        return Ok(Compiled { part: compiled.part.amended(options), ..compiled });
    }
    // NVRTC's own assembler is the quickest, but nothing can amend the PTX that it is given.
    if !options.limits_kernels()
        && let (compiled, false) = run(to)?
    {
        return Ok(compiled);
    }
    let (compiled, _) = run(Format::Ptx)?;
    Ok(Compiled { part: assemble::in_place_of_nvrtc(build, compiled.part)?, ..compiled })
}
