//! Frozen configuration.

mod builder;

pub use builder::EngineBuilder;

use crate::exec::{self, Executor, Registered};
use crate::{
    About, CacheStats, Cancel, Error, Job, Output, Result, SOURCE_HASH, Target, Tool, Vendor,
};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

static DEFAULT: OnceLock<Engine> = OnceLock::new();

/// The toolchain, back ends, cache, threads and workers that compiles use. Cheap to clone.
///
/// Making one is quick: a tool is looked for and loaded when a job first needs it.
///
/// ```
/// let engine = gpujit::Engine::builder().threads(4).cache(false).build();
/// let program = gpujit::Program::new().engine(&engine);
/// ```
#[derive(Clone)]
pub struct Engine(Arc<Executor>);

impl Engine {
    /// Starts from the defaults.
    pub fn builder() -> EngineBuilder {
        EngineBuilder::default()
    }

    /// The engine of the programs that name none. It is made on first use.
    pub fn global() -> &'static Self {
        DEFAULT.get_or_init(|| Self::builder().build())
    }

    /// Makes this the [global](Self::global) engine. That fails once there is one.
    pub fn make_global(self) -> Result<()> {
        DEFAULT.set(self).map_err(|_| Error::unsupported("the global engine is in use already"))
    }

    /// Where a tool is, or every place that was tried.
    pub fn locate(&self, tool: Tool) -> Result<PathBuf> {
        self.0.toolchain.path(tool)
    }

    /// This machine's GPUs of one vendor, or why there are none to see.
    pub fn devices(&self, vendor: Vendor) -> Result<Vec<Target>> {
        crate::load::devices(vendor)
    }

    /// Loads a back end's tool, and says what it can do.
    pub fn about(&self, backend: &str) -> Result<About> {
        self.0.about(self.named(backend, None)?, None, &Cancel::new())
    }

    /// A hash of this library's build and of every tool's file, for callers with their own cache.
    pub fn fingerprint(&self) -> String {
        let tools: Vec<&str> =
            self.0.backends.iter().map(|backend| self.0.fingerprint(backend)).collect();
        blake3::hash(format!("{SOURCE_HASH}{tools:?}").as_bytes()).to_string()
    }

    /// Runs one job on the back end of this name, with the cache, workers and checks.
    ///
    /// libNVVM crashes on invalid IR, so have it [verify](crate::Task::Verify) first.
    pub fn run(&self, backend: &str, job: &Job) -> Result<Output> {
        self.0.run(self.named(backend, Some(job))?, job, &Cancel::new())
    }

    /// Runs the job in a [reproducer](crate::Report::reproducer) again.
    pub fn replay(&self, reproducer: impl AsRef<Path>) -> Result<Output> {
        let (backend, job) = exec::read_reproducer(reproducer.as_ref())?;
        self.run(&backend, &job)
    }

    /// What the cache holds on disk. `None` if it keeps nothing there.
    pub fn cache_stats(&self) -> Result<Option<CacheStats>> {
        self.0
            .cache
            .as_ref()
            .and_then(|cache| cache.disk.as_ref())
            .map(|disk| disk.stats())
            .transpose()
    }

    /// Empties the cache in memory and on disk. Other files in its folder stay.
    pub fn clear_cache(&self) -> Result<()> {
        let Some(cache) = &self.0.cache else { return Ok(()) };
        cache.memory.clear();
        cache.disk.iter().try_for_each(|disk| disk.clear())
    }

    fn named(&self, name: &str, job: Option<&Job>) -> Result<&Registered> {
        let found =
            self.0.backends.iter().find(|backend| {
                backend.name() == name && job.is_none_or(|job| backend.accepts(job))
            });
        found.ok_or_else(|| Error::unsupported(format!("no back end named `{name}` accepts this")))
    }

    pub(crate) fn run_first(&self, job: &Job) -> Result<Output> {
        let backend = self
            .0
            .accepting(job)
            .into_iter()
            .next()
            .ok_or_else(|| Error::unsupported("no back end accepts this"))?;
        self.0.run(backend, job, &Cancel::new())
    }

    pub(crate) fn or_default(engine: Option<&Self>) -> &Self {
        engine.unwrap_or_else(|| Self::global())
    }

    pub(crate) fn from_executor(executor: Arc<Executor>) -> Self {
        Self(executor)
    }

    pub(crate) fn executor(&self) -> Arc<Executor> {
        self.0.clone()
    }

    pub(crate) fn threads(&self) -> usize {
        self.0.slots.count
    }
}

impl std::fmt::Debug for Engine {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (cache, workers) = (self.0.cache.is_some(), self.0.workers.is_some());
        f.debug_struct("Engine")
            .field("threads", &self.threads())
            .field("cache", &cache)
            .field("workers", &workers)
            .finish()
    }
}
