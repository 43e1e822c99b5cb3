//! The unit of work, and its result. Both are plain data.

use crate::outline::{Outline, Piece};
use crate::specialization::Specializations;
use crate::{Error, Folding, Format, Options, Packaging, Result, Source, Target, Vendor};
use bytes::Bytes;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

/// All that a [`Backend`](crate::Backend) is told.
///
/// Its hash and the back end's fingerprint are the cache key. Its serialized form is what a
/// worker process receives, and is the reproducer after a crash.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Job {
    /// What to do.
    pub task: Task,
    /// What to do it to.
    pub inputs: Vec<Source>,
    /// What is used only where the inputs need it: IR libraries, or C++ headers.
    pub libraries: Vec<Source>,
    /// The GPU, for the tasks that depend on one.
    pub target: Option<Target>,
    /// How to do it.
    pub options: Options,
    /// The kernels and variables that the output must define. The engine checks this.
    pub expected: Vec<String>,
}

/// What a [`Job`] asks for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Task {
    /// Say what the tool can do for the target, in [`Output::about`].
    Describe,
    /// Link IR into one module, and survey it.
    #[non_exhaustive]
    Prepare {
        /// The vendor of the targets, if any are named.
        vendor: Option<Vendor>,
    },
    /// Cut a piece out of a prepared module, and fit it to the target.
    #[non_exhaustive]
    Extract {
        /// What to cut out.
        piece: Piece,
        /// The LLVM version whose NVVM dialect to write. `None` is LLVM 22 bitcode.
        dialect: Option<u32>,
        /// Whether the piece goes on to become LTO-IR.
        for_lto: bool,
        /// The run-time values to fold in.
        values: Specializations,
    },
    /// Check the inputs, and make nothing.
    Verify,
    /// Translate IR.
    Compile {
        /// The output's format.
        to: Format,
    },
    /// Translate C++. The job's libraries are its headers.
    CompileCpp(CppUnit),
    /// Assemble and link compiled parts.
    #[non_exhaustive]
    Link {
        /// The output's format.
        to: Format,
        /// Whether the output is a part for another link.
        relocatable: bool,
        /// Whether to optimize across the LTO-IR in the inputs.
        lto: bool,
    },
    /// Put images into one file.
    #[non_exhaustive]
    Package {
        /// The container's format.
        to: Format,
        /// Each input's target.
        targets: Vec<Target>,
        /// How to write it.
        packaging: Packaging,
    },
}

/// What is particular to one C++ source.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct CppUnit {
    /// The output's format.
    pub to: Format,
    /// Whether the output is a part for a link.
    pub relocatable: bool,
    /// The templates to instantiate. [`Output::symbols`] answers in the same order.
    pub name_expressions: Vec<String>,
    /// Whether the tool reads files that are not in the job. Then nothing is cached.
    pub reads_files: bool,
    /// Where it looks for them.
    pub include_dirs: Vec<PathBuf>,
}

/// What a [`Backend`](crate::Backend) made.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Output {
    pub(crate) bytes: Bytes,
    /// What the tool said.
    pub log: String,
    /// The exact options that the tool was given, for `--save-temps`.
    pub command: String,
    /// The answer to [`Task::Describe`].
    pub about: About,
    /// The symbol of each name expression.
    pub symbols: Vec<String>,
    pub(crate) outline: Option<Outline>,
    pub(crate) foldings: Vec<Folding>,
    /// Whether the cubin holds an instruction that the compiler's own assembler gets wrong.
    pub(crate) misassembled: bool,
}

/// What a tool can do.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct About {
    /// Its version, for people.
    pub version: String,
    /// The LLVM version whose NVVM dialect it reads. `None` means LLVM 22 bitcode.
    pub dialect: Option<u32>,
    /// The newest PTX that it assembles.
    pub ptx_version: Option<(u32, u32)>,
    /// Whether its link can make a part for another link.
    pub links_in_steps: bool,
    /// Whether such a part has wrong addresses for its shared and constant variables.
    pub(crate) misplaces_variables: bool,
}

impl Job {
    /// A job with no target and the default options.
    pub fn new(task: Task, inputs: Vec<Source>) -> Self {
        Self {
            task,
            inputs,
            libraries: Vec::new(),
            target: None,
            options: Options::default(),
            expected: Vec::new(),
        }
    }

    /// The target, for a back end that cannot do without.
    pub fn required_target(&self) -> Result<&Target> {
        self.target.as_ref().ok_or_else(|| Error::unsupported("this job needs a target"))
    }

    /// The first input, for a back end that takes one.
    pub fn input(&self) -> Result<&Source> {
        self.inputs.first().ok_or_else(|| Error::input("this job has no input"))
    }

    pub(crate) fn is_for(&self, vendor: Vendor) -> bool {
        self.target.as_ref().is_none_or(|target| target.vendor() == vendor)
    }

    pub(crate) fn reads_only(&self, formats: &[Format]) -> bool {
        self.inputs.iter().all(|input| input.is(formats))
    }
}

impl Task {
    /// The name of the stage, for messages and timings.
    pub fn stage(&self) -> &'static str {
        match self {
            Self::Describe => "describe",
            Self::Prepare { .. } => "prepare",
            Self::Extract { .. } => "extract",
            Self::Verify => "verify",
            Self::Compile { .. } | Self::CompileCpp(_) => "compile",
            Self::Link { relocatable: true, .. } => "assemble",
            Self::Link { .. } => "link",
            Self::Package { .. } => "package",
        }
    }

    pub(crate) fn output_format(&self) -> Option<Format> {
        match self {
            Self::Describe | Self::Verify => None,
            Self::Prepare { .. } | Self::Extract { .. } => Some(Format::LlvmIr),
            Self::CompileCpp(unit) => Some(unit.to),
            Self::Compile { to } | Self::Link { to, .. } | Self::Package { to, .. } => Some(*to),
        }
    }
}

impl Output {
    /// Code in the format that the task asked for.
    pub fn new(bytes: impl Into<Vec<u8>>, log: impl Into<String>) -> Self {
        Self { bytes: bytes.into().into(), log: log.into(), ..Self::default() }
    }

    /// The code.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub(crate) fn with_command(self, options: &[String]) -> Self {
        Self { command: options.join(" "), ..self }
    }

    /// Like [`Output::new`], but text loses the NUL that a vendor's tool ends it with.
    pub(crate) fn from_tool(format: Format, (bytes, log): (Vec<u8>, String)) -> Self {
        let bytes = Bytes::from(bytes);
        Self {
            bytes: if format == Format::Ptx {
                crate::format::detect::clean_text(bytes)
            } else {
                bytes
            },
            log,
            ..Self::default()
        }
    }
}

impl From<About> for Output {
    fn from(about: About) -> Self {
        Self { about, ..Self::default() }
    }
}

impl About {
    pub(crate) fn version(version: impl Into<String>) -> Self {
        Self { version: version.into(), ..Self::default() }
    }
}
