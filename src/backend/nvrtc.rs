//! NVRTC: CUDA C++ to PTX, a cubin or LTO-IR.

use super::pch::Precompiled;
use super::{Backend, Setup, blame_target, cpp, not_its_job, switched_on};
use crate::ffi::rtc::{self, Unit};
use crate::format::ptx;
use crate::toolchain::{Tool, Toolchain};
use crate::{
    About, Contraction, CppUnit, DebugInfo, Error, Format, Job, Output, Result, Task, Vendor,
};
use std::path::PathBuf;
use std::sync::Arc;

/// The first CUDA release that is known to assemble `neg.s16` and `abs.s16` right.
const WRAPS_SHORT_NEGATIONS: (i32, i32) = (13, 5);

pub struct Nvrtc {
    toolchain: Arc<Toolchain>,
    threads: usize,
    precompiled: Option<Precompiled>,
}

impl Backend for Nvrtc {
    fn name(&self) -> &str {
        "nvrtc"
    }

    fn accepts(&self, job: &Job) -> bool {
        let task = matches!(
            job.task,
            Task::Describe
                | Task::CompileCpp(CppUnit { to: Format::Ptx | Format::Cubin | Format::LtoIr, .. })
        );
        task && job.is_for(Vendor::Nvidia) && job.reads_only(&[Format::Cuda])
    }

    fn fingerprint(&self) -> String {
        self.toolchain.fingerprint(&[Tool::Nvrtc, Tool::CudaHeaders, Tool::CcclHeaders])
    }

    fn run(&self, job: &Job) -> Result<Output> {
        let files = Tool::Nvrtc.files(&self.toolchain.path(Tool::Nvrtc)?);
        files
            .iter()
            .skip(1)
            .take(1)
            .try_for_each(|builtins| rtc::Nvrtc::load_builtins(builtins))?;
        let library = rtc::Nvrtc::load(&files[0])?;
        let version = library.version().map(|(major, minor)| format!("{major}.{minor}"))?;
        let Task::CompileCpp(unit) = &job.task else { return Ok(About::version(version).into()) };
        self.compile(library, job, unit)
            .map_err(|error| self.explain(error, job).in_tool("NVRTC", version))
    }
}

impl Nvrtc {
    pub fn new(toolchain: Arc<Toolchain>, setup: &Setup) -> Self {
        Self {
            toolchain,
            threads: setup.threads,
            precompiled: setup.precompiled_headers.then(Precompiled::new),
        }
    }

    fn compile(&self, library: rtc::Nvrtc, job: &Job, unit: &CppUnit) -> Result<Output> {
        let (source, headers, options) =
            (job.input()?, cpp::headers(job, Vendor::Nvidia), self.options(job, unit)?);
        let is_at_risk = unit.to == Format::Cubin && library.version()? < WRAPS_SHORT_NEGATIONS;
        let compile = |text: &[u8], options: &[String]| {
            library.compile(&Unit {
                name: source.name(),
                text,
                headers: &headers,
                options,
                name_expressions: &unit.name_expressions,
                to: unit.to,
                is_misassembled: is_at_risk.then_some(ptx::has_short_negations),
            })
        };
        match &self.precompiled {
            Some(precompiled) if !unit.reads_files => {
                precompiled.compile(source.bytes(), &options, compile)
            }
            _ => compile(source.bytes(), &options),
        }
    }

    fn options(&self, job: &Job, unit: &CppUnit) -> Result<Vec<String>> {
        let sm = job.required_target()?.sm().ok_or_else(|| not_its_job(self, job))?;
        let (options, level, assembles) =
            (&job.options, job.options.effective_opt_level(), unit.to == Format::Cubin);
        if unit.to == Format::LtoIr && options.launch_bounds.is_some() {
            return Err(Error::unsupported(
                "NVRTC cannot put launch bounds into LTO-IR; write `__launch_bounds__` in the source",
            ));
        }
        let full_debug = options.debug == DebugInfo::Full;
        let switches = [
            (true, format!("-arch={}", if assembles { sm.real() } else { sm.ptx() })),
            (true, format!("--pre-include={}", cpp::PRELUDE)),
            // nvcc lets device code call `constexpr` helpers, and ignores unused host ones.
            (true, "--device-as-default-execution-space".to_owned()),
            (true, "--device-int128".to_owned()),
            // The limit is the whole process's. The job's thread has a large stack of its own.
            (true, "--modify-stack-limit=false".to_owned()),
            // This reaches ptxas too. One thread would turn it off, and give other code than two.
            (!full_debug, format!("--split-compile={}", self.threads.max(2))),
            (!options.vendor_caches, "--no-cache".to_owned()),
            (unit.relocatable, "--relocatable-device-code=true".to_owned()),
            (unit.to == Format::LtoIr, "-dlto".to_owned()),
            (options.debug == DebugInfo::Lines, "-lineinfo".to_owned()),
            (full_debug, "-G".to_owned()),
            (full_debug && level > 0, "--dopt=on".to_owned()),
            (!full_debug && level == 0, "--Ofast-compile=max".to_owned()),
            (
                !full_debug && matches!(level, 1 | 2),
                format!("--Ofast-compile={}", if level == 1 { "mid" } else { "min" }),
            ),
            (options.flush_to_zero, "--ftz=true".to_owned()),
            (!options.precise_division, "--prec-div=false".to_owned()),
            (!options.precise_sqrt, "--prec-sqrt=false".to_owned()),
            (options.contraction == Contraction::Off, "--fmad=false".to_owned()),
        ];
        let folders = unit
            .include_dirs
            .iter()
            .cloned()
            .chain(self.toolkit_folders())
            .map(|folder| format!("--include-path={}", folder.display()));
        Ok(switched_on(switches)
            .chain(options.max_registers.map(|count| format!("--maxrregcount={count}")))
            .chain(cpp::common_options(job, "nvrtc"))
            .chain(folders)
            .collect())
    }

    fn toolkit_folders(&self) -> Vec<PathBuf> {
        let above = |tool, levels| {
            self.toolchain
                .path(tool)
                .ok()
                .and_then(|file| Some(file.ancestors().nth(levels)?.to_owned()))
        };
        // In CUDA 12's wheels, `crt/` comes with the compiler.
        let compiler = above(Tool::CudaHeaders, 3)
            .map(|wheels| wheels.join("cuda_nvcc/include"))
            .filter(|folder| folder.is_dir());
        let mut folders: Vec<_> =
            [above(Tool::CudaHeaders, 1), above(Tool::CcclHeaders, 3), compiler]
                .into_iter()
                .flatten()
                .collect();
        folders.dedup();
        folders
    }

    fn explain(&self, error: Error, job: &Job) -> Error {
        let missing = error
            .report()
            .and_then(|report| report.log.split_once("open source file \"")?.1.split_once('"'))
            .map(|(name, _)| name);
        let from_toolkit = |name: &&str| {
            ["cuda", "cooperative_groups", "crt/", "mma.h", "nv/", "cub/", "thrust/"]
                .iter()
                .any(|start| name.starts_with(start))
        };
        let absent = || {
            [Tool::CudaHeaders, Tool::CcclHeaders]
                .into_iter()
                .find_map(|tool| self.toolchain.path(tool).err())
        };
        missing
            .filter(from_toolkit)
            .and_then(|_| absent())
            .unwrap_or_else(|| cpp::explain_host_code(blame_target(error), job))
    }
}
