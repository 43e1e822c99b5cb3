//! Splitting changes nothing but the time.

use crate::common::*;
use gpujit::DebugInfo;
use gpujit_testkit::candle::Flavor;
use gpujit_testkit::inputs::{cuda_ir, hip_ir};
use gpujit_testkit::oracle::{cubin_kernels, on_file, readelf};
use gpujit_testkit::tools::cuda_program;

#[test]
fn the_output_is_the_same_on_any_number_of_threads() {
    let programs = [
        program(file(cuda_ir("sharing", Flavor::FrontEnd)), "sm_90"),
        program(file(cuda_ir("sharing", Flavor::FrontEnd)), "sm_90").backend("llvm"),
        program(file(hip_ir("kernels", "gfx90a")), "gfx90a"),
        program(STORE.to_owned() + &STORE.replace("@k", "@j"), "sm_90").lto(true),
    ];
    for (version, program) in ["12.9", "13.0"]
        .into_iter()
        .flat_map(|version| programs.iter().map(move |program| (version, program)))
    {
        let on = |threads| {
            bytes(
                &program.clone().engine(
                    &builder()
                        .cuda_root(gpujit_testkit::tools::cuda(version))
                        .cache(false)
                        .threads(threads)
                        .build(),
                ),
            )
        };
        let (one, two, many) = (on(1), on(2), on(7));
        assert!(one == two && two == many, "CUDA {version}: {program:?}");
    }
}

#[test]
fn what_must_exist_once_does() {
    for (label, program) in
        everywhere(&program(file(cuda_ir("sharing", Flavor::FrontEnd)), "sm_90"))
    {
        let (cubin, stages) = stages_run(|| bytes(&program));
        assert!(count(&stages, "compile") > 3, "{label} did not split: {stages:?}");
        assert_eq!(cubin_kernels(&cubin).len(), 14, "{label}");
        let symbols = readelf("--syms", &cubin);
        for name in ["counter", "offset", "host_only", "_ZL12hidden_total", "chosen", "_Z6thricei"]
        {
            assert_eq!(
                symbols.lines().filter(|line| line.ends_with(&format!(" {name}"))).count(),
                1,
                "{label}: {name}\n{symbols}"
            );
        }
    }
}

#[test]
fn every_piece_keeps_its_lines() {
    for backend in BACKENDS {
        let cubin = bytes(
            &program(file(cuda_ir("tunable", Flavor::LineTables)), "sm_90")
                .backend(backend)
                .debug_info(DebugInfo::Lines),
        );
        let listing = on_file(cuda_program("nvdisasm").args(["-g", "-c"]), &cubin);
        let source = std::fs::read_to_string(gpujit_testkit::tools::input("tunable.cu")).unwrap();
        for (number, _) in (1..).zip(source.lines()).filter(|(_, line)| line.contains("out[")) {
            assert!(
                listing.contains(&format!("tunable.cu\", line {number}\n")),
                "{backend} lost line {number}"
            );
        }
    }
}

#[test]
fn a_large_constant_is_not_copied_into_every_piece() {
    let ir = format!("@table = internal addrspace(4) constant [40000 x i8] c\"{}\"\n", "x".repeat(40000))
        + &many_kernels(24, None).replace("%x0 = load i32, ptr %p", "%i = load i64, ptr %p\n%at = getelementptr i8, ptr addrspace(4) @table, i64 %i\n%x0 = load i32, ptr addrspace(4) %at");
    let (module, stages) = stages_run(|| compile(&program(ir, "sm_90")));
    assert!(count(&stages, "compile") > 3 && module.kernels().len() == 24);
}
