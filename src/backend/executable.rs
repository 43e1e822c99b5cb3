//! Runs a tool that comes only as an executable.

use crate::{Error, Output, Result, Source, files, spawn};
use std::path::Path;

const OUTPUT: &str = "output";

pub struct Executable<'a> {
    pub path: &'a Path,
    /// What must come before all other arguments.
    pub mode: &'a [&'a str],
}

impl Executable<'_> {
    /// What it answers to `--version`.
    pub fn banner(&self) -> Result<String> {
        let result = spawn::command(self.path).args(self.mode).arg("--version").output();
        let result = result.map_err(|error| Error::io(self.path, error))?;
        Ok(String::from_utf8_lossy(&result.stdout).into_owned())
    }

    /// Runs it in a folder of its own. `refusal` is the message if it exits with an error.
    pub fn run(&self, options: &[String], inputs: &[Source], refusal: &str) -> Result<Output> {
        let folder = tempfile::tempdir().map_err(|error| Error::io(std::env::temp_dir(), error))?;
        let mut names = Vec::new();
        for (index, input) in inputs.iter().enumerate() {
            let name = format!("input{index}.{}", input.usable_format()?.extension());
            std::fs::write(folder.path().join(&name), input.bytes())
                .map_err(|error| Error::io(folder.path(), error))?;
            names.push(name);
        }
        let mut command = spawn::command(self.path);
        command.current_dir(&folder).args(self.mode).args(options).args(&names);
        let result =
            command.args(["-o", OUTPUT]).output().map_err(|error| Error::io(self.path, error))?;
        let log = String::from_utf8_lossy(&[result.stdout, result.stderr].concat()).into_owned();
        let log = names
            .iter()
            .zip(inputs)
            .fold(log, |log, (name, input)| log.replace(name, input.name()));
        match result.status.code() {
            Some(0) => {
                Ok(Output::new(files::read(&folder.path().join(OUTPUT))?, log)
                    .with_command(options))
            }
            Some(_) => Err(Error::input(refusal).with_log(log)),
            None => Err(Error::crash(format!("it ended with {}", result.status)).with_log(log)),
        }
    }
}
