//! Errors, sorted by what the caller does next.

use crate::Diagnostic;
use serde::{Deserialize, Serialize};
use std::fmt::{self, Write};
use std::path::{Path, PathBuf};

/// The result of a gpujit call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed.
#[derive(Clone, Debug, thiserror::Error, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Error {
    /// Install something: a tool is missing or cannot be loaded.
    #[error("{tool} was not found. {remedy}{}", list_places(.tried))]
    NotFound {
        /// What is missing.
        tool: String,
        /// Every place that was searched.
        tried: Vec<String>,
        /// How to get it.
        remedy: String,
    },
    /// Fix the input.
    #[error("{0}")]
    Input(Box<Report>),
    /// Choose another target, option or back end.
    #[error("{0}")]
    Unsupported(Box<Report>),
    /// Report a tool's fault: it crashed, or its output was wrong.
    #[error("{0}")]
    Crash(Box<Report>),
    /// Raise a limit: the input was too large, or a worker ran out of time or memory.
    #[error("{0}")]
    Limit(Box<Report>),
    /// The GPU or its driver is absent, or refused.
    #[error("{0}")]
    Device(String),
    /// A file could not be read or written.
    #[error("{}: {message}", path.display())]
    Io {
        /// The file.
        path: PathBuf,
        /// What the system said.
        message: String,
    },
    /// The caller cancelled the compile.
    #[error("the compile was cancelled")]
    Cancelled,
}

/// What went wrong, where, and in which tool.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Report {
    /// The cause.
    pub message: String,
    /// The stage that failed, such as `prepare`, `compile` or `link`.
    pub stage: Option<String>,
    /// The tool that failed.
    pub tool: Option<String>,
    /// The tool's version.
    pub version: Option<String>,
    /// The kernels that were being compiled.
    pub kernels: Vec<String>,
    /// The tool's whole log.
    pub log: String,
    /// A file that repeats the failed job, for `gpujit replay`.
    pub reproducer: Option<PathBuf>,
}

impl Error {
    /// An [`Error::Input`] with this message.
    pub fn input(message: impl Into<String>) -> Self {
        Self::Input(Report::boxed(message))
    }

    /// An [`Error::Unsupported`] with this message.
    pub fn unsupported(message: impl Into<String>) -> Self {
        Self::Unsupported(Report::boxed(message))
    }

    /// An [`Error::Crash`] with this message.
    pub fn crash(message: impl Into<String>) -> Self {
        Self::Crash(Report::boxed(message))
    }

    pub(crate) fn limit(message: impl Into<String>) -> Self {
        Self::Limit(Report::boxed(message))
    }

    /// The log is worded as a linker's, so that the symbol's users can be looked up alike.
    pub(crate) fn undefined(symbol: &str) -> Self {
        Self::input(format!("`{symbol}` is not defined"))
            .with_log(format!("undefined symbol: {symbol}"))
    }

    pub(crate) fn no_thread(cause: std::io::Error) -> Self {
        Self::limit(format!("cannot start a thread: {cause}"))
    }

    pub(crate) fn io(path: impl AsRef<Path>, cause: impl fmt::Display) -> Self {
        Self::Io { path: path.as_ref().to_owned(), message: cause.to_string() }
    }

    /// The details, for the kinds that have them.
    pub fn report(&self) -> Option<&Report> {
        match self {
            Self::Input(report)
            | Self::Unsupported(report)
            | Self::Crash(report)
            | Self::Limit(report) => Some(report),
            _ => None,
        }
    }

    /// The messages of the tool's log, with their positions.
    pub fn diagnostics(&self) -> Vec<Diagnostic> {
        self.report().map(|report| Diagnostic::parse_log(&report.log)).unwrap_or_default()
    }

    pub(crate) fn amend(mut self, change: impl FnOnce(&mut Report)) -> Self {
        if let Self::Input(report)
        | Self::Unsupported(report)
        | Self::Crash(report)
        | Self::Limit(report) = &mut self
        {
            change(report);
        }
        self
    }

    pub(crate) fn with_log(self, log: impl Into<String>) -> Self {
        self.amend(|report| report.log = log.into())
    }

    pub(crate) fn in_tool(self, tool: impl fmt::Display, version: impl fmt::Display) -> Self {
        self.amend(|report| {
            report.tool.get_or_insert_with(|| tool.to_string());
            report.version.get_or_insert_with(|| version.to_string());
        })
    }

    /// Puts the name of the input in front of the message.
    pub(crate) fn in_source(self, name: &str) -> Self {
        self.amend(|report| report.message = format!("{name}: {}", report.message))
    }
}

impl Report {
    fn boxed(message: impl Into<String>) -> Box<Self> {
        Box::new(Self { message: message.into(), ..Self::default() })
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = self.message.clone();
        let tool = self.tool.iter().chain(&self.version).cloned().collect::<Vec<_>>().join(" ");
        let kernels = match self.kernels.as_slice() {
            [] => String::new(),
            [kernel] => format!("kernel {kernel}"),
            [first, others @ ..] => format!("kernel {first} and {} more", others.len()),
        };
        let mut origin = vec![self.stage.clone().unwrap_or_default(), tool, kernels];
        origin.retain(|part| !part.is_empty());
        if !origin.is_empty() {
            write!(text, " ({})", origin.join(", "))?;
        }
        if !self.log.trim().is_empty() {
            write!(text, "\n{}", self.log.trim_end())?;
        }
        f.write_str(&crate::demangle::all_in(&text))?;
        match &self.reproducer {
            Some(path) => write!(f, "\nTo repeat it: gpujit replay {}", path.display()),
            None => Ok(()),
        }
    }
}

fn list_places(tried: &[String]) -> String {
    match tried {
        [] => String::new(),
        places => format!("\nTried:\n  {}", places.join("\n  ")),
    }
}
