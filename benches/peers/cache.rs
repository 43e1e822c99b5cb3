//! `Jit` and the cache, against compiling the whole module with the vendor's calls.

use crate::ir::{LINK, in_dialect};
use crate::measure::*;
use gpujit::{Engine, Source};
use gpujit_testkit::median;
use inkwell::context::Context;
use inkwell::module::Module;
use std::hint::black_box;
use std::path::Path;

/// How many of a file's kernels stand for it. They are spread evenly over its names.
const SAMPLE: usize = 9;

fn cached(folder: &Path) -> Engine {
    Engine::builder().workers(false).cache_dir(folder).build()
}

/// Prints the time from the start of `main` to the module.
pub fn child(folder: &Path, path: &Path) {
    println!(
        "{}",
        time(|| program(&cached(folder), Source::file(path).unwrap()).compile().unwrap())
    );
}

/// The module with one more instruction in one kernel.
fn edited(source: &Source, kernel: &str) -> Source {
    let context = Context::create();
    let module = Module::parse_bitcode_from_path(source.name(), &context).unwrap();
    let (builder, signature) = (context.create_builder(), context.void_type().fn_type(&[], false));
    builder.position_before(
        &module
            .get_function(kernel)
            .unwrap()
            .get_first_basic_block()
            .unwrap()
            .get_terminator()
            .unwrap(),
    );
    builder
        .build_call(module.add_function("llvm.nvvm.membar.cta", signature, None), &[], "")
        .unwrap();
    let file = tempfile::NamedTempFile::new().unwrap();
    assert!(module.write_bitcode_to_path(file.path()));
    Source::new(source.name(), std::fs::read(file).unwrap())
}

pub fn run() {
    header(&[
        "file",
        "whole ms",
        "first kernel ms",
        "speed-up",
        "one edit ms",
        "speed-up",
        "disk hit ms",
        "speed-up",
    ]);
    let (vendor, mut ratios) = (vendor(), [const { Vec::new() }; 3]);
    program(&cold().build(), SMALL_IR).compile().unwrap();
    for name in LARGE {
        let (source, folder) = (candle_ir(name), tempfile::tempdir().unwrap());
        let dialect = in_dialect(source.clone());
        let whole = time(|| vendor.link(&vendor.compile(&dialect, &["-arch=compute_90"]), &LINK));

        let module = program(&cached(folder.path()), &source).compile().unwrap();
        let kernels: Vec<&str> = (0..SAMPLE)
            .map(|index| {
                module.kernels()[(2 * index + 1) * module.kernels().len() / (2 * SAMPLE)]
                    .name
                    .as_str()
            })
            .collect();
        let first = |kernel: &&str| {
            let empty = tempfile::tempdir().unwrap();
            time(|| {
                program(&cached(empty.path()), &source)
                    .jit()
                    .unwrap()
                    .kernel(kernel)
                    .compile()
                    .unwrap()
            })
        };
        let edit = |kernel: &&str| {
            let changed = edited(&source, kernel);
            time(|| program(&cached(folder.path()), changed).compile().unwrap())
        };
        let hit = |_| time_child(&mut child_command(&[&"cache", &folder.path(), &source.name()]));
        let times = [
            kernels.iter().map(first).collect(),
            kernels.iter().map(edit).collect(),
            kernels.iter().map(hit).collect(),
        ]
        .map(median);
        row(
            name,
            &[vec![whole], times.iter().flat_map(|time| [*time, whole / time]).collect()].concat(),
        );
        ratios.iter_mut().zip(times).for_each(|(ratios, time)| ratios.push(whole / time));
    }
    println!("\nGeometric means: {:.1?}", ratios.map(|ratios| geometric_mean(&ratios)));
}

pub fn memory_hits() {
    const HITS: u32 = 1_000_000;
    let jit = program(&cold().build(), candle_ir("unary")).jit().unwrap();
    let names = &jit.kernel_names()[..cores()];
    jit.prefetch(names.iter().copied()).unwrap().join().unwrap().unwrap();
    let hammer = |name: &str| {
        time(|| (0..HITS).for_each(|_| drop(black_box(jit.kernel(black_box(name)).compile()))))
            * 1e6
            / f64::from(HITS)
    };
    let together = |pick: &(dyn Fn(usize) -> usize + Sync)| {
        std::thread::scope(|scope| {
            median(
                (0..cores())
                    .map(|index| scope.spawn(move || hammer(names[pick(index)])))
                    .collect::<Vec<_>>()
                    .into_iter()
                    .map(|thread| thread.join().unwrap())
                    .collect(),
            )
        })
    };
    header(&["`Jit` memory hit", "ns"]);
    row("one thread", &[hammer(names[0])]);
    row("a thread a core, each its own kernel", &[together(&|index| index)]);
    row("a thread a core, all the same kernel", &[together(&|_| 0)]);
    let variant = || jit.kernel(names[0]).arg(1, 3_usize).compile().unwrap();
    variant();
    row(
        "a specialized variant",
        &[time(|| (0..HITS).for_each(|_| drop(black_box(variant())))) * 1e6 / f64::from(HITS)],
    );
}
