//! AMD's target IDs and compatibility rules, as LLVM's "User Guide for AMDGPU Backend" gives them.

use super::Fit;
use crate::{Error, Options, Result};
use serde::{Deserialize, Serialize};
use std::fmt;

/// A processor and its features. `None` is "any": the code runs with the feature on or off.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Gfx {
    pub processor: String,
    pub sramecc: Option<bool>,
    pub xnack: Option<bool>,
}

/// Processors with the same features and the same generic target.
struct Family {
    /// Each with its number in an ELF header.
    processors: &'static [(&'static str, u8)],
    features: &'static [&'static str],
    generic: Option<&'static str>,
}

const BOTH: &[&str] = &["sramecc", "xnack"];
const XNACK: &[&str] = &["xnack"];

/// The processors of LLVM 22.
#[rustfmt::skip]
const FAMILIES: &[Family] = &[
    Family { features: &[], generic: None, processors: &[
        ("gfx600", 0x20), ("gfx601", 0x21), ("gfx602", 0x3a), ("gfx700", 0x22), ("gfx701", 0x23),
        ("gfx702", 0x24), ("gfx703", 0x25), ("gfx704", 0x26), ("gfx705", 0x3b), ("gfx802", 0x29),
        ("gfx803", 0x2a), ("gfx805", 0x3c), ("gfx1250", 0x49), ("gfx1251", 0x5a),
    ] },
    Family { features: XNACK, generic: None, processors: &[("gfx801", 0x28), ("gfx810", 0x2b)] },
    Family { features: XNACK, generic: Some("gfx9-generic"), processors: &[
        ("gfx900", 0x2c), ("gfx902", 0x2d), ("gfx904", 0x2e), ("gfx909", 0x31), ("gfx90c", 0x32),
        ("gfx9-generic", 0x51),
    ] },
    Family { features: BOTH, generic: Some("gfx9-generic"), processors: &[("gfx906", 0x2f)] },
    Family { features: BOTH, generic: None, processors: &[("gfx908", 0x30), ("gfx90a", 0x3f)] },
    Family { features: BOTH, generic: Some("gfx9-4-generic"), processors: &[
        ("gfx942", 0x4c), ("gfx950", 0x4f), ("gfx9-4-generic", 0x5f),
    ] },
    Family { features: XNACK, generic: Some("gfx10-1-generic"), processors: &[
        ("gfx1010", 0x33), ("gfx1011", 0x34), ("gfx1012", 0x35), ("gfx1013", 0x42),
        ("gfx10-1-generic", 0x52),
    ] },
    Family { features: &[], generic: Some("gfx10-3-generic"), processors: &[
        ("gfx1030", 0x36), ("gfx1031", 0x37), ("gfx1032", 0x38), ("gfx1033", 0x39), ("gfx1034", 0x3e),
        ("gfx1035", 0x3d), ("gfx1036", 0x45), ("gfx10-3-generic", 0x53),
    ] },
    Family { features: &[], generic: Some("gfx11-generic"), processors: &[
        ("gfx1100", 0x41), ("gfx1101", 0x46), ("gfx1102", 0x47), ("gfx1103", 0x44), ("gfx1150", 0x43),
        ("gfx1151", 0x4a), ("gfx1152", 0x55), ("gfx1153", 0x58), ("gfx11-generic", 0x54),
    ] },
    Family { features: &[], generic: Some("gfx12-generic"), processors: &[
        ("gfx1200", 0x48), ("gfx1201", 0x4e), ("gfx12-generic", 0x59),
    ] },
];

impl Gfx {
    pub(super) fn parse(name: &str) -> Result<Self, String> {
        let mut parts = name.split(':');
        let processor = parts.next().unwrap_or_default().to_owned();
        let mut gfx = Self { processor, sramecc: None, xnack: None };
        if gfx.isa_version().is_none() {
            return Err("expected a processor such as gfx90a or gfx11-generic".to_owned());
        }
        let valid = gfx.family().map_or(BOTH, |family| family.features);
        for part in parts {
            let (feature, on) = match (part.strip_suffix('+'), part.strip_suffix('-')) {
                (Some(feature), _) => (feature, true),
                (_, Some(feature)) => (feature, false),
                _ => return Err(format!("`{part}` needs a + or a - at its end")),
            };
            if !valid.contains(&feature) {
                return Err(format!("{} has no feature `{feature}`", gfx.processor));
            }
            let setting = if feature == "xnack" { &mut gfx.xnack } else { &mut gfx.sramecc };
            if setting.replace(on).is_some() {
                return Err(format!("`{feature}` is given twice"));
            }
        }
        Ok(gfx)
    }

    /// Reads the flags of an ELF header, of code object version 4 or later.
    pub fn from_elf_flags(flags: u32) -> Option<Self> {
        let mut known = FAMILIES.iter().flat_map(|family| family.processors);
        let (processor, _) = known.find(|(_, number)| u32::from(*number) == flags & 0xff)?;
        let setting = |shift: u32| (flags >> shift & 2 != 0).then_some(flags >> shift & 1 != 0);
        Some(Self { processor: (*processor).to_owned(), sramecc: setting(10), xnack: setting(8) })
    }

    fn family(&self) -> Option<&'static Family> {
        FAMILIES
            .iter()
            .find(|family| family.processors.iter().any(|(name, _)| *name == self.processor))
    }

    pub fn is_known_to_llvm(&self) -> bool {
        self.family().is_some()
    }

    pub fn is_generic(&self) -> bool {
        self.processor.ends_with("-generic")
    }

    /// Major × 1000 + minor × 100 + stepping, which is how the device libraries count.
    pub fn isa_version(&self) -> Option<u32> {
        let name = self.processor.strip_prefix("gfx")?;
        let (major, minor, stepping) = match name.strip_suffix("-generic") {
            Some(name) => {
                name.split_once('-').map_or((name, "0", "0"), |(major, minor)| (major, minor, "0"))
            }
            None => {
                let (major, rest) = name.split_at_checked(name.len().checked_sub(2)?)?;
                (major, rest.get(..1)?, rest.get(1..)?)
            }
        };
        let digit = |text| u8::from_str_radix(text, 16).ok().map(u32::from);
        Some(u32::from(major.parse::<u8>().ok()?) * 1000 + digit(minor)? * 100 + digit(stepping)?)
    }

    /// The wave size that HIP uses on this processor.
    pub fn wave_size(&self) -> u32 {
        if self.isa_version() >= Some(10_000) { 32 } else { 64 }
    }

    /// Whether the vector and the accumulation registers are one file.
    pub fn has_unified_registers(&self) -> bool {
        self.processor == "gfx90a"
            || self.family().is_some_and(|family| family.generic == Some("gfx9-4-generic"))
    }

    /// The version asked for, or the one that all of ROCm 6 and 7 load if the target allows it.
    pub fn code_object_version(&self, options: &Options) -> Result<u32> {
        match options.code_object_version {
            None => Ok(if self.is_generic() { 6 } else { 5 }),
            Some(4 | 5) if self.is_generic() => {
                Err(Error::unsupported(format!("{self} needs code object version 6")))
            }
            Some(version @ 4..=6) => Ok(version),
            Some(other) => Err(Error::unsupported(format!(
                "the code object version is 4, 5 or 6, not {other}"
            ))),
        }
    }

    /// The features that are on or off, in canonical order.
    pub fn settings(&self) -> impl Iterator<Item = (&'static str, bool)> {
        let features = [("sramecc", self.sramecc), ("xnack", self.xnack)];
        features.into_iter().filter_map(|(name, setting)| Some((name, setting?)))
    }

    pub(super) fn fit(&self, device: &Self) -> Result<Fit, String> {
        let exact = self.processor == device.processor;
        if !exact && device.family().and_then(|family| family.generic) != Some(&self.processor) {
            return Err("is for another processor".to_owned());
        }
        match self.settings().find(|needed| !device.settings().any(|setting| setting == *needed)) {
            Some((name, on)) => Err(format!("needs {name} {}", if on { "on" } else { "off" })),
            None => Ok((exact, self.settings().count() as u32, 0)),
        }
    }
}

impl fmt::Display for Gfx {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.processor)?;
        self.settings()
            .try_for_each(|(name, on)| write!(f, ":{name}{}", if on { '+' } else { '-' }))
    }
}
