//! Named input bytes.

use crate::format::detect;
use crate::{Error, Format, Result, limits};
use bytes::Bytes;
use serde::{Deserialize, Serialize};
use std::fmt;
use std::path::{Path, PathBuf};

/// Named bytes of one [`Format`]. Cheap to clone.
///
/// The format is read from the bytes. C++ has no magic number, so it is named with
/// [`Source::cuda`], [`Source::hip`] or a file's extension. Strings and byte buffers convert
/// with `into()`. A byte-order mark, CRLF line ends and trailing NULs in text are dropped.
#[derive(Clone, Serialize, Deserialize)]
pub struct Source {
    name: String,
    format: Option<Format>,
    bytes: Bytes,
    #[serde(skip)]
    path: Option<PathBuf>,
}

impl Source {
    /// Bytes whose format is detected. Messages use `name`.
    pub fn new(name: impl Into<String>, bytes: impl Into<Vec<u8>>) -> Self {
        Self::detected(name.into(), bytes.into().into())
    }

    /// CUDA C++.
    pub fn cuda(name: impl Into<String>, text: impl Into<Vec<u8>>) -> Self {
        Self::of(Format::Cuda, name, detect::clean_text(text.into().into()))
    }

    /// HIP C++.
    pub fn hip(name: impl Into<String>, text: impl Into<Vec<u8>>) -> Self {
        Self::of(Format::Hip, name, detect::clean_text(text.into().into()))
    }

    /// Reads a file. `.cu` is CUDA C++ and `.hip` is HIP.
    pub fn file(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let (name, bytes) = (path.display().to_string(), crate::files::read(path)?);
        let source = match Format::from_extension(path) {
            Some(Format::Cuda) => Self::cuda(name, bytes),
            Some(Format::Hip) => Self::hip(name, bytes),
            // The parser says where such a file goes wrong, which detection cannot.
            Some(named @ (Format::LlvmIr | Format::Ptx)) if detect::format(&bytes).is_none() => {
                Self::of(named, name, detect::clean_text(bytes.into()))
            }
            _ => Self::new(name, bytes),
        };
        Ok(Self { path: Some(path.to_owned()), ..source })
    }

    /// Copies a module of the LLVM that gpujit links. The module is left untouched.
    ///
    /// # Safety
    ///
    /// `module` must be a live module, and no other thread may use its context during the call.
    #[cfg(feature = "llvm")]
    #[allow(unsafe_code)]
    pub unsafe fn from_llvm_module(module: llvm_sys::prelude::LLVMModuleRef) -> Result<Self> {
        // SAFETY: the caller's promise is the one that the callee asks for.
        let (name, bitcode) = unsafe { crate::ffi::llvm::copy_foreign_module(module) }?;
        Ok(Self::of(Format::LlvmIr, name, bitcode))
    }

    pub(crate) fn of(format: Format, name: impl Into<String>, bytes: impl Into<Bytes>) -> Self {
        Self { name: name.into(), format: Some(format), bytes: bytes.into(), path: None }
    }

    pub(crate) fn detected(name: String, bytes: Bytes) -> Self {
        let format = detect::format(&bytes);
        let text =
            matches!(format, Some(Format::LlvmIr | Format::Ptx)) && !detect::is_bitcode(&bytes);
        Self {
            name,
            format,
            bytes: if text { detect::clean_text(bytes) } else { bytes },
            path: None,
        }
    }

    /// The name that messages use.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The format, if the bytes have a known one.
    pub fn format(&self) -> Option<Format> {
        self.format
    }

    /// The contents.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub(crate) fn shared_bytes(&self) -> Bytes {
        self.bytes.clone()
    }

    pub(crate) fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    pub(crate) fn is(&self, formats: &[Format]) -> bool {
        self.format.is_some_and(|format| formats.contains(&format))
    }

    /// The format, or why these bytes cannot be compiled.
    pub(crate) fn usable_format(&self) -> Result<Format> {
        limits::check(self.bytes.len() as u64, limits::INPUT_BYTES, "bytes")
            .and_then(|()| detect::usable(self.format, &self.bytes).map_err(Error::input))
            .map_err(|error| error.in_source(&self.name))
    }
}

impl<T: AsRef<[u8]> + ?Sized> From<&T> for Source {
    fn from(bytes: &T) -> Self {
        bytes.as_ref().to_vec().into()
    }
}

impl From<&Source> for Source {
    fn from(source: &Source) -> Self {
        source.clone()
    }
}

impl From<Vec<u8>> for Source {
    fn from(bytes: Vec<u8>) -> Self {
        Self::new("input", bytes)
    }
}

impl From<String> for Source {
    fn from(text: String) -> Self {
        text.into_bytes().into()
    }
}

impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Source({:?}, {:?}, {} bytes)", self.name, self.format, self.bytes.len())
    }
}
