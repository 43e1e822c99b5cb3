//! Worker processes: what they contain, and what they leave.

use crate::common::*;
use gpujit::{Cancel, Engine, Error, Module, Program, Source};
use gpujit_testkit::samples::{STORE, many_kernels};
use gpujit_testkit::tools::run;
use std::os::unix::fs::PermissionsExt;
use std::time::Duration;

/// NVRTC's preprocessor takes all the time and memory there is to expand this.
fn endless() -> String {
    let levels: String =
        (0..60).map(|level| format!("#define M{} M{level} M{level}\n", level + 1)).collect();
    format!("#define M0 ++*p;\n{levels}#define ALL(x) x\n__global__ void k(int *p) {{ ALL(M60) }}")
}

fn compile(engine: &Engine, source: impl Into<Source>) -> gpujit::Result<Module> {
    Program::new().engine(engine).add_module(source).target("sm_90").compile()
}

fn has_loaded(worker: u32, library: &str) -> bool {
    std::fs::read_to_string(format!("/proc/{worker}/maps")).is_ok_and(|maps| maps.contains(library))
}

fn worker_with(sandbox: &Sandbox, library: &str) -> u32 {
    let mut found = None;
    wait_until(|| {
        found = sandbox.workers().into_iter().find(|worker| has_loaded(*worker, library));
        found.is_some()
    });
    found.unwrap()
}

#[test]
fn workers_make_what_threads_make() {
    let (sandbox, ir) = (Sandbox::new(), many_kernels(40, None));
    let engine = sandbox.engine().build();
    let (isolated, direct) =
        (compile(&engine, &ir).unwrap(), compile(&builder().build(), &ir).unwrap());
    assert_eq!(isolated.to_bytes().unwrap(), direct.to_bytes().unwrap());
    assert!(!sandbox.workers().is_empty());
    drop((engine, isolated));
    wait_until(|| sandbox.workers().is_empty());
}

#[test]
fn a_crash_names_its_stage_and_kernel_and_can_be_replayed() {
    let sandbox = Sandbox::new();
    let engine = sandbox.engine().threads(1).build();
    let ir = many_kernels(1, None);
    let program = Program::new().engine(&engine).add_module(ir).target("compute_90");
    // The signal has to arrive while libNVVM compiles, which takes some tries.
    let report = std::iter::repeat_with(|| {
        std::thread::scope(|scope| {
            let compiling = scope.spawn(|| program.compile());
            while !compiling.is_finished() {
                sandbox
                    .workers()
                    .into_iter()
                    .filter(|worker| has_loaded(*worker, "libnvvm"))
                    .for_each(|worker| signal(worker, "ABRT"));
            }
            compiling.join().unwrap()
        })
    })
    .take(500)
    .find_map(|result| match result {
        Err(Error::Crash(report)) => {
            Some(report).filter(|report| report.stage.as_deref() == Some("compile"))
        }
        _ => None,
    })
    .expect("a crash");
    assert!(report.message.contains("SIGABRT"), "{report}");
    assert_eq!(report.kernels, ["k0"]);
    assert_eq!(
        run(sandbox.command("replay").arg(report.reproducer.unwrap())),
        b"The job succeeded.\n"
    );
    assert!(program.compile().is_ok());
}

#[test]
fn a_time_limit_ends_one_job_and_the_others_go_on() {
    let sandbox = Sandbox::new();
    let engine = sandbox.engine().threads(2).timeout(Duration::from_secs(8)).build();
    std::thread::scope(|scope| {
        let stuck = scope.spawn(|| compile(&engine, Source::cuda("slow.cu", endless())));
        signal(worker_with(&sandbox, "libnvrtc"), "STOP");
        assert!(compile(&engine, STORE).is_ok());
        let Err(Error::Limit(report)) = stuck.join().unwrap() else { panic!("no limit was hit") };
        assert!(report.message.contains("time limit") && report.reproducer.is_some(), "{report}");
    });
    assert!(compile(&engine, STORE).is_ok());
}

#[test]
fn a_memory_limit_ends_the_job_and_its_reproducer_repeats_it() {
    let sandbox = Sandbox::with("k.cu", endless());
    let log = sandbox.expect(
        "compile k.cu -t sm_90 --memory-limit 200",
        1,
        &["memory limit of 200 MiB", "gpujit replay"],
    );
    let reproducer = log.trim_end().rsplit(' ').next().unwrap();
    sandbox.expect(&format!("replay {reproducer} --memory-limit 200"), 1, &["memory limit"]);
}

#[test]
fn a_running_compile_is_cancelled() {
    let (sandbox, cancel) = (Sandbox::new(), Cancel::new());
    let engine = sandbox.engine().build();
    let program = Program::new()
        .engine(&engine)
        .add_module(Source::cuda("slow.cu", endless()))
        .target("sm_90")
        .cancel_with(&cancel);
    std::thread::scope(|scope| {
        let stuck = scope.spawn(|| program.compile());
        let worker = worker_with(&sandbox, "libnvrtc");
        cancel.cancel();
        assert!(matches!(stuck.join().unwrap(), Err(Error::Cancelled)));
        assert!(!sandbox.workers().contains(&worker));
    });
}

#[test]
fn workers_end_with_their_parent_and_leave_no_files() {
    let sandbox = Sandbox::with("slow.cu", endless());
    sandbox.write("k.hip", "__global__ void k(int *p) { *p = 1; }");
    sandbox.run("compile k.hip -t gfx90a,gfx1100 -o k.hipfb");
    assert_eq!(sandbox.list("tmp"), [""; 0]);

    let mut parent = sandbox.command("compile slow.cu -t sm_90").spawn().unwrap();
    worker_with(&sandbox, "libnvrtc");
    parent.kill().unwrap();
    parent.wait().unwrap();
    wait_until(|| sandbox.workers().is_empty());
    assert_eq!(sandbox.list("tmp"), [""; 0]);
}

#[test]
fn a_worker_built_from_other_source_is_refused() {
    let sandbox =
        Sandbox::with("other", format!("#!/bin/sh\necho gpujit worker {}\ncat\n", "0".repeat(64)));
    std::fs::set_permissions(sandbox.path("other"), PermissionsExt::from_mode(0o755)).unwrap();
    for (worker, cause) in [
        (sandbox.path("other"), "other source"),
        ("true".into(), "does not answer"),
        (sandbox.path("absent"), "does not start"),
    ] {
        let error = compile(&builder().worker_executable(worker).build(), STORE).unwrap_err();
        assert!(
            matches!(error, Error::NotFound { .. }) && error.to_string().contains(cause),
            "{error}"
        );
    }
}

#[test]
fn a_worker_that_is_killed_as_it_starts_is_a_crash() {
    let sandbox = Sandbox::with("doomed", "#!/bin/sh\nkill -s KILL $$\n");
    std::fs::set_permissions(sandbox.path("doomed"), PermissionsExt::from_mode(0o755)).unwrap();
    let engine = sandbox.engine().worker_executable(sandbox.path("doomed")).build();
    assert!(matches!(compile(&engine, STORE), Err(Error::Crash(_))));
}

#[test]
fn a_limit_without_workers_is_refused() {
    let error = compile(&builder().timeout(Duration::from_secs(1)).build(), STORE).unwrap_err();
    assert!(error.to_string().contains("needs workers"), "{error}");
}
