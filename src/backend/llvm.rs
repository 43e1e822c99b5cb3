//! LLVM 22: the IR passes, and its NVPTX and AMDGPU back ends.

use super::Backend;
use crate::toolchain::{Tool, Toolchain};
use crate::{Format, Job, Output, Result, Task, Vendor};
use std::sync::Arc;

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Ir,
    Nvptx,
    Amdgpu,
}

#[derive(Clone)]
pub struct Llvm {
    pub role: Role,
    pub toolchain: Arc<Toolchain>,
    #[cfg_attr(not(feature = "llvm"), expect(dead_code))]
    pub fatal_handler: bool,
}

impl Backend for Llvm {
    fn name(&self) -> &str {
        if self.role == Role::Ir { "ir" } else { "llvm" }
    }

    fn accepts(&self, job: &Job) -> bool {
        let compiles = |vendor, native| {
            let task = match job.task {
                Task::Compile { to } => to == native || to == Format::LlvmIr,
                _ => matches!(job.task, Task::Describe | Task::Verify),
            };
            task && job.is_for(vendor) && job.reads_only(&[Format::LlvmIr])
        };
        match self.role {
            Role::Ir => {
                matches!(job.task, Task::Describe | Task::Prepare { .. } | Task::Extract { .. })
            }
            Role::Nvptx => compiles(Vendor::Nvidia, Format::Ptx),
            Role::Amdgpu => compiles(Vendor::Amd, Format::AmdObject),
        }
    }

    fn fingerprint(&self) -> String {
        let libraries: &[Tool] = match self.role {
            Role::Ir => &[],
            Role::Nvptx => &[Tool::Libdevice],
            Role::Amdgpu => &[Tool::DeviceLibraries],
        };
        format!("{};{}", linked::version(), self.toolchain.fingerprint(libraries))
    }

    fn run(&self, job: &Job) -> Result<Output> {
        linked::run(self, job)
    }
}

#[cfg(feature = "llvm")]
mod linked {
    use super::*;
    use crate::ffi::llvm::{self, Context};
    use crate::{About, Error, ir};

    pub use llvm::version;

    pub fn run(backend: &Llvm, job: &Job) -> Result<Output> {
        let (backend, job) = (backend.clone(), job.clone());
        let result = llvm::contained(backend.fatal_handler, move |context| {
            let output = work(&backend, context, &job)?;
            Ok(Output { log: context.take_warnings(), ..output })
        });
        result.map_err(|error| error.in_tool("LLVM", version()))
    }

    fn work(backend: &Llvm, context: &Context, job: &Job) -> Result<Output> {
        let compile = |to| {
            if let Some(flag) = job.options.flags_for("llvm").next() {
                return Err(Error::unsupported(format!(
                    "`{flag}` is refused: LLVM's flags are global to the process"
                )));
            }
            let libraries = |name: &str| {
                let path = backend.toolchain.path(if name == "libdevice" {
                    Tool::Libdevice
                } else {
                    Tool::DeviceLibraries
                })?;
                backend.toolchain.read(&if name == "ockl" {
                    path.with_file_name("ockl.bc")
                } else {
                    path
                })
            };
            ir::codegen::compile(
                context,
                job.input()?,
                job.required_target()?,
                &job.options,
                to,
                &libraries,
            )
        };
        match &job.task {
            Task::Describe => Ok(About::version(version()).into()),
            Task::Prepare { vendor } => {
                let (bitcode, outline) = ir::prepare::prepare(context, job, *vendor)?;
                Ok(Output { outline: Some(outline), ..Output::new(bitcode, "") })
            }
            Task::Extract { piece, dialect, for_lto, values } => {
                let target = job.required_target()?;
                let mut module = ir::extract::cut(context, job.input()?.bytes(), piece)?;
                ir::lower::for_target(&mut module, target, &job.options)?;
                let foldings = ir::specialize::apply(&mut module, values, target)?;
                let bytes = match dialect.zip(target.sm()) {
                    Some((version, sm)) => {
                        ir::nvvm::write(module, version, sm, *for_lto, &job.options)?.into_bytes()
                    }
                    None => module.bitcode(),
                };
                Ok(Output { foldings, ..Output::new(bytes, "") })
            }
            Task::Compile { to } => Ok(Output::new(compile(*to)?, "")),
            // Only code generation finds out what the target lacks.
            Task::Verify => compile(Format::Ptx).map(|_| Output::default()),
            _ => Err(crate::backend::not_its_job(backend, job)),
        }
    }
}

#[cfg(not(feature = "llvm"))]
mod linked {
    use super::*;

    pub fn version() -> String {
        "none".to_owned()
    }

    pub fn run(_: &Llvm, _: &Job) -> Result<Output> {
        Err(crate::Error::NotFound {
            tool: "LLVM".to_owned(),
            tried: Vec::new(),
            remedy: "Turn on gpujit's `llvm` feature, or name a `gpujit` executable as the engine's worker.".to_owned(),
        })
    }
}
