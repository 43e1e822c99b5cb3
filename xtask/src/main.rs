//! The project's chores: `cargo xtask --help`.

mod bindings;
mod pack;
mod setup;

use anyhow::Result;
use clap::Parser;
use xshell::Shell;

#[derive(Parser)]
enum Task {
    /// Install what the tests need and is missing
    Setup,
    /// Pack the GPU tests, examples and benchmarks for a machine without Rust or a network
    Pack {
        #[arg(default_value = "target/gpujit-pack.tar.xz")]
        archive: std::path::PathBuf,
    },
    /// Write the -sys crates from the vendors' headers
    Bindgen {
        /// Compare with the checked-in files instead
        #[arg(long)]
        check: bool,
    },
}

fn main() -> Result<()> {
    let shell = Shell::new()?;
    shell.change_dir(gpujit_testkit::tools::project());
    match Task::parse() {
        Task::Setup => setup::everything(&shell),
        Task::Pack { archive } => {
            setup::everything(&shell).and_then(|()| pack::pack(&shell, &archive))
        }
        Task::Bindgen { check } => bindings::generate(&shell, check),
    }
}
