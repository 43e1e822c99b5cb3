//! NVIDIA's architecture names and compatibility rules.

use super::Fit;
use serde::{Deserialize, Serialize};
use std::fmt;

#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Sm {
    /// The compute capability times ten.
    pub version: u32,
    pub features: Features,
    pub ptx_only: bool,
}

/// Which instructions code may use, from the most portable to the least.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Features {
    Baseline,
    Family,
    Specific,
}

impl Sm {
    /// A GPU with everything that it can do.
    pub fn device(major: u32, minor: u32) -> Self {
        let features = if major >= 9 { Features::Specific } else { Features::Baseline };
        Self { version: major * 10 + minor, features, ptx_only: false }
    }

    pub(super) fn parse(name: &str) -> Result<Self, String> {
        let (rest, ptx_only) = match name.strip_prefix("compute") {
            Some(rest) => (rest, true),
            None => (name.strip_prefix("sm").unwrap_or(name), false),
        };
        let rest = rest.strip_prefix(['_', '-']).unwrap_or(rest);
        let (number, features, first) = match (rest.strip_suffix('a'), rest.strip_suffix('f')) {
            (Some(number), _) => (number, Features::Specific, 90),
            (_, Some(number)) => (number, Features::Family, 100),
            _ => (rest, Features::Baseline, 0),
        };
        let digits = match number.split_once('.') {
            Some((major, minor)) if minor.len() == 1 => format!("{major}{minor}"),
            _ => number.to_owned(),
        };
        match digits.parse() {
            Ok(version @ 20..=999) if version >= first => Ok(Self { version, features, ptx_only }),
            Ok(20..=999) => Err(format!("that suffix starts at sm_{first}")),
            _ => Err("expected a name such as sm_90, sm_90a, compute_80 or gfx90a".to_owned()),
        }
    }

    /// The name as `sm_90a`.
    pub fn real(self) -> Self {
        Self { ptx_only: false, ..self }
    }

    /// The name as `compute_90a`.
    pub fn ptx(self) -> Self {
        Self { ptx_only: true, ..self }
    }

    pub(super) fn fit(self, device: Self, portable: bool) -> Result<Fit, String> {
        let major = self.version / 10;
        let reason = if device.ptx_only && !portable {
            "is machine code, not PTX".to_owned()
        } else if self.version > device.version {
            "needs a newer GPU".to_owned()
        } else if self.features == Features::Specific && self.version != device.version {
            format!("runs only on compute capability {major}.{}", self.version % 10)
        } else if major != device.version / 10 && (!portable || self.features == Features::Family) {
            format!("runs only on compute capability {major}.x")
        } else {
            let exact = u32::from(self.features == device.features);
            return Ok((!portable, self.version, exact * 4 + self.features as u32));
        };
        Err(reason)
    }
}

impl fmt::Display for Sm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let suffix = match self.features {
            Features::Baseline => "",
            Features::Family => "f",
            Features::Specific => "a",
        };
        write!(f, "{}_{}{suffix}", if self.ptx_only { "compute" } else { "sm" }, self.version)
    }
}
