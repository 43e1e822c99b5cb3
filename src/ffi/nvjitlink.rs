//! nvJitLink.

use super::library::{self, CStrings, c_string, fetch};
use crate::{Error, Format, Result, Source};
use nvjitlink_sys::{nvJitLinkHandle, nvJitLinkInputType, nvJitLinkResult};
use std::ffi::CString;
use std::path::Path;

#[derive(Clone, Copy)]
pub struct NvJitLink(&'static nvjitlink_sys::NvJitLink);

impl NvJitLink {
    pub fn load(path: &Path) -> Result<Self> {
        library::load(path, nvjitlink_sys::NvJitLink::from_library).map(Self)
    }

    /// The CUDA release.
    pub fn version(self) -> Result<(u32, u32)> {
        let (mut major, mut minor) = (0, 0);
        // SAFETY: both pointers are valid for the call.
        check(unsafe { call!(self.0, nvJitLinkVersion(&mut major, &mut minor)) })?;
        Ok((major, minor))
    }

    pub fn link(self, options: &[String]) -> Result<Link> {
        let options = CStrings::new(options)?;
        let mut link = Link { library: self, handle: std::ptr::null_mut(), inputs: Vec::new() };
        // SAFETY: the array has that many strings. A failed call may still make a handle, which
        // holds the log.
        let status = unsafe {
            call!(
                self.0,
                nvJitLinkCreate(&mut link.handle, options.count() as u32, options.pointer())
            )
        };
        link.check(status)?;
        Ok(link)
    }
}

pub struct Link {
    library: NvJitLink,
    handle: nvJitLinkHandle,
    /// The library keeps pointers to these, and reads a name when it reports an error.
    inputs: Vec<(CString, Vec<u8>)>,
}

impl Link {
    pub fn add(&mut self, input: &Source) -> Result<()> {
        let kind = match input.format() {
            Some(Format::Ptx) => nvJitLinkInputType::NVJITLINK_INPUT_PTX,
            Some(Format::Cubin) => nvJitLinkInputType::NVJITLINK_INPUT_CUBIN,
            Some(Format::LtoIr) => nvJitLinkInputType::NVJITLINK_INPUT_LTOIR,
            Some(Format::Fatbin) => nvJitLinkInputType::NVJITLINK_INPUT_FATBIN,
            Some(Format::HostObject) => nvJitLinkInputType::NVJITLINK_INPUT_OBJECT,
            Some(Format::Archive) => nvJitLinkInputType::NVJITLINK_INPUT_LIBRARY,
            _ => nvJitLinkInputType::NVJITLINK_INPUT_ANY,
        };
        // The library reads PTX up to a NUL whatever the size says, and reads ELF headers in
        // place. A copy gives it the NUL and the alignment.
        let (name, bytes) = (c_string(input.name())?, [input.bytes(), &[0]].concat());
        // SAFETY: the handle is live, and the buffer and the name outlive it.
        let status = unsafe {
            call!(
                self.library.0,
                nvJitLinkAddData(
                    self.handle,
                    kind,
                    bytes.as_ptr().cast(),
                    input.bytes().len(),
                    name.as_ptr()
                )
            )
        };
        self.inputs.push((name, bytes));
        self.check(status)
    }

    /// Returns the cubin, or the PTX of a link-time optimization, and the log.
    pub fn complete(self, format: Format) -> Result<(Vec<u8>, String)> {
        let (library, handle) = (self.library.0, self.handle);
        // SAFETY: the handle is live.
        self.check(unsafe { call!(library, nvJitLinkComplete(handle)) })?;
        // SAFETY: the handle is live, and `fetch` passes a buffer of the size that it was told.
        let output = unsafe {
            match format {
                Format::Ptx => fetch(
                    |size| check(call!(library, nvJitLinkGetLinkedPtxSize(handle, size))),
                    |buffer| check(call!(library, nvJitLinkGetLinkedPtx(handle, buffer))),
                ),
                _ => fetch(
                    |size| check(call!(library, nvJitLinkGetLinkedCubinSize(handle, size))),
                    |buffer| check(call!(library, nvJitLinkGetLinkedCubin(handle, buffer.cast()))),
                ),
            }
        }?;
        Ok((output, self.log()))
    }

    /// The error log, then the info log.
    fn log(&self) -> String {
        let (library, handle) = (self.library.0, self.handle);
        if handle.is_null() {
            return String::new();
        }
        // SAFETY: the handle is live, and `fetch` passes a buffer of the size that it was told.
        let logs = unsafe {
            [
                fetch(
                    |size| check(call!(library, nvJitLinkGetErrorLogSize(handle, size))),
                    |buffer| check(call!(library, nvJitLinkGetErrorLog(handle, buffer))),
                ),
                fetch(
                    |size| check(call!(library, nvJitLinkGetInfoLogSize(handle, size))),
                    |buffer| check(call!(library, nvJitLinkGetInfoLog(handle, buffer))),
                ),
            ]
        };
        logs.iter().flatten().map(|log| library::text(log)).collect()
    }

    fn check(&self, status: nvJitLinkResult) -> Result<()> {
        check(status).map_err(|error| error.with_log(self.log()))
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        if let (Ok(destroy), false) = (&self.library.0.nvJitLinkDestroy, self.handle.is_null()) {
            // SAFETY: the handle is live, and this is its last use.
            unsafe { destroy(&mut self.handle) };
        }
    }
}

/// nvJitLink has no call that describes a status.
fn check(status: nvJitLinkResult) -> Result<()> {
    use nvJitLinkResult as Status;
    Err(match status {
        Status::NVJITLINK_SUCCESS => return Ok(()),
        Status::NVJITLINK_ERROR_UNRECOGNIZED_ARCH | Status::NVJITLINK_ERROR_UNSUPPORTED_ARCH => {
            Error::unsupported("the target is not supported")
        }
        Status::NVJITLINK_ERROR_UNRECOGNIZED_OPTION
        | Status::NVJITLINK_ERROR_INCOMPATIBLE_OPTIONS => {
            Error::unsupported("an option was refused")
        }
        Status::NVJITLINK_ERROR_OUTDATED_LIBRARY => {
            Error::unsupported("an input comes from a newer CUDA release")
        }
        Status::NVJITLINK_ERROR_PTX_COMPILE => Error::input("the PTX does not assemble"),
        Status::NVJITLINK_ERROR_NVVM_COMPILE => Error::input("link-time optimization failed"),
        Status::NVJITLINK_ERROR_THREADPOOL => Error::crash("the thread pool failed"),
        // An undefined symbol is an "internal error" too.
        other => Error::input(format!("the link failed with status {}", other.0)),
    })
}
