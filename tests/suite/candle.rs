//! Production kernels.

use crate::common::*;
use gpujit::{DebugInfo, Engine};
use gpujit_testkit::candle::{self, FILES, Flavor};
use gpujit_testkit::oracle::{cubin_kernels, ir_kernels};
use std::panic::{AssertUnwindSafe, catch_unwind};

const FLAVORS: [Flavor; 4] =
    [Flavor::FrontEnd, Flavor::Unoptimized, Flavor::Optimized, Flavor::LineTables];
const TARGETS: [&str; 3] = ["sm_80", "sm_90", "sm_100"];

fn toolkits_and_targets() -> impl Iterator<Item = (&'static (&'static str, Engine), &'static str)> {
    TOOLKITS.iter().flat_map(|toolkit| TARGETS.map(|target| (toolkit, target)))
}

fn has_every_kernel(
    name: &str,
    (version, engine): &(&str, Engine),
    target: &str,
    flavor: Flavor,
    backend: &str,
) {
    let ir = file(candle::ir(name, target, flavor));
    let debug =
        if matches!(flavor, Flavor::LineTables) { DebugInfo::Lines } else { DebugInfo::None };
    let label = format!("{name}, {flavor:?}, {target}, {backend} of CUDA {version}");
    let module = program(&ir, target)
        .engine(engine)
        .backend(backend)
        .debug_info(debug)
        .compile()
        .unwrap_or_else(|error| panic!("{label}: {error}"));
    let expected = ir_kernels(ir.bytes());
    assert!(expected.len() >= 5, "{label}");
    assert_eq!(cubin_kernels(&module.to_bytes().unwrap()), expected, "{label}");
    assert_eq!(module.log(), "", "{label}");
}

#[test]
fn every_file_compiles_from_ir() {
    FILES
        .iter()
        .for_each(|name| has_every_kernel(name, &TOOLKITS[1], "sm_90", Flavor::FrontEnd, "nvvm"));
}

#[test]
fn llvms_back_end_compiles_them_too() {
    ["cast", "reduce", "sort"]
        .iter()
        .for_each(|name| has_every_kernel(name, &TOOLKITS[1], "sm_90", Flavor::FrontEnd, "llvm"));
}

#[test]
fn a_file_compiles_in_every_flavor_on_every_toolkit() {
    for (toolkit, target) in toolkits_and_targets() {
        FLAVORS
            .into_iter()
            .for_each(|flavor| has_every_kernel("affine", toolkit, target, flavor, "nvvm"));
    }
}

#[test]
#[ignore = "takes half an hour on two cores: cargo xtask test --long"]
fn every_file_compiles_in_every_flavor_on_every_toolkit() {
    // A run this long reports every failure, not only the first.
    let mut failures = 0;
    for flavor in FLAVORS {
        for (toolkit, target) in toolkits_and_targets() {
            let fails = |name: &&str| {
                let check = || has_every_kernel(name, toolkit, target, flavor, "nvvm");
                catch_unwind(AssertUnwindSafe(check)).is_err()
            };
            failures += FILES.into_iter().filter(fails).count();
            eprintln!("{flavor:?} for {target} on CUDA {}: {failures} failures so far", toolkit.0);
        }
    }
    assert_eq!(failures, 0);
}

fn has_nvccs_kernels(name: &str) {
    let ours = bytes(&program(file(candle::source(name)), "sm_90"));
    assert_eq!(
        cubin_kernels(&ours),
        cubin_kernels(&std::fs::read(candle::nvcc_cubin(name)).unwrap()),
        "{name}"
    );
}

#[test]
fn every_file_of_device_code_compiles_from_source() {
    FILES.into_iter().filter(|name| *name != "mmvq_gguf").for_each(has_nvccs_kernels);
    refusal(
        program(file(candle::source("mmvq_gguf")), "sm_90").compile(),
        &["Host code and `<<<>>>` launches are out of scope"],
    );
}

#[test]
fn unoptimized_code_passes_its_structs_on_by_value() {
    for (name, kernel) in [("unary", "upowf_bf16"), ("binary", "bdiv_f16")] {
        let ir = file(candle::ir(name, "sm_90", Flavor::Unoptimized));
        for (_, engine) in TOOLKITS.iter() {
            let program = program(&ir, "sm_100").engine(engine).backend("nvvm").kernel(kernel);
            assert_eq!(names(&compile(&program)), [kernel]);
        }
    }
}
