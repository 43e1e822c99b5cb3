//! IR as front ends emit it and as people save it.

use crate::common::*;
use gpujit::{Error, Format, Program, Severity, Source};
use gpujit_testkit::oracle::{cubin_kernels, sass};
use gpujit_testkit::{inputs, tools};

#[test]
fn with_no_gpu_and_no_target_the_input_decides() {
    let target = |ir: &str| {
        let module = compile(&Program::new().engine(engine()).add_module(ir));
        (module.images()[0].target().to_string(), module.images()[0].format())
    };
    if let Ok(present) = engine().devices(gpujit::Vendor::Nvidia) {
        return assert_eq!(target(STORE), (present[0].to_string(), Format::Cubin));
    }
    let made_for = |cpu: &str| STORE.replace(") {", &format!(") \"target-cpu\"=\"{cpu}\" {{"));
    assert_eq!(target(STORE), ("compute_75".to_owned(), Format::Ptx));
    assert_eq!(target(&made_for("sm_86")), ("sm_86".to_owned(), Format::Cubin));
    assert_eq!(target(&made_for("sm_52")).0, "compute_75");
    let redux = "declare i32 @llvm.nvvm.redux.sync.add(i32, i32)\n".to_owned()
        + &STORE.replace(
            "store i32 42",
            "%x = call i32 @llvm.nvvm.redux.sync.add(i32 1, i32 -1)\nstore i32 %x",
        );
    assert_eq!(target(&redux).0, "compute_80");
    assert_eq!(
        target(&STORE.replace(
            "ret void",
            "call void asm sideeffect \"fence.acq_rel.cluster;\", \"\"()\nret void"
        ))
        .0,
        "compute_90"
    );
}

#[test]
fn amd_ir_needs_a_target_from_somewhere() {
    let unnamed = |ir: &str| Program::new().engine(engine()).add_module(ir).compile();
    refusal(unnamed(AMD_STORE), &["name a target"]);
    let named = unnamed(
        &AMD_STORE.replace(") {", ") \"target-cpu\"=\"gfx90a\" \"target-features\"=\"-xnack\" {"),
    )
    .unwrap();
    assert_eq!(named.images()[0].target().to_string(), "gfx90a:xnack-");
}

#[test]
fn numba_style_ir_keeps_libnvvms_own_intrinsics() {
    for (version, engine) in TOOLKITS.iter() {
        let text = ptx(&program(file(tools::input("numba_style.ll")), "sm_90").engine(engine));
        assert!(
            text.contains(".entry rotate")
                && text.contains("shfl.sync.bfly")
                && text.contains("bar.sync"),
            "CUDA {version}"
        );
    }
}

#[test]
fn a_rust_kernel_links_core_from_its_rlibs() {
    let (kernel, rlibs) = inputs::rust_kernel();
    let alone = program(file(kernel), "sm_90");
    refusal(
        alone.compile(),
        &["`core::panicking::panic_bounds_check` is not defined, and `digest` uses it"],
    );
    let handler =
        "define void @handler(ptr %info) { br label %forever\nforever: br label %forever }";
    let whole = rlibs.iter().map(file).fold(alone.add_library(handler), Program::add_library);
    for backend in BACKENDS {
        let module = compile(&whole.clone().backend(backend));
        assert_eq!(
            (names(&module), module.dependencies().len()),
            (vec!["digest"], 1 + rlibs.len())
        );
    }
}

#[test]
fn an_endless_loop_still_guards_a_store() {
    let ir = "define internal void @hang() { br label %again\nagain: br label %again }
        define ptx_kernel void @k(ptr %p, i1 %bad) {
          br i1 %bad, label %stop, label %go
        stop: call void @hang()
          br label %go
        go: store i32 1, ptr %p
          ret void }";
    for backend in BACKENDS {
        assert!(
            sass(&bytes(&program(ir, "sm_90").backend(backend)))
                .iter()
                .any(|line| line.starts_with('@')),
            "{backend}"
        );
    }
}

#[test]
fn convergent_reaches_the_callers_of_a_barrier() {
    let ir = "declare void @llvm.nvvm.barrier0()
        define void @wait() noinline { call void @llvm.nvvm.barrier0()  ret void }
        define ptx_kernel void @k() { call void @wait()  ret void }";
    let text = String::from_utf8(bytes(&program(ir, "sm_90").emit(Format::LlvmIr))).unwrap();
    assert!(text.contains("@wait()"), "{text}");
    assert!(
        text.lines()
            .zip(text.lines().skip(1))
            .filter(|(_, line)| line.starts_with("define"))
            .all(|(comment, _)| comment.contains("convergent"))
    );
}

#[test]
fn libm_names_and_vector_math_go_to_the_vendors_library() {
    let ir = |convention: &str| {
        format!(
            "declare float @tanhf(float)\ndeclare double @hypot(double, double)\ndeclare <2 x half> @llvm.cos.v2f16(<2 x half>)
            define {convention} void @k(ptr %p, float %f, double %d, <2 x half> %h) {{
              %a = call float @tanhf(float %f)  store volatile float %a, ptr %p
              %b = call double @hypot(double %d, double 2.0)  store volatile double %b, ptr %p
              %c = call <2 x half> @llvm.cos.v2f16(<2 x half> %h)  store volatile <2 x half> %c, ptr %p
              ret void }}"
        )
    };
    everywhere(&program(ir("ptx_kernel"), "sm_90"))
        .for_each(|(label, program)| assert!(!ptx(&program).contains(".extern"), "{label}"));
    assert_eq!(names(&compile(&program(ir("amdgpu_kernel"), "gfx1100"))), ["k"]);
}

#[test]
fn modules_are_all_kept_and_libraries_only_as_needed() {
    let caller = "declare i32 @needed()\ndefine ptx_kernel void @k(ptr %p) { %x = call i32 @needed()  store i32 %x, ptr %p  ret void }";
    let library = "declare i32 @nowhere()\n@unused = addrspace(1) global i32 1
        define i32 @needed() { ret i32 7 }
        define ptx_kernel void @spare(ptr %p) { %x = call i32 @nowhere()  store i32 %x, ptr %p  ret void }";
    let text = ptx(&program(caller, "sm_90")
        .add_library(library)
        .add_module(STORE.replace("@k", "@second")));
    assert!(
        text.contains(".entry k")
            && text.contains(".entry second")
            && !text.contains("spare")
            && !text.contains("unused")
    );
    refusal(
        program(caller, "sm_90").add_module(library).compile(),
        &["`nowhere` is not defined, and `spare` uses it"],
    );
    refusal(program(STORE, "sm_90").add_module(STORE).compile(), &["multiply defined"]);
}

#[test]
#[allow(unsafe_code)]
fn a_callers_module_is_left_untouched() {
    let context = inkwell::context::Context::create();
    let text = format!("{STORE}\0");
    let module = context
        .create_module_from_ir(inkwell::memory_buffer::MemoryBuffer::create_from_memory_range_copy(
            text.as_bytes(),
            "mine",
        ))
        .unwrap();
    let before = module.to_string();
    // SAFETY: the module is live, and only this thread has its context.
    let source = unsafe { Source::from_llvm_module(module.as_mut_ptr()) }.unwrap();
    assert!(cubin_kernels(&bytes(&program(source, "sm_90"))).contains("k"));
    assert_eq!(module.to_string(), before);
}

#[test]
fn a_syntax_error_has_its_position() {
    let error = refusal(
        program(Source::new("typo.ll", STORE.replace("store i32", "stor i32")), "sm_90").compile(),
        &["typo.ll:2:3"],
    );
    let diagnostic = &error.diagnostics()[0];
    assert_eq!(
        (diagnostic.severity, diagnostic.file.as_str(), diagnostic.line, diagnostic.column),
        (Severity::Error, "typo.ll", 2, Some(3))
    );
}

#[test]
fn unusable_input_names_its_cause() {
    let utf16: Vec<u8> =
        [0xfeff].into_iter().chain(STORE.encode_utf16()).flat_map(u16::to_le_bytes).collect();
    let nested =
        format!("@g = global {}i8{} zeroinitializer", "[1 x ".repeat(100_000), "]".repeat(100_000));
    let inputs: [(Source, &str); 9] = [
        ("".into(), "empty"),
        ("\u{feff}\r\n".into(), "empty"),
        (utf16.into(), "UTF-16"),
        (format!("target triple = \"x86_64-unknown-linux-gnu\"\n{STORE}").into(), "host CPU"),
        (format!("target triple = \"nvptx-nvidia-cuda\"\n{STORE}").into(), "32-bit"),
        ("__global__ void k() {}".into(), "C++ must be named"),
        (STORE.replace("ret void", "\0 ret void").into(), "NUL"),
        (STORE.replace("ptx_kernel ", "").into(), "there is no kernel"),
        (nested.into(), "levels of brackets"),
    ];
    for (source, cause) in inputs {
        refusal(program(source, "sm_90").compile(), &[cause]);
    }
    refusal(program(AMD_STORE, "sm_90").compile(), &["AMD", "NVIDIA"]);
    refusal(Program::new().engine(engine()).compile(), &["nothing to compile"]);
    assert!(matches!(Source::file("no such file.ll"), Err(Error::Io { .. })));
}

#[test]
fn deep_nesting_below_the_limit_does_not_need_the_callers_stack() {
    let ir = format!(
        "@g = addrspace(1) global {}i8{} zeroinitializer\n{STORE}",
        "[1 x ".repeat(4000),
        "]".repeat(4000)
    );
    let small_stack = std::thread::Builder::new().stack_size(256 << 10);
    assert_eq!(
        small_stack
            .spawn(|| compile(&program(ir, "sm_90")).kernels().len())
            .unwrap()
            .join()
            .unwrap(),
        1
    );
}

#[test]
fn text_as_people_save_it_gives_the_same_code() {
    let folder = tempfile::tempdir().unwrap();
    let cuda = "#define VALUE \\\n  42\nextern \"C\" __global__ void k(int *p) { *p = VALUE; }\n";
    for (extension, text) in
        [("ll", STORE.to_owned()), ("ptx", ptx(&program(STORE, "sm_90"))), ("cu", cuda.to_owned())]
    {
        let build = |text: String| {
            let path = folder.path().join(format!("mon noyau é.{extension}"));
            std::fs::write(&path, text).unwrap();
            bytes(&program(file(path), "sm_90"))
        };
        let clean = build(text.clone());
        for saved in [
            format!("\u{feff}{text}"),
            text.replace('\n', "\r\n"),
            text.trim_end().to_owned(),
            format!("{text}\0"),
        ] {
            assert!(build(saved) == clean, "{extension}");
        }
    }
}

#[test]
fn bitcode_from_a_newer_llvm_is_named() {
    let mut bitcode = bytes(&program(STORE, "sm_90").relocatable().emit(Format::LlvmIr));
    // The producer, "LLVM22...", is written in six-bit letters, at no particular bit.
    let letters =
        [37_u128, 37, 47, 38, 54, 54].iter().rev().fold(0, |bits, letter| bits << 6 | letter);
    let window = u128::from_le_bytes(bitcode[12..28].try_into().unwrap());
    let start = (0..92).find(|start| window >> start & ((1 << 36) - 1) == letters).unwrap();
    bitcode[12..28].copy_from_slice(&(window + (1 << (start + 30))).to_le_bytes());
    compile(&program(bitcode.clone(), "sm_90"));

    let unreadable = (40..bitcode.len()).filter_map(|index| {
        let mut changed = bitcode.clone();
        changed[index] ^= 0x40;
        program(changed, "sm_90").verify().err()
    });
    assert!(unreadable.take(40).any(|error| error.to_string().contains("comes from LLVM 23")));
}

#[test]
fn invalid_ir_with_debug_information_names_its_cause() {
    let invalid = case_text("line_tables.ll")
        + "define i32 @bad() {\n  %a = add i32 %b, 1\n  %b = add i32 %a, 1\n  ret i32 %b\n}\n";
    let mut assembler = tools::llvm_program("llvm-as");
    let text = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&text, &invalid).unwrap();
    let bitcode = tools::run(assembler.args(["--disable-verify", "-o", "-"]).arg(text.path()));
    for ir in [invalid.into_bytes(), bitcode] {
        refusal(program(ir, "sm_90").compile(), &["does not dominate"]);
    }
}
