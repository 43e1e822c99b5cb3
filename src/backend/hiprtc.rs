//! hipRTC: HIP to a code object or to bitcode.

use super::{Backend, cpp, not_its_job, switched_on};
use crate::ffi::comgr;
use crate::ffi::rtc::{self, Unit};
use crate::includes::line_marker;
use crate::toolchain::{Tool, Toolchain};
use crate::{
    About, Contraction, CppUnit, DebugInfo, Error, Format, Job, Output, Result, Task, Vendor,
};
use std::path::Path;
use std::sync::Arc;

pub struct Hiprtc(pub Arc<Toolchain>);

impl Backend for Hiprtc {
    fn name(&self) -> &str {
        "hiprtc"
    }

    fn accepts(&self, job: &Job) -> bool {
        let task = matches!(
            job.task,
            Task::Describe | Task::CompileCpp(CppUnit { to: Format::Hsaco | Format::LlvmIr, .. })
        );
        task && job.is_for(Vendor::Amd) && job.reads_only(&[Format::Hip])
    }

    fn fingerprint(&self) -> String {
        self.0.fingerprint(&[Tool::Hiprtc])
    }

    fn run(&self, job: &Job) -> Result<Output> {
        let path = self.0.path(Tool::Hiprtc)?;
        // `hiprtcVersion` gives the version of NVRTC that it imitates. The file's name is ROCm's.
        let real_name = path
            .canonicalize()
            .unwrap_or(path.clone())
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned();
        let version = real_name.strip_prefix("libhiprtc.so.").unwrap_or(&real_name);
        let result = refuse_unknown_processor(&path, job).and_then(|()| {
            match (rtc::Hiprtc::load(&path)?, &job.task) {
                (library, Task::CompileCpp(unit)) => self.compile(library, &path, job, unit),
                _ => Ok(About::version(version).into()),
            }
        });
        result.map_err(|error| cpp::explain_host_code(error, job).in_tool("hipRTC", version))
    }
}

/// hipRTC crashes on a processor that its comgr does not know.
fn refuse_unknown_processor(hiprtc: &Path, job: &Job) -> Result<()> {
    let comgr = Tool::Hiprtc
        .files(hiprtc)
        .into_iter()
        .find(|file| file.file_name().is_some_and(|name| name.to_string_lossy().contains("comgr")));
    let (Some(comgr), Some(gfx)) = (comgr, job.target.as_ref().and_then(|target| target.gfx()))
    else {
        return Ok(());
    };
    match comgr::known_isas(&comgr)?
        .iter()
        .any(|isa| isa.split_once("--").is_some_and(|(_, processor)| processor == gfx.processor))
    {
        true => Ok(()),
        false => Err(Error::unsupported(format!("this ROCm does not know {}", gfx.processor))),
    }
}

impl Hiprtc {
    fn compile(
        &self,
        library: rtc::Hiprtc,
        path: &Path,
        job: &Job,
        unit: &CppUnit,
    ) -> Result<Output> {
        let (source, gfx) =
            (job.input()?, job.required_target()?.gfx().ok_or_else(|| not_its_job(self, job))?);
        let options = &job.options;
        let switches = [
            (true, format!("--offload-arch={gfx}")),
            (true, format!("-mcode-object-version={}", gfx.code_object_version(options)?)),
            (true, format!("-O{}", options.effective_opt_level())),
            // The host's C and C++ headers clash with what hipRTC has built in.
            (true, "-nostdinc".to_owned()),
            // The default is a hash of a temporary path, which makes every output different.
            (true, "-fuse-cuid=none".to_owned()),
            (unit.to == Format::LlvmIr, "-fgpu-rdc".to_owned()),
            (unit.to == Format::LlvmIr, "-fno-discard-value-names".to_owned()),
            (options.debug == DebugInfo::Lines, "-gline-tables-only".to_owned()),
            (options.debug == DebugInfo::Full, "-g".to_owned()),
            (options.flush_to_zero, "-fgpu-flush-denormals-to-zero".to_owned()),
            (
                !options.precise_division && !options.precise_sqrt,
                "-fno-hip-fp32-correctly-rounded-divide-sqrt".to_owned(),
            ),
            (options.contraction == Contraction::Off, "-ffp-contract=off".to_owned()),
        ];
        let rocm_headers =
            path.ancestors().nth(2).map(|root| root.join("include")).filter(|folder| {
                folder.join("hip").is_dir() && folder != Path::new("/usr/include")
            });
        let folders = unit
            .include_dirs
            .iter()
            .chain(&rocm_headers)
            .map(|folder| format!("-I{}", folder.display()));
        let options: Vec<String> = switched_on(switches)
            .chain(cpp::common_options(job, "hiprtc"))
            .chain(folders)
            .collect();

        // hipRTC writes the source to a file of the name that it is given.
        let text = [
            format!("#include <{}>\n{}", cpp::PRELUDE, line_marker(source.name())).as_bytes(),
            source.bytes(),
        ]
        .concat();
        let headers = cpp::headers(job, Vendor::Amd);
        library.compile(&Unit {
            name: "source.hip",
            text: &text,
            headers: &headers,
            options: &options,
            name_expressions: &unit.name_expressions,
            to: unit.to,
            is_misassembled: None,
        })
    }
}
