//! Timing, and printing tables.

use gpujit::{Engine, EngineBuilder, Program, Source, Tool};
use gpujit_testkit::candle::{self, Flavor};
use gpujit_testkit::direct::Nvidia;
use gpujit_testkit::{median, tools};
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

pub const SMALL_IR: &str = "define ptx_kernel void @k(ptr %p, float %x) { %y = fmul float %x, %x  store float %y, ptr %p  ret void }";
/// The candle files with 60 or more kernels.
pub const LARGE: [&str; 7] =
    ["binary", "conv", "indexing", "mmvq_gguf", "quantized", "reduce", "unary"];

pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// No cache, and no workers.
pub fn cold() -> EngineBuilder {
    Engine::builder().cache(false).workers(false)
}

pub fn program(engine: &Engine, source: impl Into<Source>) -> Program {
    Program::new().engine(engine).add_module(source).target("sm_90")
}

pub fn candle_ir(name: &str) -> Source {
    Source::file(candle::ir(name, "sm_90", Flavor::FrontEnd)).unwrap()
}

pub fn vendor() -> Nvidia {
    let path = |tool| Engine::global().locate(tool).unwrap();
    Nvidia::load(&path(Tool::Nvvm), &path(Tool::Libdevice), &path(Tool::NvJitLink))
}

/// In milliseconds.
pub fn time<R>(work: impl FnOnce() -> R) -> f64 {
    let start = Instant::now();
    let result = work();
    let elapsed = start.elapsed().as_secs_f64() * 1e3;
    drop(result);
    elapsed
}

/// The median of each side's samples. The sides take turns, for 15 rounds or about 4 seconds, but
/// for 3 rounds unless one takes over 8.
pub fn race<const N: usize>(sides: [&dyn Fn() -> f64; N]) -> [f64; N] {
    let (start, mut samples) = (Instant::now(), [const { Vec::new() }; N]);
    let goes_on = |rounds: usize| match (rounds, start.elapsed().as_secs()) {
        (0 | 2, _) | (1, ..8) => true,
        (_, seconds) => rounds < 15 && seconds < 4,
    };
    while goes_on(samples[0].len()) {
        sides.iter().zip(&mut samples).for_each(|(side, samples)| samples.push(side()));
    }
    samples.map(median)
}

pub fn time_command(command: &mut Command) -> f64 {
    time(|| tools::run(command))
}

/// This benchmark again, to measure in a new process.
pub fn child_command(arguments: &[&dyn AsRef<std::ffi::OsStr>]) -> Command {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.arg("child").args(arguments);
    command
}

/// The time that a child prints.
pub fn time_child(command: &mut Command) -> f64 {
    tools::run_text(command).trim().parse().unwrap()
}

/// The most that a command and its children hold at once, in MiB, sampled every 2 ms. A page that
/// several of them share counts once.
pub fn peak_memory(command: &mut Command) -> f64 {
    let (mut child, mut peak) = (command.stdout(Stdio::null()).spawn().unwrap(), 0);
    while child.try_wait().unwrap().is_none() {
        peak = peak.max(kibibytes_of_tree(&child.id().to_string()));
        std::thread::sleep(Duration::from_millis(2));
    }
    assert!(child.wait().unwrap().success(), "{command:?} failed");
    peak as f64 / 1024.0
}

fn kibibytes_of_tree(process: &str) -> u64 {
    // A process may end at any moment, and then holds nothing.
    let read = |path: PathBuf| std::fs::read_to_string(path).unwrap_or_default();
    let folder = Path::new("/proc").join(process);
    let own = read(folder.join("smaps_rollup"))
        .lines()
        .find_map(|line| line.strip_prefix("Pss:")?.trim().strip_suffix(" kB")?.parse().ok());
    let threads = std::fs::read_dir(folder.join("task")).into_iter().flatten().flatten();
    let children: String = threads.map(|thread| read(thread.path().join("children"))).collect();
    // Until it has started its own program, a child reports its parent's memory.
    let program = |process: &str| std::fs::read_link(format!("/proc/{process}/exe")).ok();
    let started = children.split_whitespace().filter(|child| program(child) != program(process));
    own.unwrap_or(0) + started.map(kibibytes_of_tree).sum::<u64>()
}

pub fn geometric_mean(values: &[f64]) -> f64 {
    (values.iter().map(|value| value.ln()).sum::<f64>() / values.len() as f64).exp()
}

pub fn header(columns: &[&str]) {
    println!("| {} |\n|---{}|", columns.join(" | "), "|---:".repeat(columns.len() - 1));
}

/// Each number gets three significant digits.
pub fn row(name: impl Display, numbers: &[f64]) {
    let cell = |number: &f64| {
        format!("{number:.*}", (2.0 - number.abs().log10().floor()).clamp(0.0, 3.0) as usize)
    };
    println!("| {name} | {} |", numbers.iter().map(cell).collect::<Vec<_>>().join(" | "));
}

/// A row of our time, the peer's, and how many times as fast we are.
pub fn versus(name: impl Display, ours: &dyn Fn() -> f64, peer: &dyn Fn() -> f64) {
    let [ours, peer] = race([ours, peer]);
    row(name, &[ours, peer, peer / ours]);
}
