//! CUDA C++ and HIP, against the vendors' compilers.

use crate::measure::*;
use gpujit::{Engine, Program, Source, Tool};
use gpujit_testkit::candle;
use gpujit_testkit::direct::{Hiprtc, Nvrtc};
use gpujit_testkit::tools::{self, cuda_toolkit};
use std::cell::Cell;
use std::process::Command;

pub const SAXPY: &str =
    "extern \"C\" __global__ void saxpy(float a, const float *x, float *y, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] += a * x[i];
}";

/// NVRTC as cudarc calls it, with its cache off.
pub fn plain_nvrtc() -> impl Fn(&str, &[(&str, &str)], &[String]) -> Vec<u8> {
    program(&cold().build(), Source::cuda("warm", SAXPY)).compile().unwrap();
    let nvrtc = Nvrtc::load(&Engine::global().locate(Tool::Nvrtc).unwrap());
    let include = cuda_toolkit().join("include").display().to_string();
    let base = [
        "-arch=sm_90".to_owned(),
        "--no-cache".to_owned(),
        format!("-I{include}"),
        format!("-I{include}/cccl"),
    ];
    move |source, headers, options| nvrtc.compile(source, headers, &[&base, options].concat())
}

/// Each call gives another kernel.
fn with_headers(number: &Cell<u32>) -> String {
    number.set(number.get() + 1);
    format!(
        "#include <cuda_fp16.h>\n#include <cuda/std/cstdint>\n#include <cuda/std/type_traits>\n\
         extern \"C\" __global__ void k(__half *p, cuda::std::int32_t n) {{ p[threadIdx.x] = p[n] * __half({}); }}",
        number.get()
    )
}

pub fn run() {
    header(&["case", "gpujit ms", "direct ms", "speed-up"]);
    let (nvrtc, engine, number) = (plain_nvrtc(), cold().build(), Cell::new(0));
    let ours = |engine: &Engine, text: &str| {
        time(|| program(engine, Source::cuda("k.cu", text)).compile().unwrap())
    };
    versus("a small CUDA kernel", &|| ours(&engine, SAXPY), &|| time(|| nvrtc(SAXPY, &[], &[])));
    let direct = || time(|| nvrtc(&with_headers(&number), &[], &[]));
    versus(
        "the first with toolkit headers",
        &|| ours(&cold().build(), &with_headers(&number)),
        &direct,
    );
    ours(&engine, &with_headers(&number));
    versus("each later one", &|| ours(&engine, &with_headers(&number)), &direct);

    if let Ok(path) = engine.locate(Tool::Hiprtc) {
        let (hiprtc, hip) = (
            Hiprtc::load(&path),
            Program::new().engine(&engine).add_module(Source::hip("k.hip", SAXPY)).target("gfx90a"),
        );
        versus("a small HIP kernel", &|| time(|| hip.compile().unwrap()), &|| {
            time(|| hiprtc.compile(SAXPY, &[], &["--offload-arch=gfx90a".to_owned()]))
        });
    }
}

pub fn against_nvcc() {
    header(&["file", "gpujit ms", "nvcc ms", "speed-up", "split-compile ms", "speed-up"]);
    let (output, mut ratios) = (tempfile::NamedTempFile::new().unwrap(), [const { Vec::new() }; 2]);
    for name in LARGE.into_iter().filter(|name| *name != "mmvq_gguf") {
        let finish = |command: &mut Command| {
            time_command(command.arg(candle::source(name)).arg("-o").arg(output.path()))
        };
        let ours =
            || finish(crate::command::gpujit().args(["compile", "--no-cache", "-t", "sm_90"]));
        let [ours, plain, split] = race([&ours, &|| finish(&mut candle::nvcc()), &|| {
            finish(candle::nvcc().arg("--split-compile=0"))
        }]);
        row(name, &[ours, plain, plain / ours, split, split / ours]);
        ratios.iter_mut().zip([plain, split]).for_each(|(ratios, peer)| ratios.push(peer / ours));
    }
    println!("\nGeometric means: {:.2?}", ratios.map(|ratios| geometric_mean(&ratios)));
}

/// It needs `pip install cuda-core`. Python times its own calls, after a first one.
pub fn against_cuda_core() {
    const SCRIPT: &str = "import sys, time; from cuda.core import Program, ProgramOptions
options = ProgramOptions(arch='sm_90', no_cache=True, include_path=sys.argv[2:])
for text in ['__global__ void warm() {}', sys.argv[1]]:
    start = time.perf_counter(); Program(text, 'c++', options).compile('cubin')
print((time.perf_counter() - start) * 1e3)";
    header(&["case", "gpujit ms", "cuda.core ms", "speed-up"]);
    let (engine, include, number) = (cold().build(), cuda_toolkit().join("include"), Cell::new(0));
    let ours =
        |text: &str| time(|| program(&engine, Source::cuda("k.cu", text)).compile().unwrap());
    let python = |text: &str| {
        tools::run_text(
            Command::new("python3")
                .args(["-c", SCRIPT, text])
                .args([&include, &include.join("cccl")]),
        )
        .trim()
        .parse()
        .unwrap()
    };
    ours(&with_headers(&number));
    versus("a small CUDA kernel", &|| ours(SAXPY), &|| python(SAXPY));
    versus("a later kernel with toolkit headers", &|| ours(&with_headers(&number)), &|| {
        python(&with_headers(&number))
    });
}
