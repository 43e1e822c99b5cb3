//! One kernel at a time.

use crate::common::*;
use gpujit::{Cancel, Error, Source};
use gpujit_testkit::candle::Flavor;
use gpujit_testkit::inputs::cuda_ir;

#[test]
fn a_kernel_is_compiled_alone_and_once() {
    let jit = program(many_kernels(20, None), "sm_90").jit().unwrap();
    assert_eq!(jit.kernel_names().len(), 20);
    let ask = || stages_run(|| jit.kernel("k7").compile().unwrap());
    let answers = std::thread::scope(|scope| {
        [(); 8].map(|()| scope.spawn(ask)).map(|thread| thread.join().unwrap())
    });
    assert!(answers.iter().all(|(module, _)| names(module) == ["k7"]));
    let stages: Vec<String> = answers.into_iter().flat_map(|(_, stages)| stages).collect();
    assert_eq!((count(&stages, "compile"), count(&stages, "prepare")), (1, 0));
}

#[test]
fn kernels_that_share_state_come_together() {
    let jit = program(file(cuda_ir("sharing", Flavor::FrontEnd)), "sm_90").jit().unwrap();
    let module = |name| jit.kernel(name).compile().unwrap();
    assert_eq!(names(&module("z_call")), ["a_choose", "z_call"]);
    assert_eq!(names(&module("recurse")), ["recurse"]);
    // The host may write `offset`, so all that read it must see the same one.
    assert_eq!(
        names(&module("a_count")),
        ["a_count", "b", "d", "f", "h", "m", "p", "t", "w", "z_count"]
    );
    assert_eq!(stages_run(|| module("z_count")).1, [""; 0]);
}

#[test]
fn prefetched_kernels_are_ready() {
    let jit = program(many_kernels(4, None), "sm_90").jit().unwrap();
    refusal(jit.prefetch(["k1", "k9", "k2"]).unwrap().join().unwrap(), &["k9"]);
    assert_eq!(
        stages_run(|| ["k1", "k2"].map(|name| jit.kernel(name).compile().unwrap())).1,
        [""; 0]
    );
}

#[test]
fn an_unknown_name_gets_the_nearest() {
    let jit =
        program(STORE.replace("@k", "@_Z5scalePi") + &STORE.replace("@k", "@softmax"), "sm_90")
            .jit()
            .unwrap();
    refusal(jit.kernel("sofmax").compile(), &["no kernel \"sofmax\"; the nearest are \"softmax\""]);
    refusal(jit.kernel("scale").compile(), &["the nearest are \"_Z5scalePi\""]);
    refusal(program(STORE, "sm_90").kernel("j").compile(), &["the nearest are \"k\""]);
    refusal(
        program(Source::cuda("k.cu", "__global__ void k() {}"), "sm_90").jit(),
        &["needs LLVM IR or HIP"],
    );
}

#[test]
fn a_cancelled_compile_starts_no_job() {
    let cancel = Cancel::new();
    cancel.cancel();
    let (result, stages) = stages_run(|| program(STORE, "sm_90").cancel_with(&cancel).compile());
    assert!(matches!(result, Err(Error::Cancelled)) && stages.is_empty());
}
