//! Run-time values to fold into a kernel.

use crate::Value;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fmt;

/// The values that one kernel is compiled for. Its signature does not change: launch it as before,
/// with these same values.
///
/// ```
/// let values = gpujit::Specialization::new().arg("radius", 2_i32).block_size([256, 1, 1]);
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[must_use]
pub struct Specialization {
    pub(crate) arguments: BTreeMap<ParameterId, Value>,
    pub(crate) constants: BTreeMap<String, Value>,
    pub(crate) spec_constants: Option<Vec<u8>>,
    pub(crate) block_size: Option<[u32; 3]>,
}

/// A kernel's parameter, by name or by position from 0. It converts from `&str` and `usize`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum ParameterId {
    /// clang keeps names only with `-fno-discard-value-names`.
    Name(String),
    /// From 0.
    Index(usize),
}

/// What became of one value. [`Module::foldings`](crate::Module::foldings) lists them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Folding {
    /// The kernel. A constant global belongs to none.
    pub kernel: Option<String>,
    /// The parameter, the constant, or `block size`.
    pub subject: String,
    /// How many uses became constants.
    pub folded: usize,
    /// The uses that did not, each with the reason. They still give the right result.
    pub left: Vec<String>,
}

/// The values for a whole build.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Specializations {
    pub(crate) kernels: BTreeMap<String, Specialization>,
    /// For each kernel that takes SYCL's buffer and has none of its own.
    pub(crate) spec_constants: Option<Vec<u8>>,
}

impl Specialization {
    /// No values yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Fixes a scalar or by-value struct parameter, or the contents of a read-only buffer.
    pub fn arg(mut self, parameter: impl Into<ParameterId>, value: impl Into<Value>) -> Self {
        self.arguments.insert(parameter.into(), value.into());
        self
    }

    /// Fixes a global that no kernel writes, for the whole module.
    pub fn constant(mut self, name: impl Into<String>, value: impl Into<Value>) -> Self {
        self.constants.insert(name.into(), value.into());
        self
    }

    /// Fixes SYCL's specialization constants, from the bytes of their buffer.
    pub fn spec_constants(self, buffer: impl Into<Vec<u8>>) -> Self {
        Self { spec_constants: Some(buffer.into()), ..self }
    }

    /// Fixes the block size. A launch with another is refused.
    pub fn block_size(self, size: [u32; 3]) -> Self {
        Self { block_size: Some(size), ..self }
    }

    /// Adds the values of `later`, which win.
    pub(crate) fn merge(&mut self, later: Self) {
        self.arguments.extend(later.arguments);
        self.constants.extend(later.constants);
        self.spec_constants = later.spec_constants.or(self.spec_constants.take());
        self.block_size = later.block_size.or(self.block_size);
    }
}

impl From<&str> for ParameterId {
    fn from(name: &str) -> Self {
        Self::Name(name.to_owned())
    }
}

impl From<usize> for ParameterId {
    fn from(index: usize) -> Self {
        Self::Index(index)
    }
}

impl fmt::Display for ParameterId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Name(name) => f.write_str(name),
            Self::Index(index) => write!(f, "{index}"),
        }
    }
}
