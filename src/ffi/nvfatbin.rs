//! nvFatbin.

use super::library::{self, CStrings, c_string, copy_text, fetch};
use crate::{Error, Format, Result};
use nvfatbin_sys::{nvFatbinHandle, nvFatbinResult};
use std::ffi::CString;
use std::path::Path;

#[derive(Clone, Copy)]
pub struct NvFatbin(&'static nvfatbin_sys::NvFatbin);

impl NvFatbin {
    pub fn load(path: &Path) -> Result<Self> {
        library::load(path, nvfatbin_sys::NvFatbin::from_library).map(Self)
    }

    /// The CUDA release.
    pub fn version(self) -> Result<(u32, u32)> {
        let (mut major, mut minor) = (0, 0);
        // SAFETY: both pointers are valid for the call.
        self.check(unsafe { call!(self.0, nvFatbinVersion(&mut major, &mut minor)) })?;
        Ok((major, minor))
    }

    pub fn fatbin(self, options: &[&str]) -> Result<Fatbin> {
        let (options, mut handle) = (CStrings::new(options)?, std::ptr::null_mut());
        // SAFETY: the array has that many strings.
        self.check(unsafe {
            call!(self.0, nvFatbinCreate(&mut handle, options.pointer(), options.count() as usize))
        })?;
        Ok(Fatbin { library: self, handle, inputs: Vec::new() })
    }

    fn check(self, status: nvFatbinResult) -> Result<()> {
        if status == nvFatbinResult::NVFATBIN_SUCCESS {
            return Ok(());
        }
        // SAFETY: the library returns null or a static string.
        Err(Error::input(unsafe { copy_text(call!(self.0, nvFatbinGetErrorString(status))) }))
    }
}

pub struct Fatbin {
    library: NvFatbin,
    handle: nvFatbinHandle,
    /// The documentation does not promise that these are copied.
    inputs: Vec<(CString, Vec<u8>)>,
}

impl Fatbin {
    /// `arch` has no prefix: `90a`.
    pub fn add(&mut self, format: Format, arch: &str, image: &[u8]) -> Result<()> {
        let library = self.library.0;
        let (arch, terminated) = self.inputs.push_mut((c_string(arch)?, [image, &[0]].concat()));
        let (code, arch, none) = (terminated.as_ptr(), arch.as_ptr(), std::ptr::null());
        // SAFETY: the handle is live, and the buffers outlive it. The identifier and the
        // command line may be null.
        self.library.check(unsafe {
            match format {
                Format::Ptx => call!(
                    library,
                    nvFatbinAddPTX(self.handle, code.cast(), terminated.len(), arch, none, none)
                ),
                Format::LtoIr => call!(
                    library,
                    nvFatbinAddLTOIR(self.handle, code.cast(), image.len(), arch, none, none)
                ),
                _ => call!(
                    library,
                    nvFatbinAddCubin(self.handle, code.cast(), image.len(), arch, none)
                ),
            }
        })
    }

    pub fn finish(self) -> Result<Vec<u8>> {
        let library = self.library;
        // SAFETY: the handle is live, and `fetch` passes a buffer of the size that it was told.
        unsafe {
            fetch(
                |size| library.check(call!(library.0, nvFatbinSize(self.handle, size))),
                |buffer| library.check(call!(library.0, nvFatbinGet(self.handle, buffer.cast()))),
            )
        }
    }
}

impl Drop for Fatbin {
    fn drop(&mut self) {
        if let Ok(destroy) = self.library.0.nvFatbinDestroy {
            // SAFETY: the handle is live, and this is its last use.
            unsafe { destroy(&mut self.handle) };
        }
    }
}
