//! Folding run-time values in.

use crate::common::*;
use gpujit::{Format, Program, Source, Specialization, Value};
use gpujit_testkit::candle::Flavor;
use gpujit_testkit::inputs::{cuda_ir, hip_ir};
use gpujit_testkit::oracle::{amd_instructions, readelf};
use gpujit_testkit::workloads::sycl_blob;

const BUFFER: &str = "_arg__specialization_constants_buffer";

fn loads(ptx: &str) -> Vec<&str> {
    ptx.lines()
        .map(str::trim)
        .filter(|line| line.starts_with("ld.") && !line.starts_with("ld.param"))
        .collect()
}

fn amd_loads(program: &Program) -> usize {
    amd_instructions(&bytes(program)).iter().filter(|line| line.contains("_load_")).count()
}

fn optimized(program: Program) -> String {
    String::from_utf8(bytes(&program.emit(Format::LlvmIr))).unwrap()
}

fn sycl_kernel(body: &str) -> String {
    format!(
        "declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)\ndefine ptx_kernel void @k(ptr %out, i64 %n, ptr addrspace(1) %{BUFFER}) {{\n%b = addrspacecast ptr addrspace(1) %{BUFFER} to ptr\n{body}\nret void }}\n"
    )
}

#[test]
fn every_load_of_the_sycl_case_is_folded() {
    let general = case("spec_constants.ll", "sm_90");
    assert!(!loads(&ptx(&general)).is_empty());
    for (label, program) in everywhere(&general) {
        let fixed = program.clone().spec_constants(sycl_blob(0xaa));
        assert_eq!(loads(&ptx(&fixed)), [""; 0], "{label}");
        assert_eq!(compile(&fixed).kernels()[0].parameters.len(), 2);
        assert!(
            bytes(&fixed) == bytes(&program.spec_constants(sycl_blob(0))),
            "{label} read the padding"
        );
    }
    let text = optimized(general.clone().spec_constants(sycl_blob(0xaa)));
    for value in [
        "i8 17",
        "i32 573785173",
        "i16 -2",
        "double 1.5",
        "i32 111",
        "i32 1000",
        "float -5.000000e-01",
        "i32 123456",
    ] {
        assert!(text.contains(value), "no {value} in {text}");
    }
    refusal(
        general.spec_constants(&sycl_blob(0)[..75]).compile(),
        &["a `i32` at offset 72", "only 75 bytes"],
    );
}

#[test]
fn the_loads_are_gone_on_amd_too() {
    let ir = case_text("spec_constants.ll")
        .replace("nvptx64-nvidia-cuda", "amdgcn-amd-amdhsa")
        .replace("ptx_kernel", "amdgpu_kernel");
    let ir = ir.replace("%tmp = alloca [2 x i32], align 4", "%private = alloca [2 x i32], align 4, addrspace(5)\n%tmp = addrspacecast ptr addrspace(5) %private to ptr");
    for target in ["gfx90a", "gfx1100"] {
        assert!(amd_loads(&program(&ir, target)) > 3);
        assert_eq!(
            amd_loads(&program(&ir, target).spec_constants(sycl_blob(0xaa))),
            1,
            "only `out` is loaded"
        );
    }
    let affine = program(file(hip_ir("kernels", "gfx90a")), "gfx90a").kernel("affine_f32");
    let values = Specialization::new()
        .arg("rank", 2_u32)
        .arg("shape", [8_u64, 4, 1, 8])
        .arg("a", 2.0_f32)
        .arg("b", 1.0_f32);
    assert_eq!(
        amd_loads(&affine.specialize("affine_f32", values)),
        2,
        "the two pointers, and the element"
    );
}

#[test]
fn every_type_is_read_by_the_data_layout() {
    let blob: Vec<u8> = (1..=64).collect();
    let types = [
        ("i1", "i1 true"),
        ("i24", "i24 197121"),
        ("i128", "21345817372864405881847059188222722561"),
        ("half", "0xH0201"),
        ("bfloat", "0xR0201"),
        ("<2 x i16>", "<i16 513, i16 1027>"),
        ("{ i8, [2 x { i16, i32 }] }", "i32 336794129"),
    ];
    for (ty, expected) in types {
        let text = optimized(
            program(
                sycl_kernel(&format!("%v = load {ty}, ptr %b\nstore volatile {ty} %v, ptr %out")),
                "sm_90",
            )
            .spec_constants(blob.clone()),
        );
        assert!(text.contains(expected) && !text.contains("= load"), "{ty}: {text}");
    }
    refusal(program(sycl_kernel("%at = getelementptr i64, ptr %b, i64 8\n%v = load double, ptr %at\nstore double %v, ptr %out"), "sm_90").spec_constants(blob).compile(), &["a `double` at offset 64"]);
}

#[test]
fn helpers_are_followed_and_the_module_may_carry_the_bytes() {
    let helper = "define i32 @read(ptr %handler) noinline optnone { %b = load ptr, ptr %handler  %at = getelementptr i8, ptr %b, i64 1  %v = call i32 @deeper(ptr %at)  ret i32 %v }
        define i32 @deeper(ptr %p) noinline { %v = load i32, ptr %p, align 1  ret i32 %v }";
    let ir = sycl_kernel(
        "%handler = alloca ptr\nstore ptr %b, ptr %handler\n%v = call i32 @read(ptr %handler)\nstore i32 %v, ptr %out",
    ) + helper;
    let carried = format!(
        "{ir}\n!SYCL_SpecConst_data = !{{!0}}\n!0 = !{{!\"\\FF\\07\\00\\00\\00\"}}\n{}",
        STORE.replace("@k", "@plain")
    );
    assert!(optimized(program(&carried, "sm_90")).contains("store i32 7"));
    assert!(
        optimized(program(&carried, "sm_90").spec_constants([0, 9, 0, 0, 0]))
            .contains("store i32 9")
    );
    let module = compile(&program(&carried, "sm_90"));
    assert_eq!(
        module
            .foldings()
            .iter()
            .map(|folding| (folding.kernel.as_deref(), folding.folded, folding.left.len()))
            .collect::<Vec<_>>(),
        [(Some("k"), 1, 0)]
    );
}

#[test]
fn what_cannot_be_folded_is_reported() {
    let body = "%at = getelementptr i32, ptr %b, i64 %n\n%v = load i32, ptr %at\nstore volatile i32 %v, ptr %out\n%next = getelementptr i8, ptr %b, i64 4\nstore volatile ptr %next, ptr %out";
    let fixed = program(sycl_kernel(body), "sm_90").spec_constants([1, 0, 0, 0, 2, 0, 0, 0]);
    let left = compile(&fixed).foldings()[0].left.join("\n");
    assert!(
        left.contains("variable offset") && left.contains("uses the caller's buffer"),
        "{left}"
    );
    let text = optimized(fixed);
    assert!(
        text.contains("@\"folded$")
            && text.lines().any(|line| line.contains("addrspacecast") && line.contains(BUFFER)
                || line.contains("getelementptr") && line.contains(BUFFER)),
        "{text}"
    );
    refusal(
        program(sycl_kernel("store i8 0, ptr %b"), "sm_90").spec_constants([0]).compile(),
        &["the kernel writes to it"],
    );
}

#[test]
fn values_are_checked_against_the_irs_types() {
    let ir = "%pair = type { i8, i32 }\ndefine ptx_kernel void @k(ptr %out, i32 %n, float %x, i1 %flag, ptr byval(%pair) %pair, half %h) {
        %field = getelementptr %pair, ptr %pair, i32 0, i32 1  %f = load i32, ptr %field  store i32 0, ptr %field
        store volatile i32 %f, ptr %out  store volatile i32 %n, ptr %out  store volatile float %x, ptr %out
        store volatile i1 %flag, ptr %out  store volatile half %h, ptr %out  ret void }";
    let with = |values| program(ir, "sm_90").specialize("k", values);
    let text = |value: &str| value.parse::<Value>().unwrap();
    let all = Specialization::new()
        .arg("n", text("-3"))
        .arg(2, 0.5_f32)
        .arg("flag", true)
        .arg("pair", [1_u32, 77])
        .arg("h", text("1.5"));
    let code = optimized(with(all));
    ["i32 77", "i32 -3", "float 5.000000e-01", "i1 true", "half 0xH3E00"]
        .iter()
        .for_each(|value| assert!(code.contains(value), "no {value} in {code}"));

    let wrong = [
        ("n", 1_i64.into()),
        ("n", 1.0_f32.into()),
        ("n", text("4294967296")),
        ("n", text("1.5")),
        ("x", 1.0_f64.into()),
        ("x", text("1e39")),
        ("x", text("-1e999")),
        ("h", text("65520")),
        ("flag", 2_u8.into()),
        ("pair", [0_u8; 5].into()),
    ];
    for (name, value) in wrong {
        refusal(
            with(Specialization::new().arg(name, value)).compile(),
            &[&format!("parameter `{name}` of `k`: it has the type")],
        );
    }
    refusal(with(Specialization::new().arg("m", 1)).compile(), &["only out, n, x"]);
    refusal(with(Specialization::new().arg(6, 1)).compile(), &["only 6"]);
    refusal(
        with(Specialization::new().arg(1, 1).arg("n", 2)).compile(),
        &["both by name and by position"],
    );
    let extremes = Specialization::new().arg("x", text("-inf")).arg("h", text("65504"));
    let code = optimized(with(extremes));
    assert!(code.contains("float 0xFFF0000000000000") && code.contains("half 0xH7BFF"), "{code}");
}

#[test]
fn a_list_names_the_item_that_does_not_fit() {
    for (list, cause) in [
        ("u64[1, x]", "`x` does not fit the type u64"),
        ("u8[255, 256]", "`256` does not fit the type u8"),
        ("f32[1, 1e39]", "`1e39` does not fit the type f32"),
        ("f64[-1e999]", "`-1e999` does not fit the type f64"),
        ("int[1]", "`int` is not one of the types i8 "),
    ] {
        refusal(list.parse::<Value>(), &[cause]);
    }
    assert_eq!("f32[3e38, inf]".parse::<Value>().unwrap(), [3e38, f32::INFINITY].into());
}

#[test]
fn a_named_constant_is_fixed_in_every_piece() {
    let fixed = program(file(cuda_ir("sharing", Flavor::FrontEnd)), "sm_90")
        .specialize("b", Specialization::new().constant("offset", 1234));
    let code = gpujit_testkit::oracle::sass(&bytes(&fixed));
    assert!(code.iter().filter(|line| line.contains(", 1234 ")).count() >= 8, "{code:#?}");
    refusal(
        fixed.clone().specialize("b", Specialization::new().constant("counter", 1)).compile(),
        &["a kernel may write to it"],
    );
    refusal(
        fixed.specialize("b", Specialization::new().constant("ofset", 1)).compile(),
        &["the nearest are \"offset\""],
    );
}

#[test]
fn the_block_size_becomes_a_requirement() {
    let fix = |program: Program, size| {
        program.kernel("row_sums").specialize("row_sums", Specialization::new().block_size(size))
    };
    let nvidia = program(file(cuda_ir("tunable", Flavor::FrontEnd)), "sm_90");
    for backend in BACKENDS {
        let text = ptx(&fix(nvidia.clone().backend(backend).launch_bounds(256, None), [128, 1, 1]));
        assert!(
            text.contains(".reqntid 128, 1, 1")
                && !text.contains("%ntid")
                && !text.contains(".maxntid"),
            "{text}"
        );
    }
    refusal(
        fix(nvidia.launch_bounds(64, None), [128, 1, 1]).compile(),
        &["128 threads", "1 to 64"],
    );

    let hip = program(
        Source::hip(
            "k.hip",
            "extern \"C\" __global__ void row_sums(int *p) { *p = blockDim.x * blockDim.y; }",
        ),
        "gfx90a",
    );
    assert_eq!(amd_loads(&fix(hip.clone(), [32, 4, 1])), 1);
    assert!(
        readelf("--notes", &bytes(&fix(hip, [32, 4, 1])))
            .contains(".reqd_workgroup_size:\n      - 32\n      - 4\n      - 1")
    );
}

#[test]
fn a_block_size_that_the_kernel_or_the_gpu_rules_out_is_refused() {
    let fix = |ir: &str, marks: &str, target, size| {
        let ir = ir.replace(") {", &format!(") {marks} {{")) + "\n!0 = !{i32 16, i32 4, i32 1}";
        program(ir, target).specialize("k", Specialization::new().block_size(size)).compile()
    };
    for (ir, marks, target) in [
        (STORE, "\"nvvm.reqntid\"=\"16,4\"", "sm_90"),
        (AMD_STORE, "!reqd_work_group_size !0", "gfx90a"),
    ] {
        assert_eq!(names(&fix(ir, marks, target, [16, 4, 1]).unwrap()), ["k"]);
        for size in [[16, 1, 1], [4, 16, 1], [16, 4, 2]] {
            refusal(fix(ir, marks, target, size), &["`k` requires the block size [16, 4, 1]"]);
        }
    }
    let range = "\"amdgpu-flat-work-group-size\"=\"128,256\"";
    refusal(fix(AMD_STORE, range, "gfx90a", [64, 1, 1]), &["64 threads", "128 to 256"]);
    for (marks, cause) in [
        ("\"nvvm.reqntid\"=\"0x10\"", "`k` requires the block size [16, 1, 1]"),
        ("\"nvvm.maxntid\"=\"0x10\"", "`k` takes 1 to 16"),
    ] {
        assert_eq!(names(&fix(STORE, marks, "sm_90", [16, 1, 1]).unwrap()), ["k"]);
        refusal(fix(STORE, marks, "sm_90", [64, 1, 1]), &[cause]);
        let misspelled = marks.replace("0x10", "ten");
        refusal(fix(STORE, &misspelled, "sm_90", [16, 1, 1]), &["`ten`", "not numbers"]);
    }
    refusal(fix(STORE, "", "sm_90", [1, 1, 65]), &["at most 64 in z"]);
    for (ir, target, depth) in [(STORE, "sm_90", 64), (AMD_STORE, "gfx90a", 128)] {
        assert_eq!(names(&fix(ir, "", target, [1, 1, depth]).unwrap()), ["k"]);
    }
}

#[test]
fn candles_shapes_fold_in_every_flavor() {
    for flavor in [Flavor::FrontEnd, Flavor::Unoptimized, Flavor::Optimized] {
        let jit = program(file(cuda_ir("affine", flavor)), "compute_90").jit().unwrap();
        let variant = |shape: &[u64]| {
            jit.kernel("affine_f32").arg("num_dims", 2_usize).arg("info", shape).compile()
        };
        let text = String::from_utf8(variant(&[6, 7, 1, 6]).unwrap().to_bytes().unwrap()).unwrap();
        assert!(
            loads(&text).iter().all(|line| line.contains(".f32") || line.contains(".b32"))
                && !text.contains("div.")
                && !text.contains("rem."),
            "{flavor:?}: {text}"
        );
        assert_eq!(stages_run(|| variant(&[6, 7, 1, 6]).unwrap()).1, [""; 0]);
        assert_eq!(count(&stages_run(|| variant(&[7, 6, 1, 7]).unwrap()).1, "compile"), 1);
        refusal(variant(&[6, 7, 1]), &["offset 24", "only 24 bytes"]);
    }
}

#[test]
fn a_variant_brings_the_kernels_that_share_its_state() {
    let jit = program(file(cuda_ir("sharing", Flavor::FrontEnd)), "sm_90").jit().unwrap();
    assert_eq!(
        names(&jit.kernel("z_call").block_size([1, 1, 1]).compile().unwrap()),
        ["a_choose", "z_call"]
    );
}
