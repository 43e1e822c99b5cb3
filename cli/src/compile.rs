//! `compile`, `link` and `verify`.

use crate::args::{
    CodeArgs, CompileArgs, Debug, Emit, EngineArgs, Fma, LinkArgs, SourceArgs, VerifyArgs,
};
use crate::{Failure, Outcome, note, observe, print};
use gpujit::{
    Compression, Contraction, DebugInfo, Format, Module, Packaging, Program, Source,
    Specialization, Vendor,
};
use std::io::Read;
use std::path::{Path, PathBuf};

pub fn compile(arguments: &CompileArgs) -> Outcome {
    let format = output_format(arguments)?;
    arguments.output.iter().try_for_each(|output| {
        refuse_overwrite(
            &[&arguments.sources.inputs[..], &arguments.sources.library].concat(),
            output,
        )
    })?;
    let mut program = with_code(with_sources(&arguments.sources)?, &arguments.code, format);
    program = arguments.kernel.iter().fold(program, Program::kernel);
    for (kernel, parameter, value) in arguments.arg.iter().cloned() {
        program = program.specialize(kernel, Specialization::new().arg(parameter, value));
    }
    for (kernel, size) in &arguments.block_size {
        program = program.specialize(kernel, Specialization::new().block_size(*size));
    }
    if let Some(path) = &arguments.spec_constants {
        program =
            program.spec_constants(std::fs::read(path).map_err(|error| io_error(path, error))?);
    }
    observed(program, &arguments.engine, |program| {
        deliver(&program.compile()?, arguments.output.as_deref())
    })
}

/// A `Program` takes all that a `Linker` does, so one set of options serves both commands.
pub fn link(arguments: &LinkArgs) -> Outcome {
    refuse_overwrite(&arguments.inputs, &arguments.output)?;
    let program = add_inputs(Program::new(), &arguments.inputs)?.targets(&arguments.targets);
    let program = arguments.linker.iter().fold(
        with_code(program, &arguments.code, Format::from_extension(&arguments.output)),
        Program::backend,
    );
    observed(program, &arguments.engine, |program| {
        deliver(&program.compile()?, Some(&arguments.output))
    })
}

pub fn verify(arguments: &VerifyArgs) -> Outcome {
    observed(with_sources(&arguments.sources)?, &arguments.engine, |program| {
        note(&program.verify()?);
        Ok(())
    })
}

fn observed(
    program: Program,
    settings: &EngineArgs,
    work: impl FnOnce(Program) -> Outcome,
) -> Outcome {
    observe::during(settings.timings, || work(program.engine(&crate::engine(settings).build())))
}

fn deliver(module: &Module, output: Option<&Path>) -> Outcome {
    observe::clear_progress();
    note(module.log());
    for folding in module.foldings() {
        let kernel = folding.kernel.as_deref().unwrap_or("the module");
        folding.left.iter().for_each(|reason| {
            note(&format!(
                "note: `{}` of {kernel} was not folded everywhere: {reason}",
                folding.subject
            ))
        });
    }
    match (output, module.images()) {
        // `--emit` wins over an extension that says otherwise.
        (Some(path), [image])
            if module.container().is_none() && Format::from_extension(path).is_some() =>
        {
            Ok(image.save(path)?)
        }
        (Some(path), _) => Ok(module.save(path)?),
        (None, _) => print(&module.to_bytes()?),
    }
}

fn output_format(arguments: &CompileArgs) -> Result<Option<Format>, Failure> {
    let emitted = arguments.emit.map(|emit| match emit {
        Emit::Ptx => Format::Ptx,
        Emit::Cubin => Format::Cubin,
        Emit::Fatbin => Format::Fatbin,
        Emit::LtoIr => Format::LtoIr,
        Emit::LlvmIr => Format::LlvmIr,
        Emit::Hsaco => Format::Hsaco,
        Emit::Bundle => Format::Bundle,
        Emit::HostObject => Format::HostObject,
    });
    let targets = &arguments.sources.targets;
    let usage = |message: &str| Err(Failure::Usage(message.to_owned()));
    let format = match (&arguments.output, emitted) {
        (Some(path), _) => emitted.or(Format::from_extension(path)),
        (None, None) if targets.iter().all(|target| target.vendor() == Vendor::Nvidia) => {
            Some(Format::Ptx)
        }
        (None, Some(Format::Ptx)) => emitted,
        (None, Some(Format::LlvmIr)) if !arguments.code.relocatable => emitted,
        (None, _) => return usage("this output is binary: name a file with -o"),
    };
    let holds_one = format.is_some_and(|format| {
        !matches!(format, Format::Fatbin | Format::Bundle | Format::HostObject)
    });
    if holds_one && targets.iter().any(|target| *target != targets[0]) {
        return usage(
            "several targets need a container: name a .fatbin, .hipfb or .o file with -o",
        );
    }
    Ok(format)
}

pub fn refuse_overwrite(inputs: &[PathBuf], output: &Path) -> Outcome {
    match output.canonicalize() {
        Ok(output)
            if output.is_file()
                && inputs
                    .iter()
                    .any(|input| input.canonicalize().is_ok_and(|input| input == output)) =>
        {
            Err(Failure::Usage(format!("the output would replace the input {}", output.display())))
        }
        _ => Ok(()),
    }
}

fn io_error(path: &Path, error: std::io::Error) -> gpujit::Error {
    gpujit::Error::Io { path: path.to_owned(), message: error.to_string() }
}

fn add_inputs(program: Program, inputs: &[PathBuf]) -> gpujit::Result<Program> {
    inputs.iter().try_fold(program, |program, path| {
        if path != Path::new("-") {
            return Ok(program.add_module(Source::file(path)?));
        }
        let mut bytes = Vec::new();
        std::io::stdin().read_to_end(&mut bytes).map_err(|error| io_error(path, error))?;
        Ok(program.add_module(Source::new("stdin", bytes)))
    })
}

fn with_sources(sources: &SourceArgs) -> gpujit::Result<Program> {
    let mut program = add_inputs(Program::new(), &sources.inputs)?
        .targets(&sources.targets)
        .cpp_standard(sources.std);
    program = sources.instantiate.iter().fold(program, Program::instantiate);
    for library in &sources.library {
        program = program.add_library(Source::file(library)?);
    }
    for define in &sources.define {
        let (name, value) = define.split_once('=').unwrap_or((define, "1"));
        program = program.define(name, value);
    }
    Ok(sources
        .include
        .iter()
        .fold(sources.backend.iter().fold(program, Program::backend), Program::include_dir))
}

fn with_code(program: Program, code: &CodeArgs, format: Option<Format>) -> Program {
    let debug = match code.debug {
        Debug::None => DebugInfo::None,
        Debug::Lines => DebugInfo::Lines,
        Debug::Full => DebugInfo::Full,
    };
    let contraction = match code.fma {
        Fma::AsWritten => Contraction::AsWritten,
        Fma::On => Contraction::On,
        Fma::Off => Contraction::Off,
    };
    let packaging = Packaging::default().symbol(&code.host_symbol);
    let mut program = program
        .debug_info(debug)
        .contraction(contraction)
        .lto(code.lto)
        .cuda_atomics(code.cuda_atomics)
        .flush_to_zero(code.ftz)
        .precise_division(!code.fast_div)
        .precise_sqrt(!code.fast_sqrt)
        .packaging(if code.compress {
            packaging.compression(Compression::Zstd)
        } else {
            packaging
        });
    program = format.into_iter().fold(program, Program::emit);
    program = code.opt_level.into_iter().fold(program, Program::opt_level);
    program = code.max_registers.into_iter().fold(program, Program::max_registers);
    program = code.code_object_version.into_iter().fold(program, Program::code_object_version);
    program = code
        .max_threads
        .into_iter()
        .fold(program, |program, threads| program.launch_bounds(threads, code.min_blocks));
    program =
        code.flag.iter().fold(program, |program, (backend, flag)| program.flag(backend, flag));
    if code.relocatable { program.relocatable() } else { program }
}
