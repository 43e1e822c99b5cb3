//! The project's chores: `cargo xtask --help`.

mod bindings;
mod check;
mod consumers;
mod pack;
mod setup;

use anyhow::Result;
use clap::Parser;
use xshell::{Shell, cmd};

/// Each task first installs what it needs and is missing.
#[derive(Parser)]
enum Task {
    /// Run the gpujit command
    #[command(disable_help_flag = true)]
    Run {
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<std::ffi::OsString>,
    },
    /// Run the tests
    Test {
        /// Also those that take an hour in all
        #[arg(long)]
        long: bool,
    },
    /// Run rustfmt, clippy and rustdoc, and compare the bindings with bindgen's output
    Lint,
    /// Time each feature beside its fastest peer
    Bench { groups: Vec<String> },
    /// Build and run outside projects on the packaged crates. `test` does this too
    Consumers,
    /// Install all the tools
    Setup,
    /// Pack the GPU tests, examples and benchmarks for a machine without Rust or a network
    Pack {
        #[arg(default_value = "target/gpujit-pack.tar.xz")]
        archive: std::path::PathBuf,
    },
    /// Write the -sys crates from the vendors' headers
    Bindgen,
}

fn main() -> Result<()> {
    let (task, shell) = (Task::parse(), Shell::new()?);
    let start = shell.current_dir();
    shell.change_dir(gpujit_testkit::tools::project());
    // hip-sys builds against Debian's HIP.
    shell.set_var("HIP_PATH", "/usr");
    match task {
        Task::Run { .. } => setup::essentials(&shell)?,
        _ => setup::everything(&shell)?,
    }
    match task {
        Task::Run { arguments } => {
            shell.change_dir(start);
            let gpujit = cmd!(shell, "cargo run --release --package gpujit-cli -- {arguments...}");
            std::process::exit(std::process::Command::from(gpujit).status()?.code().unwrap_or(1))
        }
        Task::Test { long } => check::test(&shell, long),
        Task::Lint => check::lint(&shell),
        Task::Bench { groups } => check::bench(&shell, &groups),
        Task::Consumers => consumers::check(&shell),
        Task::Setup => Ok(()),
        Task::Pack { archive } => pack::pack(&shell, &archive),
        Task::Bindgen => bindings::generate(&shell, false),
    }
}
