//! The project's chores: `cargo xtask --help`.

mod bindings;
mod setup;

use anyhow::Result;
use clap::Parser;
use xshell::Shell;

#[derive(Parser)]
enum Task {
    /// Install what the tests need and is missing
    Setup,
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
        Task::Bindgen { check } => bindings::generate(&shell, check),
    }
}
