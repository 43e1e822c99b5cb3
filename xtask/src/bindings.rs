//! Generates the `-sys` crates from the vendors' headers.

use anyhow::{Result, ensure};
use gpujit_testkit::tools::installed;
use xshell::Shell;

const NEWEST_CUDA: &str = "cuda-13.5/nvidia/cu13/include";

struct Bindings {
    package: &'static str,
    library: &'static str,
    include: &'static str,
    header: &'static str,
    functions: &'static str,
}

const CRATES: &[Bindings] = &[
    Bindings {
        package: "nvvm-sys",
        library: "Nvvm",
        include: NEWEST_CUDA,
        header: "nvvm.h",
        functions: "nvvm.*",
    },
    Bindings {
        package: "nvjitlink-sys",
        library: "NvJitLink",
        include: NEWEST_CUDA,
        header: "nvJitLink.h",
        functions: "nvJitLink.*",
    },
    Bindings {
        package: "nvfatbin-sys",
        library: "NvFatbin",
        include: NEWEST_CUDA,
        header: "nvFatbin.h",
        functions: "nvFatbin.*",
    },
    Bindings {
        package: "nvrtc-sys",
        library: "Nvrtc",
        include: NEWEST_CUDA,
        header: "nvrtc.h",
        functions: "nvrtc.*",
    },
    Bindings {
        package: "hiprtc-sys",
        library: "Hiprtc",
        include: "hip-headers/usr/include",
        header: "hip/hiprtc.h",
        functions: "hiprtc.*",
    },
    Bindings {
        package: "comgr-sys",
        library: "Comgr",
        include: "rocm/include",
        header: "amd_comgr/amd_comgr.h",
        functions: "amd_comgr_get_isa_(count|name)",
    },
    Bindings {
        package: "cuda-driver-sys",
        library: "Driver",
        include: "cuda-13.0/nvidia/cu13/include",
        header: "cuda.h",
        functions: "cu(Init|DriverGetVersion|GetErrorName|DeviceGet(Count|Attribute)?|DevicePrimaryCtx(Retain|Release_v2)|Ctx(Push|Pop)Current_v2|Link(Create_v2|AddData_v2|Complete|Destroy))",
    },
];

pub fn generate(shell: &Shell, check: bool) -> Result<()> {
    for bindings in CRATES {
        let include = installed(bindings.include);
        let generated = bindgen::builder()
            .header(include.join(bindings.header).to_string_lossy())
            .clang_arg(format!("-I{}", include.display()))
            .clang_args(["-DNVJITLINK_NO_INLINE", "-D__HIP_PLATFORM_AMD__"])
            .allowlist_function(bindings.functions)
            .dynamic_library_name(bindings.library)
            .default_enum_style(bindgen::EnumVariation::NewType {
                is_bitfield: false,
                is_global: false,
            })
            .generate_comments(false)
            .layout_tests(false)
            .rust_target(bindgen::RustTarget::stable(85, 0).map_err(anyhow::Error::msg)?)
            .rust_edition(bindgen::RustEdition::Edition2024)
            .generate()?
            .to_string();
        let path = format!("{}/src/bindings.rs", bindings.package);
        if check {
            ensure!(
                shell.read_file(&path)? == generated,
                "{path} is stale: run `cargo xtask bindgen`"
            );
        } else {
            shell.write_file(path, generated)?;
        }
    }
    Ok(())
}
