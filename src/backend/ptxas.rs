//! ptxas: assembles one PTX module, as nvcc does.
//!
//! nvJitLink assembles everything as separate compilation. That turns divisions and square roots
//! into calls under the full ABI, which costs registers and run time. ptxas sees a whole program.

use super::executable::Executable;
use super::nvjitlink::{SPREAD_PTX_BYTES, SPREAD_THREADS};
use super::{Backend, blame_target, not_its_job, switched_on};
use crate::format::ptx::{self, Reach};
use crate::toolchain::{Tool, Toolchain};
use crate::{About, DebugInfo, Error, Format, Job, Output, Result, Task, Vendor};
use std::sync::Arc;

pub struct Ptxas(pub Arc<Toolchain>);

impl Backend for Ptxas {
    fn name(&self) -> &str {
        "ptxas"
    }

    fn accepts(&self, job: &Job) -> bool {
        let task = match (&job.task, &job.inputs[..]) {
            (Task::Describe, _) => true,
            (Task::Link { to: Format::Cubin, relocatable, lto: false }, [only]) => {
                // In a whole program, ptxas defines an undefined variable instead of failing.
                only.is(&[Format::Ptx]) && (*relocatable || !ptx::has_imports(only.bytes()))
            }
            _ => false,
        };
        task && job.is_for(Vendor::Nvidia)
    }

    fn fingerprint(&self) -> String {
        self.0.fingerprint(&[Tool::Ptxas])
    }

    fn run(&self, job: &Job) -> Result<Output> {
        let ptxas = Executable { path: &self.0.path(Tool::Ptxas)?, mode: &[] };
        match job.task {
            Task::Describe => describe(&ptxas).map(Output::from),
            Task::Link { relocatable, .. } => assemble(&ptxas, job, relocatable).map_err(|error| {
                error.in_tool("ptxas", describe(&ptxas).unwrap_or_default().version)
            }),
            _ => Err(not_its_job(self, job)),
        }
    }
}

fn describe(ptxas: &Executable<'_>) -> Result<About> {
    let banner = ptxas.banner()?;
    let release = || {
        let (major, minor) = banner.split_once("release ")?.1.split(',').next()?.split_once('.')?;
        Some((major.parse().ok()?, minor.parse().ok()?))
    };
    let (major, minor) =
        release().ok_or_else(|| Error::io(ptxas.path, "it does not say its version"))?;
    Ok(About {
        ptx_version: Some(ptx::version_of_cuda(major, minor)),
        links_in_steps: true,
        ..About::version(format!("{major}.{minor}"))
    })
}

fn options(job: &Job, relocatable: bool) -> Result<Vec<String>> {
    let sm = job.required_target()?.sm().ok_or_else(|| Error::unsupported("ptxas is NVIDIA's"))?;
    let (text, debug, level) =
        (job.input()?.bytes(), job.options.debug, job.options.effective_opt_level());
    // An extensible whole program can be linked, and has a whole program's code. But the places
    // of its `.const` variables are fixed, and nothing outside can call into it.
    let is_whole = || {
        ptx::reach(text) == Reach::Closed && !ptx::has_constants(text) && debug != DebugInfo::Full
    };
    let switches = [
        (true, format!("--gpu-name={}", sm.real())),
        (
            relocatable,
            if relocatable && is_whole() { "--extensible-whole-program" } else { "--compile-only" }
                .to_owned(),
        ),
        (level < 3, format!("-O{level}")),
        (debug == DebugInfo::Lines, "--generate-line-info".to_owned()),
        (debug == DebugInfo::Full, "--device-debug".to_owned()),
        (
            !relocatable && text.len() > SPREAD_PTX_BYTES,
            format!("--split-compile={SPREAD_THREADS}"),
        ),
    ];
    let registers = job.options.max_registers.map(|count| format!("--maxrregcount={count}"));
    Ok(switched_on(switches).chain(registers).chain(job.options.flags_for("ptxas")).collect())
}

fn assemble(ptxas: &Executable<'_>, job: &Job, relocatable: bool) -> Result<Output> {
    let name = job.input()?.name();
    ptxas.run(&options(job, relocatable)?, &job.inputs, "the PTX cannot be assembled").map_err(
        |error| match error {
            Error::Input(report) if report.log.contains("Unknown option") => {
                Error::unsupported("an option was refused").with_log(report.log)
            }
            other => blame_target(other).in_source(name),
        },
    )
}
