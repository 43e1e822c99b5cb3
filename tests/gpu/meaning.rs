//! What a program means survives splitting, linking and loading.

use crate::*;
use gpujit::cudarc::driver::CudaContext;
use gpujit::{DebugInfo, Format, Module};
use gpujit_testkit::candle::Flavor;
use gpujit_testkit::inputs::{cuda_ir, nvcc, rust_kernel};
use gpujit_testkit::launch::{Arg, Launch, words};
use gpujit_testkit::tools::{case, input};

fn word(module: &Arc<CudaModule>, kernel: &str) -> u32 {
    words(&gpu::run(module, &Launch::linear("", kernel, 1, vec![Arg::Output(4)])))[0]
}

fn global(module: &Arc<CudaModule>, name: &str) -> u32 {
    let stream = gpu::context().default_stream();
    words(&stream.clone_dtoh(&module.get_global(name, &stream).unwrap()).unwrap())[0]
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn split_kernels_share_globals_and_function_pointers() {
    for flavor in [Flavor::FrontEnd, Flavor::Unoptimized, Flavor::LineTables] {
        for (backend, linker) in [("nvvm", "nvjitlink"), ("llvm", "nvjitlink"), ("nvvm", "driver")]
        {
            let module = load(
                &program(file(cuda_ir("sharing", flavor)))
                    .backend(backend)
                    .backend(linker)
                    .debug_info(DebugInfo::Lines),
            );
            let results =
                ["a_count", "a_count", "z_count", "a_choose", "z_call", "recurse", "allocate"]
                    .map(|kernel| word(&module, kernel));
            assert_eq!(results, [11, 22, 27, 1, 121, 64, 42], "{flavor:?}, {backend}, {linker}");
            assert_eq!(
                ["counter", "host_only", "offset"].map(|name| global(&module, name)),
                [2, 77, 5]
            );
        }
    }
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn link_time_optimization_keeps_what_the_host_names() {
    let module = load(&program(file(case("lto_host_globals.ll"))).lto(true));
    gpu::run(&module, &Launch::linear("", "k", 1, vec![Arg::I32(14)]));
    assert_eq!(["result", "host_only", "scale"].map(|name| global(&module, name)), [42, 77, 3]);
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn renamed_and_template_kernels_load_by_their_symbols() {
    let module = program(file(case("symbol_names.ll"))).compile().unwrap();
    let loaded = module.load(&gpu::context()).unwrap();
    assert_eq!(
        ["ns.step", "ns_$_step", "ns_step", "fill<int>", "größe"]
            .map(|name| word(&loaded, module.symbol(name))),
        [1, 2, 3, 4, 5]
    );
    let module =
        program(Source::cuda("t.cu", "template <int N> __global__ void fill(int *p) { *p = N; }"))
            .instantiate("fill<6>")
            .compile()
            .unwrap();
    assert_eq!(word(&module.load(&gpu::context()).unwrap(), module.symbol("fill<6>")), 6);
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn the_right_image_loads() {
    let store = || program("define ptx_kernel void @k(ptr %p) { store i32 42, ptr %p  ret void }");
    assert_eq!(store().compile().unwrap().images()[0].target().to_string(), "sm_90a");
    for targets in [["sm_80", "compute_80"], ["sm_90", "sm_100"]] {
        let fatbin = store().targets(targets).compile().unwrap().to_bytes().unwrap();
        assert_eq!(
            word(&Module::from_bytes(fatbin.clone()).unwrap().load(&gpu::context()).unwrap(), "k"),
            42
        );
        assert_eq!(word(&gpu::load(fatbin), "k"), 42, "the driver reads our fatbin itself");
    }
    let refusal = |program: Program| {
        program.compile().unwrap().load(&gpu::context()).unwrap_err().to_string()
    };
    assert!(refusal(store().target("sm_80")).contains("no image runs on sm_90a"));
    assert!(
        refusal(store().relocatable()).contains("link it")
            && refusal(store().emit(Format::LtoIr)).contains("link it")
    );
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn resources_are_those_that_the_driver_reports() {
    let module = program(file(cuda_ir("tunable", Flavor::FrontEnd))).compile().unwrap();
    let loaded = module.load(&gpu::context()).unwrap();
    for kernel in module.kernels() {
        let (function, ours) =
            (loaded.load_function(&kernel.symbol).unwrap(), kernel.resources.unwrap());
        let theirs =
            [function.num_regs(), function.shared_size_bytes(), function.local_size_bytes()]
                .map(|value| value.unwrap() as u32);
        assert_eq!(
            [ours.registers, ours.shared_memory, ours.local_memory],
            theirs,
            "{}",
            kernel.name
        );
    }
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn both_linkers_take_nvccs_files_and_report_what_is_missing() {
    let caller = "declare i32 @triple(i32)\ndefine ptx_kernel void @k(ptr %p) { %y = call i32 @triple(i32 14)  store i32 %y, ptr %p  ret void }";
    for linker in ["nvjitlink", "driver"] {
        for (flag, extension) in [
            ("-ptx", "ptx"),
            ("-cubin", "cubin"),
            ("-fatbin", "fatbin"),
            ("-c", "o"),
            ("-lib", "a"),
        ] {
            let library = file(nvcc(&input("library.cu"), &["-rdc=true", flag], extension));
            assert_eq!(
                word(&load(&program(caller).add_library(library).backend(linker)), "k"),
                42,
                "{extension} through {linker}"
            );
        }
        let error = program(caller).backend(linker).compile().unwrap_err().to_string();
        assert!(error.contains("`triple` is not defined, and `k` uses it"), "{error}");
    }
    assert_eq!(word(&load(&program(caller).add_library(file(input("library.cu")))), "k"), 42);
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn a_link_leaves_the_callers_context_current() {
    let context = CudaContext::new_non_primary(0, 0).unwrap();
    program("define ptx_kernel void @contextual() { ret void }")
        .backend("driver")
        .compile()
        .unwrap();
    assert_eq!(gpujit::cudarc::driver::result::ctx::get_current().unwrap(), Some(context.cu_ctx()));
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn numba_style_and_rust_kernels_compute() {
    let rotated = gpu::run(
        &load(&program(file(input("numba_style.ll")))),
        &Launch::linear("", "rotate", 32, vec![Arg::Output(128)]),
    );
    assert_eq!(words(&rotated), (0..32).map(|lane| (lane ^ 1) + 1).collect::<Vec<_>>());

    let numbers: Vec<u64> = (1..=32_u64)
        .map(|index| index.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (index % 40))
        .collect();
    let digest = |index: usize| {
        let mut window = [0, 1, 2].map(|step| numbers[(index + step) % 32]);
        window.sort_unstable();
        (((u128::from(window[2]) << 40) / u128::from(window[0] | 1)) as u64 ^ window[1])
            .to_le_bytes()
    };
    let (kernel, rlibs) = rust_kernel();
    let whole = rlibs.iter().map(file).fold(program(file(kernel)), Program::add_library);
    for backend in BACKENDS {
        let launch = Launch::linear(
            "",
            "digest",
            32,
            vec![Arg::Shape(numbers.clone()), Arg::Output(256), Arg::U64(32)],
        );
        assert_eq!(
            gpu::run(&load(&whole.clone().backend(backend)), &launch),
            (0..32).flat_map(digest).collect::<Vec<_>>(),
            "{backend}"
        );
    }
}
