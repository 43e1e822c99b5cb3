//! The places where toolkits are installed.

use itertools::Itertools;
use std::env;
use std::path::{Path, PathBuf};

/// The paths under `root` that match a pattern, the newest version first.
pub fn matches(root: &Path, pattern: &str) -> Vec<PathBuf> {
    if !pattern.contains(['*', '?']) {
        return Some(root.join(pattern)).filter(|path| path.exists()).into_iter().collect();
    }
    let pattern = format!(
        "{}/{pattern}",
        glob::Pattern::escape(root.to_string_lossy().trim_end_matches('/'))
    );
    let mut found: Vec<PathBuf> = glob::glob(&pattern).into_iter().flatten().flatten().collect();
    let numbers = |path: &PathBuf| {
        path.to_string_lossy()
            .split(|c: char| !c.is_ascii_digit())
            .flat_map(str::parse::<u32>)
            .collect::<Vec<_>>()
    };
    found.sort_by_cached_key(|path| std::cmp::Reverse(numbers(path)));
    found
}

fn paths_in(variable: &str) -> Vec<PathBuf> {
    env::var_os(variable)
        .iter()
        .flat_map(env::split_paths)
        .filter(|path| path.is_absolute())
        .collect()
}

/// The folder above the `bin` that holds a program on `PATH`.
fn prefix_of(program: &str) -> Option<PathBuf> {
    let name = format!("{program}{}", env::consts::EXE_SUFFIX);
    let folder = paths_in("PATH").into_iter().find(|folder| folder.join(&name).is_file())?;
    Some(folder.parent()?.to_owned())
}

fn absolute(root: &Path) -> PathBuf {
    std::path::absolute(root).unwrap_or_else(|_| root.to_owned())
}

/// Wheels for CUDA 13 share `nvidia/cu13`. Those for CUDA 12 each have a folder under `nvidia`.
fn wheels_in(site_packages: &Path) -> Vec<PathBuf> {
    [matches(site_packages, "nvidia/cu??"), matches(site_packages, "nvidia")].concat()
}

pub fn cuda(named: Option<&Path>) -> Vec<PathBuf> {
    if let Some(root) = named.map(absolute) {
        return [wheels_in(&root), matches(&root, "cu??"), vec![root]].concat();
    }
    let conda = paths_in("CONDA_PREFIX");
    let python_prefixes = [
        paths_in("VIRTUAL_ENV"),
        conda.clone(),
        prefix_of("python3").into_iter().collect(),
        env::home_dir().map(|home| home.join(".local")).into_iter().collect(),
        vec!["/usr/local".into()],
    ];
    let site_packages = python_prefixes.concat().into_iter().flat_map(|prefix| {
        [matches(&prefix, "lib/python3*/*-packages"), matches(&prefix, "Lib/site-packages")]
            .concat()
    });
    let places = [
        prefix_of("nvcc").into_iter().collect(),
        vec!["/usr/local/cuda".into(), "/opt/cuda".into()],
        matches(Path::new("/usr/local"), "cuda-*"),
        paths_in("PYTHONPATH")
            .into_iter()
            .chain(site_packages)
            .flat_map(|folder| wheels_in(&folder))
            .collect(),
        conda
            .iter()
            .flat_map(|prefix| [vec![prefix.clone()], matches(prefix, "Library")].concat())
            .collect(),
        vec!["/usr".into()],
    ];
    places.into_iter().flatten().unique().collect()
}

pub fn rocm(named: Option<&Path>) -> Vec<PathBuf> {
    if let Some(root) = named {
        return vec![absolute(root)];
    }
    let places = [
        prefix_of("hipconfig").into_iter().collect(),
        vec!["/opt/rocm".into()],
        matches(Path::new("/opt"), "rocm-*"),
        paths_in("CONDA_PREFIX"),
        vec!["/usr".into()],
    ];
    places.into_iter().flatten().unique().collect()
}

/// LLVM 22's linker knows all that LLVM 22 emits, so it comes first. Rust's is the last resort.
pub fn linker_folders(rocm: Vec<PathBuf>) -> Vec<PathBuf> {
    let rustup =
        paths_in("RUSTUP_HOME").into_iter().chain(env::home_dir().map(|home| home.join(".rustup")));
    let rust = rustup
        .flat_map(|home| matches(&home, "toolchains/*"))
        .chain(prefix_of("rustc"))
        .flat_map(|sysroot| matches(&sysroot, "lib/rustlib/*/bin"));
    let places = [vec!["/usr/lib/llvm-22/bin".into()], rocm, paths_in("PATH"), rust.collect()];
    places.into_iter().flatten().unique().collect()
}
