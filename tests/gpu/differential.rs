//! All back ends and dialects give the same bits.

use crate::*;
use gpujit::Format;
use gpujit_testkit::launch::{Arg, Launch, words};
use gpujit_testkit::random::{self, INPUT_BYTES, OPERATIONS, OUTPUT_BYTES};
use gpujit_testkit::samples::*;
use gpujit_testkit::tools::input;

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn random_kernels_agree() {
    const THREADS: usize = 128;
    let differences = |seed: u64| {
        let (ir, operations) = random::kernel(seed);
        // Plain random bytes seldom hold zeros, infinities or the ends of a range.
        let mut bytes = fastrand::Rng::with_seed(seed);
        let data = (0..THREADS * INPUT_BYTES).map(|index| {
            if (index / INPUT_BYTES).is_multiple_of(2) {
                bytes.u8(..)
            } else {
                [0, 0, 0xff, 0x7f, 0x80, 0x3f][bytes.usize(..6)]
            }
        });
        let launch = Launch::linear(
            "",
            "k",
            THREADS,
            vec![Arg::Data(data.collect()), Arg::Output(THREADS * OUTPUT_BYTES)],
        );
        let [(_, llvm), others @ ..] = every_route(&program(&ir))
            .map(|(route, program)| (route, gpu::run(&load(&program), &launch)));
        assert!(llvm.iter().any(|byte| *byte != 0));
        others.iter().find_map(|(route, other)| {
            let results = other.chunks(16).zip(llvm.chunks(16)).enumerate();
            let (index, (other, llvm)) = results
                .filter(|(_, (other, llvm))| other != llvm)
                .min_by_key(|(index, _)| index % OPERATIONS)?;
            Some(format!(
                "seed {seed}, thread {}: {route} gives {other:02x?} and LLVM {llvm:02x?} from\n{}",
                index / OPERATIONS,
                operations[index % OPERATIONS]
            ))
        })
    };
    let failures: Vec<String> = std::thread::scope(|scope| {
        let threads: Vec<_> = (0..8)
            .map(|start| {
                scope.spawn(move || {
                    (start..200).step_by(8).filter_map(differences).collect::<Vec<_>>()
                })
            })
            .collect();
        threads.into_iter().flat_map(|thread| thread.join().unwrap()).collect()
    });
    assert!(failures.is_empty(), "{} kernels differ:\n{}", failures.len(), failures.join("\n"));
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn atomics_are_exact_under_contention() {
    const BLOCKS: u32 = 129;
    const COUNT: u32 = 256 * BLOCKS;
    let launch = Launch::linear("", "contend", COUNT as usize, vec![Arg::Output(56)]);
    let expected = [
        COUNT,
        (2 * COUNT).wrapping_neg(),
        COUNT - 1,
        (COUNT as f32).to_bits(),
        (COUNT as f32 / 2.0).to_bits(),
        ((COUNT - 1) as f32).to_bits(),
        (3 * COUNT) << 16 | 0x0f00,
        COUNT % 1000,
        COUNT,
        COUNT,
        (0..COUNT).fold(0, |all, id| all ^ id),
        9,
        0,
        9 * BLOCKS,
    ];
    for (route, program) in every_route(&program(file(input("atomics.ll")))) {
        assert_eq!(words(&gpu::run(&load(&program), &launch)), expected, "{route}");
    }
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn each_callee_has_its_own_copy_of_a_struct() {
    let pair = Arg::Struct([3_u32, 4].map(u32::to_le_bytes).concat());
    let launch = Launch::linear("", "k", 1, vec![Arg::Output(16), pair]);
    for (route, program) in every_route(&program(file(input("by_value.ll")))) {
        assert_eq!(words(&gpu::run(&load(&program), &launch)), [71, 71, 3, 4], "{route}");
    }
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn the_least_short_wraps_when_it_is_negated() {
    let least = Arg::Data(i16::MIN.to_le_bytes().to_vec());
    let launch = Launch::linear("", "k", 1, vec![least, Arg::Output(12)]);
    let expected = [i16::MIN, i16::MIN, i16::MAX].map(|value| i32::from(value) as u32);
    let plain = program(SHORT_NEGATIONS);
    let container = program("define void @f() { ret void }").relocatable().emit(Format::Fatbin);
    let container = container.compile().unwrap().to_bytes().unwrap();
    let optimized = [
        ("LTO", plain.clone().lto(true)),
        ("LTO in one link", plain.clone().lto(true).add_library(container)),
    ];
    for (route, program) in every_route(&plain).into_iter().chain(optimized) {
        assert_eq!(words(&gpu::run(&load(&program), &launch)), expected, "{route}");
    }
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn the_least_short_wraps_from_every_kind_of_source() {
    let least = Arg::Data(i16::MIN.to_le_bytes().to_vec());
    let launch = Launch::linear("", "k", 1, vec![least, Arg::Output(4)]);
    let (caller, callee) = SHORT_NEGATION_ACROSS_LANGUAGES;
    let sources = [
        ("C++", program(file(input("short_negation.cu")))),
        ("IR and C++", program(caller).add_module(Source::cuda("minus.cu", callee))),
        ("PTX", program(SHORT_NEGATION_PTX)),
    ];
    for (source, program) in sources {
        // The driver's own assembler has the fault too.
        for target in ["sm_90", "compute_90"] {
            let result = gpu::run(&load(&program.clone().target(target)), &launch);
            assert_eq!(words(&result), [i32::from(i16::MIN) as u32], "{source} for {target}");
        }
    }
}
