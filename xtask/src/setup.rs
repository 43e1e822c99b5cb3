//! Installs what is missing: system packages through apt, and the rest under `.tools`.

use anyhow::{Context, Result, ensure};
use gpujit_testkit::tools::{DEFAULT_CUDA, installed};
use std::path::{Path, PathBuf};
use xshell::{Shell, cmd};

const BUILD_PACKAGES: &[&str] =
    &["llvm-22-dev", "libpolly-22-dev", "libzstd-dev", "zlib1g-dev", "libxml2-dev", "g++"];

const TEST_PACKAGES: &[&str] = &[
    "clang-22",
    "clang-tools-22",
    "libclang-22-dev",
    "lld-22",
    "llvm-19-dev",
    "libamdhip64-dev",
    "redis-server",
    "time",
    "xz-utils",
];

const WHEELS: &[(&str, &[&str])] = &[
    (
        DEFAULT_CUDA,
        &[
            "nvidia-nvvm==13.0.88",
            "nvidia-nvjitlink==13.0.88",
            "nvidia-cuda-nvrtc==13.0.88",
            "nvidia-nvfatbin==13.0.85",
            "nvidia-cuda-nvcc==13.0.88",
            "nvidia-cuda-crt==13.0.88",
            "nvidia-cuda-runtime==13.0.96",
            "nvidia-cuda-cccl==13.0.85",
            "nvidia-curand==10.4.0.35",
            "nvidia-cuda-cuobjdump==13.5.76",
            "nvidia-cuda-nvdisasm==13.5.76",
        ],
    ),
    (
        "12.9",
        &[
            "nvidia-cuda-nvcc-cu12==12.9.86",
            "nvidia-nvjitlink-cu12==12.9.86",
            "nvidia-cuda-nvrtc-cu12==12.9.86",
            "nvidia-nvfatbin-cu12==12.9.82",
            "nvidia-cuda-runtime-cu12==12.9.79",
            "nvidia-cuda-cccl-cu12==12.9.27",
        ],
    ),
    (
        "13.5",
        &[
            // Without ptxas, so that the tests cover nvJitLink in its place.
            "nvidia-nvvm==13.5.79",
            "nvidia-nvjitlink==13.5.79",
            "nvidia-cuda-nvrtc==13.5.79",
            "nvidia-nvfatbin==13.5.76",
        ],
    ),
];

const ROCM: &[&str] = &["hip-runtime-amd=6.3.3", "rocm-device-libs=6.4.3"];
const CANDLE: &str = "candle-kernels = \"=0.11.1\"";

/// What it takes to build gpujit and compile for NVIDIA.
pub fn essentials(shell: &Shell) -> Result<()> {
    system_packages(shell, BUILD_PACKAGES)?;
    cuda(shell, &WHEELS[..1])
}

/// What the tests, the benchmarks and bindgen need.
pub fn everything(shell: &Shell) -> Result<()> {
    essentials(shell)?;
    system_packages(shell, TEST_PACKAGES)?;
    cuda(shell, WHEELS)?;
    conda(shell, "rocm", ROCM, &[])?;
    let rustc = cmd!(shell, "rustc --version").quiet().read()?;
    let rust_version = rustc.split(' ').nth(1).context("rustc's version")?;
    conda(shell, "rust-src", &[&format!("rust-src={rust_version}")], &["--no-deps"])?;
    hip_headers(shell)?;
    candle(shell)
}

fn system_packages(shell: &Shell, packages: &[&str]) -> Result<()> {
    let field = "${db:Status-Status}";
    let present = |package: &&str| {
        let status = cmd!(shell, "dpkg-query --show --showformat={field} {package}");
        status.quiet().ignore_stderr().read().is_ok_and(|status| status == "installed")
    };
    let missing: Vec<&str> = packages.iter().copied().filter(|package| !present(package)).collect();
    if missing.is_empty() {
        return Ok(());
    }
    eprintln!("Installing {} with apt", missing.join(", "));
    let root = cmd!(shell, "id -u").quiet().read()? == "0";
    let sudo = if root { "env" } else { "sudo" };
    let apt = || cmd!(shell, "{sudo} DEBIAN_FRONTEND=noninteractive apt-get --quiet=2");
    apt()
        .arg("update")
        .run()
        .and_then(|()| apt().args(["install", "--no-install-recommends"]).args(&missing).run())
        .context("apt failed; docs/toolchains.md says what to install on other systems")
}

/// Fills `.tools/<name>` unless it already holds `contents`.
fn once(
    shell: &Shell,
    name: &str,
    contents: &[&str],
    install: impl FnOnce(&Path) -> Result<()>,
) -> Result<()> {
    let folder = installed(name);
    let (receipt, contents) = (folder.join(".receipt"), contents.join(", "));
    if shell.read_file(&receipt).is_ok_and(|text| text == contents) {
        return Ok(());
    }
    eprintln!("Installing {contents} into .tools/{name}");
    shell.remove_path(&folder)?;
    install(&folder)?;
    Ok(shell.write_file(receipt, contents)?)
}

fn cuda(shell: &Shell, releases: &[(&str, &[&str])]) -> Result<()> {
    releases.iter().try_for_each(|&(version, wheels)| {
        once(shell, &format!("cuda-{version}"), wheels, |folder| {
            if cmd!(shell, "python3 -m pip --version").quiet().ignore_stderr().read().is_err() {
                system_packages(shell, &["python3-pip"])?;
            }
            let pip = cmd!(shell, "python3 -m pip install --quiet --no-deps --target {folder}");
            Ok(pip.args(wheels).env("PIP_ROOT_USER_ACTION", "ignore").quiet().run()?)
        })
    })
}

fn conda(shell: &Shell, name: &str, packages: &[&str], flags: &[&str]) -> Result<()> {
    once(shell, name, packages, |folder| {
        cmd!(shell, "micromamba create --quiet --yes --prefix {folder} --channel conda-forge")
            .args(flags.iter().chain(packages))
            .quiet()
            .run()
            .context("the tests get ROCm and Rust's sources through micromamba; is it on PATH?")
    })
}

/// conda-forge's ROCm has no headers, and Debian 12's `hiprtc.h` lacks the bitcode calls.
fn hip_headers(shell: &Shell) -> Result<()> {
    once(shell, "hip-headers", &["Debian 13's libamdhip64-dev"], |folder| {
        let format = "$(REPO_URI)";
        let mirrors = cmd!(shell, "apt-get indextargets --format {format} 'Label: Debian'");
        let mirrors = mirrors.quiet().read()?;
        let mirror = mirrors.lines().next().context("apt has no Debian mirror")?;
        let scratch = shell.create_temp_dir()?;
        let _inside = shell.push_dir(scratch.path());
        let keyring = "/usr/share/keyrings/debian-archive-keyring.gpg";
        shell.write_file(
            "sources.list",
            format!("deb [signed-by={keyring}] {mirror} trixie main"),
        )?;
        shell.create_dir("lists/partial")?;
        let private = scratch.path().display();
        let settings = &[
            format!("-oDir::Etc::SourceList={private}/sources.list"),
            format!("-oDir::Etc::SourceParts={private}/lists/partial"),
            format!("-oDir::State::Lists={private}/lists"),
            format!("-oDir::Cache={private}"),
            "-oAPT::Sandbox::User=root".to_owned(),
        ];
        cmd!(shell, "apt-get --quiet=2 {settings...} update").quiet().run()?;
        cmd!(shell, "apt-get --quiet=2 {settings...} download libamdhip64-dev/trixie")
            .quiet()
            .run()?;
        let package = only_match(&scratch.path().join("*.deb"))?;
        Ok(cmd!(shell, "dpkg-deb --extract {package} {folder}").quiet().run()?)
    })
}

fn candle(shell: &Shell) -> Result<()> {
    once(shell, "candle", &[CANDLE], |folder| {
        let scratch = shell.create_temp_dir()?;
        let _inside = shell.push_dir(scratch.path());
        let manifest =
            format!("[package]\nname = \"fetch\"\nedition = \"2024\"\n[dependencies]\n{CANDLE}");
        shell.write_file("Cargo.toml", manifest)?;
        shell.write_file("src/lib.rs", "")?;
        cmd!(shell, "cargo vendor --quiet").quiet().ignore_stdout().run()?;
        Ok(cmd!(shell, "cp -r vendor/candle-kernels/src {folder}").quiet().run()?)
    })
}

fn only_match(pattern: &Path) -> Result<PathBuf> {
    let mut found: Vec<PathBuf> =
        glob::glob(&pattern.to_string_lossy())?.collect::<Result<_, _>>()?;
    ensure!(found.len() == 1, "expected one {}, found {found:?}", pattern.display());
    Ok(found.remove(0))
}
