//! The command as a whole process, against the vendors' commands.

use crate::cpp::SAXPY;
use crate::measure::*;
use gpujit_testkit::candle::{self, Flavor};
use gpujit_testkit::inputs::hip_ir;
use gpujit_testkit::tools::{self, cuda_program, llvm_program};
use std::cell::Cell;
use std::process::Command;

/// Without a PTX version, clang takes one from whichever toolkit it finds, if any.
const NVPTX: &str = "-target nvptx64-nvidia-cuda -march=sm_90 --cuda-feature=+ptx87";

/// `cargo xtask bench` builds it beside the benchmarks' folder.
pub fn gpujit() -> Command {
    Command::new(std::env::current_exe().unwrap().ancestors().nth(2).unwrap().join("gpujit"))
}

pub fn run() {
    header(&["case", "gpujit ms", "peer ms", "speed-up"]);
    let folder = tempfile::tempdir().unwrap();
    let inside = |command: &mut Command, arguments: &str| {
        time_command(
            command
                .args(arguments.split(' '))
                .current_dir(&folder)
                .env("GPUJIT_CACHE_DIR", folder.path()),
        )
    };
    let ours = |arguments: &str| inside(&mut gpujit(), arguments);
    let clang_and_ptxas = |input: &str| {
        inside(&mut llvm_program("clang"), &format!("{NVPTX} -O3 -S -w {input} -o k.ptx"))
            + inside(&mut cuda_program("ptxas"), "-arch=sm_90 --split-compile=0 k.ptx -o k.cubin")
    };
    std::fs::write(folder.path().join("small.ll"), SMALL_IR).unwrap();
    std::fs::write(folder.path().join("small.cu"), SAXPY).unwrap();
    std::fs::copy(
        candle::ir("indexing", "sm_90", Flavor::FrontEnd),
        folder.path().join("large.bc"),
    )
    .unwrap();

    versus("`--version`, against nvcc", &|| ours("--version"), &|| {
        inside(&mut cuda_program("nvcc"), "--version")
    });
    versus(
        "small CUDA, against nvcc",
        &|| ours("compile small.cu -t sm_90 --no-cache -o k.cubin"),
        &|| inside(&mut candle::nvcc(), "small.cu -o k.cubin"),
    );
    for (name, input) in [("small IR", "small.ll"), ("125 kernels of IR", "large.bc")] {
        for backend in ["llvm", "nvvm"] {
            versus(
                format!("{name} with `--backend {backend}`, against clang and ptxas"),
                &|| {
                    ours(&format!(
                        "compile {input} -t sm_90 --backend {backend} --no-cache -o k.cubin"
                    ))
                },
                &|| clang_and_ptxas(input),
            );
        }
    }
    ours("compile large.bc -t sm_90 -o large.cubin");
    versus("the same, cached", &|| ours("compile large.bc -t sm_90 -o large.cubin"), &|| {
        clang_and_ptxas("large.bc")
    });
    versus("`inspect` of it, against cuobjdump", &|| ours("inspect large.cubin"), &|| {
        inside(&mut cuda_program("cuobjdump"), "-res-usage large.cubin")
    });
    large_bundle(folder.path());
}

fn large_bundle(folder: &std::path::Path) {
    let mut bundler = llvm_program("clang-offload-bundler");
    bundler.args(["--input=/dev/null", "--type=o", "--bundle-align=4096", "--output=large.hipfb"]);
    let mut ids = "--targets=host-x86_64-unknown-linux-gnu-".to_owned();
    for target in crate::amd::TARGETS {
        // Each code object is padded to 48 MiB.
        let mut code = gpujit::Program::new()
            .add_module(gpujit::Source::file(hip_ir("kernels", target)).unwrap())
            .target(target)
            .compile()
            .unwrap()
            .to_bytes()
            .unwrap();
        code.resize(48 << 20, 0xab);
        std::fs::write(folder.join(target), code).unwrap();
        bundler.arg(format!("--input={target}"));
        ids += &format!(",hipv4-amdgcn-amd-amdhsa--{target}");
    }
    tools::run(bundler.arg(ids).current_dir(folder));

    println!();
    header(&[
        "a bundle of 432 MiB",
        "gpujit ms",
        "clang's bundler ms",
        "speed-up",
        "gpujit MiB",
        "bundler MiB",
    ]);
    let measured = |command: Command, arguments: &str, peak: &Cell<f64>| {
        let mut timed = Command::new("/usr/bin/time");
        let milliseconds = time_command(
            timed
                .args(["-f", "%M", "-o", "peak"])
                .arg(command.get_program())
                .args(arguments.split(' '))
                .current_dir(folder),
        );
        peak.set(
            std::fs::read_to_string(folder.join("peak")).unwrap().trim().parse::<f64>().unwrap()
                / 1024.0,
        );
        milliseconds
    };
    let cases = [
        ("list", "inspect large.hipfb", "--type=o --input=large.hipfb --list"),
        (
            "extract one",
            "extract large.hipfb -t gfx942 -o one",
            "--type=o --input=large.hipfb --unbundle --targets=hipv4-amdgcn-amd-amdhsa--gfx942 --output=one",
        ),
    ];
    for (name, ours, theirs) in cases {
        let peaks: [Cell<f64>; 2] = Default::default();
        let [ours, theirs] = race([&|| measured(gpujit(), ours, &peaks[0]), &|| {
            measured(llvm_program("clang-offload-bundler"), theirs, &peaks[1])
        }]);
        row(name, &[ours, theirs, theirs / ours, peaks[0].get(), peaks[1].get()]);
    }
}
