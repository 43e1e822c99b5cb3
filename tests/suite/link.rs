//! Linking for NVIDIA.

use crate::common::*;
use gpujit::{Format, Linker, Module, Source};
use gpujit_testkit::inputs::nvcc;
use gpujit_testkit::oracle::{cubin_kernels, sass};
use gpujit_testkit::tools::input;

const CALLER: &str = "declare i32 @triple(i32)\ndefine ptx_kernel void @\"call.er\"(ptr %p, i32 %x) { %y = call i32 @triple(i32 %x)  store i32 %y, ptr %p  ret void }";

fn library(flags: &[&str], extension: &str) -> Source {
    file(nvcc(&input("library.cu"), flags, extension))
}

fn linker() -> Linker {
    Linker::new().engine(engine())
}

#[test]
fn machine_code_calls_into_lto_ir_where_the_linker_allows() {
    let part = compile(&program(CALLER, "sm_90").relocatable());
    let linker = linker().add(part).add(library(&["-ltoir", "-dlto"], "ltoir"));
    refusal(linker.link(), &["triple", "link-time optimization too"]);
    assert!(linker.engine(&TOOLKITS[2].1).link().unwrap().kernel("call.er").is_ok());
}

#[test]
fn every_kind_of_nvccs_output_links() {
    let kinds: [(&[&str], &str, Format); 6] = [
        (&["-rdc=true", "-ptx"], "ptx", Format::Ptx),
        (&["-rdc=true", "-cubin"], "cubin", Format::Cubin),
        (&["-rdc=true", "-fatbin"], "fatbin", Format::Fatbin),
        (&["-rdc=true", "-c"], "o", Format::HostObject),
        (&["-rdc=true", "-lib"], "a", Format::Archive),
        (&["-ltoir", "-dlto"], "ltoir", Format::LtoIr),
    ];
    for (flags, extension, format) in kinds {
        let library = library(flags, extension);
        assert_eq!(library.format(), Some(format));
        let part = compile(&program(CALLER, "sm_90").relocatable().lto(format == Format::LtoIr));
        let module = linker()
            .add(&part)
            .add(library)
            .link()
            .unwrap_or_else(|error| panic!("{format}: {error}"));
        assert_eq!(module.images()[0].target().to_string(), "sm_90");
        assert!(
            cubin_kernels(&module.to_bytes().unwrap())
                .contains(&module.kernel("call.er").unwrap().symbol),
            "{format}"
        );
    }
}

#[test]
fn link_time_optimization_inlines_from_an_archive() {
    let calls =
        |module: Module| sass(&module.to_bytes().unwrap()).iter().any(|line| line.contains("CALL"));
    let archive = library(&["-dlto", "-rdc=true", "-lib"], "a");
    let part = compile(&program(CALLER, "sm_90").relocatable().lto(true));
    assert_eq!(part.images()[0].format(), Format::LtoIr);
    assert!(!calls(linker().add(&part).add(archive).link().unwrap()));
    // An archive without LTO-IR links all the same.
    let plain = compile(&program(CALLER, "sm_90").relocatable());
    assert!(calls(
        linker().add(plain).add(library(&["-rdc=true", "-lib"], "a")).lto(true).link().unwrap()
    ));
}

#[test]
fn parts_link_on_every_toolkit() {
    for (version, engine) in TOOLKITS.iter() {
        let part =
            |ir: &str| compile(&program(ir, "sm_80").target("sm_90").engine(engine).relocatable());
        let module = Linker::new()
            .engine(engine)
            .add(part(CALLER))
            .add(part("define i32 @triple(i32 %x) { ret i32 %x }"))
            .link()
            .unwrap();
        assert!(
            module.images().len() == 2
                && module
                    .images()
                    .iter()
                    .all(|image| image.format() == Format::Cubin && image.kernels().len() == 1),
            "CUDA {version}"
        );
    }
}

#[test]
fn a_split_module_calls_a_library_that_calls_it_back() {
    let library = "declare i32 @callback()\n@state = external addrspace(1) global i32
        define i32 @triple(i32 %x) { %y = call i32 @callback()  store i32 %y, ptr addrspace(1) @state  ret i32 %y }";
    let ir = format!(
        "{CALLER}\n@state = addrspace(1) global i32 0\ndefine i32 @callback() {{ ret i32 1 }}\n{}",
        many_kernels(12, None)
    );
    let part = Source::new("library.cubin", bytes(&program(library, "sm_90").relocatable()));
    assert_eq!(compile(&program(ir, "sm_90").add_library(part)).kernels().len(), 13);
}

#[test]
fn a_part_keeps_the_functions_that_no_kernel_calls_or_is_refused() {
    let triple =
        Source::cuda("triple.cu", "extern \"C\" __device__ int triple(int x) { return 3 * x; }");
    let mixed = program(STORE, "sm_90").add_module(triple).relocatable();
    let optimized = program("define i32 @triple(i32 %x) { ret i32 %x }", "sm_90")
        .add_module(STORE)
        .relocatable()
        .lto(true);
    let newest = &TOOLKITS[2].1;
    for (part, engine) in
        [(mixed.clone(), engine()), (optimized.clone().emit(Format::Cubin), newest)]
    {
        let part = compile(&part.engine(engine));
        let whole = program(CALLER, "sm_90").engine(engine).add_library(part.to_bytes().unwrap());
        assert_eq!(names(&compile(&whole)), ["call.er", "k"]);
    }
    refusal(mixed.emit(Format::Ptx).compile(), &["cannot be joined as PTX"]);
    for (format, engine) in [(Format::Cubin, engine()), (Format::Ptx, newest)] {
        let refused = optimized.clone().engine(engine).emit(format).compile();
        refusal(refused, &["would drop the functions", "emit LTO-IR"]);
    }
}

#[test]
fn optimized_code_calls_machine_code_and_names_what_is_missing() {
    let optimized = program(CALLER, "sm_90").lto(true);
    let whole = optimized.clone().add_library(library(&["-rdc=true", "-cubin"], "cubin"));
    assert!(compile(&whole).kernel("call.er").is_ok());
    for format in [Format::Cubin, Format::Ptx] {
        let refused = optimized.clone().emit(format).compile();
        refusal(refused, &["`triple` is not defined, and `call.er` uses it"]);
    }
}

#[test]
fn linked_code_is_not_a_part() {
    let linked = compile(&program(STORE, "sm_90"));
    refusal(linker().add(&linked).link(), &["already linked"]);
    for (flags, extension) in
        [("-cubin", "cubin"), ("-fatbin", "fatbin"), ("-c", "o"), ("-lib", "a")]
    {
        refusal(
            program(CALLER, "sm_90").add_library(library(&[flags], extension)).compile(),
            &["already linked", "-rdc=true"],
        );
    }
}

#[test]
fn a_part_for_another_gpu_is_refused_with_the_reason() {
    let part = compile(&program(STORE, "sm_90").relocatable());
    refusal(linker().add(&part).target("sm_80").link(), &["sm_90 needs a newer GPU"]);
    refusal(
        linker().add(part.to_bytes().unwrap()).target("sm_100").link(),
        &["runs only on compute capability 9.x"],
    );
}

#[test]
fn undefined_symbols_are_named_in_ptx_output_too() {
    refusal(
        program(CALLER, "sm_90").emit(Format::Ptx).compile(),
        &["`triple` is not defined, and `call.er` uses it"],
    );
    assert!(ptx(&program(CALLER, "sm_90").relocatable()).contains(".extern .func"));
}

#[test]
fn the_info_log_is_returned() {
    let module = compile(&program(STORE, "sm_90").flag("nvjitlink", "-verbose"));
    assert!(
        module.log().contains("Used") && module.log().contains("registers"),
        "{}",
        module.log()
    );
}

#[test]
fn the_drivers_linker_says_what_it_lacks() {
    let driver = program(STORE, "sm_90").backend("driver");
    refusal(
        driver.clone().add_module(library(&["-ltoir", "-dlto"], "ltoir")).compile(),
        &["`driver` cannot link", "link-time optimization"],
    );
    match engine().devices(gpujit::Vendor::Nvidia) {
        Ok(_) => assert_eq!(names(&compile(&driver)), ["k"]),
        Err(_) => assert!(matches!(
            refusal(driver.compile(), &["NVIDIA driver"]),
            gpujit::Error::Device(_)
        )),
    }
}
