//! LLVM 22's IR on every libNVVM.

use crate::common::*;
use gpujit::{Backend, DebugInfo, Engine, Error, Job, Output, Task};
use gpujit_testkit::candle::Flavor;
use gpujit_testkit::{inputs, random, tools};
use std::sync::{Arc, Mutex};

const TARGETS: [&str; 3] = ["sm_80", "sm_90", "sm_100"];

/// Compiles with libNVVM alone, and has its verifier check what we wrote.
#[track_caller]
fn on_every_libnvvm(source: impl Into<gpujit::Source> + Clone, targets: &[&str]) -> Vec<String> {
    let each = |(version, engine): &(&str, Engine), target: &str| {
        let program = program(source.clone(), target).engine(engine).backend("nvvm");
        program
            .verify()
            .and_then(|_| program.compile())
            .unwrap_or_else(|error| panic!("CUDA {version}, {target}: {error}"));
        ptx(&program)
    };
    TOOLKITS
        .iter()
        .flat_map(|toolkit| targets.iter().map(move |target| each(toolkit, target)))
        .collect()
}

#[test]
fn random_kernels_stay_within_the_specification() {
    for seed in 0..6 {
        on_every_libnvvm(random::kernel(seed).0, &[TARGETS[seed as usize % 3]]);
    }
}

#[test]
fn libnvvm_compiles_every_random_kernel_of_the_gpu_tests() {
    let programs: Vec<_> = (0..200)
        .map(|seed| program(random::kernel(seed).0, "compute_90").backend("nvvm"))
        .collect();
    for (seed, result) in gpujit::Program::compile_all(&programs).into_iter().enumerate() {
        result.unwrap_or_else(|error| panic!("seed {seed}: {error}"));
    }
}

#[test]
fn every_kind_of_atomic_is_kept() {
    for text in on_every_libnvvm(file(tools::input("atomics.ll")), &TARGETS) {
        for instruction in [
            "fence.sc.sys",
            "atom.acq_rel.sys.max.u32",
            "atom.release.sys.add.f32",
            "atom.relaxed.sys.add.u64",
            "fence.sc.gpu",
            "st.release.sys",
            "ld.acquire.sys",
            "atom.acquire.gpu",
            "atom.acq_rel.sys.or.b32",
        ] {
            assert!(text.contains(instruction), "no {instruction} in:\n{text}");
        }
    }
}

#[test]
fn intrinsics_that_libnvvm_lacks_become_inline_ptx() {
    let ir = "declare { <2 x half>, <2 x half> } @llvm.nvvm.mma.m16n8k8.row.col.f16.f16(<2 x half>, <2 x half>, <2 x half>, <2 x half>, <2 x half>)
        declare void @llvm.nvvm.cp.async.ca.shared.global.16(ptr addrspace(3), ptr addrspace(1))
        declare void @llvm.nvvm.cp.async.wait.group(i32)
        declare { i32, i1 } @llvm.nvvm.shfl.sync.down.i32p(i32, i32, i32, i32)
        declare i1 @llvm.nvvm.barrier.cta.red.or.aligned.all(i32, i1)
        @tile = internal addrspace(3) global [4 x i32] undef, align 16
        define ptx_kernel void @k(ptr addrspace(1) %p, <2 x half> %h, i32 %x) {
          call void @llvm.nvvm.cp.async.ca.shared.global.16(ptr addrspace(3) @tile, ptr addrspace(1) %p)
          call void @llvm.nvvm.cp.async.wait.group(i32 0)
          %m = call { <2 x half>, <2 x half> } @llvm.nvvm.mma.m16n8k8.row.col.f16.f16(<2 x half> %h, <2 x half> %h, <2 x half> %h, <2 x half> %h, <2 x half> %h)
          store volatile { <2 x half>, <2 x half> } %m, ptr addrspace(1) %p
          %s = call { i32, i1 } @llvm.nvvm.shfl.sync.down.i32p(i32 -1, i32 %x, i32 1, i32 31)
          %in.range = extractvalue { i32, i1 } %s, 1
          %any = call i1 @llvm.nvvm.barrier.cta.red.or.aligned.all(i32 0, i1 %in.range)
          store volatile i1 %any, ptr addrspace(1) %p
          ret void }";
    for text in on_every_libnvvm(ir, &TARGETS) {
        [
            "mma.sync.aligned.m16n8k8",
            "cp.async.ca.shared.global",
            "cp.async.wait_group",
            "shfl.sync.down",
            "bar.red.or",
        ]
        .iter()
        .for_each(|name| assert!(text.contains(name), "{name}"));
    }
}

#[test]
fn kernel_properties_become_annotations() {
    let ir = "%pair = type { i32, double }
        declare void @use(ptr)
        define ptx_kernel void @k(ptr byval(%pair) align 8 \"nvvm.grid_constant\" %pair) \"nvvm.reqntid\"=\"32,4\" \"nvvm.maxnreg\"=\"40\" \"nvvm.cluster_dim\"=\"2,1,1\" {
          call void asm sideeffect \"prefetch.L2 [$0];\", \"l\"(ptr %pair)
          ret void }
        define ptx_kernel void @j() \"nvvm.maxclusterrank\"=\"4\" { ret void }";
    for text in on_every_libnvvm(ir, &TARGETS[1..]) {
        [
            ".reqntid 32, 4",
            ".maxnreg 40",
            ".reqnctapercluster 2, 1, 1",
            ".maxclusterrank 4",
            "cvta.param",
        ]
        .iter()
        .for_each(|mark| assert!(text.contains(mark), "no {mark} in:\n{text}"));
        assert!(!text.contains(".local"), "the grid constant was copied");
    }
}

#[test]
fn volatile_and_read_only_loads_are_kept() {
    let ir = "define ptx_kernel void @k(ptr addrspace(1) %in, ptr %out) {
          %a = load volatile i32, ptr %out
          store volatile i32 0, ptr %out
          %b = load i32, ptr addrspace(1) %in, !invariant.load !{}
          store i32 %b, ptr %out
          ret void }";
    for text in on_every_libnvvm(ir, &TARGETS[1..]) {
        assert!(
            text.contains("ld.volatile")
                && text.contains("st.volatile")
                && text.contains("ld.global.nc"),
            "{text}"
        );
    }
}

#[test]
fn only_the_kernel_that_cannot_be_expressed_goes_to_llvm() {
    let wide = "define ptx_kernel void @wide(ptr %p) { %x = load i256, ptr %p  %y = mul i256 %x, %x  store i256 %y, ptr %p  ret void }";
    let both = program(format!("{STORE}{wide}"), "sm_90");
    let module = compile(&both);
    let route = |name| module.kernel(name).unwrap().route.clone().unwrap();
    assert_eq!((route("k").backend, route("k").reason), ("nvvm".to_owned(), None));
    assert!(route("wide").backend == "llvm" && route("wide").reason.unwrap().contains("i256"));
    assert!(matches!(
        refusal(both.backend("nvvm").compile(), &["cannot express the type `i256`", "kernel wide"]),
        Error::Unsupported(_)
    ));
}

#[test]
fn full_debug_information_goes_through_llvm() {
    let source = tools::generated("inputs/library-debug.bc", |output| {
        tools::run(
            gpujit_testkit::candle::clang("sm_90", Flavor::Unoptimized)
                .arg("-g")
                .arg(tools::input("library.cu"))
                .arg("-o")
                .arg(output),
        );
    });
    let module = compile(&program(file(source), "sm_90").debug_info(DebugInfo::Full));
    assert_eq!(module.kernels()[0].route.as_ref().unwrap().backend, "llvm");
    assert!(
        gpujit_testkit::oracle::readelf("--sections", &module.to_bytes().unwrap())
            .contains(".debug_info")
    );
}

#[test]
fn clang_ir_is_inlined_into_by_cuda_cpp() {
    let library = inputs::nvcc(&tools::input("library.cu"), &["-ltoir", "-dlto"], "ltoir");
    let caller = "declare i32 @triple(i32)\ndefine ptx_kernel void @k(ptr %p, i32 %x) { %y = call i32 @triple(i32 %x)  store i32 %y, ptr %p  ret void }";
    let cubin = bytes(&program(caller, "sm_90").add_module(file(library)));
    assert!(gpujit_testkit::oracle::sass(&cubin).iter().all(|line| !line.contains("CALL")));
}

/// Stands in front of libNVVM, and keeps what it is handed.
struct Spy(Arc<Mutex<String>>);

impl Backend for Spy {
    fn name(&self) -> &str {
        "spy"
    }
    fn accepts(&self, job: &Job) -> bool {
        job.target.is_some() && matches!(job.task, Task::Describe | Task::Compile { .. })
    }
    fn fingerprint(&self) -> String {
        String::new()
    }
    fn run(&self, job: &Job) -> gpujit::Result<Output> {
        job.inputs.iter().for_each(|input| {
            *self.0.lock().unwrap() = String::from_utf8_lossy(input.bytes()).into_owned()
        });
        engine().run("nvvm", job)
    }
}

#[test]
fn pointers_are_typed_exactly_where_libnvvm_wants_them() {
    let seen = Arc::<Mutex<String>>::default();
    let spying = builder().cache(false).backend(Spy(seen.clone())).build();
    for (target, typed) in [("sm_90", true), ("sm_100", false)] {
        let module = compile(&case("no_version_node.ll", target).engine(&spying));
        assert_eq!(module.kernels()[0].route.as_ref().unwrap().backend, "spy");
        let text = seen.lock().unwrap();
        assert_eq!((text.contains("i32*"), text.contains("ptr ")), (typed, !typed), "{text}");
    }
}

#[test]
fn a_rotation_takes_its_amount_modulo_the_width() {
    let ir = "define ptx_kernel void @k(ptr %p, i64 %x, i64 %n) { %r = call i64 @llvm.fshl.i64(i64 %x, i64 %x, i64 %n)  store i64 %r, ptr %p  ret void }";
    on_every_libnvvm(ir, &["sm_90"])
        .iter()
        .for_each(|text| assert!(text.contains(", 63;"), "{text}"));
}

#[test]
fn a_struct_is_passed_on_by_value() {
    on_every_libnvvm(file(tools::input("by_value.ll")), &TARGETS[1..]);
    // In a relocatable part, callers and callees may be elsewhere.
    let ir = "%pair = type { i32, i32 }
        declare i32 @elsewhere(ptr byval(%pair) align 4)
        define i32 @exported(ptr byval(%pair) align 4 %pair) noinline {
          %x = call i32 @elsewhere(ptr byval(%pair) align 4 %pair)
          ret i32 %x }";
    for (version, engine) in TOOLKITS.iter() {
        let text = ptx(&program(ir, "sm_100").engine(engine).backend("nvvm").relocatable());
        assert!(text.contains(".align 4 .b8 exported_param_0[8]"), "CUDA {version}:\n{text}");
    }
}

#[test]
fn short_negations_stay_open_to_the_optimizer() {
    let twice = "define ptx_kernel void @k(ptr %p, i16 %x) {
        %once = sub i16 0, %x  %twice = sub i16 0, %once  store i16 %twice, ptr %p  ret void }";
    for text in on_every_libnvvm(twice, &TARGETS[1..]) {
        assert!(text.contains("st.") && !text.contains(".s16"), "{text}");
    }
}
