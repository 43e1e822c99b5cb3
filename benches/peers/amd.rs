//! IR to a host object for nine AMD GPUs, against clang, its bundler and llvm-mc.

use crate::measure::*;
use gpujit::{Format, Program, Source};
use gpujit_testkit::inputs::hip_ir;
use gpujit_testkit::tools::{installed, llvm_program, run as run_command};
use std::path::Path;
use std::sync::Mutex;

pub const TARGETS: [&str; 9] =
    ["gfx803", "gfx900", "gfx906", "gfx908", "gfx90a", "gfx942", "gfx1030", "gfx1100", "gfx1201"];
const STUB: &str = ".section .hip_fatbin,\"a\",@progbits\n.globl __hip_fatbin\n.p2align 12\n__hip_fatbin:\n.incbin \"k.hipfb\"\n";

fn commands(inputs: &[&Path], libraries: bool, jobs: usize) -> f64 {
    let (folder, queue) = (tempfile::tempdir().unwrap(), Mutex::new(TARGETS.iter().zip(inputs)));
    std::fs::write(folder.path().join("stub.s"), STUB).unwrap();
    let compile_some = || {
        while let Some((target, input)) = { queue.lock().unwrap().next() } {
            let mut clang = llvm_program("clang");
            clang.args([
                "-target",
                "amdgcn-amd-amdhsa",
                "-O3",
                "-nogpulib",
                "-mcode-object-version=5",
                &format!("-mcpu={target}"),
                "-o",
                target,
            ]);
            let wave = if target.len() == 6 { "on" } else { "off" };
            let names = format!(
                "ocml oclc_daz_opt_off oclc_finite_only_off oclc_unsafe_math_off oclc_wavefrontsize64_{wave} oclc_isa_version_{}",
                &target[3..]
            );
            for name in names.split(' ').filter(|_| libraries) {
                clang
                    .args(["-Xclang", "-mlink-builtin-bitcode", "-Xclang"])
                    .arg(installed(&format!("rocm/lib/amdgcn/bitcode/{name}.bc")));
            }
            run_command(clang.arg(input).current_dir(&folder));
        }
    };
    time(|| {
        std::thread::scope(|scope| (0..jobs).for_each(|_| drop(scope.spawn(compile_some))));
        let ids = TARGETS.map(|target| format!(",hipv4-amdgcn-amd-amdhsa--{target}")).concat();
        let mut bundler = llvm_program("clang-offload-bundler");
        bundler.args([
            "--type=o",
            "--bundle-align=4096",
            "--output=k.hipfb",
            "--input=/dev/null",
            &format!("--targets=host-x86_64-unknown-linux-gnu-{ids}"),
        ]);
        run_command(
            bundler.args(TARGETS.map(|target| format!("--input={target}"))).current_dir(&folder),
        );
        run_command(
            llvm_program("llvm-mc")
                .args(["-triple=x86_64-unknown-linux-gnu", "-filetype=obj", "stub.s", "-o", "k.o"])
                .current_dir(&folder),
        );
    })
}

pub fn run() {
    header(&[
        "input",
        "gpujit ms",
        "commands ms",
        "speed-up",
        "commands in parallel ms",
        "speed-up",
    ]);
    let folder = tempfile::tempdir().unwrap();
    let small = folder.path().join("small.ll");
    std::fs::write(
        &small,
        format!(
            "target triple = \"amdgcn-amd-amdhsa\"\n{}",
            SMALL_IR.replace("ptx_kernel", "amdgpu_kernel")
        ),
    )
    .unwrap();
    let (large, engine) = (TARGETS.map(|target| hip_ir("kernels", target)), cold().build());
    let cases = [
        ("a small kernel", [small.as_path(); 9], false),
        ("36 kernels", large.each_ref().map(|path| path.as_path()), true),
    ];
    for (name, inputs, libraries) in cases {
        let library = || {
            time(|| {
                let add = |program: Program, (target, input)| {
                    program.add_module_for(target, Source::file(input).unwrap())
                };
                let program = TARGETS
                    .into_iter()
                    .zip(inputs)
                    .fold(Program::new().engine(&engine).emit(Format::HostObject), add);
                program.compile().unwrap().save(folder.path().join("k.o")).unwrap()
            })
        };
        let (serial, parallel) =
            (|| commands(&inputs, libraries, 1), || commands(&inputs, libraries, cores()));
        let report = |name: String, [ours, serial, parallel]: [f64; 3]| {
            row(name, &[ours, serial, serial / ours, parallel, parallel / ours])
        };
        report(format!("{name}, library"), race([&library, &serial, &parallel]));
        if !libraries {
            let command = || {
                time_command(
                    crate::command::gpujit()
                        .args(["compile", "--no-cache", "-t", &TARGETS.join(",")])
                        .arg(&small)
                        .arg("-o")
                        .arg(folder.path().join("k.o")),
                )
            };
            report(format!("{name}, command"), race([&command, &serial, &parallel]));
        }
    }
}
