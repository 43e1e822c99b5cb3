//! Seeded damaged copies of inputs of every kind.

use crate::common::*;
use gpujit::{Engine, Error, Format, Module, Program, Source};
use gpujit_testkit::candle::Flavor;
use gpujit_testkit::inputs::{cuda_ir, nvcc};
use gpujit_testkit::samples::{AMD_STORE, STORE};
use gpujit_testkit::tools::{case, generated, input, llvm_program, run};
use std::collections::BTreeMap;
use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::time::Duration;

const FIRST_SEED: &str = "GPUJIT_TEST_FIRST_SEED";
const LONG_RUN: usize = 10_000;

struct Original {
    kind: &'static str,
    source: Source,
    target: &'static str,
}

fn originals(engine: &Engine) -> Vec<Original> {
    let file = |path| Source::file(path).unwrap();
    let library = |flags: &[&str], extension| file(nvcc(&input("library.cu"), flags, extension));
    let amd = |program: Program| {
        Source::new(
            "amd",
            program
                .engine(engine)
                .add_module(AMD_STORE)
                .target("gfx90a")
                .compile()
                .unwrap()
                .to_bytes()
                .unwrap(),
        )
    };
    let compressed = gpujit::Packaging::default().compression(gpujit::Compression::Zstd);
    let archive = generated("inputs/tunable.rlib", |output| {
        _ = run(llvm_program("llvm-ar")
            .arg("rc")
            .arg(output)
            .arg(cuda_ir("sharing", Flavor::Optimized)))
    });
    let nvidia = [
        ("IR text", file(case("atomic_ordering.ll"))),
        ("IR text", file(case("line_tables.ll"))),
        ("IR text", file(case("spec_constants.ll"))),
        ("IR text", file(input("numba_style.ll"))),
        ("bitcode", file(cuda_ir("sharing", Flavor::LineTables))),
        ("IR archive", file(archive)),
        ("CUDA C++", file(input("library.cu"))),
        ("PTX", library(&["-rdc=true", "-ptx"], "ptx")),
        ("cubin", library(&["-rdc=true", "-cubin"], "cubin")),
        ("LTO-IR", library(&["-ltoir", "-dlto"], "ltoir")),
        ("fatbin", library(&["-rdc=true", "-fatbin"], "fatbin")),
        ("CUDA host object", library(&["-rdc=true", "-c"], "o")),
        ("CUDA archive", library(&["-rdc=true", "-lib"], "a")),
    ];
    let for_amd = [
        ("IR text", file(case("amd_code_object_version.ll"))),
        ("bitcode", amd(Program::new().relocatable())),
        (
            "HIP",
            Source::hip(
                "k.hip",
                "template <int N> __device__ int f(int x) { return x * N; }\n__global__ void k(int *p) { *p = f<3>(*p); }",
            ),
        ),
        ("code object", amd(Program::new())),
        ("bundle", amd(Program::new().emit(Format::Bundle))),
        ("bundle", amd(Program::new().emit(Format::Bundle).packaging(compressed))),
        ("HIP host object", amd(Program::new().emit(Format::HostObject))),
    ];
    let original = |target| move |(kind, source)| Original { kind, source, target };
    nvidia.map(original("sm_90")).into_iter().chain(for_amd.map(original("gfx90a"))).collect()
}

fn damage(original: &[u8], seed: usize) -> Vec<u8> {
    let (mut random, mut bytes) = (fastrand::Rng::with_seed(seed as u64), original.to_vec());
    for _ in 0..random.usize(1..=3) {
        let start = random.usize(..bytes.len());
        let end = bytes.len().min(start + random.usize(1..=16));
        match random.u8(..8) {
            0 => bytes.truncate(end),
            1 => _ = bytes.drain(start + 1..end),
            2 => {
                _ = bytes.splice(
                    start..start,
                    original[random.usize(..original.len())..].iter().copied().take(end - start),
                )
            }
            3 => bytes[start..end].fill(random.choice([0, 0xff, b'9']).unwrap()),
            4 => bytes[start] = random.u8(..),
            _ => bytes[start] ^= 1 << random.u8(..8),
        }
    }
    bytes
}

/// Does all that a user can do with such a file.
fn attempt(engine: &Engine, original: &Original, seed: usize) -> gpujit::Result<Module> {
    let (name, bytes) = (original.source.name(), damage(original.source.bytes(), seed));
    if let Ok(module) = Module::from_bytes(bytes.clone()) {
        assert!(!module.to_string().is_empty());
    }
    let program = Program::new().engine(engine).target(original.target);
    match original.source.format() {
        Some(Format::Cuda) => program.add_module(Source::cuda(name, bytes)),
        Some(Format::Hip) => program.add_module(Source::hip(name, bytes)),
        Some(Format::IrArchive) => program.add_module(STORE).add_library(bytes),
        _ => program.add_module(bytes),
    }
    .compile()
}

fn through_workers(count: usize) {
    let sandbox = Sandbox::new();
    let engine = sandbox.engine().timeout(Duration::from_secs(20)).memory_limit(2 << 30).build();
    let originals = originals(&engine);
    let mut outcomes = BTreeMap::<_, Vec<usize>>::new();
    for (seed, original) in originals.iter().cycle().take(count).enumerate() {
        let outcome = match attempt(&engine, original, seed) {
            Ok(_) => "compiled".to_owned(),
            Err(Error::Crash(report) | Error::Limit(report)) if report.reproducer.is_some() => {
                assert!(!report.message.contains("panicked"), "seed {seed}: {report}");
                format!("{} stopped {:?}: {}", original.kind, report.tool, report.message)
            }
            Err(_) => "refused".to_owned(),
        };
        outcomes.entry(outcome).or_default().push(seed);
    }
    outcomes.iter().for_each(|(outcome, seeds)| {
        println!("{:6} {outcome} (first seed {})", seeds.len(), seeds[0])
    });
    assert!(outcomes["compiled"].len() > count / 50 && outcomes["refused"].len() > count / 2);
    assert!(Program::new().engine(&engine).add_module(STORE).target("sm_90").compile().is_ok());
}

#[test]
fn hundreds_of_damaged_inputs_give_a_result_or_an_error() {
    through_workers(400);
}

#[test]
#[ignore = "takes minutes: cargo xtask test --long"]
fn ten_thousand_damaged_inputs_give_a_result_or_an_error() {
    through_workers(LONG_RUN);
}

/// The host is a copy of this test, which starts again after each seed that ends it.
#[test]
#[ignore = "takes minutes: cargo xtask test --long"]
fn without_workers_only_damaged_binaries_end_the_host() {
    let engine = builder().build();
    let originals = originals(&engine);
    if let Ok(first) = std::env::var(FIRST_SEED) {
        for seed in first.parse().unwrap()..LONG_RUN {
            println!("\nseed {seed}");
            drop(attempt(&engine, &originals[seed % originals.len()], seed));
        }
        return;
    }
    let (sandbox, mut next, mut fatal) = (Sandbox::new(), 0, BTreeMap::<_, Vec<usize>>::new());
    while next < LONG_RUN {
        let mut host = this_test("damage::without_workers_only_damaged_binaries_end_the_host");
        let mut host = host
            .env(FIRST_SEED, next.to_string())
            .env("TMPDIR", sandbox.path("tmp"))
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let lines = BufReader::new(host.stdout.take().unwrap()).split(b'\n').map_while(Result::ok);
        let (started, seeds) = std::sync::mpsc::channel();
        std::thread::spawn(move || {
            lines
                .filter_map(|line| {
                    str::from_utf8(&line).ok()?.strip_prefix("seed ")?.parse::<usize>().ok()
                })
                .try_for_each(|seed| started.send(seed))
        });
        let is_bloated = || {
            read_text(format!("/proc/{}/statm", host.id()))
                .split(' ')
                .nth(1)
                .unwrap()
                .parse::<u64>()
                .unwrap()
                > 1 << 20
        };
        let (mut last, mut quiet) = (None, 0);
        while quiet < 200 && !is_bloated() {
            match seeds.recv_timeout(Duration::from_millis(100)) {
                Ok(seed) => (last, quiet) = (Some(seed), 0),
                Err(std::sync::mpsc::RecvTimeoutError::Timeout) => quiet += 1,
                Err(_) => break,
            }
        }
        host.kill().unwrap();
        host.wait().unwrap();
        let last = last.expect("a host that starts");
        next = last + 1;
        if next < LONG_RUN {
            fatal.entry(originals[last % originals.len()].kind).or_default().push(last);
        }
    }
    fatal.iter().for_each(|(kind, seeds)| println!("{:6} {kind}: {seeds:?}", seeds.len()));
    let safe = ["IR text", "CUDA C++", "HIP", "PTX", "code object", "bundle", "HIP host object"];
    assert!(fatal.keys().all(|kind| !safe.contains(kind)));
}
