//! `compile`, `link`, `verify`, `inspect`, `extract`, `doctor` and `completions`.

use crate::common::*;
use gpujit::{Format, Source};
use gpujit_testkit::inputs::nvcc;
use gpujit_testkit::oracle::{cubin_kernels, sass};
use gpujit_testkit::samples::{AMD_STORE, STORE, many_kernels};
use gpujit_testkit::tools::{case, input, run};
use std::fs::File;

const SCALE: &str = "define ptx_kernel void @scale(ptr %p, i32 %n) {\n  %m = mul i32 %n, 3\n  store i32 %m, ptr %p\n  ret void\n}\n";

#[test]
fn the_extension_decides_the_format() {
    let sandbox = Sandbox::with("nv.ll", STORE);
    sandbox.write("amd.ll", AMD_STORE);
    for (arguments, output, format) in [
        ("nv.ll -t sm_90", "k.ptx", Format::Ptx),
        ("nv.ll -t sm_90", "k.cubin", Format::Cubin),
        ("nv.ll -t sm_80 -t sm_90,compute_90", "k.fatbin", Format::Fatbin),
        ("nv.ll -t sm_90", "k.ltoir", Format::LtoIr),
        ("nv.ll -t sm_90", "k.ll", Format::LlvmIr),
        ("nv.ll -t sm_90 --emit cubin", "k.bin", Format::Cubin),
        ("amd.ll -t gfx90a", "k.hsaco", Format::Hsaco),
        ("amd.ll -t gfx90a:xnack-,gfx1100 --compress", "k.hipfb", Format::Bundle),
        ("amd.ll -t gfx90a", "k.o", Format::HostObject),
    ] {
        let log = sandbox.expect(&format!("compile {arguments} -o {output}"), 0, &[]);
        assert_eq!(log, "");
        assert_eq!(Source::new(output, sandbox.read(output)).format(), Some(format), "{output}");
    }
}

#[test]
fn text_comes_from_standard_input_and_goes_to_standard_output() {
    let sandbox = Sandbox::with("k.ll", STORE);
    let piped =
        run(sandbox.command("compile - -t 9.0").stdin(File::open(sandbox.path("k.ll")).unwrap()));
    assert!(String::from_utf8(piped).unwrap().contains(".target sm_90"));
    assert!(sandbox.run("compile k.ll").contains(".entry k("));
}

#[test]
fn wrong_usage_is_status_2() {
    let sandbox = Sandbox::with("k.ll", STORE);
    sandbox.expect("compile", 2, &["INPUT"]);
    sandbox.expect("compile k.ll -t pentium", 2, &["pentium"]);
    sandbox.expect("compile k.ll -t sm_90 --emit cubin", 2, &["binary"]);
    sandbox.expect("compile k.ll -t sm_80,sm_90 -o k.cubin", 2, &["container"]);
    sandbox.expect("compile k.ll -o ./k.ll", 2, &["replace the input"]);
    assert_eq!(sandbox.read("k.ll"), STORE.as_bytes());
}

#[test]
fn a_failed_job_is_status_1_and_leaves_the_old_output() {
    let sandbox = Sandbox::with("bad.ll", STORE.replace("store i32", "store i32 i32"));
    sandbox.write("k.ptx", "old");
    sandbox.expect("compile bad.ll -o k.ptx", 1, &["bad.ll:2:"]);
    sandbox.expect("verify bad.ll", 1, &["bad.ll:2:"]);
    sandbox.expect("compile absent.ll -o k.ptx", 1, &["absent.ll"]);
    assert_eq!(sandbox.read("k.ptx"), b"old");
}

#[test]
fn verify_makes_nothing() {
    let sandbox = Sandbox::with("k.ll", STORE);
    assert_eq!(sandbox.run("verify k.ll -t sm_90"), "");
}

#[test]
fn paths_may_hold_spaces_and_accents() {
    let sandbox = Sandbox::new();
    std::fs::create_dir(sandbox.path("mes données")).unwrap();
    sandbox.write("mes données/é t.h", "\u{feff}#define VALUE 7\r\n");
    sandbox.write(
        "mes données/noyau à.cu",
        "#include \"é t.h\"\r\nextern \"C\" __global__ void k(int *p) { *p = VALUE; }",
    );
    run(sandbox.command("compile -t SM_90").args([
        "mes données/noyau à.cu",
        "-o",
        "mes données/ré sultat.cubin",
    ]));
    assert!(cubin_kernels(&sandbox.read("mes données/ré sultat.cubin")).contains("k"));
}

#[test]
fn kernels_are_chosen_and_specialized() {
    let sandbox = Sandbox::with("k.ll", format!("{STORE}{SCALE}"));
    let ptx = sandbox
        .run("compile k.ll -t sm_90 --kernel scale --arg scale:n=1000 --block-size scale:64");
    assert!(
        ptx.contains("3000") && ptx.contains(".reqntid 64") && !ptx.contains(".entry k("),
        "{ptx}"
    );
    sandbox.expect("compile k.ll --kernel scales", 1, &["nearest are \"scale\""]);
    sandbox.expect("compile k.ll --arg scale:n=1.5", 1, &["i32"]);
}

#[test]
fn specialization_constants_come_from_a_file() {
    let sandbox = Sandbox::with("k.ll", read_text(case("spec_constants.ll")));
    sandbox.write("whole", [1; 76]);
    sandbox.write("short", [1; 75]);
    let ptx = sandbox.run("compile k.ll -t sm_90 --spec-constants whole");
    assert_eq!(ptx.matches("ld.").count(), ptx.matches("ld.param").count(), "{ptx}");
    sandbox.expect("compile k.ll -t sm_90 --spec-constants short", 1, &["75"]);
}

#[test]
fn cpp_takes_defines_and_include_folders() {
    let sandbox = Sandbox::with(
        "k.cu",
        "#include <factor.h>\ntemplate <int N> __global__ void k(int *p) { *p = FACTOR * VALUE * N; }",
    );
    std::fs::create_dir(sandbox.path("include")).unwrap();
    sandbox.write("include/factor.h", "#define FACTOR 1000");
    assert!(
        sandbox
            .run("compile k.cu -t sm_90 -I include -D VALUE=7 --instantiate k<3>")
            .contains("21000")
    );
}

#[test]
fn parts_link_against_nvccs_archive() {
    let caller = "declare i32 @triple(i32)\ndefine ptx_kernel void @k(ptr %p, i32 %x) { %y = call i32 @triple(i32 %x)  store i32 %y, ptr %p  ret void }";
    let sandbox = Sandbox::with("k.ll", caller);
    std::fs::copy(nvcc(&input("library.cu"), &["-rdc=true", "-lib"], "a"), sandbox.path("lib.a"))
        .unwrap();
    sandbox.run("compile k.ll -t sm_90 --relocatable -o part.cubin");
    sandbox.expect("link part.cubin -t sm_90 -o k.cubin", 1, &["triple"]);
    sandbox.run("link part.cubin lib.a -t sm_90 -o k.cubin");
    assert!(sass(&sandbox.read("k.cubin")).iter().any(|line| line.contains("CALL")));
    sandbox.expect("link k.cubin lib.a -t sm_90 -o again.cubin", 1, &["linked"]);
}

#[test]
fn a_bundle_is_inspected_and_taken_apart() {
    let sandbox = Sandbox::with("k.ll", AMD_STORE);
    sandbox.run("compile k.ll -t gfx90a,gfx1100 -o k.o");
    let listing: serde_json::Value =
        serde_json::from_str(&sandbox.run("inspect k.o --json")).unwrap();
    assert_eq!(listing["images"][1]["target"], "gfx1100");
    assert_eq!(listing["images"][1]["kernels"][0]["parameters"][0]["size"], 8);
    assert!(sandbox.run("inspect k.o").contains("gfx90a"));

    sandbox.run("extract k.o -t gfx90a:xnack- -o taken.hsaco");
    sandbox.run("compile k.ll -t gfx90a -o alone.hsaco");
    assert_eq!(sandbox.read("taken.hsaco"), sandbox.read("alone.hsaco"));
    sandbox.expect("extract k.o -t gfx942 -o none.hsaco", 1, &["gfx942", "gfx90a"]);
}

#[test]
fn each_stage_is_kept_and_timed() {
    let sandbox = Sandbox::with("k.ll", STORE);
    sandbox.expect(
        "compile k.ll -t sm_90 -o k.cubin --save-temps temps --timings",
        0,
        &["prepare", "compile", "link"],
    );
    let kept: Vec<String> = sandbox
        .list("temps")
        .iter()
        .map(|name| String::from_utf8_lossy(&sandbox.read(&format!("temps/{name}"))).into_owned())
        .collect();
    for expected in [".entry k(", "-arch=compute_90", "--gpu-name=sm_90"] {
        assert!(
            kept.iter().any(|text| text.contains(expected)),
            "no {expected} in {:?}",
            sandbox.list("temps")
        );
    }
}

#[test]
fn a_jobserver_without_tokens_leaves_one_job_at_a_time() {
    let sandbox = Sandbox::with("k.ll", many_kernels(60, None));
    let most_workers = |tokens| {
        let mut command = sandbox.command("compile k.ll -t sm_90 -o k.cubin -j 4 --no-cache");
        let server = jobserver::Client::new(tokens).unwrap();
        server.configure(&mut command);
        let (mut child, mut most) = (command.spawn().unwrap(), 0);
        wait_until(|| {
            most = most.max(sandbox.workers().len());
            child.try_wait().unwrap().is_some()
        });
        assert!(child.wait().unwrap().success());
        assert_eq!(server.available().unwrap(), tokens);
        most
    };
    assert_eq!(most_workers(0), 1);
    assert!(most_workers(3) > 1);
}

#[test]
fn doctor_says_what_is_where_and_what_is_missing() {
    let sandbox = Sandbox::new();
    assert!(sandbox.run("doctor").contains("libnvvm.so"));
    let report = sandbox.command("doctor").env("CUDA_HOME", sandbox.path("tmp")).output().unwrap();
    assert!(String::from_utf8(report.stdout).unwrap().contains("pip install"));
}

#[test]
fn completions_are_valid_bash() {
    let sandbox = Sandbox::new();
    let script = sandbox.run("completions bash");
    assert!(script.contains("--spec-constants"));
    run(std::process::Command::new("bash").args(["-n", "-c"]).arg(script));
}
