//! Worker processes, which contain what a thread cannot: crashes, hangs and runaway memory.

mod process;
mod protocol;
mod serve;

pub use serve::enable_workers;

use crate::backend::Setup;
use crate::toolchain::Identity;
use crate::{Cancel, Job, Output, Result};
use parking_lot::Mutex;
use process::Worker;
use std::path::PathBuf;
use std::time::Duration;

/// The argument that makes an executable a worker.
const ARGUMENT: &str = "--gpujit-worker";

#[derive(Clone, Copy, Debug, Default)]
pub struct Limits {
    pub time: Option<Duration>,
    pub memory: Option<u64>,
}

/// Workers start when a job finds none idle, so there are as many as jobs have run at once.
pub struct Pool {
    executable: PathBuf,
    setup: Setup,
    limits: Limits,
    fingerprint: String,
    idle: Mutex<Vec<Worker>>,
}

impl Pool {
    pub fn new(executable: PathBuf, setup: Setup, limits: Limits, identity: Identity) -> Self {
        // A build with LLVM has its version in the key already.
        let fingerprint =
            if cfg!(feature = "llvm") && serve::own_executable().as_ref() == Some(&executable) {
                String::new()
            } else {
                identity.of(&executable)
            };
        Self { executable, setup, limits, fingerprint, idle: Mutex::default() }
    }

    /// This executable, if it has called [`enable_workers`].
    pub fn default_executable() -> Option<PathBuf> {
        serve::own_executable()
    }

    pub fn fingerprint(&self) -> &str {
        &self.fingerprint
    }

    pub fn run(&self, backend: usize, job: &Job, cancel: &Cancel) -> Result<Output> {
        let mut worker = match self.take_idle(backend) {
            Some(worker) => worker,
            None => Worker::start(&self.executable, &self.setup)?,
        };
        let reply = worker.run(backend, job, self.limits, cancel)?;
        if !reply.worn_out && !worker.is_bloated(self.limits) {
            self.idle.lock().push(worker);
        }
        reply.result
    }

    /// Loading a tool can take longer than a job, so a worker that has it is preferred. Else it is
    /// the one that has been idle longest, whose tools are the least likely to be wanted next.
    fn take_idle(&self, backend: usize) -> Option<Worker> {
        let mut idle = self.idle.lock();
        idle.retain_mut(Worker::is_alive);
        let index = idle.iter().rposition(|worker| worker.has_run(backend)).unwrap_or(0);
        (!idle.is_empty()).then(|| idle.remove(index))
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        // They take a while to end, so they do it side by side.
        self.idle.get_mut().iter_mut().for_each(Worker::kill);
    }
}
