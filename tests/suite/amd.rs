//! IR to AMD code objects.

use crate::common::*;
use gpujit::{Format, Linker, Module, Program, Source, Target};
use gpujit_testkit::inputs::{hip_clang, hip_ir};
use gpujit_testkit::oracle::{amd_instructions, on_file, readelf};
use gpujit_testkit::tools::{self, generated, input, installed, llvm_program, run, run_text};
use std::collections::BTreeMap;
use std::process::Command;

const TARGETS: [&str; 12] = [
    "gfx803",
    "gfx900",
    "gfx906",
    "gfx908",
    "gfx90a",
    "gfx942",
    "gfx1030",
    "gfx1100",
    "gfx1101",
    "gfx1102",
    "gfx1201",
    "gfx11-generic",
];
const CALLER: &str = "declare i32 @helper()\ndefine amdgpu_kernel void @k(ptr addrspace(1) %p) { %x = call i32 @helper()  store i32 %x, ptr addrspace(1) %p  ret void }";
const HELPER: &str = "target triple = \"amdgcn-amd-amdhsa\"\ndefine i32 @helper() { ret i32 7 }";

/// The kernels that ROCm's own reader finds.
fn comgr_kernels(code_object: &[u8]) -> Vec<String> {
    let reader = generated("inputs/comgr_kernels", |output| {
        let rocm = installed("rocm").display().to_string();
        let flags = [
            format!("-I{rocm}/include"),
            format!("-L{rocm}/lib"),
            format!("-Wl,-rpath,{rocm}/lib"),
            "-lamd_comgr".to_owned(),
        ];
        run(Command::new("cc").arg(input("comgr_kernels.c")).args(flags).arg("-o").arg(output));
    });
    let mut names: Vec<String> =
        on_file(&mut Command::new(reader), code_object).lines().map(str::to_owned).collect();
    names.sort();
    names
}

fn object(ir: &str, flags: &[&str]) -> Source {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, ir).unwrap();
    let llc = [
        "-mtriple=amdgcn-amd-amdhsa",
        "-mcpu=gfx90a",
        "--amdhsa-code-object-version=5",
        "-filetype=obj",
        "-o=-",
    ];
    Source::new("llc.o", run(llvm_program("llc").args(llc).args(flags).arg(file.path())))
}

#[test]
fn one_module_serves_many_targets() {
    let module = compile(&case("amd_code_object_version.ll", "GFX90A").targets(TARGETS));
    assert_eq!(module.images().len(), TARGETS.len());
    for target in TARGETS {
        let image = module.image_for(target).unwrap();
        assert_eq!(image.target().to_string(), target);
        assert!(
            readelf("--file-header", image.bytes()).contains(&format!(", {target}")),
            "{target}"
        );
        assert_eq!(Module::from_bytes(image.bytes()).unwrap().images()[0].target(), image.target());
    }
}

#[test]
fn every_processor_of_llvm_is_known() {
    let help = llvm_program("llc").args(["-march=amdgcn", "-mcpu=help"]).output().unwrap().stderr;
    let help = String::from_utf8(help).unwrap();
    let processors: Vec<&str> = help
        .lines()
        .filter(|line| line.contains("Select the gfx"))
        .filter_map(|line| line.split_whitespace().next())
        .collect();
    assert!(processors.len() > 40);
    for processor in processors {
        // Only the oldest have no flat addressing, which the HSA runtime needs.
        if !processor.starts_with("gfx6") {
            let code = bytes(&program(AMD_STORE, processor));
            assert_eq!(
                Module::from_bytes(code).unwrap().images()[0].target().to_string(),
                processor
            );
        }
        for feature in ["xnack+", "sramecc-"] {
            let id = format!("{processor}:{feature}");
            let clang = llvm_program("clang")
                .args(["-target", "amdgcn-amd-amdhsa", "-nogpulib", "-###", "-c", "-x", "c", "-"])
                .arg(format!("-mcpu={id}"))
                .output()
                .unwrap();
            assert_eq!(
                id.parse::<Target>().is_ok(),
                !String::from_utf8_lossy(&clang.stderr).contains("invalid target ID"),
                "{id}"
            );
        }
    }
    refusal(program(AMD_STORE, "gfx1999").compile(), &["LLVM does not know the target gfx1999"]);
}

#[test]
fn images_are_chosen_by_amds_rules() {
    let module = compile(&program(AMD_STORE, "gfx90a").targets([
        "gfx90a:xnack+",
        "gfx908:xnack-:sramecc+",
        "gfx11-generic",
        "gfx1101",
        "gfx9-generic:xnack-",
    ]));
    let best = |device| module.image_for(device).unwrap().target().to_string();
    assert_eq!(best("gfx90a:sramecc+:xnack+"), "gfx90a:xnack+");
    assert_eq!(best("gfx90a:sramecc+:xnack-"), "gfx90a");
    assert_eq!(best("gfx908:sramecc+:xnack-"), "gfx908:sramecc+:xnack-");
    assert_eq!([best("gfx1101"), best("gfx1151")], ["gfx1101", "gfx11-generic"]);
    assert_eq!(best("gfx906:sramecc+:xnack-"), "gfx9-generic:xnack-");
    refusal(
        module.image_for("gfx908:sramecc-:xnack-"),
        &["gfx908:sramecc+:xnack- needs sramecc on", "gfx90a is for another processor"],
    );
    assert!(
        readelf("--file-header", module.image_for("gfx908:sramecc+:xnack-").unwrap().bytes())
            .contains("xnack-, sramecc+")
    );
    refusal("gfx1100:xnack+".parse::<Target>(), &["gfx1100 has no feature `xnack`"]);
    refusal("gfx90a:xnack+:xnack-".parse::<Target>(), &["twice"]);
}

#[test]
fn each_target_may_have_its_own_ir() {
    let own = |name: &str| AMD_STORE.replace("@k", name);
    let module = compile(
        &Program::new()
            .engine(engine())
            .add_module_for("gfx90a", own("@wide"))
            .add_module_for("gfx1100", own("@narrow"))
            .add_module(AMD_STORE),
    );
    let kernels = |target| {
        module
            .image_for(target)
            .unwrap()
            .kernels()
            .iter()
            .map(|kernel| kernel.name.clone())
            .collect::<Vec<_>>()
    };
    assert_eq!([kernels("gfx90a"), kernels("gfx1100")], [["k", "wide"], ["k", "narrow"]]);
}

#[test]
fn ir_is_retargeted_only_where_that_is_sound() {
    let made_for_gfx90a = |body: &str| {
        let ir = AMD_STORE.replace(") {", &format!(") \"target-cpu\"=\"gfx90a\" \"target-features\"=\"+wavefrontsize64,+no-such-feature\" {{\n{body}"));
        format!("declare i64 @llvm.amdgcn.ballot.i64(i1)\n{ir}")
    };
    let (ballot, asm) = (
        made_for_gfx90a("%b = call i64 @llvm.amdgcn.ballot.i64(i1 true)"),
        made_for_gfx90a("call void asm sideeffect \"s_nop 1\", \"\"()"),
    );
    assert!(
        readelf("--notes", &bytes(&program(made_for_gfx90a(""), "gfx1100")))
            .contains(".wavefront_size: 32")
    );
    compile(&program(&ballot, "gfx942"));
    compile(&program(&asm, "gfx90a:xnack+"));
    refusal(
        program(&ballot, "gfx1100").compile(),
        &["made for gfx90a with waves of 64", "llvm.amdgcn.ballot", "gfx1100"],
    );
    refusal(program(&asm, "gfx942").compile(), &["inline assembly"]);
}

/// Each kernel's instructions, by its name.
fn listings(code_object: &[u8]) -> BTreeMap<String, Vec<String>> {
    let text = on_file(
        llvm_program("llvm-objdump").args(["-d", "--no-show-raw-insn", "--no-leading-addr"]),
        code_object,
    );
    let function = |part: &str| {
        let (name, body) = part.split_once(">:\n")?;
        let lines =
            body.lines().filter_map(|line| Some(line.split_once("//")?.0.trim().to_owned()));
        Some((
            name.to_owned(),
            lines
                .filter(|line| {
                    line != "s_nop 0"
                        && line != "s_code_end"
                        && !line.contains("v_cndmask_b32_e32 v0, s0, v0, vcc")
                })
                .collect(),
        ))
    };
    text.split("\n<").skip(1).filter_map(function).collect()
}

#[test]
fn kernels_disassemble_as_clangs_do() {
    for target in ["gfx90a", "gfx1100"] {
        let mut clang = llvm_program("clang");
        clang
            .args([
                "-target",
                "amdgcn-amd-amdhsa",
                "-O3",
                "-nogpulib",
                "-mcode-object-version=5",
                "-o",
                "-",
            ])
            .arg(format!("-mcpu={target}"));
        let wave = if target == "gfx90a" { "on" } else { "off" };
        let controls = [
            "daz_opt_off",
            "finite_only_off",
            "unsafe_math_off",
            "correctly_rounded_sqrt_on",
            "abi_version_500",
            &format!("wavefrontsize64_{wave}"),
            &format!("isa_version_{}", &target[3..]),
        ]
        .map(|name| format!("oclc_{name}"));
        for library in ["ocml".to_owned()].iter().chain(&controls) {
            clang
                .args(["-Xclang", "-mlink-builtin-bitcode", "-Xclang"])
                .arg(installed(&format!("rocm/lib/amdgcn/bitcode/{library}.bc")));
        }
        let ir = hip_ir("kernels", target);
        let (ours, theirs) =
            (listings(&bytes(&program(file(&ir), target))), listings(&run(clang.arg(&ir))));
        assert_eq!(ours.len(), 36);
        for (name, instructions) in theirs {
            assert_eq!(ours[&name], instructions, "{name} for {target}");
        }
    }
}

#[test]
fn comgr_reads_every_kernel_of_a_split_module() {
    let shared = "@total = addrspace(1) global i32 0\n".to_owned()
        + &many_kernels(20, None)
            .replace("ptx_kernel", "amdgpu_kernel")
            .replace("ret void", "store i32 %x1, ptr addrspace(1) @total\nret void");
    for source in [file(hip_ir("kernels", "gfx90a")), shared.into()] {
        let (module, stages) = stages_run(|| compile(&program(source, "gfx90a")));
        assert!(count(&stages, "compile") > 3);
        assert_eq!(comgr_kernels(&module.to_bytes().unwrap()), names(&module));
    }
}

#[test]
fn comgr_reads_every_kernel_when_several_print() {
    let hip: String = (0..12)
        .map(|index| {
            format!(
                "extern \"C\" __global__ void k{index}(int x) {{ printf(\"{index} %d\\n\", x); }}\n"
            )
        })
        .collect();
    let (module, stages) =
        stages_run(|| compile(&program(Source::hip("print.hip", hip), "gfx90a").backend("llvm")));
    assert!(count(&stages, "compile") > 3);
    assert_eq!(
        (comgr_kernels(&module.to_bytes().unwrap()).len(), module.kernels().len()),
        (12, 12)
    );

    // OpenCL's `printf` keeps its formats in the metadata.
    let opencl = "@format = private addrspace(4) constant [4 x i8] c\"%d\\0A\\00\"\ndeclare i32 @printf(ptr addrspace(4), ...)\n".to_owned()
        + &many_kernels(20, None).replace("ptx_kernel", "amdgpu_kernel").replace("ret void", "call i32 (ptr addrspace(4), ...) @printf(ptr addrspace(4) @format, i32 %x9)\nret void");
    let module = compile(&program(opencl, "gfx90a"));
    assert!(readelf("--notes", &module.to_bytes().unwrap()).contains("amdhsa.printf"));
    assert_eq!(comgr_kernels(&module.to_bytes().unwrap()).len(), 20);
}

#[test]
fn metadata_is_that_of_the_notes() {
    let module =
        compile(&program(file(hip_ir("kernels", "gfx1100")), "gfx1100").kernel("product_f64"));
    let (kernel, notes) = (&module.kernels()[0], readelf("--notes", &module.to_bytes().unwrap()));
    let resources = kernel.resources.unwrap();
    assert_eq!((resources.shared_memory, resources.local_memory), (2 * 16 * 16 * 8, 0));
    assert!(
        notes.contains(&format!(".vgpr_count:     {}\n", resources.registers))
            && notes.contains(&format!(".sgpr_count:     {}\n", resources.scalar_registers))
    );
    assert_eq!(
        kernel
            .parameters
            .iter()
            .map(|parameter| (parameter.offset, parameter.size))
            .collect::<Vec<_>>(),
        [(0, 8), (8, 8), (16, 8), (24, 4)]
    );
}

#[test]
fn parts_are_bitcode_and_are_linked_before_code_generation() {
    let part = |ir| compile(&program(ir, "gfx90a").target("gfx1100").relocatable());
    assert_eq!(part(HELPER).images()[0].format(), Format::LlvmIr);
    // One goes through a bundle, as it would through a file.
    let module = Linker::new()
        .engine(engine())
        .add(part(CALLER))
        .add(part(HELPER).to_bytes().unwrap())
        .link()
        .unwrap();
    assert_eq!(module.images().len(), 2);
    assert!(module.images().iter().all(|image| {
        !amd_instructions(image.bytes()).iter().any(|line| line.starts_with("s_swappc"))
    }));
}

#[test]
fn objects_link_unless_the_result_would_be_wrong() {
    let link = |parts: [Source; 2]| {
        parts.into_iter().fold(Linker::new().engine(engine()), Linker::add).link()
    };
    let other = AMD_STORE.replace("@k", "@other");
    let module = link([object(AMD_STORE, &[]), object(&other, &[])]).unwrap();
    assert_eq!(comgr_kernels(&module.to_bytes().unwrap()), ["k", "other"]);
    refusal(
        link([object(CALLER, &[]), object(HELPER, &[])]),
        &["calls `helper`", "register count"],
    );
    refusal(link([CALLER.into(), object(HELPER, &[])]), &["calls `helper`"]);
    refusal(
        link([object(AMD_STORE, &[]), object(&other, &["--amdhsa-code-object-version=6"])]),
        &["code object version"],
    );
    refusal(
        link([object(AMD_STORE, &[]), object(&other, &["-mcpu=gfx908"])]),
        &["is for gfx908, not for gfx90a"],
    );
    refusal(link([object(&other, &[]), module.to_bytes().unwrap().into()]), &["already linked"]);
    let printing = |ir: &str| {
        object(&format!("{ir}!llvm.printf.fmts = !{{!0}}\n!0 = !{{!\"1:0:hello\"}}"), &[])
    };
    refusal(link([printing(AMD_STORE), printing(&other)]), &["`printf` formats"]);
}

#[test]
fn the_host_object_links_into_a_hip_program() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name| folder.path().join(name);
    let module = compile(&program(AMD_STORE, "gfx90a").target("gfx1100"));
    module.save(path("device.o")).unwrap();
    run(hip_clang()
        .args(["--cuda-host-only", "-fPIC", "-c"])
        .arg(tools::project().join("examples/hip_executable/host.hip"))
        .arg("-o")
        .arg(path("host.o")));
    let linked = Command::new("c++")
        .args([path("host.o"), path("device.o")])
        .args(["-lamdhip64", "-Wl,--fatal-warnings", "-o"])
        .arg(path("program"))
        .output()
        .unwrap();
    assert!(linked.status.success(), "{}", String::from_utf8_lossy(&linked.stderr));

    assert_eq!(
        Module::open(path("program")).unwrap().images(),
        Module::from_bytes(module.to_bytes().unwrap()).unwrap().images()
    );
    let symbols = run_text(llvm_program("llvm-nm").arg(path("program")));
    assert!(symbols.lines().any(|line| line.ends_with("000 R __hip_fatbin")), "{symbols}");
}

#[test]
#[cfg(feature = "hip")]
fn the_hip_runtime_reports_that_there_is_no_gpu() {
    let module = compile(&program(AMD_STORE, "gfx90a"));
    match engine().devices(gpujit::Vendor::Amd) {
        Ok(devices) => assert!(
            compile(&program(AMD_STORE, &devices[0].to_string()))
                .load_hip()
                .unwrap()
                .function("k")
                .is_ok()
        ),
        Err(_) => assert!(matches!(
            refusal(module.load_hip(), &["finds no AMD GPU"]),
            gpujit::Error::Device(_)
        )),
    }
}
