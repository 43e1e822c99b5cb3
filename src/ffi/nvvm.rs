//! libNVVM.

use super::library::{self, CStrings, c_string, copy_text, fetch};
use crate::{Error, Result};
use bytes::Bytes;
use nvvm_sys::{nvvmProgram, nvvmResult};
use std::ffi::CString;
use std::path::Path;

#[derive(Clone, Copy)]
pub struct Nvvm(&'static nvvm_sys::Nvvm);

impl Nvvm {
    pub fn load(path: &Path) -> Result<Self> {
        library::load(path, nvvm_sys::Nvvm::from_library).map(Self)
    }

    /// The LLVM version that it reads for an architecture. Releases up to 13.0 cannot say.
    pub fn llvm_version(self, arch: &str) -> Option<u32> {
        let (function, arch) = (self.0.nvvmLLVMVersion.as_ref().ok()?, c_string(arch).ok()?);
        let mut major = 0;
        // SAFETY: both pointers are valid for the call.
        let status = unsafe { function(arch.as_ptr(), &mut major) };
        u32::try_from(major).ok().filter(|_| status == nvvmResult::NVVM_SUCCESS)
    }

    pub fn program(self) -> Result<Program> {
        let mut handle = std::ptr::null_mut();
        // SAFETY: the pointer is valid for the call.
        self.check(unsafe { call!(self.0, nvvmCreateProgram(&mut handle)) })?;
        Ok(Program { library: self, handle, inputs: Vec::new() })
    }

    fn check(self, status: nvvmResult) -> Result<()> {
        let error: fn(String) -> Error = match status {
            nvvmResult::NVVM_SUCCESS => return Ok(()),
            nvvmResult::NVVM_ERROR_OUT_OF_MEMORY => Error::limit,
            nvvmResult::NVVM_ERROR_INVALID_OPTION => Error::unsupported,
            nvvmResult::NVVM_ERROR_PROGRAM_CREATION_FAILURE => Error::crash,
            _ => Error::input,
        };
        // SAFETY: the library returns a static string for any status.
        Err(error(unsafe { copy_text(call!(self.0, nvvmGetErrorString(status))) }))
    }
}

pub struct Program {
    library: Nvvm,
    handle: nvvmProgram,
    /// The documentation does not promise that these are copied.
    inputs: Vec<(CString, Bytes)>,
}

impl Program {
    /// Adds text or bitcode. Of a lazy module, only what the others use is kept.
    pub fn add(&mut self, name: &str, module: Bytes, lazy: bool) -> Result<()> {
        let (name, module) = self.inputs.push_mut((c_string(name)?, module));
        let (bytes, size) = (module.as_ptr().cast(), module.len());
        // SAFETY: the handle is live, and the buffer and the name outlive it.
        self.library.check(unsafe {
            match lazy {
                true => call!(
                    self.library.0,
                    nvvmLazyAddModuleToProgram(self.handle, bytes, size, name.as_ptr())
                ),
                false => call!(
                    self.library.0,
                    nvvmAddModuleToProgram(self.handle, bytes, size, name.as_ptr())
                ),
            }
        })
    }

    /// Returns the log.
    pub fn verify(&mut self, options: &[String]) -> Result<String> {
        let options = CStrings::new(options)?;
        // SAFETY: the handle is live, and the array has that many strings.
        self.finish(unsafe {
            call!(
                self.library.0,
                nvvmVerifyProgram(self.handle, options.count(), options.pointer())
            )
        })
    }

    /// Returns the output and the log. Invalid IR crashes this call, so it must be verified.
    pub fn compile(self, options: &[String]) -> Result<(Vec<u8>, String)> {
        let (options, library) = (CStrings::new(options)?, self.library);
        // SAFETY: the handle is live, and the array has that many strings.
        let log = self.finish(unsafe {
            call!(library.0, nvvmCompileProgram(self.handle, options.count(), options.pointer()))
        })?;
        // SAFETY: the handle is live, and `fetch` passes a buffer of the size that it was told.
        let output = unsafe {
            fetch(
                |size| {
                    library.check(call!(library.0, nvvmGetCompiledResultSize(self.handle, size)))
                },
                |buffer| {
                    library.check(call!(library.0, nvvmGetCompiledResult(self.handle, buffer)))
                },
            )
        }?;
        Ok((output, log))
    }

    fn finish(&self, status: nvvmResult) -> Result<String> {
        let nvvm = self.library;
        // SAFETY: the handle is live, and `fetch` passes a buffer of the size that it was told.
        let log = library::text(&unsafe {
            fetch(
                |size| nvvm.check(call!(nvvm.0, nvvmGetProgramLogSize(self.handle, size))),
                |buffer| nvvm.check(call!(nvvm.0, nvvmGetProgramLog(self.handle, buffer))),
            )
        }?);
        nvvm.check(status).map_err(|error| error.with_log(&log))?;
        Ok(log)
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        if let Ok(destroy) = self.library.0.nvvmDestroyProgram {
            // SAFETY: the handle is live, and this is its last use.
            unsafe { destroy(&mut self.handle) };
        }
    }
}
