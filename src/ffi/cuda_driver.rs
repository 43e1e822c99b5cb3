//! The CUDA driver's device queries and linker.
//!
//! cudarc panics on a missing library or symbol, and is optional, so these calls avoid it.

use super::library::{self, c_string, copy_text};
use crate::target::{Features, Sm};
use crate::{DebugInfo, Error, Format, Options, Result, Source};
use cuda_driver_sys::{
    CUdevice, CUdevice_attribute, CUjit_option, CUjitInputType, CUlinkState, CUresult,
};
use std::ffi::c_void;
use std::path::Path;
use std::ptr::{null_mut, without_provenance_mut};

pub const LIBRARY: &str = if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" };
const LOG_BYTES: usize = 1 << 20;

#[derive(Clone, Copy)]
pub struct Driver(&'static cuda_driver_sys::Driver);

impl Driver {
    pub fn load() -> Result<Self> {
        let table = library::load(Path::new(LIBRARY), cuda_driver_sys::Driver::from_library);
        let driver = Self(table.map_err(|_| {
            Error::Device(format!("there is no NVIDIA driver: {LIBRARY} does not load"))
        })?);
        // SAFETY: the flags must be zero, and the call may be repeated.
        driver.check(unsafe { call!(driver.0, cuInit(0)) })?;
        Ok(driver)
    }

    /// The newest CUDA release that it supports.
    pub fn version(self) -> Result<(u32, u32)> {
        let mut version = 0;
        // SAFETY: the pointer is valid for the call.
        self.check(unsafe { call!(self.0, cuDriverGetVersion(&mut version)) })?;
        Ok((version as u32 / 1000, version as u32 % 1000 / 10))
    }

    pub fn devices(self) -> Result<Vec<Sm>> {
        let mut count = 0;
        // SAFETY: the pointer is valid for the call.
        self.check(unsafe { call!(self.0, cuDeviceGetCount(&mut count)) })?;
        let describe = |ordinal| {
            let device = self.device(ordinal)?;
            let major = self.attribute(
                device,
                CUdevice_attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
            )?;
            Ok(Sm::device(
                major,
                self.attribute(
                    device,
                    CUdevice_attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
                )?,
            ))
        };
        (0..count).map(describe).collect()
    }

    fn device(self, ordinal: i32) -> Result<CUdevice> {
        let mut device = 0;
        // SAFETY: the pointer is valid for the call.
        self.check(unsafe { call!(self.0, cuDeviceGet(&mut device, ordinal)) })?;
        Ok(device)
    }

    fn attribute(self, device: CUdevice, attribute: CUdevice_attribute) -> Result<u32> {
        let mut value = 0;
        // SAFETY: the pointer is valid for the call.
        self.check(unsafe { call!(self.0, cuDeviceGetAttribute(&mut value, attribute, device)) })?;
        Ok(value as u32)
    }

    /// Links `inputs` into a cubin, and returns it with the log.
    pub fn link(self, inputs: &[Source], sm: Sm, options: &Options) -> Result<(Vec<u8>, String)> {
        let _context = PrimaryContext::push(self)?;
        let (mut errors, mut info) = (vec![0_u8; LOG_BYTES], vec![0_u8; LOG_BYTES]);
        let number = |value: u32| without_provenance_mut::<c_void>(value as usize);
        let base = match sm.features {
            Features::Baseline => 0,
            Features::Specific => 0x1_0000,
            Features::Family => 0x2_0000,
        };
        let mut settings = vec![
            (CUjit_option::CU_JIT_ERROR_LOG_BUFFER, errors.as_mut_ptr().cast()),
            (CUjit_option::CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, number(LOG_BYTES as u32)),
            (CUjit_option::CU_JIT_INFO_LOG_BUFFER, info.as_mut_ptr().cast()),
            (CUjit_option::CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES, number(LOG_BYTES as u32)),
            (CUjit_option::CU_JIT_TARGET, number(base + sm.version)),
            (CUjit_option::CU_JIT_OPTIMIZATION_LEVEL, number(options.effective_opt_level().into())),
            (
                CUjit_option::CU_JIT_GENERATE_LINE_INFO,
                number((options.debug == DebugInfo::Lines).into()),
            ),
            (
                CUjit_option::CU_JIT_GENERATE_DEBUG_INFO,
                number((options.debug == DebugInfo::Full).into()),
            ),
        ];
        settings.extend(
            options.max_registers.map(|count| (CUjit_option::CU_JIT_MAX_REGISTERS, number(count))),
        );
        let (mut keys, mut values): (Vec<_>, Vec<_>) = settings.into_iter().unzip();

        let mut link = Link { driver: self, state: null_mut() };
        // SAFETY: the driver writes to the arrays and the logs until the state is destroyed, and
        // `link` is dropped before any of them is read or freed.
        self.check(unsafe {
            call!(
                self.0,
                cuLinkCreate_v2(
                    keys.len() as u32,
                    keys.as_mut_ptr(),
                    values.as_mut_ptr(),
                    &mut link.state
                )
            )
        })?;
        let cubin = link.run(inputs);
        let log = library::text(&errors) + &library::text(&info);
        Ok((cubin.map_err(|error| Error::input(error.to_string()).with_log(&log))?, log))
    }

    fn check(self, status: CUresult) -> Result<()> {
        if status == CUresult::CUDA_SUCCESS {
            return Ok(());
        }
        let mut name = std::ptr::null();
        // SAFETY: the driver stores null or a static string.
        let name = unsafe {
            call!(self.0, cuGetErrorName(status, &mut name));
            copy_text(name)
        };
        Err(Error::Device(format!("the NVIDIA driver reports {name} ({})", status.0)))
    }
}

struct Link {
    driver: Driver,
    state: CUlinkState,
}

impl Link {
    fn run(self, inputs: &[Source]) -> Result<Vec<u8>> {
        let driver = self.driver;
        let mut held = Vec::new();
        for input in inputs {
            let kind = match input.format() {
                Some(Format::Ptx) => CUjitInputType::CU_JIT_INPUT_PTX,
                Some(Format::Fatbin) => CUjitInputType::CU_JIT_INPUT_FATBINARY,
                Some(Format::HostObject) => CUjitInputType::CU_JIT_INPUT_OBJECT,
                Some(Format::Archive) => CUjitInputType::CU_JIT_INPUT_LIBRARY,
                _ => CUjitInputType::CU_JIT_INPUT_CUBIN,
            };
            let (name, bytes) =
                held.push_mut((c_string(input.name())?, [input.bytes(), &[0]].concat()));
            let size = input.bytes().len() + usize::from(input.is(&[Format::Ptx]));
            // SAFETY: the state is live, PTX ends in a NUL, and both buffers outlive the link.
            driver.check(unsafe {
                call!(
                    driver.0,
                    cuLinkAddData_v2(
                        self.state,
                        kind,
                        bytes.as_mut_ptr().cast(),
                        size,
                        name.as_ptr(),
                        0,
                        null_mut(),
                        null_mut()
                    )
                )
            })?;
        }
        let (mut cubin, mut size) = (null_mut(), 0);
        // SAFETY: the state is live. It owns the cubin, which is copied before the state goes.
        unsafe {
            driver.check(call!(driver.0, cuLinkComplete(self.state, &mut cubin, &mut size)))?;
            Ok(std::slice::from_raw_parts(cubin.cast::<u8>(), size).to_vec())
        }
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        if let (Ok(destroy), false) = (&self.driver.0.cuLinkDestroy, self.state.is_null()) {
            // SAFETY: the state is live, and this is its last use.
            unsafe { destroy(self.state) };
        }
    }
}

/// The first GPU's primary context, current on this thread until it is dropped.
struct PrimaryContext {
    driver: Driver,
    device: CUdevice,
    pushed: bool,
}

impl PrimaryContext {
    fn push(driver: Driver) -> Result<Self> {
        let (device, mut context) = (driver.device(0)?, null_mut());
        // SAFETY: the pointer is valid for the call.
        driver.check(unsafe { call!(driver.0, cuDevicePrimaryCtxRetain(&mut context, device)) })?;
        let mut guard = Self { driver, device, pushed: false };
        // SAFETY: the context was just retained.
        driver.check(unsafe { call!(driver.0, cuCtxPushCurrent_v2(context)) })?;
        guard.pushed = true;
        Ok(guard)
    }
}

impl Drop for PrimaryContext {
    fn drop(&mut self) {
        if let (Ok(pop), Ok(release)) =
            (&self.driver.0.cuCtxPopCurrent_v2, &self.driver.0.cuDevicePrimaryCtxRelease_v2)
        {
            // SAFETY: this undoes `push`, on the same thread.
            unsafe {
                if self.pushed {
                    pop(&mut null_mut());
                }
                release(self.device);
            }
        }
    }
}
