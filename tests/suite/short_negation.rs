//! ptxas does not wrap a 16-bit negation or magnitude, so none may reach it.

use crate::common::*;
use gpujit::{Format, Linker, Program, Source};
use gpujit_testkit::inputs::nvcc;
use gpujit_testkit::oracle::sass_by_kernel;
use gpujit_testkit::tools::input;

/// Whether each value that `k` stores comes from a sign extension of 16 bits, or from a clamp to them.
fn wraps(cubin: &[u8]) -> bool {
    fn last_operand_wraps(code: &[String]) -> bool {
        let (user, before) = code.split_last().unwrap();
        let register = user.trim_end_matches([' ', ';']).rsplit(' ').next();
        let at = before.iter().rposition(|line| line.split([' ', ',']).nth(1) == register).unwrap();
        match before[at].split(' ').next().unwrap() {
            "MOV" | "IMAD.MOV.U32" => last_operand_wraps(&before[..=at]),
            "PRMT" => before[at].contains("0x9910"),
            opcode => opcode.contains("MNMX") && before[at].contains("0x7fff"),
        }
    }
    let code = &sass_by_kernel(cubin)["k"];
    let stores: Vec<usize> = (0..code.len()).filter(|at| code[*at].starts_with("ST")).collect();
    assert!(!stores.is_empty(), "{code:#?}");
    stores.into_iter().all(|at| last_operand_wraps(&code[..=at]))
}

fn other_sources() -> [(&'static str, Program); 3] {
    let (caller, callee) = SHORT_NEGATION_ACROSS_LANGUAGES;
    [
        ("C++", program(file(input("short_negation.cu")), "sm_90")),
        ("IR and C++", program(caller, "sm_90").add_module(Source::cuda("minus.cu", callee))),
        ("PTX", program(SHORT_NEGATION_PTX, "sm_90")),
    ]
}

#[test]
fn short_negations_are_spelled_so_that_they_wrap() {
    for target in ["sm_90", "sm_100"] {
        for (label, program) in everywhere(&program(SHORT_NEGATIONS, target)) {
            let text = ptx(&program);
            let has = |opcode| text.contains(opcode);
            assert!(has("mul.lo.s16") && !has("neg.s16") && !has("abs.s16"), "{label}:\n{text}");
            assert_eq!(names(&compile(&program)), ["k"]);
        }
    }
}

#[test]
fn short_negations_wrap_under_link_time_optimization() {
    for (version, engine) in TOOLKITS.iter() {
        let part =
            compile(&program(SHORT_NEGATIONS, "sm_90").engine(engine).relocatable().lto(true));
        let linked = Linker::new().engine(engine).add(&part).emit(Format::Ptx).link().unwrap();
        let text = String::from_utf8(linked.to_bytes().unwrap()).unwrap();
        let has = |opcode| text.contains(opcode);
        assert!(has("mul.lo.s16") && !has("neg.s16") && !has("abs.s16"), "CUDA {version}:\n{text}");
        // With a container among the parts, the linker never shows us its PTX.
        let container = compile(
            &program("define void @f() { ret void }", "sm_90")
                .engine(engine)
                .relocatable()
                .emit(Format::Fatbin),
        );
        let linker = Linker::new().engine(engine).add(part).add(container.to_bytes().unwrap());
        assert!(wraps(&linker.link().unwrap().to_bytes().unwrap()), "CUDA {version}");
    }
}

#[test]
fn nvcc_shows_the_fault() {
    let cubin = nvcc(&input("short_negation.cu"), &["-cubin"], "cubin");
    assert!(!wraps(&std::fs::read(cubin).unwrap()));
}

#[test]
fn every_kind_of_source_wraps() {
    for (version, engine) in TOOLKITS.iter() {
        for (source, program) in other_sources() {
            let program = program.engine(engine);
            let text = ptx(&program);
            assert!(!text.contains("neg.s16") && !text.contains("abs.s16"), "{source}:\n{text}");
            assert!(wraps(&bytes(&program)), "{source} on CUDA {version}");
        }
    }
}

#[test]
fn it_wraps_without_ptxas_and_beside_machine_code() {
    for (source, program) in other_sources() {
        assert!(wraps(&bytes(&program.clone().backend("nvjitlink"))), "{source}");
        let library = file(nvcc(&input("library.cu"), &["-rdc=true", "-cubin"], "cubin"));
        assert!(wraps(&bytes(&program.add_library(library))), "{source}");
    }
    let part = compile(&program(file(input("short_negation.cu")), "sm_90").relocatable());
    let linked = Linker::new().engine(engine()).add(part).link().unwrap();
    assert!(wraps(&linked.to_bytes().unwrap()));
}

#[test]
fn other_cpp_is_compiled_once() {
    let stages = |text: &str| {
        let (_, stages) = stages_run(|| compile(&program(Source::cuda("k.cu", text), "sm_90")));
        (count(&stages, "compile"), count(&stages, "link"))
    };
    let text = std::fs::read_to_string(input("short_negation.cu")).unwrap();
    assert_eq!(stages(&text), (2, 1));
    assert_eq!(stages(&text.replace("-*in", "*in")), (1, 0));
}
