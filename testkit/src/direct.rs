//! The vendors' libraries, called as a user without gpujit calls them. These are the benchmarks' peers.

#![allow(unsafe_code)]

use std::ffi::{CString, c_char};
use std::path::Path;
use std::ptr::{null, null_mut};

/// Calls `work` with an array of C strings.
fn with_argv<R>(texts: &[impl AsRef<str>], work: impl FnOnce(i32, *mut *const c_char) -> R) -> R {
    let owners: Vec<CString> =
        texts.iter().map(|text| CString::new(text.as_ref()).expect("no NUL")).collect();
    let mut pointers: Vec<_> = owners.iter().map(|text| text.as_ptr()).collect();
    work(pointers.len() as i32, pointers.as_mut_ptr())
}

fn open(path: &Path) -> libloading::Library {
    // SAFETY: this is the vendor's library. The second handle keeps it loaded for good.
    unsafe {
        std::mem::forget(libloading::Library::new(path));
        libloading::Library::new(path).expect("a vendor library")
    }
}

/// libNVVM, libdevice and nvJitLink.
pub struct Nvidia {
    nvvm: nvvm_sys::Nvvm,
    linker: nvjitlink_sys::NvJitLink,
    libdevice: Vec<u8>,
}

impl Nvidia {
    /// Loads the three files.
    pub fn load(nvvm: &Path, libdevice: &Path, linker: &Path) -> Self {
        let libdevice = std::fs::read(libdevice).expect("libdevice");
        // SAFETY: each table is filled from its own library.
        let (nvvm, linker) = unsafe {
            (
                nvvm_sys::Nvvm::from_library(open(nvvm)),
                nvjitlink_sys::NvJitLink::from_library(open(linker)),
            )
        };
        Self { nvvm: nvvm.expect("libNVVM"), linker: linker.expect("nvJitLink"), libdevice }
    }

    /// One libNVVM call. The PTX ends in a NUL.
    pub fn compile(&self, ir: &[u8], options: &[&str]) -> Vec<u8> {
        let (nvvm, mut program, mut size) = (&self.nvvm, null_mut(), 0);
        let needs_libdevice = String::from_utf8_lossy(ir)
            .lines()
            .any(|line| line.starts_with("declare") && line.contains("__nv_"));
        // SAFETY: the calls follow nvvm.h, and every buffer outlives the program.
        with_argv(options, |count, options| unsafe {
            nvvm.nvvmCreateProgram(&mut program);
            nvvm.nvvmAddModuleToProgram(program, ir.as_ptr().cast(), ir.len(), null());
            if needs_libdevice {
                nvvm.nvvmLazyAddModuleToProgram(
                    program,
                    self.libdevice.as_ptr().cast(),
                    self.libdevice.len(),
                    null(),
                );
            }
            assert_eq!(nvvm.nvvmCompileProgram(program, count, options).0, 0, "libNVVM failed");
            nvvm.nvvmGetCompiledResultSize(program, &mut size);
            let mut ptx = vec![0_u8; size];
            nvvm.nvvmGetCompiledResult(program, ptx.as_mut_ptr().cast());
            nvvm.nvvmDestroyProgram(&mut program);
            ptx
        })
    }

    /// One nvJitLink call.
    pub fn link(&self, ptx: &[u8], options: &[&str]) -> Vec<u8> {
        let (linker, ptx, mut link, mut size) = (&self.linker, [ptx, &[0]].concat(), null_mut(), 0);
        // SAFETY: the calls follow nvJitLink.h, and every buffer outlives the link.
        with_argv(options, |count, options| unsafe {
            assert_eq!(
                linker.nvJitLinkCreate(&mut link, count as u32, options).0,
                0,
                "nvJitLink refused {options:?}"
            );
            let kind = nvjitlink_sys::nvJitLinkInputType::NVJITLINK_INPUT_PTX;
            assert_eq!(
                linker
                    .nvJitLinkAddData(link, kind, ptx.as_ptr().cast(), ptx.len(), c"input".as_ptr())
                    .0,
                0,
                "ptxas failed"
            );
            assert_eq!(linker.nvJitLinkComplete(link).0, 0, "nvJitLink failed");
            linker.nvJitLinkGetLinkedCubinSize(link, &mut size);
            let mut cubin = vec![0_u8; size];
            linker.nvJitLinkGetLinkedCubin(link, cubin.as_mut_ptr().cast());
            linker.nvJitLinkDestroy(&mut link);
            cubin
        })
    }
}

macro_rules! runtime_compiler {
    ($(#[$doc:meta])* $name:ident($table:ty): $create:ident $compile:ident $log_size:ident $log:ident $size:ident $get:ident $destroy:ident) => {
        $(#[$doc])*
        pub struct $name($table);

        impl $name {
            /// Loads the library.
            pub fn load(path: &Path) -> Self {
                // SAFETY: the table is filled from its own library.
                Self(unsafe { <$table>::from_library(open(path)) }.expect("a run-time compiler"))
            }

            /// Compiles to machine code. Each header is a name and a text.
            pub fn compile(&self, source: &str, headers: &[(&str, &str)], options: &[String]) -> Vec<u8> {
                let (library, source, mut program, mut size) = (&self.0, CString::new(source).expect("no NUL"), null_mut(), 0);
                let (names, texts): (Vec<&str>, Vec<&str>) = headers.iter().copied().unzip();
                // SAFETY: the calls follow the library's header, and every buffer outlives the program.
                unsafe {
                    with_argv(&names, |count, names| with_argv(&texts, |_, texts| library.$create(&mut program, source.as_ptr(), c"input".as_ptr(), count, texts, names)));
                    if with_argv(options, |count, options| library.$compile(program, count, options)).0 != 0 {
                        library.$log_size(program, &mut size);
                        let mut log = vec![0_u8; size + 1];
                        library.$log(program, log.as_mut_ptr().cast());
                        panic!("{}", String::from_utf8_lossy(&log));
                    }
                    library.$size(program, &mut size);
                    let mut code = vec![0_u8; size];
                    library.$get(program, code.as_mut_ptr().cast());
                    library.$destroy(&mut program);
                    code
                }
            }
        }
    };
}

runtime_compiler! {
    /// NVRTC. Its built-ins must be loaded already, which a compile through gpujit does.
    Nvrtc(nvrtc_sys::Nvrtc): nvrtcCreateProgram nvrtcCompileProgram nvrtcGetProgramLogSize nvrtcGetProgramLog nvrtcGetCUBINSize nvrtcGetCUBIN nvrtcDestroyProgram
}

runtime_compiler! {
    /// hipRTC.
    Hiprtc(hiprtc_sys::Hiprtc): hiprtcCreateProgram hiprtcCompileProgram hiprtcGetProgramLogSize hiprtcGetProgramLog hiprtcGetCodeSize hiprtcGetCode hiprtcDestroyProgram
}
