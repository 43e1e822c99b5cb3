//! NVRTC and hipRTC, whose interfaces differ only in their names.

use super::library::{self, CStrings, c_string, copy_text, fetch};
use crate::{Error, Format, Output, Result};
use hiprtc_sys::hiprtcResult;
use nvrtc_sys::nvrtcResult;
use std::path::Path;

/// One source, and all that its compile needs.
pub struct Unit<'a> {
    pub name: &'a str,
    pub text: &'a [u8],
    /// Each a name and a text. hipRTC writes them to files under those names.
    pub headers: &'a [(&'a str, &'a [u8])],
    pub options: &'a [String],
    pub name_expressions: &'a [String],
    pub to: Format,
    /// Sees the PTX behind a cubin, and gives [`Output::misassembled`].
    pub is_misassembled: Option<fn(&[u8]) -> bool>,
}

/// Runs a call when it is dropped.
struct Finally<F: FnMut()>(F);

impl<F: FnMut()> Drop for Finally<F> {
    fn drop(&mut self) {
        (self.0)();
    }
}

macro_rules! compiler {
    (
        $name:ident($table:ty), $status:ident { $success:ident, $rejected:ident, $memory:ident, $option:ident, $internal:pat },
        $describe:ident, $create:ident, $destroy:ident, $add_expression:ident, $compile:ident, $lowered:ident,
        log: ($log_size:ident, $log:ident), $($format:pat => ($size:ident, $get:ident),)*
    ) => {
        #[derive(Clone, Copy)]
        pub struct $name(&'static $table);

        impl $name {
            pub fn load(path: &Path) -> Result<Self> {
                library::load(path, <$table>::from_library).map(Self)
            }

            pub fn compile(self, unit: &Unit<'_>) -> Result<Output> {
                let (name, text, options) = (c_string(unit.name)?, c_string(unit.text)?, CStrings::new(unit.options)?);
                let header_names = CStrings::new(unit.headers.iter().map(|header| header.0))?;
                let header_texts = CStrings::new(unit.headers.iter().map(|header| header.1))?;
                let expressions = unit.name_expressions.iter().map(|text| c_string(text.as_str())).collect::<Result<Vec<_>>>()?;
                let (table, destroy) = (self.0, library::symbol(&self.0.$destroy, stringify!($destroy))?);
                let mut created = std::ptr::null_mut();
                // SAFETY: each array has as many strings as its count says, and the library copies
                // them. The program is live from its creation to the end of this block. `fetch`
                // passes a buffer of the size that it was told.
                unsafe {
                    self.check(call!(table, $create(&mut created, text.as_ptr(), name.as_ptr(), header_names.count(), header_texts.pointer(), header_names.pointer())))?;
                    let program = created;
                    let _destroy = Finally(|| _ = destroy(&mut created));
                    expressions.iter().try_for_each(|expression| self.check(call!(table, $add_expression(program, expression.as_ptr()))))?;
                    let status = call!(table, $compile(program, options.count(), options.pointer()));
                    let log = fetch(|size| self.check(call!(table, $log_size(program, size))), |buffer| self.check(call!(table, $log(program, buffer))))?;
                    let log = library::text(&log);
                    self.check(status).map_err(|error| error.with_log(&log))?;
                    let code = |format| match format {
                        $($format => fetch(|size| self.check(call!(table, $size(program, size))), |buffer| self.check(call!(table, $get(program, buffer)))),)*
                    };
                    let misassembled = unit.is_misassembled.map_or(Ok(false), |test| code(Format::Ptx).map(|ptx| test(&ptx)))?;
                    let symbols = expressions.iter().map(|expression| {
                        let mut symbol = std::ptr::null();
                        self.check(call!(table, $lowered(program, expression.as_ptr(), &mut symbol)))?;
                        Ok(copy_text(symbol))
                    });
                    Ok(Output { symbols: symbols.collect::<Result<_>>()?, misassembled, ..Output::from_tool(unit.to, (code(unit.to)?, log)) }.with_command(unit.options))
                }
            }

            fn check(self, status: $status) -> Result<()> {
                let error: fn(String) -> Error = match status {
                    $status::$success => return Ok(()),
                    $status::$rejected => return Err(Error::input("the source does not compile")),
                    $status::$memory => Error::limit,
                    $status::$option => Error::unsupported,
                    $internal => Error::crash,
                    _ => Error::input,
                };
                // SAFETY: the library returns null or a static string.
                Err(error(unsafe { copy_text(call!(self.0, $describe(status))) }))
            }
        }
    };
}

compiler! {
    Nvrtc(nvrtc_sys::Nvrtc),
    nvrtcResult {
        NVRTC_SUCCESS, NVRTC_ERROR_COMPILATION, NVRTC_ERROR_OUT_OF_MEMORY, NVRTC_ERROR_INVALID_OPTION,
        nvrtcResult::NVRTC_ERROR_INTERNAL_ERROR | nvrtcResult::NVRTC_ERROR_BUILTIN_OPERATION_FAILURE
    },
    nvrtcGetErrorString, nvrtcCreateProgram, nvrtcDestroyProgram,
    nvrtcAddNameExpression, nvrtcCompileProgram, nvrtcGetLoweredName,
    log: (nvrtcGetProgramLogSize, nvrtcGetProgramLog),
    Format::Ptx => (nvrtcGetPTXSize, nvrtcGetPTX),
    Format::LtoIr => (nvrtcGetLTOIRSize, nvrtcGetLTOIR),
    _ => (nvrtcGetCUBINSize, nvrtcGetCUBIN),
}

compiler! {
    Hiprtc(hiprtc_sys::Hiprtc),
    hiprtcResult {
        HIPRTC_SUCCESS, HIPRTC_ERROR_COMPILATION, HIPRTC_ERROR_OUT_OF_MEMORY, HIPRTC_ERROR_INVALID_OPTION,
        hiprtcResult::HIPRTC_ERROR_INTERNAL_ERROR | hiprtcResult::HIPRTC_ERROR_BUILTIN_OPERATION_FAILURE
    },
    hiprtcGetErrorString, hiprtcCreateProgram, hiprtcDestroyProgram,
    hiprtcAddNameExpression, hiprtcCompileProgram, hiprtcGetLoweredName,
    log: (hiprtcGetProgramLogSize, hiprtcGetProgramLog),
    Format::LlvmIr => (hiprtcGetBitcodeSize, hiprtcGetBitcode),
    _ => (hiprtcGetCodeSize, hiprtcGetCode),
}

impl Nvrtc {
    /// NVRTC opens its built-ins by their bare name, so they must be loaded before a compile.
    pub fn load_builtins(path: &Path) -> Result<()> {
        library::load(path, Ok).map(drop)
    }

    /// The CUDA release.
    pub fn version(self) -> Result<(i32, i32)> {
        let (mut major, mut minor) = (0, 0);
        // SAFETY: both pointers are valid for the call.
        self.check(unsafe { call!(self.0, nvrtcVersion(&mut major, &mut minor)) })?;
        Ok((major, minor))
    }
}
