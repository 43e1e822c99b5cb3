//! nvJitLink: assembles PTX, optimizes LTO-IR and links cubins, with no GPU.

use super::{Backend, blame_target, not_its_job, switched_on};
use crate::ffi::nvjitlink;
use crate::format::{cubin, ptx};
use crate::toolchain::{Tool, Toolchain};
use crate::{
    About, Contraction, DebugInfo, Error, Format, Job, Output, Result, Source, Task, Vendor,
};
use std::sync::Arc;

/// The first CUDA release whose nvJitLink takes `-r`.
const LINKS_IN_STEPS: u32 = 13;
/// The first that is known to honour `-r` in a link-time optimization.
const KEEPS_EXPORTS: (u32, u32) = (13, 5);
/// Less PTX than this is assembled before more threads would help.
pub(super) const SPREAD_PTX_BYTES: usize = 100_000;
/// The output must not depend on our own thread count, and the cubin records this one.
pub(super) const SPREAD_THREADS: usize = 16;
const MIXED_LTO_HINT: &str =
    "\nnote: if LTO-IR defines it, compile its caller with link-time optimization too";

pub struct NvJitLink(pub Arc<Toolchain>);

impl Backend for NvJitLink {
    fn name(&self) -> &str {
        "nvjitlink"
    }

    fn accepts(&self, job: &Job) -> bool {
        matches!(job.task, Task::Describe | Task::Link { to: Format::Cubin | Format::Ptx, .. })
            && job.is_for(Vendor::Nvidia)
    }

    fn fingerprint(&self) -> String {
        self.0.fingerprint(&[Tool::NvJitLink])
    }

    fn run(&self, job: &Job) -> Result<Output> {
        let library = nvjitlink::NvJitLink::load(&self.0.path(Tool::NvJitLink)?)?;
        let (major, minor) = library.version()?;
        let version = format!("{major}.{minor}");
        let link = |inputs: &[Source], to, relocatable, lto| {
            let options = self.options(job, to, relocatable, lto)?;
            let mut link = library.link(&options)?;
            inputs.iter().try_for_each(|input| {
                link.add(input).map_err(|error| name_input(error, input.name()))
            })?;
            let output = Output::from_tool(to, link.complete(to)?).with_command(&options);
            // With `-r` it fixes their addresses as if no link followed, and says nothing.
            if relocatable && to == Format::Cubin && cubin::has_placed_variables(output.bytes())? {
                return Err(Error::unsupported(
                    "nvJitLink misplaces shared and constant variables in a relocatable cubin. Make one part of each source with ptxas installed, or emit PTX or LTO-IR",
                ));
            }
            Ok(output)
        };
        let result = match job.task {
            Task::Describe => {
                let ptx_version = Some(ptx::version_of_cuda(major, minor));
                Ok(About {
                    ptx_version,
                    links_in_steps: major >= LINKS_IN_STEPS,
                    misplaces_variables: true,
                    ..About::version(&version)
                }
                .into())
            }
            Task::Link { relocatable: true, lto: true, to }
                if to == Format::Ptx || (major, minor) < KEEPS_EXPORTS =>
            {
                Err(Error::unsupported(format!(
                    "link-time optimization would drop the functions that no kernel calls from a relocatable {to}; emit LTO-IR instead"
                )))
            }
            Task::Link { relocatable: true, .. } if major < LINKS_IN_STEPS => {
                Err(Error::unsupported(
                    "a relocatable cubin needs CUDA 13, or ptxas and a single source; emit PTX or LTO-IR instead",
                ))
            }
            Task::Link { to, relocatable, lto } => {
                link(&job.inputs, to, relocatable, lto).or_else(|error: Error| {
                    let says = |words| {
                        lto && to == Format::Cubin
                            && error.report().is_some_and(|report| report.log.contains(words))
                    };
                    if says("NO_MODULE_IN_PROGRAM") {
                        // Whether an archive holds LTO-IR only shows now.
                        link(&job.inputs, to, relocatable, false)
                    } else if says("Undefined reference")
                        && job.inputs.iter().any(|input| !input.is(&[Format::LtoIr]))
                    {
                        // A final optimization drops the functions that only PTX or a cubin calls.
                        // A relocatable one may keep them.
                        link(&job.inputs, to, true, true)
                            .and_then(|part| {
                                link(
                                    &[Source::of(to, "optimized code", part.bytes)],
                                    to,
                                    false,
                                    false,
                                )
                            })
                            .map_err(|_| error.amend(|report| report.log.push_str(MIXED_LTO_HINT)))
                    } else {
                        Err(error)
                    }
                })
            }
            _ => Err(not_its_job(self, job)),
        };
        result.map_err(|error| blame_target(error).in_tool("nvJitLink", version))
    }
}

impl NvJitLink {
    fn options(&self, job: &Job, to: Format, relocatable: bool, lto: bool) -> Result<Vec<String>> {
        let sm = job.required_target()?.sm().ok_or_else(|| not_its_job(self, job))?;
        let (options, level) = (&job.options, job.options.effective_opt_level());
        // ptxas spreads the kernels of one input over threads. A part is one of many already.
        let ptx_bytes: usize = job
            .inputs
            .iter()
            .filter(|input| input.is(&[Format::Ptx]))
            .map(|input| input.bytes().len())
            .sum();
        let spreads = !relocatable && (lto || ptx_bytes > SPREAD_PTX_BYTES);
        let flag = |name: &str, on: bool| format!("-{name}={}", u8::from(on));
        let switches = [
            (true, format!("-arch={}", if to == Format::Ptx { sm.ptx() } else { sm.real() })),
            (relocatable && to == Format::Cubin, "-r".to_owned()),
            (!options.vendor_caches, "-no-cache".to_owned()),
            (level == 0, "-O0".to_owned()),
            (matches!(level, 1 | 2), format!("-Xptxas=-O{level}")),
            (options.debug == DebugInfo::Lines, "-lineinfo".to_owned()),
            (options.debug == DebugInfo::Full, "-g".to_owned()),
            (spreads, format!("-Xptxas=--split-compile={SPREAD_THREADS}")),
            (lto, "-lto".to_owned()),
            (to == Format::Ptx, "-ptx".to_owned()),
            (lto, flag("ftz", options.flush_to_zero)),
            (lto, flag("prec-div", options.precise_division)),
            (lto, flag("prec-sqrt", options.precise_sqrt)),
            (lto, flag("fma", options.contraction != Contraction::Off)),
        ];
        let registers = options.max_registers.map(|count| format!("-maxrregcount={count}"));
        Ok(switched_on(switches).chain(registers).chain(options.flags_for("nvjitlink")).collect())
    }
}

/// ptxas calls every input by the same name.
fn name_input(error: Error, name: &str) -> Error {
    error
        .amend(|report| report.log = report.log.replace("application ptx input", name))
        .in_source(name)
}
