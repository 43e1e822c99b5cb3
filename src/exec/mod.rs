//! Runs jobs: from the cache, on a thread or in a worker, and checks what they make.

mod check;
mod reproducer;
mod slots;
mod temps;
mod threads;
pub mod worker;

pub use reproducer::read as read_reproducer;
pub use slots::Slots;
pub use temps::Temps;
pub use threads::{alongside, map};

use crate::cache::{Cache, Key};
use crate::memo::Memo;
use crate::toolchain::Toolchain;
use crate::{About, Backend, Cancel, Format, Job, Output, Result, Target, Task};
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

pub struct Executor {
    pub backends: Vec<Registered>,
    pub toolchain: Arc<Toolchain>,
    pub cache: Option<Cache>,
    pub slots: Slots,
    pub workers: Option<worker::Pool>,
    /// Whether a limit was set that only a worker could be held to.
    pub limits_need_workers: bool,
    pub temps: Option<Temps>,
    pub reproducers: PathBuf,
    pub descriptions: Memo<(usize, Option<Target>), About>,
}

/// A back end of an engine.
pub struct Registered {
    pub index: usize,
    /// Its place among the built-in ones, by which a worker finds it.
    pub built_in: Option<usize>,
    pub backend: Arc<dyn Backend>,
    pub fingerprint: OnceLock<String>,
}

impl std::ops::Deref for Registered {
    type Target = dyn Backend;

    fn deref(&self) -> &Self::Target {
        &*self.backend
    }
}

impl Executor {
    pub fn accepting<'a>(&'a self, job: &Job) -> Vec<&'a Registered> {
        self.backends.iter().filter(|backend| backend.accepts(job)).collect()
    }

    pub fn fingerprint<'a>(&self, backend: &'a Registered) -> &'a str {
        backend.fingerprint.get_or_init(|| {
            // A worker's LLVM may be another than ours.
            let worker = self
                .workers
                .as_ref()
                .filter(|_| backend.built_in.is_some())
                .map_or("", worker::Pool::fingerprint);
            format!("{}:{}:{worker}", backend.name(), backend.backend.fingerprint())
        })
    }

    /// A hit would leave no files to keep.
    pub fn usable_cache(&self) -> Option<&Cache> {
        self.cache.as_ref().filter(|_| self.temps.is_none())
    }

    pub fn run(&self, backend: &Registered, job: &Job, cancel: &Cancel) -> Result<Output> {
        cancel.check()?;
        let target = job.target.as_ref().map(tracing::field::display);
        let span = tracing::info_span!(
            "job",
            stage = job.task.stage(),
            backend = backend.name(),
            target,
            cached = tracing::field::Empty
        );
        let cache = self.usable_cache().filter(|_| is_worth_caching(job));
        let entry =
            cache.and_then(|cache| Some((cache, Key::of(&(self.fingerprint(backend), job))?)));
        if let Some(output) =
            entry.as_ref().and_then(|(cache, key)| span.in_scope(|| cache.get::<Output>(key)))
        {
            span.record("cached", true);
            return Ok(output);
        }
        let result = {
            let _slot = self.slots.acquire();
            let _timed = span.enter();
            cancel.check()?;
            self.dispatch(backend, job, cancel)
                .and_then(|output| check::output(job, &output).map(|()| output))
        };
        if let Some(temps) = &self.temps {
            temps.save(backend.name(), job, result.as_ref().ok())?;
        }
        let output = result.map_err(|error| {
            let error = reproducer::attach(error, &self.reproducers, backend.name(), job);
            error.amend(|report| {
                report.stage.get_or_insert_with(|| job.task.stage().to_owned());
                report.tool.get_or_insert_with(|| backend.name().to_owned());
            })
        })?;
        if let Some((cache, key)) = entry {
            cache.put(&key, &output);
        }
        Ok(output)
    }

    fn dispatch(&self, backend: &Registered, job: &Job, cancel: &Cancel) -> Result<Output> {
        // Bundling is safe Rust, and its inputs can be large.
        let needs_isolation =
            !matches!(job.task, Task::Package { to: Format::Bundle | Format::HostObject, .. });
        match (&self.workers, backend.built_in) {
            (Some(workers), Some(index)) if needs_isolation => workers.run(index, job, cancel),
            _ if self.limits_need_workers => Err(crate::Error::unsupported(
                "a time or memory limit needs workers: call `enable_workers`, or name a worker executable",
            )),
            _ => threads::guarded(|| backend.run(job)),
        }
    }

    /// What a back end can do for a target. This loads its tool, unless the cache knows.
    pub fn about(
        &self,
        backend: &Registered,
        target: Option<&Target>,
        cancel: &Cancel,
    ) -> Result<About> {
        let job = Job { target: target.cloned(), ..Job::new(Task::Describe, Vec::new()) };
        if !backend.accepts(&job) {
            return Ok(About::default());
        }
        self.descriptions.try_get(&(backend.index, job.target.clone()), || {
            Ok(self.run(backend, &job, cancel)?.about)
        })
    }
}

/// Extraction is keyed by the whole module, so its entries would never be hit after an edit.
/// Joining cubins and packaging take less time than storing their output.
fn is_worth_caching(job: &Job) -> bool {
    match &job.task {
        Task::CompileCpp(unit) => !unit.reads_files,
        Task::Extract { .. } | Task::Package { .. } => false,
        Task::Link { .. } => !job.reads_only(&[Format::Cubin]),
        _ => true,
    }
}
