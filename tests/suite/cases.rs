//! The inputs of `tests/cases`, on which the raw tools crash, refuse or give a wrong result.

use crate::common::*;
use gpujit::{Contraction, DebugInfo, Error, Linker, Program, Source, Tool};
use gpujit_testkit::oracle::{self, cubin_kernels, on_file, readelf, sass};
use gpujit_testkit::tools::{self, cuda_program, llvm_program};

fn count_sass(program: &Program, mnemonic: &str) -> usize {
    sass(&bytes(program)).iter().filter(|line| line.contains(mnemonic)).count()
}

#[test]
fn link_time_optimization_keeps_host_globals() {
    for (label, program) in everywhere(&case("lto_host_globals.ll", "sm_90").lto(true)) {
        let cubin = bytes(&program);
        let symbols = readelf("--syms", &cubin);
        for name in ["k", "result", "host_only", "scale"] {
            assert!(
                symbols
                    .lines()
                    .any(|line| line.ends_with(&format!(" {name}")) && !line.contains("UND")),
                "{label} lost {name}"
            );
        }
        assert!(readelf("--hex-dump=.nv.global.init", &cubin).contains("4d000000"), "{label}");
        assert!(sass(&cubin).iter().any(|line| line.starts_with("STG")), "{label}");
    }
}

#[test]
fn an_undefined_ptx_call_is_named() {
    for ((_, engine), lto) in
        TOOLKITS.iter().flat_map(|toolkit| [(toolkit, false), (toolkit, true)])
    {
        let link = Linker::new()
            .engine(engine)
            .add(file(tools::case("undefined_call.ptx")))
            .target("sm_90")
            .lto(lto);
        let report = refusal(link.link(), &["missing_helper", "undefined_call.ptx"])
            .report()
            .unwrap()
            .clone();
        assert_eq!(
            (report.stage.as_deref(), report.tool.as_deref()),
            (Some("link"), Some("nvJitLink"))
        );
        assert!(report.version.is_some());
    }
}

#[test]
fn an_undefined_amd_call_is_named_with_its_caller() {
    let error = refusal(
        case("amd_undefined_call.ll", "gfx90a").compile(),
        &["`missing_helper` is not defined, and `k` uses it"],
    );
    assert!(!error.to_string().contains("cos"));
    let defined = case_text("amd_undefined_call.ll")
        .replace("call double @missing_helper(double %c)", "fadd double %c, 1.0");
    let symbols = readelf("--dyn-syms", &bytes(&program(defined, "gfx90a")));
    assert_eq!(symbols.matches(" UND").count(), 1, "only the null symbol is undefined:\n{symbols}");
}

#[test]
fn square_roots_are_precise_unless_asked() {
    for (label, program) in everywhere(&case("sqrt_precision.ll", "sm_90")) {
        let (precise, fast) = (ptx(&program), ptx(&program.precise_sqrt(false)));
        assert!(precise.contains("sqrt.rn.f32") && !precise.contains("sqrt.approx"), "{label}");
        assert!(fast.contains("sqrt.approx") && !fast.contains("sqrt.rn"), "{label}");
    }
}

#[test]
fn only_flagged_pairs_fuse() {
    for target in ["sm_90", "sm_100"] {
        for (label, program) in everywhere(&case("fma_contract.ll", target)) {
            let fused = [Contraction::AsWritten, Contraction::On, Contraction::Off]
                .map(|mode| count_sass(&program.clone().contraction(mode), "FFMA"));
            assert_eq!(fused, [1, 2, 0], "{label} for {target}");
            assert_eq!(count_sass(&program.lto(true), "FFMA"), 1, "{label} for {target}, with LTO");
        }
    }
}

#[test]
fn atomics_keep_their_ordering_and_scope() {
    for (label, program) in everywhere(&case("atomic_ordering.ll", "sm_90")) {
        let text = ptx(&program);
        assert!(
            text.contains("atom.acq_rel.sys") && text.contains("atom.release.sys"),
            "{label}:\n{text}"
        );
        let code = sass(&bytes(&program));
        let atomics: Vec<usize> = (0..code.len())
            .filter(|index| code[*index].contains("ATOM") && code[*index].contains(".SYS"))
            .collect();
        let store = code.iter().position(|line| line.starts_with("ST")).unwrap();
        assert!(
            atomics.len() == 2
                && code[store..atomics[1]]
                    .iter()
                    .any(|line| line.starts_with("MEMBAR") && line.contains(".SYS")),
            "{label}: {code:#?}"
        );
    }
}

#[test]
fn line_tables_leave_the_code_optimized() {
    for (label, plain) in everywhere(&case("line_tables.ll", "sm_90")) {
        let program = plain.clone().debug_info(DebugInfo::Lines);
        assert!(ptx(&program).lines().any(|line| line == ".target sm_90"), "{label}");
        let cubin = bytes(&program);
        assert_eq!(sass(&cubin), sass(&bytes(&plain)), "{label}");
        assert_eq!(sass(&cubin).len(), 8, "{label}");
        let listing = on_file(cuda_program("nvdisasm").arg("-g"), &cubin);
        (11..=13).for_each(|line| {
            assert!(
                listing.contains(&format!("scale.src\", line {line}")),
                "{label} lost line {line}"
            )
        });
    }
}

#[test]
fn a_layout_that_moves_fields_is_refused() {
    refusal(case("i128_layout.ll", "sm_90").compile(), &["data layout", "i128"]);
    // The same layout is fine where nothing depends on the difference.
    compile(&program(
        case_text("i128_layout.ll")
            .replace("%pair = type { i64, i128 }", "%pair = type { i128, i128 }"),
        "sm_90",
    ));
}

#[test]
fn the_modern_dialect_compiles_as_text_and_as_bitcode() {
    let bitcode =
        tools::run(llvm_program("llvm-as").arg(tools::case("modern_dialect.ll")).arg("-o=-"));
    for (source, target) in [file(tools::case("modern_dialect.ll")), bitcode.into()]
        .iter()
        .flat_map(|source| [(source, "sm_90"), (source, "sm_100")])
    {
        assert_eq!(
            compile(&program(source, target)).kernels()[0].route.as_ref().unwrap().backend,
            "nvvm"
        );
        everywhere(&program(source, target)).for_each(|(label, program)| {
            assert!(cubin_kernels(&bytes(&program)).contains("k"), "{label}")
        });
    }
}

#[test]
fn the_version_node_does_not_matter() {
    for node in [
        "",
        "!nvvmir.version = !{!9}\n!9 = !{i32 1, i32 6}",
        "!nvvmir.version = !{!9}\n!9 = !{i32 2, i32 0, i32 0, i32 0}",
    ] {
        for target in ["sm_90", "sm_100"] {
            for (label, program) in
                everywhere(&program(case_text("no_version_node.ll") + node, target))
            {
                let text = ptx(&program);
                assert!(
                    text.contains(".entry k") && text.contains(".maxntid 128"),
                    "{label} for {target}"
                );
            }
        }
    }
}

#[test]
fn math_intrinsics_go_to_libdevice() {
    for (label, program) in everywhere(&case("math_intrinsics.ll", "sm_90")) {
        let text = ptx(&program);
        assert!(
            text.contains("__cudart_sin_cos_coeffs") || text.contains("trig_reduction"),
            "{label}"
        );
        assert!(
            !text.contains(".extern") && cubin_kernels(&bytes(&program)).contains("k"),
            "{label}"
        );
    }
}

#[test]
fn names_that_ptx_cannot_spell_are_mapped() {
    for (label, program) in everywhere(&case("symbol_names.ll", "sm_90")) {
        let (module, text) = (compile(&program), ptx(&program));
        assert_eq!(cubin_kernels(&module.to_bytes().unwrap()).len(), 5, "{label}");
        for (name, stored) in
            ["ns.step", "ns_$_step", "ns_step", "fill<int>", "größe"].into_iter().zip(1..)
        {
            let symbol = module.symbol(name);
            assert_eq!(module.kernel(name).unwrap().symbol, symbol);
            let body = text
                .split_once(&format!(".entry {symbol}("))
                .unwrap()
                .1
                .split_once("ret;")
                .unwrap()
                .0;
            assert!(body.contains(&format!(" {stored};")), "{label}: {name}\n{body}");
        }
        assert_eq!(
            [module.symbol("ns_step"), module.symbol("ns_$_step")],
            ["ns_step", "ns_$_step"]
        );
    }
}

#[test]
fn launch_bounds_survive_the_calling_convention() {
    for target in ["sm_90", "sm_100"] {
        for (label, program) in everywhere(&case("kernel_by_convention.ll", target)) {
            let text = ptx(&program);
            assert!(
                text.contains(".entry k")
                    && text.contains(".maxntid 128")
                    && text.contains(".minnctapersm 2"),
                "{label} for {target}"
            );
        }
    }
}

#[test]
fn an_intrinsic_of_another_architecture_is_an_error() {
    for (_, program) in everywhere(&case("wrong_arch_intrinsic.ll", "sm_90")) {
        assert!(matches!(
            refusal(program.compile(), &["llvm.nvvm.tcgen05.fence.before.thread.sync", "sm_90"]),
            Error::Unsupported(_)
        ));
    }
    refusal(case("wrong_arch_intrinsic.ll", "sm_90").verify(), &["tcgen05"]);
    for (label, program) in everywhere(&case("wrong_arch_intrinsic.ll", "sm_100a")) {
        assert!(
            ptx(&program).contains("tcgen05.fence::before_thread_sync")
                && cubin_kernels(&bytes(&program)).contains("k"),
            "{label}"
        );
    }
}

#[test]
fn a_reflect_key_must_be_constant() {
    everywhere(&case("reflect_external_key.ll", "sm_90"))
        .for_each(|(_, program)| _ = refusal(program.compile(), &["__nvvm_reflect"]));
}

#[test]
fn invalid_ir_reaches_no_back_end() {
    for target in ["sm_90", "sm_100"] {
        everywhere(&case("use_before_def.ll", target))
            .for_each(|(_, program)| _ = refusal(program.compile(), &["does not dominate"]));
    }
}

#[test]
fn a_byte_order_mark_and_crlf_change_nothing() {
    let saved = case_text("bom_crlf.ll");
    assert!(
        saved.starts_with('\u{feff}') && saved.contains("\r\n"),
        "git or an editor has normalized the file"
    );
    let clean = bytes(&program(saved.replace(['\u{feff}', '\r'], ""), "sm_90"));
    assert_eq!(bytes(&program(&saved, "sm_90")), clean);
    assert_eq!(bytes(&case("bom_crlf.ll", "sm_90")), clean);
}

#[test]
fn ptx_from_the_future_is_located() {
    let error = refusal(case("future_version.ptx", "sm_90").compile(), &["line 2", "99.0", "9.0"]);
    let diagnostic = &error.diagnostics()[0];
    assert!(diagnostic.line == 2 && diagnostic.file.ends_with("future_version.ptx"));
}

#[test]
fn generated_ptx_suits_an_older_assembler() {
    let (older, newer) = (&TOOLKITS[0].1, &TOOLKITS[2].1);
    let mixed = builder()
        .cache(false)
        .tool(Tool::Nvvm, newer.locate(Tool::Nvvm).unwrap())
        .tool(Tool::NvJitLink, older.locate(Tool::NvJitLink).unwrap())
        .build();
    assert!(ptx(&program(STORE, "sm_90").engine(&mixed)).contains(".version 9.5"));
    assert!(cubin_kernels(&bytes(&program(STORE, "sm_90").engine(&mixed))).contains("k"));
}

#[test]
fn one_option_sets_the_code_object_version() {
    for (version, abi, kernarg_bytes) in [(4, 2, 8), (5, 3, 264), (6, 4, 264)] {
        let code =
            bytes(&case("amd_code_object_version.ll", "gfx90a").code_object_version(version));
        assert_eq!(code[8], abi);
        assert_eq!(readelf("--dyn-syms", &code).matches(" UND").count(), 1);
        assert!(
            readelf("--notes", &code)
                .contains(&format!(".kernarg_segment_size: {kernarg_bytes}\n")),
            "version {version}"
        );
    }
    assert_eq!(bytes(&case("amd_code_object_version.ll", "gfx90a"))[8], 3);
    assert_eq!(bytes(&case("amd_code_object_version.ll", "gfx11-generic"))[8], 4);
    refusal(
        case("amd_code_object_version.ll", "gfx11-generic").code_object_version(5).compile(),
        &["needs code object version 6"],
    );
}

#[test]
fn standard_headers_need_no_option() {
    for (version, engine) in &TOOLKITS[..2] {
        assert!(
            oracle::cubin_kernels(&bytes(&case("std_headers.cu", "sm_90").engine(engine)))
                .contains("k"),
            "CUDA {version}"
        );
    }
    // This one is installed without headers.
    let bare = Program::new()
        .engine(&TOOLKITS[2].1)
        .add_module(Source::file(tools::case("std_headers.cu")).unwrap())
        .target("sm_90");
    assert!(matches!(
        refusal(bare.compile(), &["cuda_fp16.h", "Tried:", "cuda-13.5"]),
        Error::NotFound { .. }
    ));
}
