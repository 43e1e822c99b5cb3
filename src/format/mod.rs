//! The vendors' file formats, read and written in safe Rust.

pub mod archive;
pub mod bundle;
pub mod code_object;
mod compression;
pub mod cubin;
pub mod detect;
pub mod elf;
pub mod fatbin;
pub mod host_object;
pub mod ptx;
mod reader;

use crate::{Error, Kernel, Result, Target};
use bytes::Bytes;
use serde::{Deserialize, Serialize};
use std::fmt;
use std::path::Path;

/// A kind of input or output.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Format {
    /// LLVM IR, as text or bitcode.
    LlvmIr,
    /// An archive of bitcode, such as a Rust `.rlib`.
    IrArchive,
    /// CUDA C++.
    Cuda,
    /// HIP C++.
    Hip,
    /// NVIDIA's portable assembly.
    Ptx,
    /// NVIDIA machine code.
    Cubin,
    /// NVIDIA's IR for link-time optimization.
    LtoIr,
    /// Several NVIDIA images in one file.
    Fatbin,
    /// AMD machine code that is not linked yet.
    AmdObject,
    /// A loadable AMD code object.
    Hsaco,
    /// Several AMD images in one file: an offload bundle.
    Bundle,
    /// A host object, executable or shared library that holds device code.
    HostObject,
    /// A static archive of objects with device code.
    Archive,
}

impl Format {
    /// The format that a file name's extension stands for.
    pub fn from_extension(path: impl AsRef<Path>) -> Option<Self> {
        Some(match path.as_ref().extension()?.to_str()?.to_ascii_lowercase().as_str() {
            "ll" | "bc" => Self::LlvmIr,
            "cu" => Self::Cuda,
            "hip" => Self::Hip,
            "ptx" => Self::Ptx,
            "cubin" => Self::Cubin,
            "ltoir" => Self::LtoIr,
            "fatbin" => Self::Fatbin,
            "hsaco" => Self::Hsaco,
            "hipfb" => Self::Bundle,
            "o" | "obj" => Self::HostObject,
            _ => return None,
        })
    }

    /// The usual extension of such a file.
    pub fn extension(self) -> &'static str {
        match self {
            Self::LlvmIr => "ll",
            Self::IrArchive | Self::Archive => "a",
            Self::Cuda => "cu",
            Self::Hip => "hip",
            Self::Ptx => "ptx",
            Self::Cubin => "cubin",
            Self::LtoIr => "ltoir",
            Self::Fatbin => "fatbin",
            Self::AmdObject | Self::HostObject => "o",
            Self::Hsaco => "hsaco",
            Self::Bundle => "hipfb",
        }
    }

    /// Whether it holds images for several targets.
    pub(crate) fn is_container(self) -> bool {
        matches!(self, Self::Fatbin | Self::Bundle | Self::HostObject)
    }

    /// Whether code in this format is compiled again for a newer GPU.
    pub(crate) fn is_portable(self) -> bool {
        matches!(self, Self::Ptx | Self::LtoIr | Self::LlvmIr)
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::LlvmIr => "LLVM IR",
            Self::IrArchive => "bitcode archive",
            Self::Cuda => "CUDA C++",
            Self::Hip => "HIP",
            Self::Ptx => "PTX",
            Self::Cubin => "cubin",
            Self::LtoIr => "LTO-IR",
            Self::Fatbin => "fatbin",
            Self::AmdObject => "AMD object",
            Self::Hsaco => "AMD code object",
            Self::Bundle => "offload bundle",
            Self::HostObject => "host object",
            Self::Archive => "archive",
        })
    }
}

/// What one image says about itself.
#[derive(Default)]
pub struct Contents {
    pub target: Option<Target>,
    pub kernels: Vec<Kernel>,
    /// The variables that it defines.
    pub variables: Vec<String>,
    /// The symbols that it needs and does not define.
    pub undefined: Vec<String>,
    /// Whether it has been through a final link.
    pub linked: bool,
}

/// The functions that NVIDIA's driver supplies.
const SYSTEM_CALLS: [&str; 6] =
    ["vprintf", "vfprintf", "malloc", "free", "__assertfail", "__profile"];

impl Contents {
    /// An undefined symbol that no driver supplies when it loads the image.
    pub fn unresolved(&self, format: Format) -> Option<&str> {
        const RESERVED: [&str; 6] = [".nv.", "__cuda", "cuda", "cnp", "__UDT", "__UFT"];
        let supplied = |name: &str| {
            SYSTEM_CALLS.contains(&name) || RESERVED.iter().any(|start| name.starts_with(start))
        };
        self.undefined
            .iter()
            .map(String::as_str)
            .find(|name| format == Format::Hsaco || !supplied(name))
    }
}

/// One image of a container.
pub struct Entry {
    pub target: Target,
    pub format: Format,
    pub bytes: Bytes,
}

/// Reads one image. IR is opaque here, so it has no contents.
pub fn contents(format: Format, bytes: &[u8]) -> Result<Contents> {
    match format {
        Format::Ptx => ptx::contents(bytes),
        Format::Cubin => cubin::contents(bytes),
        Format::AmdObject | Format::Hsaco => code_object::contents(bytes),
        Format::LtoIr => {
            Ok(Contents { target: fatbin::lto_ir_target(bytes), ..Contents::default() })
        }
        _ => Ok(Contents::default()),
    }
}

/// The images of a container.
pub fn entries(format: Format, bytes: &Bytes) -> Result<Vec<Entry>> {
    match format {
        Format::Fatbin => fatbin::read(bytes),
        Format::Bundle => bundle::read(bytes),
        Format::HostObject => host_object::read(bytes),
        Format::Archive => {
            let objects = archive::members(bytes)?
                .into_iter()
                .filter(|(_, member)| host_object::has_device_code(member));
            let entries: Result<Vec<_>> =
                objects.map(|(_, member)| host_object::read(&member)).collect();
            Ok(entries?.into_iter().flatten().collect())
        }
        other => Err(Error::input(format!("{other} is not a container of images"))),
    }
}

fn damaged(format: Format, detail: impl fmt::Display) -> Error {
    Error::input(format!("damaged {format}: {detail}"))
}
