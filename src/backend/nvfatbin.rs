//! nvFatbin: puts NVIDIA images into one file.

use super::{Backend, not_its_job};
use crate::ffi::nvfatbin;
use crate::toolchain::{Tool, Toolchain};
use crate::{About, Format, Job, Output, Result, Task, Vendor};
use std::sync::Arc;

pub struct NvFatbin(pub Arc<Toolchain>);

impl Backend for NvFatbin {
    fn name(&self) -> &str {
        "nvfatbin"
    }

    fn accepts(&self, job: &Job) -> bool {
        matches!(job.task, Task::Describe | Task::Package { to: Format::Fatbin, .. })
            && job.is_for(Vendor::Nvidia)
    }

    fn fingerprint(&self) -> String {
        self.0.fingerprint(&[Tool::NvFatbin])
    }

    fn run(&self, job: &Job) -> Result<Output> {
        let library = nvfatbin::NvFatbin::load(&self.0.path(Tool::NvFatbin)?)?;
        let version = library.version().map(|(major, minor)| format!("{major}.{minor}"))?;
        let Task::Package { targets, packaging, .. } = &job.task else {
            return Ok(About::version(version).into());
        };
        let package = || {
            let mut fatbin = library.fatbin(if packaging.compression.is_some() {
                &["-compress-all"]
            } else {
                &[]
            })?;
            for (image, target) in job.inputs.iter().zip(targets) {
                let (format, sm) =
                    image.format().zip(target.sm()).ok_or_else(|| not_its_job(self, job))?;
                fatbin.add(
                    format,
                    sm.real().to_string().trim_start_matches("sm_"),
                    image.bytes(),
                )?;
            }
            Ok(Output::new(fatbin.finish()?, ""))
        };
        package().map_err(|error: crate::Error| error.in_tool("nvFatbin", version))
    }
}
