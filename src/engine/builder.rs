//! The settings of an engine.

use super::Engine;
use crate::backend::{self, Setup};
use crate::cache::{Cache, Disk, Memory, Shared};
use crate::exec::worker::{Limits, Pool};
use crate::exec::{Executor, Registered, Slots, Temps};
use crate::toolchain::{Identity, Locations, Toolchain};
use crate::{Backend, Store, Tool};
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

/// Settings for an [`Engine`].
#[derive(Clone)]
#[must_use]
pub struct EngineBuilder {
    setup: Setup,
    backends: Vec<Arc<dyn Backend>>,
    cache: bool,
    cache_dir: Option<PathBuf>,
    memory_cache_bytes: u64,
    disk_cache_bytes: u64,
    store: Option<(Arc<dyn Store>, Vec<u8>)>,
    store_timeout: Duration,
    workers: bool,
    worker: Option<PathBuf>,
    limits: Limits,
    jobserver: bool,
    temps: Option<PathBuf>,
    reproducers: Option<PathBuf>,
}

impl Default for EngineBuilder {
    fn default() -> Self {
        Self {
            setup: Setup {
                locations: Locations::default(),
                threads: 0,
                llvm_fatal_handler: true,
                precompiled_headers: true,
            },
            backends: Vec::new(),
            cache: true,
            cache_dir: None,
            memory_cache_bytes: 256 << 20,
            disk_cache_bytes: 2 << 30,
            store: None,
            store_timeout: Duration::from_secs(2),
            workers: true,
            worker: None,
            limits: Limits::default(),
            jobserver: true,
            temps: None,
            reproducers: None,
        }
    }
}

impl EngineBuilder {
    /// Takes NVIDIA's tools from here alone: a toolkit, a conda prefix, or a folder of wheels.
    /// The default is `CUDA_HOME` or `CUDA_PATH`, and else a search.
    pub fn cuda_root(mut self, root: impl Into<PathBuf>) -> Self {
        self.setup.locations.cuda_root = Some(root.into());
        self
    }

    /// Takes AMD's tools from here. The default is `ROCM_PATH` or `HIP_PATH`, and else a search.
    pub fn rocm_root(mut self, root: impl Into<PathBuf>) -> Self {
        self.setup.locations.rocm_root = Some(root.into());
        self
    }

    /// Names one tool's file, which wins over any root.
    pub fn tool(mut self, tool: Tool, path: impl Into<PathBuf>) -> Self {
        self.setup.locations.tools.push((tool, path.into()));
        self
    }

    /// Adds a back end, ahead of the built-in ones.
    pub fn backend(mut self, backend: impl Backend + 'static) -> Self {
        self.backends.push(Arc::new(backend));
        self
    }

    /// How many jobs run at once. The default, and 0, is one for each core.
    pub fn threads(mut self, count: usize) -> Self {
        self.setup.threads = count;
        self
    }

    /// Whether to share cores with the Cargo or make that started this process. On by default.
    pub fn jobserver(self, on: bool) -> Self {
        Self { jobserver: on, ..self }
    }

    /// Turns the cache on or off, and the vendors' own caches with it. On by default.
    pub fn cache(self, on: bool) -> Self {
        Self { cache: on, ..self }
    }

    /// Where the cache keeps its files. The default is `GPUJIT_CACHE_DIR`, and else `gpujit` in
    /// the user's cache folder.
    pub fn cache_dir(self, folder: impl Into<PathBuf>) -> Self {
        Self { cache_dir: Some(folder.into()), ..self }
    }

    /// The cache's size in memory and on disk, by default 256 MiB and 2 GiB. 0 turns a tier off.
    pub fn cache_limits(self, memory_bytes: u64, disk_bytes: u64) -> Self {
        Self { memory_cache_bytes: memory_bytes, disk_cache_bytes: disk_bytes, ..self }
    }

    /// Shares compiles through a store. Only entries made with the same `secret` are accepted.
    pub fn shared_cache(self, store: impl Store + 'static, secret: &[u8; 32]) -> Self {
        Self { store: Some((Arc::new(store), secret.to_vec())), ..self }
    }

    /// How long to wait for the store, by default 2 s. After that it is left alone for 5 minutes.
    pub fn shared_cache_timeout(self, timeout: Duration) -> Self {
        Self { store_timeout: timeout, ..self }
    }

    /// Whether NVRTC precompiles the toolkit's headers. On by default. The first compile takes
    /// longer and later ones much less, so turn it off in a process that compiles once.
    pub fn precompiled_headers(mut self, on: bool) -> Self {
        self.setup.precompiled_headers = on;
        self
    }

    /// Runs jobs in copies of this `gpujit` executable, which must be built from the same source.
    /// This is how a build without the `llvm` feature gets LLVM.
    pub fn worker_executable(self, path: impl Into<PathBuf>) -> Self {
        Self { worker: Some(path.into()), ..self }
    }

    /// With `false`, jobs run in this process even after [`enable_workers`](crate::enable_workers).
    pub fn workers(self, on: bool) -> Self {
        Self { workers: on, ..self }
    }

    /// Stops a job that runs longer. It needs workers.
    pub fn timeout(mut self, limit: Duration) -> Self {
        self.limits.time = Some(limit);
        self
    }

    /// Stops a job whose worker holds more memory. It needs workers, and Linux.
    pub fn memory_limit(mut self, bytes: u64) -> Self {
        self.limits.memory = Some(bytes);
        self
    }

    /// Where reproducers go. The default is the system's temporary folder.
    pub fn reproducer_dir(self, folder: impl Into<PathBuf>) -> Self {
        Self { reproducers: Some(folder.into()), ..self }
    }

    /// Keeps each stage's output, options and log in this folder. The cache is bypassed.
    pub fn save_temps(self, folder: impl Into<PathBuf>) -> Self {
        Self { temps: Some(folder.into()), ..self }
    }

    /// Whether to install LLVM's process-wide fatal-error handler. On by default.
    ///
    /// On the host's own threads it behaves as LLVM does without one. Turn it off to keep a
    /// handler of your own; a fatal error in gpujit then goes to that, unless there are workers.
    pub fn llvm_fatal_handler(mut self, on: bool) -> Self {
        self.setup.llvm_fatal_handler = on;
        self
    }

    /// Freezes the settings, and reads the environment for those that are not set.
    pub fn build(self) -> Engine {
        let threads = Some(self.setup.threads)
            .filter(|count| *count > 0)
            .or_else(|| Some(std::thread::available_parallelism().ok()?.get()))
            .unwrap_or(1);
        let setup =
            Setup { locations: self.setup.locations.or_environment(), threads, ..self.setup };
        // Other machines can only recognize a tool by its contents.
        let identity = if self.store.is_some() { Identity::Contents } else { Identity::Record };
        let toolchain = Arc::new(Toolchain::new(setup.locations.clone(), identity));

        let own = self.backends.into_iter().map(|backend| (None, backend));
        let built_in = backend::built_in(&setup, &toolchain)
            .into_iter()
            .enumerate()
            .map(|(index, backend)| (Some(index), backend));
        let register = |(index, (built_in, backend))| Registered {
            index,
            built_in,
            backend,
            fingerprint: OnceLock::new(),
        };

        let from_environment = || {
            std::env::var_os("GPUJIT_CACHE_DIR")
                .filter(|value| !value.is_empty())
                .map(PathBuf::from)
        };
        let folder = self
            .cache_dir
            .or_else(from_environment)
            .or_else(|| Some(dirs::cache_dir()?.join("gpujit")));
        let cache = self.cache.then(|| Cache {
            memory: Memory::new(self.memory_cache_bytes),
            disk: folder
                .filter(|_| self.disk_cache_bytes > 0)
                .map(|folder| Disk::new(&folder, self.disk_cache_bytes)),
            shared: self
                .store
                .map(|(store, secret)| Shared::new(store, &secret, self.store_timeout)),
        });
        let executable = self.worker.or_else(Pool::default_executable).filter(|_| self.workers);
        Engine::from_executor(Arc::new(Executor {
            backends: own.chain(built_in).enumerate().map(register).collect(),
            toolchain,
            cache,
            slots: Slots::new(
                threads,
                self.jobserver.then(crate::ffi::process::inherited_jobserver).flatten(),
            ),
            limits_need_workers: executable.is_none()
                && (self.limits.time.is_some() || self.limits.memory.is_some()),
            // A worker has no host whose handler could matter.
            workers: executable.map(|executable| {
                Pool::new(
                    executable,
                    Setup { llvm_fatal_handler: true, ..setup },
                    self.limits,
                    identity,
                )
            }),
            temps: self.temps.map(Temps::new),
            reproducers: self.reproducers.unwrap_or_else(std::env::temp_dir),
            descriptions: Default::default(),
        }))
    }
}
