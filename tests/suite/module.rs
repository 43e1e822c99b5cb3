//! What a module says about itself, and its bytes and files.

use crate::common::*;
use gpujit::{Compression, Format, Module, Packaging};
use gpujit_testkit::inputs::nvcc;
use gpujit_testkit::oracle::on_file;
use gpujit_testkit::tools::{cuda_program, input};

const BUSY: &str = "%pair = type { i8, double }
    @tile = internal addrspace(3) global [100 x i32] undef
    define ptx_kernel void @k(i8 %small, ptr %out, ptr byval(%pair) align 8 %pair, <4 x float> %vector, i16 %index) {
      %stack = alloca [64 x i32]
      %cell = getelementptr i32, ptr %stack, i16 %index
      store volatile i32 1, ptr %cell
      store volatile i8 %small, ptr addrspace(3) @tile
      ret void }";

fn layout(module: &Module) -> Vec<(u32, u32)> {
    module.kernels()[0]
        .parameters
        .iter()
        .map(|parameter| (parameter.offset, parameter.size))
        .collect()
}

#[test]
fn parameters_are_laid_out_alike_in_every_format() {
    for format in [Format::Cubin, Format::Ptx, Format::LtoIr, Format::LlvmIr] {
        let module = compile(&program(BUSY, "sm_90").emit(format));
        assert_eq!(layout(&module), [(0, 1), (8, 8), (16, 16), (32, 16), (48, 2)], "{format}");
        assert_eq!(module.kernels()[0].parameters[3].name.as_deref(), Some("vector"));
    }
    let large = "define ptx_kernel void @k(i32 %x, ptr byval([20000 x i8]) %big) { ret void }";
    assert_eq!(layout(&compile(&program(large, "sm_90"))), [(0, 4), (4, 20000)]);
}

#[test]
fn resources_are_those_that_cuobjdump_reports() {
    for (target, reserved) in [("sm_80", 0), ("sm_90", 1024), ("sm_100", 1024)] {
        for (label, program) in everywhere(&program(BUSY, target)) {
            let module = compile(&program);
            let resources = module.kernels()[0].resources.unwrap();
            let expected = format!(
                "REG:{} STACK:{} SHARED:{} ",
                resources.registers,
                resources.local_memory,
                resources.shared_memory + reserved
            );
            let usage =
                on_file(cuda_program("cuobjdump").arg("-res-usage"), &module.to_bytes().unwrap());
            assert!(
                usage.contains(&expected) && resources.shared_memory > 0 && resources.registers > 0,
                "{label}: {expected} is not in {usage}"
            );
        }
    }
}

#[test]
fn a_fatbin_gives_each_gpu_its_best_image() {
    for (version, engine) in TOOLKITS.iter() {
        let module = compile(
            &program(STORE, "sm_80")
                .targets(["sm_86", "sm_90", "sm_90a", "sm_100f", "compute_80", "SM_80"])
                .engine(engine),
        );
        let listing = on_file(
            cuda_program("cuobjdump").args(["-lelf", "-lptx"]),
            &module.to_bytes().unwrap(),
        );
        assert_eq!(
            (listing.matches("ELF file").count(), listing.matches("PTX file").count()),
            (5, 1),
            "CUDA {version}"
        );
        let compressed = module.with_packaging(Packaging::default().compression(Compression::Zstd));
        for module in [&module, &compressed]
            .map(|module| Module::from_bytes(module.to_bytes().unwrap()).unwrap())
            .iter()
            .chain([&module])
        {
            let best = |device| module.image_for(device).unwrap().target().to_string();
            assert_eq!(
                ["sm_80", "sm_89", "sm_90", "sm_90a", "sm_103a", "sm_120", "compute_90"].map(best),
                ["sm_80", "sm_86", "sm_90", "sm_90a", "sm_100f", "compute_80", "compute_80"]
            );
            refusal(
                module.image_for("sm_75"),
                &["no image runs on sm_75", "sm_80 needs a newer GPU"],
            );
            assert!(module.images().iter().all(|image| image.kernels().len() == 1));
        }
    }
}

#[test]
fn a_lone_image_knows_its_target() {
    for ((version, engine), target) in TOOLKITS.iter().flat_map(|toolkit| {
        ["sm_80", "sm_90", "sm_90a", "sm_100a", "compute_90a"].map(|target| (toolkit, target))
    }) {
        let module = Module::from_bytes(bytes(&program(STORE, target).engine(engine))).unwrap();
        assert_eq!(module.images()[0].target().to_string(), target, "CUDA {version}");
    }
    let lto = Module::from_bytes(bytes(&program(STORE, "sm_86").emit(Format::LtoIr))).unwrap();
    assert_eq!(lto.images()[0].target().to_string(), "sm_86");
}

#[test]
fn nvccs_files_open() {
    for (flags, extension) in [
        (&["-fatbin", "-compress-mode=speed"][..], "fatbin"),
        (&["-c"], "o"),
        (&["-rdc=true", "-lib"], "a"),
    ] {
        let module = Module::open(nvcc(&input("library.cu"), flags, extension)).unwrap();
        let formats: Vec<Format> = module.images().iter().map(|image| image.format()).collect();
        assert!(formats.contains(&Format::Ptx) && formats.contains(&Format::Cubin), "{extension}");
        assert!(module.images().iter().all(|image| image.kernels()[0].name == "library_kernel"));
    }
}

#[test]
fn the_extension_chooses_the_container() {
    let (folder, module) = (tempfile::tempdir().unwrap(), compile(&program(STORE, "sm_90")));
    let path = |name| folder.path().join(name);
    for (name, container) in
        [("k.cubin", None), ("k.bin", None), ("k.fatbin", Some(Format::Fatbin))]
    {
        module.save(path(name)).unwrap();
        let opened = Module::open(path(name)).unwrap();
        assert_eq!(
            (opened.container(), &opened.images()[0].bytes()[..module.images()[0].bytes().len()]),
            (container, module.images()[0].bytes())
        );
    }
    std::fs::write(path("k.ptx"), "precious").unwrap();
    refusal(module.save(path("k.ptx")), &["would be one PTX", "cubin for sm_90"]);
    refusal(module.save(path("k.hipfb")), &["NVIDIA code cannot go into"]);
    refusal(module.save(path("missing/k.cubin")), &["missing"]);
    assert_eq!(std::fs::read_to_string(path("k.ptx")).unwrap(), "precious");
    assert_eq!(std::fs::read_dir(&folder).unwrap().count(), 4);
}

#[test]
fn an_unknown_kernel_gets_the_nearest_names() {
    refusal(
        compile(&program(STORE.replace("@k", "@saxpy"), "sm_90")).kernel("saxpi"),
        &["the nearest are \"saxpy\""],
    );
}
