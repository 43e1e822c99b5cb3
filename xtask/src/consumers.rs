//! Builds and runs other people's projects, outside the checkout, on what we would publish.

use anyhow::{Context, Result, ensure};
use gpujit_testkit::tools::project;
use std::path::Path;
use xshell::{Shell, cmd};

const VERSION: &str = env!("CARGO_PKG_VERSION");

pub fn check(shell: &Shell) -> Result<()> {
    let (root, scratch) = (project(), shell.create_temp_dir()?);
    let patches = unpack_crates(shell, scratch.path())?;
    let _target = shell.push_env("CARGO_TARGET_DIR", root.join("target/consumers"));
    let _lean = shell.push_env("CARGO_PROFILE_DEV_DEBUG", "false");
    let _cache = shell.push_env("GPUJIT_CACHE_DIR", scratch.path().join("cache"));
    let _outside = shell.push_dir(scratch.path());
    shell.write_file(".cargo/config.toml", patches)?;

    cmd!(shell, "cargo install --quiet --debug --root . --path gpujit-cli-{VERSION}").run()?;
    let installed = scratch.path().join("bin/gpujit");
    ensure!(cmd!(shell, "{installed} completions zsh").read()?.contains("#compdef gpujit"));

    let readme = shell.read_file(root.join("README.md"))?;
    let snippet = readme.split("```rust\n").nth(1).and_then(|rest| rest.split("```").next());
    let from_git = format!("{{ git = \"file://{}\" }}", root.display());
    for (name, dependency) in
        [("readme_from_package", &format!("\"{VERSION}\"")), ("readme_from_git", &from_git)]
    {
        let manifest = format!(
            "[package]\nname = \"{name}\"\nedition = \"2024\"\n[dependencies]\ngpujit = {dependency}\n"
        );
        shell.write_file(format!("{name}/Cargo.toml"), manifest)?;
        shell
            .write_file(format!("{name}/src/main.rs"), snippet.context("the README's snippet")?)?;
        run(shell, name, &[], "answer")?;
    }
    for (folder, expected) in [
        ("tests/consumers/own_inkwell_and_cudarc", "from_inkwell"),
        ("tests/consumers/llvm19_host", "LLVM 19"),
        ("examples/build_script", "gfx1100"),
    ] {
        cmd!(shell, "cp --recursive {root}/{folder} .").quiet().run()?;
        let name = folder.rsplit('/').next().unwrap_or(folder);
        let manifest = format!("{name}/Cargo.toml");
        shell
            .write_file(&manifest, shell.read_file(&manifest)?.replace(", path = \"../..\"", ""))?;
        run(shell, name, &[&installed], expected)?;
        cmd!(shell, "cargo clippy --quiet --manifest-path {manifest} -- --deny warnings").run()?;
    }
    Ok(())
}

/// Returns the Cargo configuration that puts them in the registry's place.
fn unpack_crates(shell: &Shell, folder: &Path) -> Result<String> {
    let unpublished = ["--exclude", "xtask", "--exclude", "gpujit-testkit"];
    shell.remove_path("target/package")?;
    cmd!(shell, "cargo package --quiet --workspace --no-verify --allow-dirty {unpublished...}")
        .run()?;
    let mut patches = "[patch.crates-io]\n".to_owned();
    for archive in shell.read_dir("target/package")? {
        let file = archive.file_name().unwrap_or_default().to_string_lossy();
        let Some(name) = file.strip_suffix(&format!("-{VERSION}.crate")) else { continue };
        // Cargo gives every packaged file one date, which would hide changes from its next build.
        cmd!(shell, "tar --extract --touch --file {archive} --directory {folder}").quiet().run()?;
        let unpacked = folder.join(format!("{name}-{VERSION}"));
        ensure!(
            unpacked.join("LICENSE-MIT").is_file() && unpacked.join("LICENSE-APACHE").is_file(),
            "{name} lacks a licence"
        );
        shell.remove_path(unpacked.join("Cargo.lock"))?;
        if name != "gpujit-cli" {
            patches += &format!("{name}.path = \"{name}-{VERSION}\"\n");
        }
    }
    shell.copy_file("Cargo.lock", folder.join(format!("gpujit-cli-{VERSION}")))?;
    Ok(patches)
}

fn run(shell: &Shell, name: &str, arguments: &[&Path], expected: &str) -> Result<()> {
    eprintln!("Building and running {name}");
    let _inside = shell.push_dir(name);
    shell.copy_file(project().join("Cargo.lock"), "Cargo.lock")?;
    let said = cmd!(shell, "cargo run --quiet -- {arguments...}").read()?;
    ensure!(said.contains(expected), "{name} did not print `{expected}`:\n{said}");
    Ok(())
}
