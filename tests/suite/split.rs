//! Splitting changes nothing but the time.

use crate::common::*;
use gpujit::{DebugInfo, Linker, Tool};
use gpujit_testkit::candle::Flavor;
use gpujit_testkit::inputs::{cuda_ir, hip_ir};
use gpujit_testkit::oracle::{cubin_kernels, on_file, readelf, sass_by_kernel};
use gpujit_testkit::tools::cuda_program;
use std::collections::{BTreeMap, BTreeSet};

#[test]
fn the_output_is_the_same_on_any_number_of_threads() {
    let programs = [
        program(file(cuda_ir("sharing", Flavor::FrontEnd)), "sm_90"),
        program(file(cuda_ir("sharing", Flavor::FrontEnd)), "sm_90").backend("llvm"),
        program(file(hip_ir("kernels", "gfx90a")), "gfx90a"),
        program(STORE.to_owned() + &STORE.replace("@k", "@j"), "sm_90").lto(true),
    ];
    for (version, program) in ["12.9", "13.0"]
        .into_iter()
        .flat_map(|version| programs.iter().map(move |program| (version, program)))
    {
        let on = |threads| {
            bytes(
                &program.clone().engine(
                    &builder()
                        .cuda_root(gpujit_testkit::tools::cuda(version))
                        .cache(false)
                        .threads(threads)
                        .build(),
                ),
            )
        };
        let (one, two, many) = (on(1), on(2), on(7));
        assert!(one == two && two == many, "CUDA {version}: {program:?}");
    }
}

#[test]
fn what_must_exist_once_does() {
    for (label, program) in
        everywhere(&program(file(cuda_ir("sharing", Flavor::FrontEnd)), "sm_90"))
    {
        let (cubin, stages) = stages_run(|| bytes(&program));
        assert!(count(&stages, "compile") > 3, "{label} did not split: {stages:?}");
        assert_eq!(cubin_kernels(&cubin).len(), 14, "{label}");
        let symbols = readelf("--syms", &cubin);
        for name in ["counter", "offset", "host_only", "_ZL12hidden_total", "chosen", "_Z6thricei"]
        {
            assert_eq!(
                symbols.lines().filter(|line| line.ends_with(&format!(" {name}"))).count(),
                1,
                "{label}: {name}\n{symbols}"
            );
        }
    }
}

#[test]
fn every_piece_keeps_its_lines() {
    for backend in BACKENDS {
        let cubin = bytes(
            &program(file(cuda_ir("tunable", Flavor::LineTables)), "sm_90")
                .backend(backend)
                .debug_info(DebugInfo::Lines),
        );
        let listing = on_file(cuda_program("nvdisasm").args(["-g", "-c"]), &cubin);
        let source = std::fs::read_to_string(gpujit_testkit::tools::input("tunable.cu")).unwrap();
        for (number, _) in (1..).zip(source.lines()).filter(|(_, line)| line.contains("out[")) {
            assert!(
                listing.contains(&format!("tunable.cu\", line {number}\n")),
                "{backend} lost line {number}"
            );
        }
    }
}

#[test]
fn a_large_constant_is_not_copied_into_every_piece() {
    let ir = format!("@table = internal addrspace(4) constant [40000 x i8] c\"{}\"\n", "x".repeat(40000))
        + &many_kernels(24, None).replace("%x0 = load i32, ptr %p", "%i = load i64, ptr %p\n%at = getelementptr i8, ptr addrspace(4) @table, i64 %i\n%x0 = load i32, ptr addrspace(4) %at");
    let (module, stages) = stages_run(|| compile(&program(ir, "sm_90")));
    assert!(count(&stages, "compile") > 3 && module.kernels().len() == 24);
}

#[test]
fn constant_variables_are_read_where_they_are() {
    let reader = "@offset = external addrspace(4) global i32\ndefine ptx_kernel void @z_count(ptr %p) { %x = load i32, ptr addrspace(4) @offset  store i32 %x, ptr %p  ret void }";
    let owner = "@first = addrspace(4) global i32 1\n@offset = addrspace(4) global i32 5\n";
    for (version, engine) in TOOLKITS.iter() {
        let part = |ir| compile(&program(ir, "sm_90").engine(engine).relocatable());
        let linked =
            Linker::new().engine(engine).add(part(reader)).add(part(owner)).link().unwrap();
        let split =
            compile(&program(file(cuda_ir("sharing", Flavor::FrontEnd)), "sm_90").engine(engine));
        for cubin in [linked, split].map(|module| module.to_bytes().unwrap()) {
            let symbols = readelf("--syms", &cubin);
            let row = symbols.lines().find(|line| line.ends_with(" offset")).unwrap();
            let address = u64::from_str_radix(row.split_whitespace().nth(1).unwrap(), 16).unwrap();
            let code = sass_by_kernel(&cubin)["z_count"].join("\n").replace("[RZ]", "[0x0]");
            assert!(
                code.contains(&format!("c[0x3][{address:#x}]")),
                "CUDA {version}: not at {address:#x}:\n{code}"
            );
        }
    }
}

/// `reduce` has static shared memory and divisions, and `sort` has dynamic shared memory.
#[test]
fn each_kernel_has_the_code_that_the_vendor_gives_its_piece() {
    let on = |version| builder().cuda_root(gpujit_testkit::tools::cuda(version)).cache(false);
    let toolkits = [
        ("12.9", on("12.9")),
        ("13.0", on("13.0")),
        ("13.0 without ptxas", on("13.0").tool(Tool::Ptxas, "absent")),
    ];
    for (name, (version, settings)) in ["reduce", "sort"]
        .into_iter()
        .flat_map(|name| toolkits.iter().map(move |toolkit| (name, toolkit)))
    {
        let engine = &settings.clone().build();
        let temps = tempfile::tempdir().unwrap();
        let keeping = settings.clone().save_temps(temps.path()).build();
        let ours = sass_by_kernel(&bytes(
            &program(file(cuda_ir(name, Flavor::FrontEnd)), "sm_90").engine(&keeping),
        ));
        let mut expected = BTreeMap::new();
        for path in std::fs::read_dir(&temps).unwrap().map(|item| item.unwrap().path()) {
            if path.extension().is_some_and(|extension| extension == "ptx") {
                // One PTX file goes through ptxas or nvJitLink in one step.
                expected
                    .extend(sass_by_kernel(&bytes(&program(file(path), "sm_90").engine(engine))));
            }
        }
        assert!(ours.len() >= 14);
        // nvJitLink's registers vary with a link's other inputs. Its `UMOV`s hold the addresses.
        let essence = |code: &[String]| -> Vec<String> {
            let addresses = code
                .iter()
                .filter(|line| line.starts_with("UMOV"))
                .filter_map(|line| Some(line.split_once(", 0x")?.1.to_owned()));
            if version.ends_with("ptxas") {
                BTreeSet::from_iter(addresses).into_iter().collect()
            } else {
                code.to_vec()
            }
        };
        ours.iter().for_each(|(kernel, code)| {
            assert_eq!(essence(code), essence(&expected[kernel]), "{kernel} on CUDA {version}")
        });
    }
}

#[test]
fn a_loop_that_will_be_unrolled_weighs_as_its_copies() {
    let pieces = |hint: &str| {
        let kernel = |number| {
            format!(
                "define ptx_kernel void @k{number}(ptr %p) {{
                 entry: br label %loop
                 loop: %i = phi i64 [0, %entry], [%next, %loop]
                   %at = getelementptr i64, ptr %p, i64 %i
                   %old = load i64, ptr %at
                   %new = udiv i64 {number}, %old
                   store i64 %new, ptr %at
                   %next = add i64 %i, 2
                   %more = icmp ult i64 %next, 16
                   br i1 %more, label %loop, label %end, !llvm.loop !0
                 end: ret void }}\n"
            )
        };
        let ir = (2..6).map(kernel).collect::<String>() + "!0 = distinct !{!0, !1}\n!1 = " + hint;
        count(&stages_run(|| compile(&program(ir, "sm_90"))).1, "compile")
    };
    assert_eq!(pieces("!{!\"llvm.loop.mustprogress\"}"), 1);
    assert_eq!(pieces("!{!\"llvm.loop.unroll.count\", i32 1}"), 1);
    assert_eq!(pieces("!{!\"llvm.loop.unroll.count\", i32 8}"), 4);
    assert_eq!(pieces("!{!\"llvm.loop.unroll.enable\"}"), 4);
}

/// Before Hopper, a `double` that fits no instruction goes into a constant bank of the kernel's.
#[test]
fn literals_are_not_taken_for_constant_variables() {
    let ir = "define ptx_kernel void @k(ptr %p) {
        %x = load double, ptr %p  %y = fmul double %x, 0x3FF123456789ABCD  store double %y, ptr %p  ret void }";
    let (_, without_ptxas) = &TOOLKITS[2];
    let part = compile(&program(ir, "sm_80").engine(without_ptxas).relocatable());
    let cubin = Linker::new().engine(without_ptxas).add(part).link().unwrap().to_bytes().unwrap();
    assert!(sass_by_kernel(&cubin)["k"].concat().contains("c[0x2][0x0]"));
    assert!(readelf("--hex-dump=.nv.constant2.k", &cubin).contains("cdab8967 4523f13f"));
}
