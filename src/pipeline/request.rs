//! Everything that a `Program` or a `Linker` has been told.

use crate::includes::SearchPath;
use crate::specialization::Specializations;
use crate::{Cancel, Format, Options, Packaging, Source, Target};
use serde::Serialize;
use std::path::PathBuf;

/// What is serialized is the cache key of the result.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Request {
    pub inputs: Vec<Input>,
    /// As the caller spelled them.
    pub targets: Vec<String>,
    pub format: Option<Format>,
    pub relocatable: bool,
    pub lto: bool,
    /// Whether only success matters, so that the output may be empty.
    pub probe: bool,
    /// The back ends that the caller insists on.
    pub backends: Vec<String>,
    pub options: Options,
    /// The source names and symbols that compiled parts bring along.
    pub symbols: Vec<(String, String)>,
    /// The headers that are used are in the key instead.
    #[serde(skip)]
    pub headers: SearchPath,
    /// The files that compiled parts came from.
    #[serde(skip)]
    pub dependencies: Vec<PathBuf>,
    #[serde(skip)]
    pub packaging: Packaging,
    #[serde(skip)]
    pub cancel: Cancel,
}

#[derive(Clone, Debug, Serialize)]
pub enum Input {
    Source {
        source: Source,
        /// Whether it is linked only where it is needed.
        library: bool,
        /// The one target that it is for, as the caller spelled it.
        only_for: Option<String>,
        name_expressions: Vec<String>,
    },
    /// A compiled part with an image for each of some targets.
    Images(Vec<(Target, Source)>),
}

/// Which kernels to compile, and for which values. A `Jit` varies this for one request.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Choice {
    /// Empty means all.
    pub kernels: Vec<String>,
    pub values: Specializations,
}

impl Input {
    pub fn new(source: Source, library: bool, only_for: Option<String>) -> Self {
        Self::Source { source, library, only_for, name_expressions: Vec::new() }
    }
}
