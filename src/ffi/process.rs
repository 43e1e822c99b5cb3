//! The few things about processes that the standard library does not offer.

use std::fs::File;
use std::io;
use std::process::Child;

/// Takes standard output for the caller's own use. What a tool prints there goes to standard
/// error from now on.
pub fn take_stdout() -> io::Result<File> {
    #[cfg(unix)]
    let copy = std::os::fd::AsFd::as_fd(&io::stdout()).try_clone_to_owned()?;
    #[cfg(windows)]
    let copy = std::os::windows::io::AsHandle::as_handle(&io::stdout()).try_clone_to_owned()?;
    // SAFETY: both descriptors stay open, so nothing that holds one is left dangling.
    if unsafe { libc::dup2(2, 1) } < 0 {
        return Err(io::Error::last_os_error());
    }
    Ok(copy.into())
}

/// Ends the process without its exit handlers, which would free what a running job still uses.
pub fn exit_now() -> ! {
    // SAFETY: the call has no preconditions.
    unsafe { libc::_exit(0) }
}

/// Kills a child that leads its own process group, and all that it has started.
pub fn kill_with_children(child: &mut Child) {
    #[cfg(unix)]
    if let (Ok(None), Ok(group)) = (child.try_wait(), i32::try_from(child.id())) {
        // SAFETY: the child is not reaped, so the group's number is still its own.
        unsafe { libc::killpg(group, libc::SIGKILL) };
    }
    drop(child.kill());
}

/// A host program that is not Rust's may let `SIGPIPE` end it. Writing to a dead worker must not.
pub fn ignore_broken_pipes_on_this_thread() {
    // SAFETY: the set is initialized before it is read, and only this thread's mask changes.
    #[cfg(unix)]
    unsafe {
        let mut signals = std::mem::zeroed();
        libc::sigemptyset(&mut signals);
        libc::sigaddset(&mut signals, libc::SIGPIPE);
        libc::pthread_sigmask(libc::SIG_BLOCK, &signals, std::ptr::null_mut());
    }
}

#[cfg(unix)]
pub fn user_id() -> u32 {
    // SAFETY: the call has no preconditions.
    unsafe { libc::geteuid() }
}

/// The jobserver of the Cargo or make that started this process.
pub fn inherited_jobserver() -> Option<jobserver::Client> {
    // SAFETY: the descriptors that the environment names are checked to be pipes, and are
    // duplicated, so they are never closed behind their owner's back.
    unsafe { jobserver::Client::from_env_ext(true) }.client.ok()
}
