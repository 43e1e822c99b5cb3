//! The worker's side.

use super::ARGUMENT;
use super::protocol::{self, Reply, Request};
use crate::Error;
use crate::backend::{self, Setup};
use crate::exec::threads;
use crate::ffi::process;
use crate::toolchain::{Identity, Toolchain};
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};

/// Each of LLVM's fatal errors costs a thread and its memory.
const MOST_FATAL_ERRORS: usize = 8;

static ENABLED: AtomicBool = AtomicBool::new(false);

/// Makes engines run their jobs in copies of this executable. Call it first in `main`.
///
/// Then a tool that crashes, hangs or runs out of memory costs an [`Error`] and not the program.
/// In a copy, this call serves jobs until the parent ends, and never returns.
///
/// ```no_run
/// gpujit::enable_workers();
/// // The rest of `main`.
/// ```
pub fn enable_workers() {
    let mut arguments = std::env::args_os().skip(1);
    match (arguments.next(), arguments.next()) {
        (Some(flag), Some(scratch)) if flag == ARGUMENT => {
            let scratch = PathBuf::from(scratch);
            drop(serve(scratch.clone()));
            leave(&scratch)
        }
        _ => ENABLED.store(true, Ordering::Relaxed),
    }
}

pub fn own_executable() -> Option<PathBuf> {
    // On Linux this name keeps working after the file is replaced by a newer build.
    let path = || {
        if cfg!(target_os = "linux") {
            Some(PathBuf::from("/proc/self/exe"))
        } else {
            std::env::current_exe().ok()
        }
    };
    ENABLED.load(Ordering::Relaxed).then(path).flatten()
}

fn serve(scratch: PathBuf) -> io::Result<()> {
    let mut replies = process::take_stdout()?;
    replies.write_all(protocol::greeting().as_bytes())?;
    let setup: Setup = protocol::receive(&mut io::stdin())?;
    let backends = backend::built_in(
        &setup,
        &Arc::new(Toolchain::new(setup.locations.clone(), Identity::Record)),
    );

    // The pipe closes when the parent ends. That must be noticed in the middle of a job too.
    let (sender, requests) = mpsc::channel::<Request>();
    std::thread::Builder::new().spawn(move || {
        while protocol::receive(&mut io::stdin()).is_ok_and(|request| sender.send(request).is_ok())
        {
        }
        leave(&scratch)
    })?;
    for (index, job) in requests {
        let result = match backends.get(index) {
            Some(backend) => threads::guarded(|| backend.run(&job)),
            None => Err(Error::crash("the worker has no such back end")),
        };
        protocol::send(
            &mut replies,
            &Reply { result, worn_out: fatal_errors() >= MOST_FATAL_ERRORS },
        )?;
    }
    Ok(())
}

fn fatal_errors() -> usize {
    #[cfg(feature = "llvm")]
    return crate::ffi::llvm::fatal_errors();
    #[cfg(not(feature = "llvm"))]
    0
}

fn leave(scratch: &std::path::Path) -> ! {
    // The parent made this folder for this process alone, and named it so.
    if scratch
        .file_name()
        .is_some_and(|name| name.to_string_lossy().starts_with(super::process::SCRATCH_PREFIX))
    {
        drop(std::fs::remove_dir_all(scratch));
    }
    process::exit_now()
}
