//! The code for one target.

use crate::format::{self, Entry};
use crate::{Error, Format, Kernel, Result, Target};
use bytes::Bytes;
use serde::{Deserialize, Serialize};
use std::fmt;

/// A [`Module`](crate::Module)'s code for one target.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Image {
    target: Target,
    format: Format,
    pub(crate) bytes: Bytes,
    kernels: Vec<Kernel>,
}

impl Image {
    pub(crate) fn new(
        target: Target,
        format: Format,
        bytes: Bytes,
        mut kernels: Vec<Kernel>,
    ) -> Self {
        kernels.sort_by(|left, right| left.name.cmp(&right.name));
        Self { target, format, bytes, kernels }
    }

    pub(crate) fn read(Entry { target, format, bytes }: Entry) -> Result<Self> {
        let kernels = format::contents(format, &bytes)?.kernels;
        Ok(Self::new(target, format, bytes, kernels))
    }

    /// What it was compiled for.
    pub fn target(&self) -> &Target {
        &self.target
    }

    /// What kind of code it is.
    pub fn format(&self) -> Format {
        self.format
    }

    /// The code, in the vendor's format. PTX does not end in a NUL.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Its kernels, in the order of their names.
    pub fn kernels(&self) -> &[Kernel] {
        &self.kernels
    }

    /// Writes the code to a file, which appears whole or not at all.
    pub fn save(&self, path: impl AsRef<std::path::Path>) -> Result<()> {
        crate::files::write_whole(path.as_ref(), self.bytes())
    }
}

/// A table of the kernels. Each parameter is its size and its offset, as `8@0`.
impl fmt::Display for Image {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {} of {} bytes", self.target, self.format, self.bytes.len())?;
        let Some(width) =
            self.kernels.iter().map(|kernel| kernel.name.chars().count().clamp(6, 48)).max()
        else {
            return Ok(());
        };
        write!(f, "\n  {:width$}  registers  shared   local  parameters", "kernel")?;
        for Kernel { name, parameters, resources, .. } in &self.kernels {
            let numbers = resources.map(|resources| {
                [resources.registers, resources.shared_memory, resources.local_memory]
                    .map(|number| number.to_string())
            });
            let [registers, shared, local] = numbers.unwrap_or(["-"; 3].map(str::to_owned));
            let parameters: Vec<String> = parameters
                .iter()
                .map(|parameter| format!("{}@{}", parameter.size, parameter.offset))
                .collect();
            write!(
                f,
                "\n  {name:width$}  {registers:>9}  {shared:>6}  {local:>6}  {}",
                parameters.join(" ")
            )?;
        }
        Ok(())
    }
}

impl fmt::Debug for Image {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "Image({}, {}, {} bytes, {} kernels)",
            self.target,
            self.format,
            self.bytes.len(),
            self.kernels.len()
        )
    }
}

/// The image that suits `device` best, or why each does not run there. Of equals, the first.
pub(crate) fn best_fit<'a, T>(
    images: &'a [T],
    device: &Target,
    describe: impl Fn(&'a T) -> (&'a Target, Format),
) -> Result<&'a T> {
    let fit = |image| {
        let (target, format) = describe(image);
        // PTX is more use than LTO-IR, which cannot be loaded.
        target
            .fit(device, format.is_portable())
            .map(|fit| (format != Format::LtoIr, fit))
            .map_err(|reason| format!("{target} {reason}"))
    };
    let best = images
        .iter()
        .rev()
        .filter_map(|image| Some((fit(image).ok()?, image)))
        .max_by_key(|(fit, _)| *fit);
    best.map(|(_, image)| image).ok_or_else(|| {
        let reasons: Vec<String> = images.iter().filter_map(|image| fit(image).err()).collect();
        Error::unsupported(format!("no image runs on {device}: {}", reasons.join("; ")))
    })
}
