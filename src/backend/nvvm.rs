//! libNVVM: NVVM IR to PTX or LTO-IR.

use super::{Backend, blame_target, not_its_job, switched_on};
use crate::ffi::nvvm;
use crate::format::detect;
use crate::toolchain::{Tool, Toolchain};
use crate::{About, Contraction, DebugInfo, Error, Format, Job, Output, Result, Task, Vendor};
use std::sync::Arc;

const EMPTY_MODULE: &[u8] = b"target datalayout = \"e-i64:64-i128:128-v16:16-v32:32-n16:32:64\"\n\
    target triple = \"nvptx64-nvidia-cuda\"\n!nvvmir.version = !{!0}\n!0 = !{i32 2, i32 0}\n";

pub struct Nvvm(pub Arc<Toolchain>);

impl Backend for Nvvm {
    fn name(&self) -> &str {
        "nvvm"
    }

    fn accepts(&self, job: &Job) -> bool {
        let task = matches!(
            job.task,
            Task::Describe | Task::Verify | Task::Compile { to: Format::Ptx | Format::LtoIr }
        );
        task && job.is_for(Vendor::Nvidia) && job.reads_only(&[Format::LlvmIr])
    }

    fn fingerprint(&self) -> String {
        self.0.fingerprint(&[Tool::Nvvm, Tool::Libdevice])
    }

    fn run(&self, job: &Job) -> Result<Output> {
        let library = nvvm::Nvvm::load(&self.0.path(Tool::Nvvm)?)?;
        let result = match job.task {
            Task::Describe => describe(library, job),
            Task::Verify => program(library, job)
                .and_then(|mut program| Ok(Output::new([], program.verify(&options(job))?))),
            Task::Compile { to } => self.compile(library, job, to),
            _ => Err(not_its_job(self, job)),
        };
        result.map_err(|error| {
            blame_target(error).in_tool("libNVVM", release(library, &[]).unwrap_or_default())
        })
    }
}

impl Nvvm {
    fn compile(&self, library: nvvm::Nvvm, job: &Job, to: Format) -> Result<Output> {
        let mut program = program(library, job)?;
        // Reading libdevice takes longer than compiling a small kernel.
        if job.inputs.iter().chain(&job.libraries).any(|module| may_need_libdevice(module.bytes()))
        {
            program.add("libdevice", self.0.read(&self.0.path(Tool::Libdevice)?)?, true)?;
        }
        let mut options = options(job);
        options.extend((to == Format::LtoIr).then(|| "-gen-lto".to_owned()));
        let format =
            if options.iter().any(|option| option == "-gen-lto") { Format::LtoIr } else { to };
        let output = Output::from_tool(format, program.compile(&options)?).with_command(&options);
        // libNVVM takes an intrinsic that it does not know for a function.
        let calls_intrinsic = |line: &&str| line.starts_with(".extern") && line.contains(" llvm.");
        match String::from_utf8_lossy(&output.bytes)
            .lines()
            .find(calls_intrinsic)
            .and_then(|line| line.rsplit(' ').next())
        {
            Some(name) => Err(Error::unsupported(format!("libNVVM has no intrinsic `{name}`"))),
            None => Ok(output),
        }
    }
}

/// clang copies what it needs of libdevice, and CUDA's types start with `__nv_` too. So only a
/// declaration counts.
fn may_need_libdevice(module: &[u8]) -> bool {
    let declares_one = |start: usize| {
        let name = module[start..].split(|byte| *byte == b'@').nth(1).unwrap_or_default();
        name.strip_prefix(b"\"").unwrap_or(name).starts_with(b"__nv_")
    };
    detect::is_bitcode(module) || memchr::memmem::find_iter(module, b"declare").any(declares_one)
}

fn program(library: nvvm::Nvvm, job: &Job) -> Result<nvvm::Program> {
    let mut program = library.program()?;
    for (modules, lazy) in [(&job.inputs, false), (&job.libraries, true)] {
        modules
            .iter()
            .try_for_each(|module| program.add(module.name(), module.shared_bytes(), lazy))?;
    }
    Ok(program)
}

fn architecture(job: &Job) -> Option<String> {
    Some(job.target.as_ref()?.sm()?.ptx().to_string())
}

/// Only what differs from libNVVM's defaults, so that a job with raw flags passes nothing else.
fn options(job: &Job) -> Vec<String> {
    let options = &job.options;
    let level = options.effective_opt_level();
    let switches = [
        (level == 0, "-opt=0"),
        (options.debug == DebugInfo::Full && level == 0, "-g"),
        (options.flush_to_zero, "-ftz=1"),
        (!options.precise_division, "-prec-div=0"),
        (!options.precise_sqrt, "-prec-sqrt=0"),
        (options.contraction == Contraction::Off, "-fma=0"),
    ];
    architecture(job)
        .map(|arch| format!("-arch={arch}"))
        .into_iter()
        .chain(switched_on(switches))
        .chain(options.flags_for("nvvm"))
        .collect()
}

fn describe(library: nvvm::Nvvm, job: &Job) -> Result<Output> {
    let arch = architecture(job);
    let version =
        release(library, &Vec::from_iter(arch.iter().map(|arch| format!("-arch={arch}"))))?;
    // The releases that cannot say read LLVM 20 from `compute_100` on.
    let modern =
        job.target.as_ref().and_then(|target| target.sm()).is_some_and(|sm| sm.version >= 100);
    let dialect =
        arch.and_then(|arch| library.llvm_version(&arch)).unwrap_or(if modern { 20 } else { 7 });
    Ok(About { dialect: Some(dialect), ..About::version(version) }.into())
}

/// `nvvmVersion` does not tell releases apart. The comment at the top of the PTX does.
fn release(library: nvvm::Nvvm, options: &[String]) -> Result<String> {
    let mut program = library.program()?;
    program.add("empty", EMPTY_MODULE.into(), false)?;
    let (ptx, _) = program.compile(options)?;
    let release = String::from_utf8_lossy(&ptx)
        .lines()
        .find_map(|line| Some(line.split_once(", V")?.1.to_owned()));
    Ok(release.unwrap_or_else(|| "of an unknown release".to_owned()))
}
