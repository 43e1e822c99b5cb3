//! Real kernels: the CUDA sources of the `candle-kernels` crate, and what compilers make of them.

use crate::tools::{cuda_program, cuda_toolkit, generated, installed, llvm_program, run};
use std::path::PathBuf;
use std::process::Command;

/// The crate's top-level `.cu` files.
pub const FILES: [&str; 12] = [
    "affine",
    "binary",
    "cast",
    "conv",
    "fill",
    "indexing",
    "mmvq_gguf",
    "quantized",
    "reduce",
    "sort",
    "ternary",
    "unary",
];

/// How clang makes the IR.
#[derive(Clone, Copy, Debug)]
pub enum Flavor {
    /// As a front end hands it over: meant for `-O3`, and no pass has run.
    FrontEnd,
    /// `-O0`.
    Unoptimized,
    /// `-O3`.
    Optimized,
    /// `-O3` with line tables.
    LineTables,
}

impl Flavor {
    fn flags(self) -> &'static [&'static str] {
        match self {
            Self::FrontEnd => &["-O3", "-Xclang", "-disable-llvm-passes"],
            Self::Unoptimized => &["-O0"],
            Self::Optimized => &["-O3"],
            Self::LineTables => &["-O3", "-gline-tables-only"],
        }
    }
}

/// The path of one `.cu` file.
pub fn source(file: &str) -> PathBuf {
    installed("candle").join(format!("{file}.cu"))
}

/// clang, set up to turn CUDA C++ into device bitcode for `arch`.
pub fn clang(arch: &str, flavor: Flavor) -> Command {
    let mut clang = llvm_program("clang");
    clang
        .args(["-x", "cuda", "--cuda-device-only", "-std=c++17", "-emit-llvm", "-c"])
        .args(["-fno-discard-value-names", "-Wno-unknown-cuda-version"])
        .arg(format!("--cuda-gpu-arch={arch}"))
        .arg(format!("--cuda-path={}", cuda_toolkit().display()))
        .arg("-I")
        .arg(cuda_toolkit().join("include/cccl"))
        .args(flavor.flags());
    clang
}

/// The path of clang's bitcode for one file.
pub fn ir(file: &str, arch: &str, flavor: Flavor) -> PathBuf {
    generated(&format!("candle/{arch}/{flavor:?}/{file}.bc"), |output| {
        run(clang(arch, flavor).arg(source(file)).arg("-o").arg(output));
    })
}

/// nvcc with the flags of candle's own build, making a cubin for `sm_90`.
pub fn nvcc() -> Command {
    let mut nvcc = cuda_program("nvcc");
    nvcc.args(["-cubin", "-arch=sm_90", "-std=c++17", "-O3", "--expt-relaxed-constexpr"]);
    nvcc
}

/// The path of nvcc's `sm_90` cubin for one file.
pub fn nvcc_cubin(file: &str) -> PathBuf {
    generated(&format!("candle/nvcc/{file}.cubin"), |output| {
        run(nvcc().arg(source(file)).arg("-o").arg(output));
    })
}
