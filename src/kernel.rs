//! What is known about a compiled kernel.

use serde::{Deserialize, Serialize};

/// A kernel in an [`Image`](crate::Image).
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Kernel {
    /// The name in the source, or the name expression of a template kernel.
    pub name: String,
    /// The name in the image, which a loader asks for.
    pub symbol: String,
    /// The parameters that a launch passes, in order.
    pub parameters: Vec<Parameter>,
    /// What it needs on the GPU. Only machine code has this.
    pub resources: Option<Resources>,
    /// Who compiled it. An image that was read from a file does not say.
    pub route: Option<Route>,
}

/// One parameter's place in a kernel's argument buffer.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Parameter {
    /// The name, where the input has one.
    pub name: Option<String>,
    /// The offset in bytes.
    pub offset: u32,
    /// The size in bytes.
    pub size: u32,
}

/// What a kernel needs on the GPU.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Resources {
    /// Registers per thread. On AMD, vector registers.
    pub registers: u32,
    /// Scalar registers per wave, on AMD.
    pub scalar_registers: u32,
    /// Bytes of static shared memory (LDS) per block.
    pub shared_memory: u32,
    /// Bytes of local memory (scratch) per thread.
    pub local_memory: u32,
}

/// Which back end compiled a kernel, and why.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Route {
    /// The back end's name, such as `nvvm` or `llvm`.
    pub backend: String,
    /// Why the first choice did not. `None` if this was the first choice.
    pub reason: Option<String>,
}

impl Kernel {
    pub(crate) fn new(
        symbol: impl Into<String>,
        parameters: Vec<Parameter>,
        resources: Option<Resources>,
    ) -> Self {
        let symbol = symbol.into();
        Self { name: symbol.clone(), symbol, parameters, resources, route: None }
    }
}

impl Parameter {
    /// Lays out parameters of these sizes and alignments as a C struct.
    pub(crate) fn lay_out(shapes: impl IntoIterator<Item = (u32, u32)>) -> Option<Vec<Self>> {
        let mut end = 0_u32;
        let place = |(size, alignment)| {
            let offset = end.checked_next_multiple_of(alignment)?;
            end = offset.checked_add(size)?;
            Some(Self { name: None, offset, size })
        };
        shapes.into_iter().map(place).collect()
    }
}
