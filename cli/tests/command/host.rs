//! Without workers, the library leaves its host as it was.

use crate::common::*;
use gpujit::{DebugInfo, Program, Source};
use gpujit_testkit::samples::STORE;
use gpujit_testkit::tools::case;
use std::ffi::CStr;

/// The locale, the environment, and which signals are caught, ignored and blocked.
#[allow(unsafe_code)]
fn state() -> String {
    // SAFETY: a null locale only asks, and no compile is running.
    let locale = unsafe { CStr::from_ptr(libc::setlocale(libc::LC_ALL, std::ptr::null())) };
    let status = read_text("/proc/thread-self/status");
    let signals = status
        .lines()
        .filter(|line| ["SigBlk", "SigIgn", "SigCgt"].iter().any(|name| line.starts_with(name)));
    format!("{locale:?} {:?} {:?}", Vec::from_iter(signals), Vec::from_iter(std::env::vars_os()))
}

#[test]
#[allow(unsafe_code)]
fn nothing_is_printed_and_nothing_changes() {
    if std::env::var_os(ALONE).is_none() {
        let output = this_test("host::nothing_is_printed_and_nothing_changes").output().unwrap();
        let printed = String::from_utf8_lossy(&output.stdout).into_owned();
        assert_eq!(expect(output, 0, &[]), "");
        return assert!(printed.contains("[]"), "{printed}");
    }
    // SAFETY: this process runs one test, which has started nothing yet.
    assert!(!unsafe { libc::setlocale(libc::LC_ALL, c"C.UTF-8".as_ptr()) }.is_null());
    let (before, engine) = (state(), builder().build());
    let invalid = read_text(case("line_tables.ll"))
        + "define i32 @bad() {\n  %a = add i32 %a, 1\n  ret i32 %a\n}\n";
    let cases = std::fs::read_dir(case(""))
        .unwrap()
        .map(|item| Source::file(item.unwrap().path()).unwrap());
    let others = [
        Source::new("invalid.ll", invalid),
        Source::new(
            "deep.ll",
            format!(
                "@g = global {}i8{} zeroinitializer\n{STORE}",
                "[1 x ".repeat(4000),
                "]".repeat(4000)
            ),
        ),
        Source::cuda("bad.cu", "__global__ void k() { nope(); }"),
        Source::hip("amd_bad.hip", "__global__ void k() { nope(); }"),
        Source::hip("amd_good.hip", "#warning mind this\n__global__ void k(int *p) { *p = 1; }"),
    ];
    print!("[");
    std::io::Write::flush(&mut std::io::stdout()).unwrap();
    let mut compiled = 0;
    for source in cases.chain(others) {
        let target = if source.name().contains("amd_") { "gfx90a" } else { "sm_90" };
        let program = Program::new()
            .engine(&engine)
            .add_module(source)
            .target(target)
            .debug_info(DebugInfo::Lines);
        compiled += [program.clone().backend("llvm"), program]
            .iter()
            .filter(|program| program.compile().is_ok())
            .count();
    }
    println!("]");
    assert!(compiled > 20);
    assert_eq!(state(), before);
}
