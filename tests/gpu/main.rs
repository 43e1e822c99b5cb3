//! The tests that run kernels. They need an NVIDIA GPU of compute capability 9.0, so they are
//! ignored unless asked for: `cargo xtask test` asks where there is one.

mod candle;
mod differential;
mod examples;
mod meaning;
mod specialize;

use gpujit::cudarc::driver::CudaModule;
use gpujit::{Engine, Program, Source};
use gpujit_testkit::gpu;
use std::path::Path;
use std::sync::{Arc, LazyLock};

const BACKENDS: [&str; 2] = ["nvvm", "llvm"];

static ENGINE: LazyLock<Engine> =
    LazyLock::new(|| Engine::builder().cache_limits(1 << 30, 0).build());

/// It names no target, so it is compiled for the GPU that is there.
fn program(source: impl Into<Source>) -> Program {
    Program::new().engine(&ENGINE).add_module(source)
}

fn file(path: impl AsRef<Path>) -> Source {
    Source::file(path).unwrap()
}

#[track_caller]
fn load(program: &Program) -> Arc<CudaModule> {
    program
        .compile()
        .and_then(|module| module.load(&gpu::context()))
        .unwrap_or_else(|error| panic!("{error}"))
}

/// Takes a program through libNVVM's modern dialect, which starts at `compute_100`. The PTX is
/// relabelled, so it must hold no instruction that Hopper lacks.
fn through_modern_dialect(original: Program) -> Program {
    let ptx = original.backend("nvvm").target("compute_100").compile().unwrap().to_bytes().unwrap();
    program(String::from_utf8(ptx).unwrap().replace(".target sm_100", ".target sm_90"))
        .target("sm_90")
}

/// Each way in which IR becomes code, with a label for messages.
fn every_route(program: &Program) -> [(&'static str, Program); 3] {
    [
        ("LLVM", program.clone().backend("llvm")),
        ("libNVVM", program.clone().backend("nvvm")),
        ("the modern libNVVM", through_modern_dialect(program.clone())),
    ]
}
