//! Writes a piece in the dialect that libNVVM reads.
//!
//! That is LLVM 7 with typed pointers below `compute_100`, and LLVM 20 or later from there on.
//! One conservative subset of IR serves them all. [`legalize`] rewrites the module into that
//! subset, and [`Writer`] prints it from the module's structure.
//!
//! What the subset cannot express is an [`Error::Unsupported`] that names the construct.

mod borrow;
mod by_value;
mod constants;
mod functions;
mod instructions;
mod intrinsics;
mod legalize;
mod metadata;
mod registers;
mod short_negation;
mod types;
mod writer;

use crate::ffi::llvm::Module;
use crate::target::Sm;
use crate::{DebugInfo, Error, Options, Result};
use std::fmt::Display;
use writer::Writer;

/// The first LLVM whose pointers have no type.
const OPAQUE_POINTERS: u32 = 17;

pub fn write(
    mut module: Module<'_>,
    llvm_version: u32,
    sm: Sm,
    for_lto: bool,
    options: &Options,
) -> Result<String> {
    if options.debug == DebugInfo::Full && !module.named_metadata(c"llvm.dbg.cu").is_empty() {
        return Err(inexpressible("debug information for variables and types"));
    }
    let typed_pointers = llvm_version < OPAQUE_POINTERS;
    legalize::module(&mut module, sm, typed_pointers, options)?;
    if for_lto {
        short_negation::hide(&module)?;
    }
    Writer::new(typed_pointers).module(&module)
}

fn inexpressible(construct: impl Display) -> Error {
    Error::unsupported(format!("libNVVM's dialect cannot express {construct}"))
}
