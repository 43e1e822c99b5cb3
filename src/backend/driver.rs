//! The CUDA driver's linker. It needs a GPU, and no toolkit.

use super::{Backend, blame_target, not_its_job};
use crate::ffi::{cuda_driver, library};
use crate::format::ptx;
use crate::toolchain::Identity;
use crate::{About, Error, Format, Job, Output, Result, Task, Vendor};
use std::sync::LazyLock;

pub struct Driver;

impl Backend for Driver {
    fn name(&self) -> &str {
        "driver"
    }

    fn accepts(&self, job: &Job) -> bool {
        // CUDA 12 took link-time optimization out of the driver.
        let task = matches!(
            job.task,
            Task::Describe | Task::Link { to: Format::Cubin, relocatable: false, lto: false }
        );
        task && job.is_for(Vendor::Nvidia)
    }

    fn fingerprint(&self) -> String {
        // The library's name ends in the driver's version, behind a link.
        static FILE: LazyLock<String> = LazyLock::new(|| {
            let path =
                library::ask_loader(cuda_driver::LIBRARY).and_then(|path| path.canonicalize().ok());
            path.map(|path| Identity::Record.of(&path)).unwrap_or_default()
        });
        FILE.clone()
    }

    fn run(&self, job: &Job) -> Result<Output> {
        let driver = cuda_driver::Driver::load()?;
        let (major, minor) = driver.version()?;
        let version = format!("{major}.{minor}");
        let result = match (
            &job.task,
            job.target.as_ref().and_then(|target| target.sm()),
            job.options.flags_for("driver").next(),
        ) {
            (Task::Describe, ..) => Ok(About {
                ptx_version: Some(ptx::version_of_cuda(major, minor)),
                ..About::version(&version)
            }
            .into()),
            (_, _, Some(flag)) => Err(Error::unsupported(format!(
                "`{flag}` is refused: the driver's linker takes no flags"
            ))),
            (Task::Link { to, .. }, Some(sm), _) => driver
                .link(&job.inputs, sm, &job.options)
                .map(|linked| Output::from_tool(*to, linked)),
            _ => Err(not_its_job(self, job)),
        };
        result.map_err(|error| blame_target(error).in_tool("the CUDA driver", version))
    }
}
