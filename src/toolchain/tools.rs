//! Each tool's file names, and its folders under a toolkit's root.

use super::roots::matches;
use crate::Vendor;
use serde::{Deserialize, Serialize};
use std::fmt;
use std::path::{Path, PathBuf};

/// A file that gpujit needs from a vendor. See [`EngineBuilder::tool`](crate::EngineBuilder::tool).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Tool {
    /// The libNVVM library.
    Nvvm,
    /// `libdevice.10.bc`.
    Libdevice,
    /// The `ptxas` executable. Without it nvJitLink assembles, and some kernels run slower.
    Ptxas,
    /// The nvJitLink library.
    NvJitLink,
    /// The nvFatbin library.
    NvFatbin,
    /// The NVRTC library.
    Nvrtc,
    /// `cuda_fp16.h`, which stands for the toolkit's headers.
    CudaHeaders,
    /// `cuda/std/version`, which stands for libcu++.
    CcclHeaders,
    /// The `ld.lld` executable.
    Lld,
    /// `ocml.bc`, which stands for ROCm's device libraries.
    DeviceLibraries,
    /// The hipRTC library.
    Hiprtc,
}

pub(super) struct Spec {
    name: &'static str,
    pub vendor: Vendor,
    /// Patterns, relative to a root.
    folders: &'static [&'static str],
    /// Patterns for Linux and for Windows.
    files: &'static [&'static str],
    pub loader_names: &'static [&'static str],
    pub remedy: &'static str,
}

/// Where a toolkit, a wheel, conda or a distribution keeps libraries.
const LIBRARY_FOLDERS: [&str; 7] =
    ["lib64", "lib", "targets/*/lib", "lib/*-linux-gnu", "bin", "bin/x64", "bin/x86_64"];

impl Tool {
    /// Every tool.
    pub const ALL: [Self; 11] = [
        Self::Nvvm,
        Self::Libdevice,
        Self::Ptxas,
        Self::NvJitLink,
        Self::NvFatbin,
        Self::Nvrtc,
        Self::CudaHeaders,
        Self::CcclHeaders,
        Self::Lld,
        Self::DeviceLibraries,
        Self::Hiprtc,
    ];

    /// Whose GPUs it is needed for.
    pub fn vendor(self) -> Vendor {
        self.spec().vendor
    }

    pub(super) fn spec(self) -> Spec {
        let nvidia = Vendor::Nvidia;
        match self {
            Self::Nvvm => Spec {
                name: "libNVVM",
                vendor: nvidia,
                folders: &[
                    "nvvm/lib64",
                    "cuda_nvcc/nvvm/lib64",
                    "nvvm/bin",
                    "nvvm/bin/x64",
                    "cuda_nvcc/nvvm/bin",
                ],
                files: &["libnvvm.so*", "nvvm64_*.dll"],
                loader_names: &["libnvvm.so.4"],
                remedy: "Install the CUDA toolkit, or `pip install nvidia-nvvm`. CUDA_HOME names where it is.",
            },
            Self::Libdevice => Spec {
                name: "libdevice",
                vendor: nvidia,
                folders: &[
                    "nvvm/libdevice",
                    "cuda_nvcc/nvvm/libdevice",
                    "lib/nvidia-cuda-toolkit/libdevice",
                ],
                files: &["libdevice.10.bc"],
                loader_names: &[],
                remedy: "Install the CUDA toolkit, or `pip install nvidia-nvvm`. CUDA_HOME names where it is.",
            },
            Self::Ptxas => Spec {
                name: "ptxas",
                vendor: nvidia,
                folders: &["bin", "cuda_nvcc/bin"],
                files: &["ptxas", "ptxas.exe"],
                loader_names: &[],
                remedy: "Install the CUDA toolkit, or `pip install nvidia-cuda-nvcc`. Without it nvJitLink assembles, and kernels that divide run slower.",
            },
            Self::NvJitLink => Spec {
                name: "nvJitLink",
                vendor: nvidia,
                folders: &["nvjitlink/lib", "nvjitlink/bin"],
                files: &["libnvJitLink.so*", "nvJitLink_*.dll"],
                loader_names: &["libnvJitLink.so.13", "libnvJitLink.so.12"],
                remedy: "Install the CUDA toolkit, or `pip install nvidia-nvjitlink`. CUDA_HOME names where it is.",
            },
            Self::NvFatbin => Spec {
                name: "nvFatbin",
                vendor: nvidia,
                folders: &["nvfatbin/lib", "nvfatbin/bin"],
                files: &["libnvfatbin.so*", "nvfatbin_*.dll"],
                loader_names: &["libnvfatbin.so.13", "libnvfatbin.so.12"],
                remedy: "Install the CUDA toolkit, or `pip install nvidia-nvfatbin`. CUDA_HOME names where it is.",
            },
            Self::Nvrtc => Spec {
                name: "NVRTC",
                vendor: nvidia,
                folders: &["cuda_nvrtc/lib", "cuda_nvrtc/bin"],
                files: &["libnvrtc.so*", "nvrtc64_*_0.dll"],
                loader_names: &["libnvrtc.so.13", "libnvrtc.so.12"],
                remedy: "Install the CUDA toolkit, or `pip install nvidia-cuda-nvrtc`. CUDA_HOME names where it is.",
            },
            Self::CudaHeaders => Spec {
                name: "cuda_fp16.h",
                vendor: nvidia,
                folders: &["include", "targets/*/include", "cuda_runtime/include"],
                files: &["cuda_fp16.h"],
                loader_names: &[],
                remedy: "Install the CUDA toolkit, or `pip install nvidia-cuda-runtime nvidia-cuda-crt` for its headers.",
            },
            Self::CcclHeaders => Spec {
                name: "libcu++",
                vendor: nvidia,
                folders: &[
                    "include/cccl",
                    "include",
                    "targets/*/include/cccl",
                    "targets/*/include",
                    "cuda_cccl/include",
                ],
                files: &["cuda/std/version"],
                loader_names: &[],
                remedy: "Install the CUDA toolkit, or `pip install nvidia-cuda-cccl`.",
            },
            Self::Lld => Spec {
                name: "ld.lld",
                vendor: Vendor::Amd,
                folders: &["llvm/bin", "lib/llvm/bin", "bin"],
                files: &["ld.lld-22", "ld.lld", "ld.lld.exe", "rust-lld", "rust-lld.exe"],
                loader_names: &[],
                remedy: "Install ROCm, or LLVM's linker: the package `lld-22` or `lld`.",
            },
            Self::DeviceLibraries => Spec {
                name: "ROCm's ocml.bc",
                vendor: Vendor::Amd,
                folders: &[
                    "amdgcn/bitcode",
                    "lib/amdgcn/bitcode",
                    "lib/llvm/lib/clang/*/lib/amdgcn/bitcode",
                    "lib/llvm-*/lib/clang/*/amdgcn/bitcode",
                    "lib*/rocm/llvm/lib/clang/*/amdgcn/bitcode",
                ],
                files: &["ocml.bc"],
                loader_names: &[],
                remedy: "Install ROCm, or the package `rocm-device-libs`. ROCM_PATH names where it is.",
            },
            Self::Hiprtc => Spec {
                name: "hipRTC",
                vendor: Vendor::Amd,
                folders: &[],
                files: &["libhiprtc.so*", "hiprtc0*.dll"],
                loader_names: &["libhiprtc.so.7", "libhiprtc.so.6"],
                remedy: "Install ROCm 6 or later, or the package `hip-runtime-amd`. ROCM_PATH names where it is.",
            },
        }
    }

    pub(super) fn folders(self, root: &Path) -> Vec<PathBuf> {
        let spec = self.spec();
        let shared: &[&str] = if spec.loader_names.is_empty() { &[] } else { &LIBRARY_FOLDERS };
        spec.folders.iter().chain(shared).flat_map(|pattern| matches(root, pattern)).collect()
    }

    pub(super) fn find_in(self, folder: &Path) -> Option<PathBuf> {
        self.spec()
            .files
            .iter()
            .flat_map(|pattern| matches(folder, pattern))
            .find(|path| path.is_file())
    }

    /// The tool's own file, and those beside it that shape its output. The second is a library that
    /// has to be loaded with it.
    pub(crate) fn files(self, path: &Path) -> Vec<PathBuf> {
        let companions: &[&str] = match self {
            Self::Nvrtc => &["libnvrtc-builtins.so.*", "nvrtc-builtins64_*.dll"],
            Self::DeviceLibraries => &["ockl.bc"],
            Self::Hiprtc => &["libamd_comgr.so.?", "amd_comgr*.dll", "libhiprtc-builtins.so.?"],
            _ => &[],
        };
        let folder = path.parent().unwrap_or(path);
        [path.to_owned()]
            .into_iter()
            .chain(companions.iter().flat_map(|pattern| matches(folder, pattern)))
            .collect()
    }
}

impl fmt::Display for Tool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.spec().name)
    }
}
