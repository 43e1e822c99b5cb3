//! The HIP runtime's device queries and modules.

use super::library::{c_string, text};
use crate::{Error, Result, Target};
use hip_sys::hiprt::{self, hipDeviceProp_t, hipError_t, hipFunction_t, hipModule_t};
use std::mem::transmute;
use std::ptr::null_mut;

/// Calls the runtime and checks its status. hip-sys declares the status as a Rust enum, which a
/// newer runtime's codes would not be valid for, so it is read as the integer that it is.
macro_rules! hip {
    ($function:ident($($argument:expr => $type:ty),*)) => {{
        type Returning<Status> = unsafe extern "C" fn($($type),*) -> Status;
        // SAFETY: the enum has the representation of `u32`. Each pointer is valid for the call,
        // and each handle is live.
        let status = unsafe { transmute::<Returning<hipError_t>, Returning<u32>>(hiprt::$function)($($argument),*) };
        check(stringify!($function), status)
    }};
}

fn check(function: &str, status: u32) -> Result<()> {
    match status {
        0 => Ok(()),
        _ if status == hipError_t::hipErrorNoDevice as u32 => {
            Err(Error::Device("the HIP runtime finds no AMD GPU".to_owned()))
        }
        _ => Err(Error::Device(format!("{function} failed with HIP error {status}"))),
    }
}

pub fn devices() -> Result<Vec<Target>> {
    let mut count = 0;
    hip!(hipGetDeviceCount(&mut count => *mut i32))?;
    (0..count).map(target_of).collect()
}

pub fn current_device() -> Result<Target> {
    // Without a GPU, only this call says so plainly.
    devices()?;
    let mut ordinal = 0;
    hip!(hipGetDevice(&mut ordinal => *mut i32))?;
    target_of(ordinal)
}

fn target_of(ordinal: i32) -> Result<Target> {
    // The struct has grown at its end from release to release.
    let mut properties = [0_u64; 1024];
    hip!(hipGetDeviceProperties(properties.as_mut_ptr().cast() => *mut hipDeviceProp_t, ordinal => i32))?;
    let bytes: Vec<u8> = properties.iter().flat_map(|word| word.to_ne_bytes()).collect();
    text(&bytes[std::mem::offset_of!(hipDeviceProp_t, gcnArchName)..]).parse()
}

/// A module in the HIP runtime. Dropping it unloads it.
#[derive(Debug)]
pub struct HipModule {
    handle: hipModule_t,
    /// The runtime may go on reading the image.
    _image: Vec<u8>,
}

// SAFETY: the HIP runtime's calls may be made from any thread.
unsafe impl Send for HipModule {}
// SAFETY: as above.
unsafe impl Sync for HipModule {}

impl HipModule {
    pub(crate) fn load(image: Vec<u8>) -> Result<Self> {
        let mut handle = null_mut();
        hip!(hipModuleLoadData(&mut handle => *mut hipModule_t, image.as_ptr().cast() => *const libc::c_void))?;
        Ok(Self { handle, _image: image })
    }

    /// The kernel with this symbol, for `hipModuleLaunchKernel`. It lives as long as the module.
    pub fn function(&self, symbol: &str) -> Result<hipFunction_t> {
        let (symbol, mut function) = (c_string(symbol)?, null_mut());
        hip!(hipModuleGetFunction(&mut function => *mut hipFunction_t, self.handle => hipModule_t, symbol.as_ptr() => *const libc::c_char))?;
        Ok(function)
    }

    /// The runtime's own handle. It lives as long as the module.
    pub fn as_raw(&self) -> hipModule_t {
        self.handle
    }
}

impl Drop for HipModule {
    fn drop(&mut self) {
        drop(hip!(hipModuleUnload(self.handle => hipModule_t)));
    }
}
