//! `ptxgen`, and the bits of its exit status.

use crate::common::*;
use gpujit_testkit::tools::case;

const TYPED: &str = r#"target datalayout = "e-i64:64-i128:128-v16:16-v32:32-n16:32:64"
target triple = "nvptx64-nvidia-cuda"
declare float @helper(float)
define void @k(float* %p) {
  %x = load float, float* %p
  %y = call float @helper(float %x)
  store float %y, float* %p
  ret void
}
!nvvm.annotations = !{!0}
!0 = !{void (float*)* @k, !"kernel", i32 1}
!nvvmir.version = !{!1}
!1 = !{i32 2, i32 0}
"#;

const HELPER: &str = r#"target datalayout = "e-i64:64-i128:128-v16:16-v32:32-n16:32:64"
target triple = "nvptx64-nvidia-cuda"
declare float @__nv_sqrtf(float)
define float @helper(float %x) {
  %y = call float @__nv_sqrtf(float %x)
  ret float %y
}
!nvvmir.version = !{!0}
!0 = !{i32 2, i32 0}
"#;

#[test]
fn files_are_joined_with_libdevice_and_options_pass_through() {
    let sandbox = Sandbox::with("k.ll", TYPED);
    sandbox.write("helper.ll", HELPER);
    let ptx = sandbox.run("ptxgen k.ll -arch=compute_86 helper.ll -prec-sqrt=0");
    assert!(
        ptx.contains(".target sm_86") && ptx.contains("sqrt.approx") && !ptx.contains(".extern"),
        "{ptx}"
    );
}

#[test]
fn the_status_names_the_step_that_failed() {
    let sandbox = Sandbox::with("k.ll", TYPED);
    sandbox.write("invalid.ll", read_text(case("use_before_def.ll")));
    // libNVVM's verifier passes this cast, and its back end cannot do it.
    let cast = "%h = bitcast float %x to <2 x half>\n%s = fadd <2 x half> %h, %h\n%y = bitcast <2 x half> %s to float\n%z = fadd float %y, %y\nstore volatile float %z, float* %p";
    sandbox.write("cast.ll", TYPED.replace("%y = call float @helper(float %x)", cast));
    sandbox.expect("ptxgen absent.ll", 1, &["absent.ll"]);
    sandbox.expect("ptxgen cast.ll", 4, &["NVVM_ERROR_COMPILATION"]);
    sandbox.expect("ptxgen k.ll -no-such-option", 64, &["-no-such-option"]);
    sandbox.expect("ptxgen -g", 16, &["Usage"]);
    expect(
        sandbox.command("ptxgen k.ll").env("CUDA_HOME", sandbox.path("tmp")).output().unwrap(),
        32,
        &["libNVVM"],
    );
    sandbox.expect("ptxgen invalid.ll", 64, &["does not dominate"]);
}
