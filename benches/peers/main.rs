//! Each feature beside its fastest peer, in one run. `docs/performance.md` gives the method.
//!
//! `cargo xtask bench [GROUP]...` runs it. Use `taskset` to give it fewer cores.

mod amd;
mod cache;
mod command;
mod cpp;
mod fixed_values;
mod ir;
mod kernels;
mod measure;
mod specialize;
mod workers;

use std::process::ExitCode;

/// Each group, and whether it needs a GPU.
const GROUPS: [(&str, fn(), bool); 15] = [
    ("ir", ir::through_libnvvm, false),
    ("ir-llvm", ir::through_llvm, false),
    ("memory", ir::memory, false),
    ("scale", ir::scale, false),
    ("cache", cache::run, false),
    ("jit", cache::memory_hits, false),
    ("cpp", cpp::run, false),
    ("nvcc", cpp::against_nvcc, false),
    ("amd", amd::run, false),
    ("workers", workers::run, false),
    ("hiprtc", workers::hiprtc, false),
    ("command", command::run, false),
    ("python", cpp::against_cuda_core, true),
    ("kernels", kernels::run, true),
    ("specialize", specialize::run, true),
];

fn main() -> ExitCode {
    gpujit::enable_workers();
    // Cargo adds `--bench`.
    let arguments: Vec<String> =
        std::env::args().skip(1).filter(|argument| !argument.starts_with("--")).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["child", "ir", side, path] => ir::child(side, path.as_ref()),
        ["child", "cache", folder, path] => cache::child(folder.as_ref(), path.as_ref()),
        ref names if names.iter().all(|name| GROUPS.iter().any(|group| group.0 == *name)) => {
            let has_gpu = || gpujit::Engine::global().devices(gpujit::Vendor::Nvidia).is_ok();
            for (name, run, _) in GROUPS.into_iter().filter(|(name, _, gpu)| {
                names.contains(name) || (names.is_empty() && (!gpu || has_gpu()))
            }) {
                println!("\n## {name}, on {} cores\n", measure::cores());
                run();
            }
        }
        _ => {
            eprintln!("The groups are {}.", GROUPS.map(|group| group.0).join(", "));
            return ExitCode::FAILURE;
        }
    }
    ExitCode::SUCCESS
}
