//! The `gpujit` command.

mod args;
mod compile;
mod doctor;
mod inspect;
mod observe;
mod ptxgen;

use args::{CacheAction, Command, EngineArgs};
use clap::{CommandFactory, Parser};
use gpujit::{Engine, EngineBuilder, Module};
use std::io::{self, Write};
use std::process::ExitCode;

/// Why the command did not succeed.
enum Failure {
    /// Exit status 2.
    Usage(String),
    /// Exit status 1.
    Job(gpujit::Error),
    /// Exit status 1.
    Output(io::Error),
}

type Outcome = Result<(), Failure>;

fn main() -> ExitCode {
    gpujit::enable_workers();
    let mut arguments = std::env::args_os().skip(1);
    // Its arguments follow other rules than ours.
    if arguments.next().is_some_and(|name| name == "ptxgen") {
        return ptxgen::run(arguments.collect());
    }
    let (message, status) = match run(Command::parse()) {
        Ok(()) => return ExitCode::SUCCESS,
        // The reader has seen enough.
        Err(Failure::Output(error)) if error.kind() == io::ErrorKind::BrokenPipe => {
            return ExitCode::SUCCESS;
        }
        Err(Failure::Output(error)) => (format!("cannot write the output: {error}"), 1),
        Err(Failure::Job(error)) => (error.to_string(), 1),
        Err(Failure::Usage(message)) => (message, 2),
    };
    note(&format!("error: {message}"));
    ExitCode::from(status)
}

fn run(command: Command) -> Outcome {
    match command {
        Command::Compile(arguments) => compile::compile(&arguments),
        Command::Link(arguments) => compile::link(&arguments),
        Command::Verify(arguments) => compile::verify(&arguments),
        Command::Inspect { file, json } => inspect::run(&open(&file)?, json),
        Command::Extract { file, target, output } => {
            compile::refuse_overwrite(std::slice::from_ref(&file), &output)?;
            Ok(open(&file)?.image_for(target)?.save(output)?)
        }
        Command::Replay { reproducer, engine: settings } => {
            note(&engine(&settings).cache(false).build().replay(reproducer)?.log);
            print(b"The job succeeded.\n")
        }
        Command::Doctor => doctor::run(),
        Command::Cache(CacheAction::Clear) => Ok(Engine::builder().build().clear_cache()?),
        Command::Cache(CacheAction::Stats) => {
            inspect::cache(Engine::builder().build().cache_stats()?)
        }
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Command::command(), "gpujit", &mut script);
            print(&script)
        }
        Command::Ptxgen => Err(Failure::Usage("`ptxgen` must be the first argument".to_owned())),
    }
}

fn engine(settings: &EngineArgs) -> EngineBuilder {
    let mut builder = Engine::builder()
        .threads(settings.jobs.unwrap_or(0).into())
        .cache(!settings.no_cache)
        .precompiled_headers(false);
    if let Some(limit) = settings.timeout {
        builder = builder.timeout(limit);
    }
    if let Some(mebibytes) = settings.memory_limit {
        builder = builder.memory_limit(u64::from(mebibytes) << 20);
    }
    if let Some(folder) = &settings.save_temps {
        builder = builder.save_temps(folder);
    }
    builder
}

/// A bundle can be hundreds of megabytes, of which little is needed.
#[allow(unsafe_code)]
fn open(file: &std::path::Path) -> gpujit::Result<Module> {
    // SAFETY: as with any linker, the user leaves an input alone while the command runs.
    unsafe { Module::map(file) }
}

fn print(bytes: &[u8]) -> Outcome {
    let mut stdout = io::stdout().lock();
    stdout.write_all(bytes).and_then(|()| stdout.flush()).map_err(Failure::Output)
}

/// Writes to standard error, where a failure has nowhere to be reported.
fn note(text: &str) {
    if !text.trim().is_empty() {
        drop(writeln!(io::stderr(), "{}", text.trim_end()));
    }
}

impl From<gpujit::Error> for Failure {
    fn from(error: gpujit::Error) -> Self {
        Self::Job(error)
    }
}
