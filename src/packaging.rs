//! How a module is written to bytes and files.

use serde::{Deserialize, Serialize};

/// How to write a fatbin, an offload bundle or a host object.
///
/// ```
/// use gpujit::{Compression, Packaging};
/// let packaging = Packaging::default().compression(Compression::Zstd).symbol("my_kernels");
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[must_use]
pub struct Packaging {
    pub(crate) compression: Option<Compression>,
    pub(crate) alignment: u32,
    pub(crate) symbol: String,
    pub(crate) host: Host,
}

/// How to compress an offload bundle.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Compression {
    /// zlib.
    Zlib,
    /// Zstandard, which is what clang uses.
    Zstd,
}

/// The platform of a host object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Host {
    /// Linux on x86-64.
    ElfX86_64,
    /// Linux on 64-bit Arm.
    ElfAarch64,
    /// Windows on x86-64.
    CoffX86_64,
}

impl Default for Packaging {
    fn default() -> Self {
        let host = match () {
            () if cfg!(windows) => Host::CoffX86_64,
            () if cfg!(target_arch = "aarch64") => Host::ElfAarch64,
            () => Host::ElfX86_64,
        };
        Self { compression: None, alignment: 4096, symbol: "__hip_fatbin".to_owned(), host }
    }
}

impl Packaging {
    /// Compresses a bundle. In a fatbin it compresses the cubins too, by nvFatbin's own method.
    pub fn compression(self, compression: Compression) -> Self {
        Self { compression: Some(compression), ..self }
    }

    /// Aligns the entries of a bundle. The default is 4096 bytes.
    pub fn alignment(self, alignment: u32) -> Self {
        Self { alignment, ..self }
    }

    /// Names the bundle in a host object. The default is `__hip_fatbin`.
    pub fn symbol(self, symbol: impl Into<String>) -> Self {
        Self { symbol: symbol.into(), ..self }
    }

    /// Sets the platform of a host object. The default is this one.
    pub fn host(self, host: Host) -> Self {
        Self { host, ..self }
    }
}
