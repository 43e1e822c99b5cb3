//! The tests, the lints and the benchmarks.

use anyhow::Result;
use xshell::{Shell, cmd};

const ALL_FEATURES: [&str; 2] = ["--features", "cuda,hip,redis"];
/// The crates that are not in the workspace.
const OUTSIDERS: [&str; 3] =
    ["tests/consumers/*/src/*.rs", "examples/build_script/**/*.rs", "fuzz/targets/*.rs"];

fn has_gpu(shell: &Shell) -> bool {
    cmd!(shell, "nvidia-smi --list-gpus").quiet().ignore_stderr().read().is_ok()
}

pub fn test(shell: &Shell, long: bool) -> Result<()> {
    let gpu = has_gpu(shell);
    // Most tests say what happens without a GPU, so they see none.
    let hidden = shell.push_env("CUDA_VISIBLE_DEVICES", "");
    cmd!(shell, "cargo test --workspace --no-fail-fast {ALL_FEATURES...}").run()?;
    if long {
        cmd!(shell, "cargo test --release --workspace {ALL_FEATURES...} --test suite --test command -- --ignored --nocapture").run()?;
    }
    crate::consumers::check(shell)?;
    drop(hidden);
    if gpu {
        cmd!(shell, "cargo test --workspace {ALL_FEATURES...} --test gpu -- --ignored").run()?;
    } else {
        eprintln!("There is no NVIDIA GPU, so the tests that need one were ignored.");
    }
    Ok(())
}

pub fn lint(shell: &Shell) -> Result<()> {
    cmd!(shell, "cargo fmt --all --check").run()?;
    let outsiders =
        cmd!(shell, "git ls-files {OUTSIDERS...} examples/build_script/build.rs").quiet().read()?;
    cmd!(shell, "rustfmt --edition 2024 --check").args(outsiders.lines()).run()?;
    for selection in [
        &["--workspace", "--all-targets", ALL_FEATURES[0], ALL_FEATURES[1]][..],
        &["--no-default-features"],
        &["--manifest-path", "fuzz/Cargo.toml", "--target-dir", "target"],
    ] {
        cmd!(shell, "cargo clippy {selection...} -- --deny warnings").run()?;
    }
    let rustdoc = cmd!(shell, "cargo doc --no-deps {ALL_FEATURES...}");
    rustdoc.env("RUSTDOCFLAGS", "--deny warnings").run()?;
    crate::bindings::generate(shell, true)
}

pub fn bench(shell: &Shell, groups: &[String]) -> Result<()> {
    cmd!(shell, "cargo build --release --package gpujit-cli").run()?;
    Ok(cmd!(shell, "cargo bench --features cuda --bench peers -- {groups...}").run()?)
}
