//! What the tests share.

use gpujit::{Engine, EngineBuilder};
use gpujit_testkit::tools::{self, DEFAULT_CUDA};
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::time::{Duration, Instant};
use tempfile::TempDir;

pub const GPUJIT: &str = env!("CARGO_BIN_EXE_gpujit");

/// Set in a copy of this program that runs one test.
pub const ALONE: &str = "GPUJIT_TEST_ALONE";

/// A folder to run the command in, with a cache and a temporary folder of its own.
pub struct Sandbox(TempDir);

impl Sandbox {
    pub fn new() -> Self {
        let sandbox = Self(TempDir::new().unwrap());
        std::fs::create_dir(sandbox.path("tmp")).unwrap();
        sandbox
    }

    pub fn with(name: &str, contents: impl AsRef<[u8]>) -> Self {
        let sandbox = Self::new();
        sandbox.write(name, contents);
        sandbox
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    pub fn list(&self, folder: &str) -> Vec<String> {
        let items = std::fs::read_dir(self.path(folder)).unwrap();
        items.map(|item| item.unwrap().file_name().into_string().unwrap()).collect()
    }

    /// `arguments` is split at spaces.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(GPUJIT);
        command.args(arguments.split_whitespace()).current_dir(self.0.path());
        command.env("GPUJIT_CACHE_DIR", self.path("cache")).env("TMPDIR", self.path("tmp"));
        command
            .env("CUDA_HOME", tools::cuda(DEFAULT_CUDA))
            .env("ROCM_PATH", tools::installed("rocm"));
        command.env("CUDA_VISIBLE_DEVICES", "").env_remove("CARGO_MAKEFLAGS");
        command
    }

    /// The standard output of a run that must succeed.
    #[track_caller]
    pub fn run(&self, arguments: &str) -> String {
        tools::run_text(&mut self.command(arguments))
    }

    /// The standard error of a run that must end with `status` and say all of `words`.
    #[track_caller]
    pub fn expect(&self, arguments: &str, status: i32, words: &[&str]) -> String {
        expect(self.command(arguments).output().unwrap(), status, words)
    }

    /// An engine whose workers can be told from those of other tests.
    pub fn engine(&self) -> EngineBuilder {
        let worker = self.path("worker");
        if !worker.exists() {
            std::os::unix::fs::symlink(GPUJIT, &worker).unwrap();
        }
        builder().worker_executable(worker).reproducer_dir(self.path("tmp"))
    }

    /// The live workers of this sandbox's engines and commands.
    pub fn workers(&self) -> Vec<u32> {
        let worker = |item: std::fs::DirEntry| {
            let line = std::fs::read_to_string(item.path().join("cmdline")).ok()?;
            (line.contains("--gpujit-worker") && line.contains(self.0.path().to_str()?))
                .then_some(())?;
            Some((line, item.file_name().to_str()?.parse().ok()?))
        };
        // A child that a worker is starting has the same command line for a moment.
        let mut found = std::collections::BTreeMap::new();
        for (line, process) in std::fs::read_dir("/proc").unwrap().flatten().filter_map(worker) {
            found.entry(line).or_insert(process);
        }
        found.into_values().collect()
    }
}

/// The pinned tools, and no cache.
pub fn builder() -> EngineBuilder {
    Engine::builder()
        .cuda_root(tools::cuda(DEFAULT_CUDA))
        .rocm_root(tools::installed("rocm"))
        .cache(false)
        .jobserver(false)
}

#[track_caller]
pub fn expect(output: Output, status: i32, words: &[&str]) -> String {
    let log = String::from_utf8_lossy(&output.stderr).into_owned();
    assert_eq!(output.status.code(), Some(status), "{log}");
    words.iter().for_each(|word| assert!(log.contains(word), "no `{word}` in: {log}"));
    log
}

/// The worker may have ended by itself already.
pub fn signal(process: u32, name: &str) {
    Command::new("sh").args(["-c", "kill -s $0 $1", name, &process.to_string()]).output().unwrap();
}

#[track_caller]
pub fn wait_until(mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(120);
    while !holds() {
        assert!(Instant::now() < deadline, "it never happened");
        std::thread::sleep(Duration::from_millis(2));
    }
}

pub fn read_text(path: impl AsRef<Path>) -> String {
    std::fs::read_to_string(path).unwrap()
}

/// This test program, running one of its tests in a process of its own.
pub fn this_test(name: &str) -> Command {
    let mut test = Command::new(std::env::current_exe().unwrap());
    test.args([name, "--exact", "--include-ignored", "--nocapture"]).env(ALONE, "1");
    test
}
