//! The parent's handle on one worker.

use super::protocol::{self, Reply};
use super::{ARGUMENT, Limits};
use crate::backend::Setup;
use crate::ffi::process;
use crate::{Cancel, Error, Job, Result};
use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::Path;
use std::process::{Child, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};
use tempfile::TempDir;

pub const SCRATCH_PREFIX: &str = "gpujit-worker-";
const POLL_INTERVAL: Duration = Duration::from_millis(10);
const GREETING_TIME: Duration = Duration::from_secs(20);
/// A worker that holds more than this between jobs is replaced.
const IDLE_MEMORY: u64 = 1 << 30;
const STDERR_BYTES: u64 = 64 << 10;

pub struct Worker {
    child: Child,
    /// A thread does the blocking reads and writes, so that the caller can give up.
    requests: Sender<Vec<u8>>,
    replies: Receiver<Reply>,
    stderr: File,
    backends_run: Vec<usize>,
    _scratch: TempDir,
}

impl Worker {
    pub fn start(executable: &Path, setup: &Setup) -> Result<Self> {
        let unusable = |cause: String| Error::NotFound {
            tool: format!("a worker at {}", executable.display()),
            tried: Vec::new(),
            remedy: format!(
                "{cause}. It must be a `gpujit` executable, or one that calls `enable_workers`, built from the same gpujit source."
            ),
        };
        let (greeted, greeting) = mpsc::channel();
        let mut worker = Self::spawn(executable, setup, greeted)
            .map_err(|error| unusable(format!("It does not start: {error}")))?;
        match greeting.recv_timeout(GREETING_TIME) {
            Ok(text) if text == protocol::greeting().as_bytes() => Ok(worker),
            Ok(text) if text.starts_with(b"gpujit worker ") => {
                Err(unusable("It is built from other source".to_owned()))
            }
            // A signal, such as the kernel's when memory is short, says nothing about the file.
            _ if worker.await_end().is_some_and(|status| status.code().is_none()) => {
                Err(worker.obituary())
            }
            _ => Err(unusable("It does not answer as a worker".to_owned())),
        }
    }

    fn spawn(executable: &Path, setup: &Setup, greeted: Sender<Vec<u8>>) -> io::Result<Self> {
        let (scratch, stderr, setup) = (
            TempDir::with_prefix(SCRATCH_PREFIX)?,
            tempfile::tempfile()?,
            protocol::encode(setup)?,
        );
        let mut command = crate::spawn::command(executable);
        command
            .arg(ARGUMENT)
            .arg(scratch.path())
            .envs(["TMPDIR", "TMP"].map(|name| (name, scratch.path())));
        // Ctrl-C then reaches only the parent, and the worker lives to clean up.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(stderr.try_clone()?)
            .spawn()?;

        let pipes = child.stdin.take().zip(child.stdout.take());
        let ((requests, outbox), (inbox, replies)) = (mpsc::channel::<Vec<u8>>(), mpsc::channel());
        let worker =
            Self { child, requests, replies, stderr, backends_run: Vec::new(), _scratch: scratch };
        let relay = move || -> Option<()> {
            process::ignore_broken_pipes_on_this_thread();
            let (mut stdin, mut stdout) = pipes?;
            let mut greeting = Vec::new();
            stdout
                .by_ref()
                .take(protocol::greeting().len() as u64)
                .read_to_end(&mut greeting)
                .ok()?;
            greeted.send(greeting).ok()?;
            stdin.write_all(&setup).ok()?;
            for request in outbox {
                stdin.write_all(&request).ok()?;
                inbox.send(protocol::receive(&mut stdout).ok()?).ok()?;
            }
            None
        };
        std::thread::Builder::new().name("gpujit-relay".to_owned()).spawn(relay)?;
        Ok(worker)
    }

    /// After an error the worker is of no further use.
    pub fn run(
        &mut self,
        backend: usize,
        job: &Job,
        limits: Limits,
        cancel: &Cancel,
    ) -> Result<Reply> {
        let request = protocol::encode(&(backend, job)).map_err(|error| {
            Error::input(format!("the job cannot be sent to a worker: {error}"))
        })?;
        if !self.has_run(backend) {
            self.backends_run.push(backend);
        }
        // A failure to send shows as a closed channel below.
        drop(self.requests.send(request));
        let start = Instant::now();
        loop {
            match self.replies.recv_timeout(POLL_INTERVAL) {
                Ok(reply) => {
                    // The vendors' tools print some causes instead of logging them.
                    let printed = self.take_stderr();
                    return Ok(Reply {
                        result: reply
                            .result
                            .map_err(|error| error.amend(|report| report.log.push_str(&printed))),
                        ..reply
                    });
                }
                Err(RecvTimeoutError::Disconnected) => return Err(self.obituary()),
                Err(RecvTimeoutError::Timeout) => cancel.check()?,
            }
            if let Some(limit) = limits.time.filter(|limit| start.elapsed() > *limit) {
                return Err(Error::limit(format!("the job ran past its time limit of {limit:?}")));
            }
            if let Some(limit) = limits.memory.filter(|limit| self.resident_bytes() > *limit) {
                return Err(Error::limit(format!(
                    "the job grew past its memory limit of {} MiB",
                    limit >> 20
                )));
            }
        }
    }

    /// It may have closed its pipe a moment before it ends, or be alive and talking nonsense.
    fn await_end(&mut self) -> Option<ExitStatus> {
        let deadline = Instant::now() + Duration::from_secs(2);
        while self.is_alive() && Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(1));
        }
        self.child.try_wait().ok().flatten()
    }

    fn obituary(&mut self) -> Error {
        let end = self.await_end().map_or("it stopped answering".to_owned(), |end| end.to_string());
        Error::crash(format!("the worker crashed ({end})")).with_log(self.take_stderr())
    }

    fn take_stderr(&mut self) -> String {
        let mut text = Vec::new();
        if self.stderr.stream_position().is_ok_and(|position| position > 0) {
            // The worker shares this file position, so it writes from the start again.
            let file = &mut self.stderr;
            drop(
                file.rewind()
                    .and_then(|()| file.take(STDERR_BYTES).read_to_end(&mut text))
                    .and_then(|_| file.set_len(0))
                    .and_then(|()| file.rewind()),
            );
        }
        String::from_utf8_lossy(&text).into_owned()
    }

    /// Zero where the system does not say.
    fn resident_bytes(&self) -> u64 {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.child.id()))
            .unwrap_or_default();
        let kibibytes = status.lines().find_map(|line| {
            line.strip_prefix("VmRSS:")?.trim().strip_suffix(" kB")?.parse::<u64>().ok()
        });
        kibibytes.unwrap_or(0) << 10
    }

    pub fn is_bloated(&self, limits: Limits) -> bool {
        self.resident_bytes()
            > limits.memory.map_or(IDLE_MEMORY, |limit| IDLE_MEMORY.min(limit / 4 * 3))
    }

    pub fn has_run(&self, backend: usize) -> bool {
        self.backends_run.contains(&backend)
    }

    pub fn is_alive(&mut self) -> bool {
        matches!(self.child.try_wait(), Ok(None))
    }

    pub fn kill(&mut self) {
        process::kill_with_children(&mut self.child);
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.kill();
        drop(self.child.wait());
    }
}
