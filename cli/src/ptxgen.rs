//! `ptxgen`, with the arguments and exit status of NVIDIA's sample of that name.

use crate::{note, print};
use gpujit::{Engine, Error, Format, Job, Source, Task};
use std::ffi::OsString;
use std::process::ExitCode;

const FILE_IO: u8 = 1;
const ALLOCATION: u8 = 2;
const COMPILATION: u8 = 4;
const OTHER: u8 = 8;
const USAGE: u8 = 16;
const NOT_FOUND: u8 = 32;
const VERIFICATION: u8 = 64;

pub fn run(arguments: Vec<OsString>) -> ExitCode {
    match generate(arguments) {
        Ok(()) => ExitCode::SUCCESS,
        Err((status, message)) => {
            note(&message);
            ExitCode::from(status)
        }
    }
}

fn generate(arguments: Vec<OsString>) -> Result<(), (u8, String)> {
    let (options, files): (Vec<_>, Vec<_>) =
        arguments.into_iter().partition(|argument| argument.as_encoded_bytes().starts_with(b"-"));
    if files.is_empty() {
        return Err((USAGE, "Usage: gpujit ptxgen [-OPTION]... FILE...\nEach OPTION goes to libNVVM, and each FILE is .ll or .bc.".to_owned()));
    }
    let inputs = files
        .iter()
        .map(Source::file)
        .collect::<Result<Vec<_>, _>>()
        .map_err(|error| failure(error, FILE_IO))?;
    if let Some(other) = inputs.iter().find(|input| input.format() != Some(Format::LlvmIr)) {
        return Err((VERIFICATION, format!("error: {} is not LLVM IR", other.name())));
    }
    let engine = Engine::builder().cache(false).build();
    let mut job = Job::new(Task::Verify, inputs);
    job.options.flags = options
        .iter()
        .map(|option| ("nvvm".to_owned(), option.to_string_lossy().into_owned()))
        .collect();
    note(&engine.run("nvvm", &job).map_err(|error| failure(error, VERIFICATION))?.log);

    job.task = Task::Compile { to: Format::Ptx };
    let output = engine.run("nvvm", &job).map_err(|error| failure(error, COMPILATION))?;
    note(&output.log);
    print(output.bytes())
        .map_err(|_| (FILE_IO, "error: cannot write to standard output".to_owned()))
}

fn failure(error: Error, rejected: u8) -> (u8, String) {
    let status = match &error {
        Error::Input(_) | Error::Unsupported(_) => rejected,
        Error::Io { .. } => FILE_IO,
        Error::Limit(_) => ALLOCATION,
        Error::NotFound { tool, .. } if tool == "libdevice" => FILE_IO,
        Error::NotFound { .. } => NOT_FOUND,
        _ => OTHER,
    };
    (status, format!("error: {error}"))
}
