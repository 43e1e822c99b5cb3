//! Many threads compile while workers die.

use crate::common::*;
use gpujit::{Error, Program, Source};
use gpujit_testkit::samples::{AMD_STORE, STORE, many_kernels};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

fn programs() -> Vec<Program> {
    let program = |source: Source, target| Program::new().add_module(source).target(target);
    let with_value = |value: usize| {
        let (text, cpp) = (
            |ir: &str| ir.replace("42", &value.to_string()).into(),
            format!("__global__ void k(int *p) {{ *p = {value}; }}"),
        );
        [
            program(text(STORE), "sm_90"),
            program(text(STORE), "compute_80").backend("llvm"),
            program(text(AMD_STORE), "gfx90a").target("gfx1100"),
            program(Source::cuda("k.cu", cpp), "sm_80"),
        ]
    };
    (0..10).flat_map(with_value).chain([program(many_kernels(20, None).into(), "sm_90")]).collect()
}

/// Open files, and resident memory in MiB.
fn resources() -> (usize, usize) {
    let pages: usize = read_text("/proc/self/statm").split(' ').nth(1).unwrap().parse().unwrap();
    (std::fs::read_dir("/proc/self/fd").unwrap().count(), pages / 256)
}

fn stress(name: &str, compiles: usize) {
    // Other tests in this process would blur the count of its files and memory.
    if std::env::var_os(ALONE).is_none() {
        return assert!(this_test(name).status().unwrap().success());
    }
    let sandbox = Sandbox::new();
    let engine = sandbox.engine().threads(4).build();
    let programs: Vec<Program> =
        programs().into_iter().map(|program| program.engine(&engine)).collect();
    let expected: Vec<Vec<u8>> =
        programs.iter().map(|program| program.compile().unwrap().to_bytes().unwrap()).collect();
    let failed = AtomicUsize::new(0);

    let round = |count: usize| {
        let next = AtomicUsize::new(0);
        let work = || {
            while let turn = next.fetch_add(1, Relaxed)
                && turn < count
            {
                let index = turn % programs.len();
                match programs[index].compile().and_then(|module| module.to_bytes()) {
                    Ok(bytes) => {
                        assert!(bytes == expected[index], "program {index} gave other code")
                    }
                    Err(Error::Crash(_)) => _ = failed.fetch_add(1, Relaxed),
                    Err(error) => panic!("{error}"),
                }
            }
        };
        let mut random = fastrand::Rng::with_seed(count as u64);
        std::thread::scope(|scope| {
            let threads: Vec<_> = (0..32).map(|_| scope.spawn(work)).collect();
            while !threads.iter().all(|thread| thread.is_finished()) {
                std::thread::sleep(Duration::from_millis(random.u64(100..600)));
                random
                    .choice(sandbox.workers())
                    .into_iter()
                    .for_each(|worker| signal(worker, "KILL"));
            }
        });
        resources()
    };
    let (early, late) = (round(compiles / 4), round(compiles / 4 * 3));
    let failed = failed.into_inner();
    println!(
        "{compiles} compiles, {failed} lost to a kill; files and MiB: {early:?} after a quarter, {late:?} at the end"
    );
    assert!(failed > 0 && failed < compiles / 2);
    // A worker costs three files, and up to four may have been dead at the first count.
    assert!(late.0 <= early.0 + 12 && late.1 <= early.1 + 16);
}

#[test]
fn hundreds_of_compiles_survive_killed_workers() {
    stress("stress::hundreds_of_compiles_survive_killed_workers", 400);
}

#[test]
#[ignore = "takes minutes: cargo xtask test --long"]
fn ten_thousand_compiles_survive_killed_workers() {
    stress("stress::ten_thousand_compiles_survive_killed_workers", 10_000);
}
