//! GPU names, and which code runs on which GPU.

mod amd;
mod nvidia;

pub(crate) use amd::Gfx;
pub(crate) use nvidia::{Features, Sm};

use crate::{Error, Result};
use serde::{Deserialize, Serialize};
use std::fmt;
use std::str::FromStr;

/// A GPU to compile for: `sm_90`, `sm_90a`, `sm_100f`, `compute_80` (PTX only),
/// `gfx90a:sramecc+:xnack-` or `gfx11-generic`.
///
/// Parsing checks the spelling. The installed tools decide what is supported.
///
/// ```
/// let target: gpujit::Target = "gfx90a:xnack-:sramecc+".parse()?;
/// assert_eq!(target.to_string(), "gfx90a:sramecc+:xnack-");
/// # Ok::<(), gpujit::Error>(())
/// ```
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Target(pub(crate) Gpu);

#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Gpu {
    Nvidia(Sm),
    Amd(Gfx),
}

/// Who makes a GPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Vendor {
    /// `sm_` and `compute_` targets.
    Nvidia,
    /// `gfx` targets.
    Amd,
}

/// How well code suits a device. More is better.
pub(crate) type Fit = (bool, u32, u32);

impl Target {
    /// Who makes this GPU.
    pub fn vendor(&self) -> Vendor {
        match self.0 {
            Gpu::Nvidia(_) => Vendor::Nvidia,
            Gpu::Amd(_) => Vendor::Amd,
        }
    }

    pub(crate) fn sm(&self) -> Option<Sm> {
        match self.0 {
            Gpu::Nvidia(sm) => Some(sm),
            Gpu::Amd(_) => None,
        }
    }

    pub(crate) fn gfx(&self) -> Option<&Gfx> {
        match &self.0 {
            Gpu::Nvidia(_) => None,
            Gpu::Amd(gfx) => Some(gfx),
        }
    }

    pub(crate) fn is_ptx_only(&self) -> bool {
        self.sm().is_some_and(|sm| sm.ptx_only)
    }

    /// How well code for this target suits `device`, or why it does not run there.
    /// `portable` code, such as PTX, is compiled again for the device.
    pub(crate) fn fit(&self, device: &Target, portable: bool) -> Result<Fit, String> {
        match (&self.0, &device.0) {
            (Gpu::Nvidia(code), Gpu::Nvidia(device)) => code.fit(*device, portable),
            (Gpu::Amd(code), Gpu::Amd(device)) => code.fit(device),
            _ => Err(format!("is for {}", self.vendor())),
        }
    }
}

impl From<Sm> for Target {
    fn from(sm: Sm) -> Self {
        Self(Gpu::Nvidia(sm))
    }
}

impl From<Gfx> for Target {
    fn from(gfx: Gfx) -> Self {
        Self(Gpu::Amd(gfx))
    }
}

impl FromStr for Target {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let name = text.trim().to_ascii_lowercase();
        let parsed = if name.starts_with("gfx") {
            Gfx::parse(&name).map(Self::from)
        } else {
            Sm::parse(&name).map(Self::from)
        };
        parsed.map_err(|reason| Error::unsupported(format!("`{text}` is not a target: {reason}")))
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Gpu::Nvidia(sm) => f.pad(&sm.to_string()),
            Gpu::Amd(gfx) => f.pad(&gfx.to_string()),
        }
    }
}

impl fmt::Debug for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl fmt::Display for Vendor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Nvidia => "NVIDIA",
            Self::Amd => "AMD",
        })
    }
}
