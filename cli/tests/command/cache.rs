//! The cache, as several processes see it.

use crate::common::*;
use gpujit_testkit::samples::{STORE, many_kernels};
use std::process::{Child, Stdio};

#[test]
fn a_hit_loads_no_vendor_compiler() {
    let sandbox = Sandbox::with("k.ll", STORE);
    sandbox.write("k.cu", "#include <cuda_fp16.h>\n__global__ void k(half *p) { *p = 1; }");
    for (input, compiler) in [("k.ll", "libnvvm"), ("k.cu", "libnvrtc")] {
        // glibc's loader then lists each library of each process in the folder.
        let loaded = |run: &str| {
            let folder = format!("{input}-{run}");
            std::fs::create_dir(sandbox.path(&folder)).unwrap();
            let mut command = sandbox.command(&format!("compile {input} -t sm_90 -o {run}.cubin"));
            expect(
                command
                    .env("LD_DEBUG", "files")
                    .env("LD_DEBUG_OUTPUT", sandbox.path(&folder).join("log"))
                    .output()
                    .unwrap(),
                0,
                &[],
            );
            sandbox
                .list(&folder)
                .iter()
                .map(|log| read_text(sandbox.path(&folder).join(log)))
                .collect::<String>()
        };
        assert!(loaded("miss").contains(compiler));
        assert!(!loaded("hit").contains("libnv"));
        assert_eq!(sandbox.read("miss.cubin"), sandbox.read("hit.cubin"));
    }
}

#[test]
fn sixteen_processes_share_a_cold_folder_while_some_are_killed() {
    let sandbox = Sandbox::with("k.ll", many_kernels(40, None));
    sandbox.run("compile k.ll -t sm_90 -o expected.cubin --no-cache");
    assert!(!sandbox.path("cache").exists());

    let start = |index| {
        sandbox
            .command(&format!("compile k.ll -t sm_90 -j 1 -o {index}.cubin"))
            .stderr(Stdio::piped())
            .spawn()
            .unwrap()
    };
    let mut processes: Vec<Child> = (0..16).map(start).collect();
    // Each dies at a moment when the folder is changing.
    let files = || std::fs::read_dir(sandbox.path("cache/entries")).map_or(0, Iterator::count);
    for (index, victim) in processes[..6].iter_mut().enumerate() {
        wait_until(|| files() > index || victim.try_wait().unwrap().is_some());
        victim.kill().unwrap();
        victim.wait().unwrap();
        *victim = start(index);
    }
    for (index, process) in processes.into_iter().enumerate() {
        expect(process.wait_with_output().unwrap(), 0, &[]);
        assert!(
            sandbox.read(&format!("{index}.cubin")) == sandbox.read("expected.cubin"),
            "process {index}"
        );
    }
}

#[test]
fn a_full_disk_is_a_miss() {
    let sandbox = Sandbox::with("k.ll", STORE);
    let expected = sandbox.run("compile k.ll -t sm_90 --no-cache");
    // With this limit and SIGXFSZ ignored, every write to a file fails as on a full disk.
    let plain = sandbox.command("compile k.ll -t sm_90");
    let mut limited = std::process::Command::new("sh");
    limited
        .args(["-c", "trap '' XFSZ; ulimit -f 0; exec \"$@\"", "sh", GPUJIT])
        .args(plain.get_args())
        .current_dir(sandbox.path(""));
    limited.envs(plain.get_envs().filter_map(|(name, value)| Some((name, value?))));
    assert_eq!(gpujit_testkit::tools::run_text(&mut limited), expected);
    assert!(sandbox.run("cache stats").contains("entries  0\n"));
    assert_eq!(sandbox.run("compile k.ll -t sm_90"), expected);
}

#[test]
fn clear_deletes_only_entries() {
    let sandbox = Sandbox::with("k.ll", STORE);
    sandbox.run("compile k.ll -t sm_90");
    sandbox.write("cache/entries/notes.txt", "mine");
    assert!(!sandbox.run("cache stats").contains("entries  0\n"));
    sandbox.run("cache clear");
    assert!(sandbox.run("cache stats").contains("entries  0\n"));
    assert_eq!(sandbox.list("cache/entries"), ["notes.txt"]);
}
