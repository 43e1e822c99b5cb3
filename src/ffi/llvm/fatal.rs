//! Turns LLVM's fatal errors into values.

use super::Context;
use crate::ffi::library::copy_text;
use crate::{Error, Result};
use std::cell::RefCell;
use std::ffi::c_char;
use std::io::Write;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Once, mpsc};

/// LLVM's parsers and passes recurse. The pages are only touched when they do.
const STACK_BYTES: usize = 256 << 20;

static FATAL_ERRORS: AtomicUsize = AtomicUsize::new(0);

type Reporter = Box<dyn FnOnce(String)>;

thread_local! {
    static REPORT: RefCell<Option<Reporter>> = const { RefCell::new(None) };
}

/// Runs `work` in a new context, on a thread of its own.
///
/// LLVM ends the process when its fatal-error handler returns, and its frames cannot be unwound.
/// So the handler reports the message and never returns, which costs that thread and its context.
pub fn contained<T: Send + 'static>(
    install_handler: bool,
    work: impl FnOnce(&Context) -> Result<T> + Send + 'static,
) -> Result<T> {
    static INSTALLED: Once = Once::new();
    super::context::check_version()?;
    if install_handler {
        INSTALLED.call_once(|| {
            llvm!(llvm_sys::error_handling::LLVMInstallFatalErrorHandler(Some(on_fatal_error)))
        });
    }
    let (sender, receiver) = mpsc::channel();
    let fatal = sender.clone();
    let run = move || {
        REPORT.set(Some(Box::new(move |message| drop(fatal.send(Err(describe(message)))))));
        let context = Context::new();
        // The caller goes on while the context is freed.
        drop(sender.send(work(&context)));
    };
    let thread = std::thread::Builder::new().name("gpujit-llvm".to_owned()).stack_size(STACK_BYTES);
    thread.spawn(run).map_err(Error::no_thread)?;
    receiver.recv().unwrap_or_else(|_| Err(Error::crash("gpujit's IR passes panicked")))
}

/// How many threads this process has lost that way.
pub fn fatal_errors() -> usize {
    FATAL_ERRORS.load(Ordering::Relaxed)
}

fn describe(message: String) -> Error {
    let (first, rest) = message.split_once('\n').unwrap_or((&message, ""));
    match first.strip_prefix("Cannot select: ") {
        Some(what) => {
            Error::unsupported(format!("the target has no instruction for {what}")).with_log(rest)
        }
        None => Error::unsupported(first).with_log(rest),
    }
}

extern "C" fn on_fatal_error(reason: *const c_char) {
    // SAFETY: LLVM passes a NUL-terminated string.
    let reason = unsafe { copy_text(reason) };
    match REPORT.try_with(RefCell::take).ok().flatten() {
        Some(report) => {
            FATAL_ERRORS.fetch_add(1, Ordering::Relaxed);
            report(reason);
            loop {
                std::thread::park();
            }
        }
        // This is the host's own use of LLVM. Do what LLVM does without a handler.
        None => drop(writeln!(std::io::stderr(), "LLVM ERROR: {reason}")),
    }
}
