//! Each option means the same on every back end.

use crate::common::*;
use gpujit::{Contraction, Program, Source};
use gpujit_testkit::oracle::{amd_instructions, on_file, readelf, sass};
use gpujit_testkit::tools::cuda_program;

const MATH: &str = "declare float @llvm.sqrt.f32(float)
    define ptx_kernel void @k(ptr %p, float %a, float %b) {
      %q = fdiv float %a, %b  %r = call float @llvm.sqrt.f32(float %q)  %s = fadd float %r, %a
      store float %s, ptr %p  ret void }";
const MATH_CPP: &str =
    "extern \"C\" __global__ void k(float *p, float a, float b) { *p = sqrtf(a / b) + a; }";
/// A kernel that takes over 60 registers unless it is capped.
const HUNGRY: &str = "extern \"C\" __global__ void k(float *p) { float x[60];
        _Pragma(\"unroll\") for (int i = 0; i < 60; i++) x[i] = ((volatile float *)p)[threadIdx.x + i];
        _Pragma(\"unroll\") for (int i = 0; i < 60; i++) ((volatile float *)p)[threadIdx.x] = x[59 - i]; }";

fn nvidia() -> [Program; 3] {
    [
        program(MATH, "sm_90").backend("nvvm"),
        program(MATH, "sm_90").backend("llvm"),
        program(Source::cuda("k.cu", MATH_CPP), "sm_90"),
    ]
}

fn amd() -> [Program; 2] {
    [
        program(MATH.replace("ptx_kernel", "amdgpu_kernel"), "gfx90a"),
        program(Source::hip("k.hip", MATH_CPP), "gfx90a"),
    ]
}

#[test]
fn precision_and_flushing_reach_nvidias_instructions() {
    for program in nvidia() {
        let plain = ptx(&program);
        assert!(
            plain.contains("div.rn.f32")
                && plain.contains("sqrt.rn.f32")
                && !plain.contains(".ftz"),
            "{plain}"
        );
        let fast_division = ptx(&program.clone().precise_division(false));
        assert!(
            fast_division.contains("div.full.f32") && fast_division.contains("sqrt.rn.f32"),
            "{fast_division}"
        );
        let fast_root = ptx(&program.clone().precise_sqrt(false));
        assert!(
            fast_root.contains("div.rn.f32") && fast_root.contains("sqrt.approx.f32"),
            "{fast_root}"
        );
        let flushing = ptx(&program.flush_to_zero(true));
        assert_eq!(flushing.matches(".ftz.f32").count(), 3, "{flushing}");
    }
}

#[test]
fn ir_that_asks_for_flushing_gets_it() {
    let ir =
        MATH.replace("%b) {", "%b) \"denormal-fp-math-f32\"=\"preserve-sign,preserve-sign\" {");
    BACKENDS.iter().for_each(|backend| {
        assert_eq!(
            ptx(&program(&ir, "sm_90").backend(*backend)).matches(".ftz.f32").count(),
            3,
            "{backend}"
        )
    });
}

#[test]
fn precision_and_flushing_reach_amds_instructions() {
    for program in amd() {
        let has = |program: &Program, mnemonic: &str| {
            amd_instructions(&bytes(program)).iter().any(|line| line.starts_with(mnemonic))
        };
        assert!(
            has(&program, "v_div_fixup")
                && !has(&program.clone().precise_division(false), "v_div_fixup")
        );
        // The exact division of a flushing kernel turns subnormal numbers on while it runs.
        assert!(!has(&program, "s_setreg") && has(&program.flush_to_zero(true), "s_setreg"));
    }
}

#[test]
fn contraction_can_be_forced_on_amd() {
    let program = program(
        case_text("fma_contract.ll")
            .replace("ptx_kernel", "amdgpu_kernel")
            .replace("nvptx64-nvidia-cuda", "amdgcn-amd-amdhsa"),
        "gfx1100",
    );
    let fused = |mode| {
        amd_instructions(&bytes(&program.clone().contraction(mode)))
            .join(" ")
            .matches("fma")
            .count()
    };
    assert_eq!([Contraction::AsWritten, Contraction::On, Contraction::Off].map(fused), [1, 2, 0]);
}

#[test]
fn launch_bounds_apply_where_a_kernel_states_none() {
    for program in nvidia() {
        let listing = on_file(
            cuda_program("cuobjdump").arg("-elf"),
            &bytes(&program.launch_bounds(96, Some(2))),
        );
        assert!(listing.split_once("EIATTR_MAX_THREADS").unwrap().1.contains("0x60 0x1 0x1"));
    }
    for program in amd() {
        assert!(
            readelf("--notes", &bytes(&program.launch_bounds(96, None)))
                .contains(".max_flat_workgroup_size: 96")
        );
    }
    assert!(
        ptx(&case("kernel_by_convention.ll", "sm_90").launch_bounds(96, None))
            .contains(".maxntid 128")
    );
    let required = AMD_STORE.replace(") {", ") !reqd_work_group_size !0 {")
        + "\n!0 = !{i32 128, i32 1, i32 1}";
    let required = program(required, "gfx90a");
    assert!(bytes(&required.clone().launch_bounds(96, None)) == bytes(&required));
}

#[test]
fn a_register_cap_holds() {
    let steps = |line: fn(usize) -> String| (0..60).map(line).collect::<String>();
    let body = steps(|i| format!("%x{i} = load volatile i32, ptr %p\n"))
        + &steps(|i| format!("store volatile i32 %x{i}, ptr %p\n"));
    let in_kernel = format!("define ptx_kernel void @k(ptr %p) {{\n{body}ret void }}");
    let in_callee = format!(
        "define void @f(ptr %p) noinline {{\n{body}ret void }}
         define ptx_kernel void @k(ptr %p) {{ call void @f(ptr %p)  ret void }}"
    );
    let for_amd = |ir: &str| ir.replace("ptx_kernel", "amdgpu_kernel");
    let mut programs = vec![
        program(Source::cuda("k.cu", HUNGRY), "sm_90"),
        program(Source::hip("k.hip", HUNGRY), "gfx1100"),
        program(Source::hip("k.hip", HUNGRY), "gfx90a"),
    ];
    for ir in [&in_kernel, &in_callee] {
        programs.extend(BACKENDS.map(|backend| program(ir, "sm_90").backend(backend)));
        let gpus = ["gfx908", "gfx90a", "gfx942", "gfx950", "gfx9-4-generic", "gfx1201"];
        programs.extend(gpus.map(|gpu| program(for_amd(ir), gpu)));
    }
    let registers = |program: &Program| compile(program).kernels()[0].resources.unwrap().registers;
    for (index, program) in programs.into_iter().enumerate() {
        assert!(registers(&program) > 60, "program {index}");
        // An odd cap must round down where it is halved.
        for cap in [40, 41] {
            let capped = registers(&program.clone().max_registers(cap));
            assert!((30..=cap).contains(&capped), "program {index}: {capped} under {cap}");
        }
    }

    // A kernel's own cap stays if it is lower.
    for (ir, key, target) in [
        (in_kernel.clone(), "nvvm.maxnreg", "sm_90"),
        (for_amd(&in_kernel), "amdgpu-num-vgpr", "gfx1100"),
    ] {
        let ir = ir.replace(") {", &format!(") \"{key}\"=\"32\" {{"));
        assert!(registers(&program(ir, target).max_registers(56)) <= 32, "{target}");
    }
}

#[test]
fn cuda_cpp_keeps_a_cap_and_bounds_together() {
    let kernel =
        |marks: &str, name: &str| HUNGRY.replace("void k(", &format!("void {marks} {name}("));
    let text = kernel("", "plain")
        + &kernel("__launch_bounds__(128)", "bounded")
        + &kernel("__maxnreg__(56)", "higher")
        + &kernel("__maxnreg__(32)", "lower");
    let check = |label: &str, module: gpujit::Module| {
        for (name, most) in [("plain", 40), ("bounded", 40), ("higher", 40), ("lower", 32)] {
            let used = module.kernel(name).unwrap().resources.unwrap().registers;
            assert!((most - 7..=most).contains(&used), "{label}: `{name}` has {used} registers");
        }
        let listing = on_file(cuda_program("cuobjdump").arg("-elf"), &module.to_bytes().unwrap());
        let bounded_by = |threads| listing.matches(&format!("{threads:#x} 0x1 0x1")).count();
        assert_eq!((bounded_by(96), bounded_by(128)), (3, 1), "{label}");
    };
    for (version, engine) in TOOLKITS.iter() {
        let plain = program(Source::cuda("k.cu", text.as_str()), "sm_90").engine(engine);
        let limit = |program: Program| program.max_registers(40).launch_bounds(96, Some(2));
        let assemble = |text: String| program(text, "sm_90").engine(engine);
        check(version, compile(&limit(plain.clone())));
        check("carried by PTX", compile(&assemble(ptx(&limit(plain.clone())))));
        check("set on PTX", compile(&limit(assemble(ptx(&plain)))));
    }
}

#[test]
fn a_cap_holds_on_bounded_cpp_under_link_time_optimization() {
    let bounded = Source::cuda("k.cu", HUNGRY.replace("void k(", "void __launch_bounds__(128) k("));
    let mixed = program(bounded, "sm_90").add_module("define void @f() { ret void }");
    for (version, engine) in TOOLKITS.iter() {
        let module = compile(&mixed.clone().engine(engine).max_registers(40));
        assert!(module.kernels()[0].resources.unwrap().registers <= 40, "CUDA {version}");
    }
    refusal(mixed.launch_bounds(64, None).compile(), &["LTO-IR", "__launch_bounds__"]);
}

#[test]
fn a_cap_reaches_ptx_as_people_write_it() {
    let text = ".version 8.0\n.target sm_90\n.address_size 64
        .entry bare { ret; }
        .entry marked() .pragma \"nounroll\"; { ret; }
        .entry lower() .maxnreg 0x20 // its own
        { ret; }
        .entry exact() .reqntid 64 .maxnreg 0x40 { ret; }";
    let limited = program(text, "sm_90").max_registers(40).launch_bounds(96, None);
    assert_eq!(names(&compile(&limited)), ["bare", "exact", "lower", "marked"]);
    let amended = ptx(&limited);
    for header in [
        "bare .maxntid 96 .maxnreg 40 {",
        "marked() .maxntid 96 .maxnreg 40 .pragma",
        "lower() .maxnreg 0x20 .maxntid 96 // its own",
        "exact() .reqntid 64 .maxnreg 40 {",
    ] {
        assert!(amended.contains(header), "no `{header}` in:\n{amended}");
    }
}

#[test]
fn flags_for_nvrtcs_assembler_reach_the_one_that_replaces_it() {
    let capped = program(Source::cuda("k.cu", HUNGRY), "sm_90").max_registers(40);
    let spellings: [&[&str]; 3] = [&["-Xptxas=-v"], &["-Xptxas", "-v"], &["--ptxas-options=-v"]];
    for (flags, assembler) in spellings.into_iter().zip(["ptxas", "ptxas", "nvjitlink"]) {
        let flagged =
            flags.iter().fold(capped.clone(), |program, flag| program.flag("nvrtc", *flag));
        let module = compile(&flagged.backend(assembler));
        assert!(module.log().contains("Used 40 registers"), "{flags:?}: {}", module.log());
    }
}

#[test]
fn level_zero_does_not_optimize() {
    for program in nvidia() {
        assert!(sass(&bytes(&program.clone().opt_level(0))).len() > sass(&bytes(&program)).len());
        (1..=2).for_each(|level| _ = compile(&program.clone().opt_level(level)));
    }
    for program in amd() {
        assert!(
            amd_instructions(&bytes(&program.clone().opt_level(0))).len()
                > amd_instructions(&bytes(&program)).len()
        );
    }
}

#[test]
fn wrong_options_are_refused() {
    let plain = program(STORE, "sm_90");
    refusal(plain.clone().opt_level(4).compile(), &["0 to 3"]);
    refusal(plain.clone().backend("nvcc").compile(), &["no back end `nvcc`", "nvvm"]);
    refusal(plain.clone().flag("nvvm", "-nonsense").compile(), &["-nonsense", "libNVVM 13.0.88"]);
    refusal(plain.clone().flag("llvm", "-debug").compile(), &["global to the process"]);
    refusal(plain.clone().emit(gpujit::Format::Hsaco).compile(), &["no AMD code object for sm_90"]);
    refusal(plain.clone().target("gfx90a").compile(), &["different vendors"]);
    refusal(
        plain.backend("llvm").emit(gpujit::Format::LtoIr).compile(),
        &["`llvm` cannot compile this to LTO-IR"],
    );
    refusal(program(STORE, "sm_999").compile(), &["sm_999"]);
    refusal(program(STORE, "hopper").compile(), &["`hopper` is not a target"]);
}

#[test]
fn cuda_atomics_drop_only_the_strongest_ordering() {
    let ir = "define ptx_kernel void @k(ptr addrspace(1) %p) {
        atomicrmw fadd ptr addrspace(1) %p, float 1.0 seq_cst
        cmpxchg ptr addrspace(1) %p, i32 0, i32 1 seq_cst seq_cst
        atomicrmw or ptr addrspace(1) %p, i32 1 release
        ret void }";
    for (label, program) in everywhere(&program(ir, "sm_90")) {
        assert!(ptx(&program).contains("fence.sc"), "{label}");
        let relaxed = ptx(&program.cuda_atomics(true));
        assert!(
            !relaxed.contains("fence") && relaxed.contains("atom.release.sys"),
            "{label}: {relaxed}"
        );
    }
}
