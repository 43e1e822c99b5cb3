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
