//! The one trait, and the tools that stand behind it.

mod bundler;
mod cpp;
mod driver;
mod executable;
mod hiprtc;
mod lld;
mod llvm;
mod nvfatbin;
mod nvjitlink;
mod nvrtc;
mod nvvm;
mod pch;
mod ptxas;

use crate::toolchain::Toolchain;
use crate::{Error, Job, Output, Result};
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// A tool that runs [`Job`]s.
///
/// Routing, caching, threads, timing and output checks are the engine's work. For each step it
/// takes the first back end that accepts the job, with yours ahead of the built-in ones, and
/// moves on to the next if that one is not installed. Yours run in your process.
///
/// `docs/architecture.md` has an example.
pub trait Backend: Send + Sync {
    /// The name by which [`Program::backend`](crate::Program::backend) asks for it.
    fn name(&self) -> &str;

    /// Whether this kind of job is its own, judging by the task, the target and the inputs'
    /// formats. This must be quick, and must not load the tool.
    fn accepts(&self, job: &Job) -> bool;

    /// Text that changes whenever the same job could give another output. It is part of every
    /// cache key, so this must not load the tool either.
    fn fingerprint(&self) -> String;

    /// Runs a job that it accepts. The output may depend on nothing but the job and the fingerprint.
    fn run(&self, job: &Job) -> Result<Output>;
}

/// What the built-in back ends are set up with, here and in a worker.
#[derive(Clone, Serialize, Deserialize)]
pub struct Setup {
    pub locations: crate::toolchain::Locations,
    /// For the tools that have threads of their own.
    pub threads: usize,
    pub llvm_fatal_handler: bool,
    pub precompiled_headers: bool,
}

/// The built-in back ends, the preferred ones first.
pub fn built_in(setup: &Setup, toolchain: &Arc<Toolchain>) -> Vec<Arc<dyn Backend>> {
    let llvm = |role| {
        Arc::new(llvm::Llvm {
            role,
            toolchain: toolchain.clone(),
            fatal_handler: setup.llvm_fatal_handler,
        })
    };
    vec![
        llvm(llvm::Role::Ir),
        Arc::new(nvvm::Nvvm(toolchain.clone())),
        llvm(llvm::Role::Nvptx),
        llvm(llvm::Role::Amdgpu),
        Arc::new(nvrtc::Nvrtc::new(toolchain.clone(), setup)),
        Arc::new(hiprtc::Hiprtc(toolchain.clone())),
        Arc::new(ptxas::Ptxas(toolchain.clone())),
        Arc::new(nvjitlink::NvJitLink(toolchain.clone())),
        Arc::new(driver::Driver),
        Arc::new(lld::Lld(toolchain.clone())),
        Arc::new(nvfatbin::NvFatbin(toolchain.clone())),
        Arc::new(bundler::Bundler),
    ]
}

fn not_its_job(backend: &dyn Backend, job: &Job) -> Error {
    Error::unsupported(format!(
        "the back end `{}` cannot {} this",
        backend.name(),
        job.task.stage()
    ))
}

/// The options of a table in which each has its condition.
fn switched_on<const N: usize>(
    switches: [(bool, impl Into<String>); N],
) -> impl Iterator<Item = String> {
    switches.into_iter().filter_map(|(on, switch)| on.then(|| switch.into()))
}

/// Sorts out the failures of NVIDIA's tools that another target would cure.
fn blame_target(error: Error) -> Error {
    const SIGNS: [&str; 5] = [
        "requires .target",
        "not supported on .target",
        "is an unsupported option",
        "not defined for option 'gpu-name'",
        "invalid value for --gpu-architecture",
    ];
    match error {
        Error::Input(report) if SIGNS.iter().any(|sign| report.log.contains(sign)) => {
            Error::Unsupported(report)
        }
        other => other,
    }
}
