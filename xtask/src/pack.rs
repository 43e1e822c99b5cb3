//! Packs the GPU tests, the examples and the benchmarks for a machine that has a GPU and a CUDA
//! toolkit, but no Rust, LLVM or network.

use anyhow::{Context, Result};
use gpujit_testkit::candle::{self, Flavor};
use gpujit_testkit::inputs;
use gpujit_testkit::tools::{installed, project};
use std::path::{Path, PathBuf};
use xshell::{Shell, cmd};

const RUNNER: &str = r#"#!/bin/sh
# ./run test [FILTER]...   ./run bench [GROUP]...   ./run gpujit ARGUMENT...   ./run example NAME...
GPUJIT_PACK=$(cd "$(dirname "$0")" && pwd)
CUDA_HOME=${CUDA_HOME:-/usr/local/cuda}
export GPUJIT_PACK CUDA_HOME
what=$1
shift
case $what in
  test) exec "$GPUJIT_PACK/bin/deps/gpu" --include-ignored "$@" ;;
  bench) exec "$GPUJIT_PACK/bin/deps/peers" "$@" ;;
  example) name=$1; shift; exec "$GPUJIT_PACK/bin/examples/$name" "$@" ;;
  *) exec "$GPUJIT_PACK/bin/$what" "$@" ;;
esac
"#;

pub fn pack(shell: &Shell, archive: &Path) -> Result<()> {
    let staging = shell.create_temp_dir()?;
    let root = staging.path().join("gpujit-pack");
    for (place, executable) in build(shell)? {
        let destination = root.join("bin").join(place);
        shell.create_dir(destination.with_file_name(""))?;
        cmd!(shell, "strip -o {destination} {executable}").quiet().run()?;
    }
    let folders = ["tests/cases", "tests/inputs", "examples/mandelbrot", ".tools/candle"]
        .map(|folder| project().join(folder));
    for path in generated_inputs().into_iter().chain(folders) {
        let relative = path.strip_prefix(project())?;
        cmd!(shell, "cp --recursive --parents {relative} {root}").quiet().run()?;
    }
    shell.write_file(root.join("run"), RUNNER)?;
    cmd!(shell, "chmod +x {root}/run").quiet().run()?;

    eprintln!("Compressing {}", archive.display());
    // Every executable holds LLVM. With a dictionary this large, the copies cost little.
    let (compressor, parent) =
        ("xz --threads=1 --lzma2=preset=1,dict=192MiB,nice=273,depth=4", staging.path());
    Ok(cmd!(shell, "tar --create --file {archive} --use-compress-program {compressor} --directory {parent} gpujit-pack").quiet().run()?)
}

/// Each executable, and its place under `bin`.
fn build(shell: &Shell) -> Result<Vec<(String, PathBuf)>> {
    let selection = "--workspace --exclude xtask --features cuda --bin gpujit --test gpu --bench peers --example mandelbrot --example specialize --example array_language".split(' ');
    let messages = cmd!(
        shell,
        "cargo build --release --message-format json-render-diagnostics {selection...}"
    )
    .quiet()
    .read()?;
    let mut executables = Vec::new();
    for line in messages.lines() {
        let message: serde_json::Value = serde_json::from_str(line)?;
        let Some(path) = message["executable"].as_str() else { continue };
        let name = message["target"]["name"].as_str().context("a target's name")?;
        let folder = match message["target"]["kind"][0].as_str() {
            Some("bin") => "",
            Some("example") => "examples/",
            _ => "deps/",
        };
        executables.push((format!("{folder}{name}"), path.into()));
    }
    Ok(executables)
}

/// What takes clang, rustc or a long time to make. The GPU machine's own nvcc makes the rest.
fn generated_inputs() -> Vec<PathBuf> {
    eprintln!("Generating IR in {}", installed("generated").display());
    let flavors = [Flavor::FrontEnd, Flavor::Unoptimized, Flavor::Optimized];
    let from_candle = candle::FILES
        .into_iter()
        .flat_map(|name| flavors.map(|flavor| inputs::cuda_ir(name, flavor)));
    let own = [
        ("collectives", Flavor::FrontEnd),
        ("tunable", Flavor::FrontEnd),
        ("sharing", Flavor::FrontEnd),
        ("sharing", Flavor::Unoptimized),
        ("sharing", Flavor::LineTables),
    ];
    let (kernel, rlibs) = inputs::rust_kernel();
    from_candle
        .chain(own.map(|(name, flavor)| inputs::cuda_ir(name, flavor)))
        .chain(
            candle::FILES.into_iter().filter(|name| *name != "mmvq_gguf").map(candle::nvcc_cubin),
        )
        .chain([kernel])
        .chain(rlibs)
        .collect()
}
