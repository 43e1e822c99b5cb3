//! What other compilers make of the files in `tests/inputs`. Each is made once.

use crate::candle::{self, Flavor};
use crate::tools::{cuda_program, generated, input, installed, llvm_program, run};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;

/// A name that changes when the source does.
fn keyed(source: &Path, ending: &str) -> String {
    let mut hasher = DefaultHasher::new();
    std::fs::read(source)
        .unwrap_or_else(|error| panic!("{}: {error}", source.display()))
        .hash(&mut hasher);
    format!(
        "inputs/{}-{:x}.{ending}",
        source.file_stem().unwrap_or_default().display(),
        hasher.finish()
    )
}

/// clang's `sm_90` bitcode for a `.cu` file of `tests/inputs` or of candle, by its stem.
pub fn cuda_ir(stem: &str, flavor: Flavor) -> PathBuf {
    if candle::FILES.contains(&stem) {
        return candle::ir(stem, "sm_90", flavor);
    }
    let source = input(&format!("{stem}.cu"));
    generated(&keyed(&source, &format!("{flavor:?}.bc")), |output| {
        _ = run(candle::clang("sm_90", flavor).arg(&source).arg("-o").arg(output))
    })
}

/// What nvcc makes of a source for `sm_90` with these flags.
pub fn nvcc(source: &Path, flags: &[&str], extension: &str) -> PathBuf {
    generated(&keyed(source, &format!("{}.{extension}", flags.concat())), |output| {
        run(cuda_program("nvcc").arg("-arch=sm_90").args(flags).arg(source).arg("-o").arg(output));
    })
}

/// clang, set up for HIP without ROCm's headers.
pub fn hip_clang() -> Command {
    let mut clang = llvm_program("clang");
    clang.args(["-x", "hip", "-nogpuinc", "-fuse-cuid=none", "-std=c++17"]);
    clang
}

/// clang's bitcode for a `.hip` file of `tests/inputs`, before any pass and without device libraries.
pub fn hip_ir(stem: &str, target: &str) -> PathBuf {
    let source = input(&format!("{stem}.hip"));
    generated(&keyed(&source, &format!("{target}.bc")), |output| {
        let flags = [
            "--cuda-device-only",
            "-nogpulib",
            "-O3",
            "-Xclang",
            "-disable-llvm-passes",
            "-mcode-object-version=5",
            "-fno-discard-value-names",
            "-emit-llvm",
            "-c",
        ];
        run(hip_clang()
            .args(flags)
            .arg(format!("--offload-arch={target}"))
            .arg(&source)
            .arg("-o")
            .arg(output));
    })
}

/// The bitcode of `tests/inputs/rust_kernel`, and the `.rlib` files of the standard library.
pub fn rust_kernel() -> (PathBuf, Vec<PathBuf>) {
    let folder = generated(&keyed(&input("rust_kernel/src/lib.rs"), "rust"), |output| {
        let build = output.with_extension("build");
        let mut cargo = Command::new("cargo");
        cargo
            .args([
                "build",
                "--release",
                "--quiet",
                "-Zbuild-std=core",
                "--target",
                "nvptx64-nvidia-cuda",
                "--target-dir",
            ])
            .arg(&build);
        cargo
            .env("RUSTC_BOOTSTRAP", "1")
            .env("RUSTFLAGS", "-Ctarget-cpu=sm_90 --emit=llvm-bc")
            .env_remove("CARGO_ENCODED_RUSTFLAGS");
        run(cargo
            .env("__CARGO_TESTS_ONLY_SRC_ROOT", installed("rust-src/lib/rustlib/src/rust/library"))
            .current_dir(input("rust_kernel")));
        std::fs::rename(build.join("nvptx64-nvidia-cuda/release/deps"), output)
            .expect("cargo's output");
    });
    let mut files: Vec<PathBuf> = std::fs::read_dir(folder)
        .expect("cargo's output")
        .map(|item| item.expect("a file").path())
        .collect();
    files.sort();
    let is = |path: &PathBuf, extension: &str| path.extension().is_some_and(|own| own == extension);
    let is_ours = |path: &PathBuf| {
        path.file_name().is_some_and(|name| name.to_string_lossy().contains("rust_kernel"))
    };
    let kernel = files
        .iter()
        .find(|path| is(path, "bc") && is_ours(path))
        .expect("the kernel's bitcode")
        .clone();
    (kernel, files.into_iter().filter(|path| is(path, "rlib") && !is_ours(path)).collect())
}
