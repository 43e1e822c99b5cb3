//! Puts AMD images into an offload bundle, or into a host object that holds one.

use super::{Backend, not_its_job};
use crate::format::{bundle, host_object};
use crate::{Error, Format, Job, Output, Result, Source, Task};

/// The largest alignment that a bundle may ask for. It is a huge page.
const MOST_ALIGNMENT: u32 = 2 << 20;

pub struct Bundler;

impl Backend for Bundler {
    fn name(&self) -> &str {
        "bundler"
    }

    fn accepts(&self, job: &Job) -> bool {
        matches!(job.task, Task::Package { to: Format::Bundle | Format::HostObject, .. })
    }

    fn fingerprint(&self) -> String {
        String::new()
    }

    fn run(&self, job: &Job) -> Result<Output> {
        let Task::Package { to, targets, packaging } = &job.task else {
            return Err(not_its_job(self, job));
        };
        if !packaging.alignment.is_power_of_two() || packaging.alignment > MOST_ALIGNMENT {
            return Err(Error::unsupported(format!(
                "a bundle's alignment is a power of two up to {MOST_ALIGNMENT}, not {}",
                packaging.alignment
            )));
        }
        let images: Vec<_> = targets.iter().zip(job.inputs.iter().map(Source::bytes)).collect();
        let mut bytes = bundle::write(&images, packaging.alignment as usize);
        if let Some(compression) = packaging.compression {
            bytes = bundle::compress(&bytes, compression)?;
        }
        if *to == Format::HostObject {
            bytes = host_object::write(&bytes, &packaging.symbol, packaging.host)?;
        }
        Ok(Output::new(bytes, ""))
    }
}
