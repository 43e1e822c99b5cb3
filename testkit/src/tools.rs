//! Where `cargo xtask setup` puts the tools, and how to run them.

use std::path::{Path, PathBuf};
use std::process::Command;

/// The CUDA releases that the tests cover. The default one matches a CUDA 13.0 driver.
pub const CUDA_VERSIONS: [&str; 3] = ["12.9", DEFAULT_CUDA, "13.5"];
/// The release with headers, nvcc and the binary utilities.
pub const DEFAULT_CUDA: &str = "13.0";

/// The checkout, or the folder that `cargo xtask pack`'s archive was unpacked into.
pub fn project() -> PathBuf {
    match std::env::var_os("GPUJIT_PACK") {
        Some(unpacked) => unpacked.into(),
        None => Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name(""),
    }
}

/// A path under the folder of installed tools.
pub fn installed(name: &str) -> PathBuf {
    project().join(".tools").join(name)
}

/// The folder that holds the wheels of one CUDA release.
pub fn cuda(version: &str) -> PathBuf {
    installed(&format!("cuda-{version}"))
}

/// The folder with CUDA's `bin` and `include`. A GPU machine brings its own.
pub fn cuda_toolkit() -> PathBuf {
    match std::env::var_os("GPUJIT_PACK") {
        Some(_) => std::env::var_os("CUDA_HOME").expect("CUDA_HOME").into(),
        None => cuda(DEFAULT_CUDA).join("nvidia/cu13"),
    }
}

/// One of CUDA's programs, such as `nvcc`.
pub fn cuda_program(name: &str) -> Command {
    Command::new(cuda_toolkit().join("bin").join(name))
}

/// One of LLVM 22's programs, such as `clang`.
pub fn llvm_program(name: &str) -> Command {
    Command::new(format!("{name}-22"))
}

/// Runs a command that must succeed, and returns its standard output.
#[track_caller]
pub fn run(command: &mut Command) -> Vec<u8> {
    let output = match command.output() {
        Ok(output) => output,
        Err(error) => panic!("cannot start {command:?}: {error}. Run `cargo xtask setup`."),
    };
    let log = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{command:?} failed:\n{log}");
    output.stdout
}

/// Like [`run`], for a command that prints text.
#[track_caller]
pub fn run_text(command: &mut Command) -> String {
    String::from_utf8_lossy(&run(command)).into_owned()
}

/// The path of a generated input, which `make` writes on first use.
pub fn generated(name: &str, make: impl FnOnce(&Path)) -> PathBuf {
    let path = installed("generated").join(name);
    if !path.exists() {
        // Tests run side by side, so the file must appear whole.
        let folder = path.parent().expect("a folder");
        std::fs::create_dir_all(folder).expect("a writable tools folder");
        let scratch = tempfile::tempdir_in(folder).expect("a scratch folder");
        let draft = scratch.path().join(path.file_name().expect("a file name"));
        make(&draft);
        std::fs::rename(draft, &path).expect("a generated file");
    }
    path
}

/// A file of `tests/cases`.
pub fn case(name: &str) -> PathBuf {
    project().join("tests/cases").join(name)
}

/// A file of `tests/inputs`.
pub fn input(name: &str) -> PathBuf {
    project().join("tests/inputs").join(name)
}

/// One of the crate's examples, which `cargo test` builds beside the tests.
pub fn example(name: &str) -> Command {
    let test = std::env::current_exe().expect("the test's own path");
    let mut example =
        Command::new(test.ancestors().nth(2).expect("a target folder").join("examples").join(name));
    example.env("GPUJIT_CACHE_DIR", installed("generated/example-cache"));
    example
}
