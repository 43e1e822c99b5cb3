//! The owner of all IR, and the collector of LLVM's diagnostics.

use super::take_message;
use crate::{Error, Result};
use llvm_sys::LLVMDiagnosticSeverity;
use llvm_sys::core::*;
use llvm_sys::prelude::*;
use std::cell::RefCell;
use std::ffi::c_void;

pub(super) const MAJOR_VERSION: u32 = 22;

pub struct Context {
    pub(super) raw: LLVMContextRef,
    /// Boxed, because LLVM holds its address.
    messages: Box<RefCell<Messages>>,
}

#[derive(Default)]
struct Messages {
    errors: String,
    warnings: String,
}

pub fn version() -> String {
    let (mut major, mut minor, mut patch) = (0, 0, 0);
    llvm!(LLVMGetVersion(&mut major, &mut minor, &mut patch));
    format!("{major}.{minor}.{patch}")
}

/// Cargo lets two versions of llvm-sys into one program, and the linker picks one set of symbols.
pub(super) fn check_version() -> Result<()> {
    let version = version();
    if version.starts_with(&format!("{MAJOR_VERSION}.")) {
        return Ok(());
    }
    Err(Error::NotFound {
        tool: format!("LLVM {MAJOR_VERSION}"),
        tried: Vec::new(),
        remedy: format!(
            "This program links LLVM {version}. Turn off gpujit's `llvm` feature, and name a `gpujit` executable as its worker."
        ),
    })
}

impl Context {
    pub(super) fn new() -> Self {
        let context = Self { raw: llvm!(LLVMContextCreate()), messages: Box::default() };
        let messages: *const RefCell<Messages> = &*context.messages;
        // Without a handler, LLVM prints a diagnostic, and exits on an error.
        llvm!(LLVMContextSetDiagnosticHandler(
            context.raw,
            Some(on_diagnostic),
            messages.cast_mut().cast()
        ));
        context
    }

    /// The errors that LLVM has reported since the last call, as a failure to do `what`.
    pub fn check(&self, what: &str) -> Result<()> {
        match std::mem::take(&mut self.messages.borrow_mut().errors) {
            errors if errors.is_empty() => Ok(()),
            errors => Err(Error::input(what).with_log(errors)),
        }
    }

    pub(super) fn failure(&self, what: &str) -> Error {
        self.check(what).err().unwrap_or_else(|| Error::input(what))
    }

    pub fn without_warnings<T>(&self, work: impl FnOnce() -> T) -> T {
        let earlier = self.take_warnings();
        let result = work();
        self.messages.borrow_mut().warnings = earlier;
        result
    }

    pub fn take_warnings(&self) -> String {
        std::mem::take(&mut self.messages.borrow_mut().warnings)
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        llvm!(LLVMContextDispose(self.raw));
    }
}

extern "C" fn on_diagnostic(info: LLVMDiagnosticInfoRef, messages: *mut c_void) {
    // SAFETY: this is the pointer of `Context::new`, and the box outlives the LLVM context.
    let mut messages = unsafe { &*messages.cast::<RefCell<Messages>>() }.borrow_mut();
    let (log, label) = match llvm!(LLVMGetDiagInfoSeverity(info)) {
        LLVMDiagnosticSeverity::LLVMDSError => (&mut messages.errors, "error"),
        LLVMDiagnosticSeverity::LLVMDSWarning => (&mut messages.warnings, "warning"),
        _ => return,
    };
    log.push_str(&format!(
        "{label}: {}\n",
        take_message(llvm!(LLVMGetDiagInfoDescription(info))).trim_end()
    ));
}
