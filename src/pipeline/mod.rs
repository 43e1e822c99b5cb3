//! Turns a request into jobs, and their outputs into images.
//!
//! ```text
//! inputs ─ targets ─┬─ cpp ──────────────────────────┬─ link ─ Built
//!                   └─ prepare ─ split ─ ir (pieces) ─┘
//! ```

mod assemble;
mod cpp;
mod inputs;
mod ir;
mod link;
mod part;
mod request;
mod route;
mod select;
mod split;
mod target_build;
mod targets;
mod verbatim;
mod warm_up;

pub use request::{Choice, Input, Request};

use crate::cache::Key;
use crate::exec::{self, Executor, Registered};
use crate::memo::Memo;
use crate::outline::Outline;
use crate::{
    About, Error, Folding, Format, Image, Job, Output, Result, Source, Target, Task, Vendor,
};
use inputs::{Checked, Sorted};
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use target_build::TargetBuild;

/// What a build makes, and what the cache keeps of it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Built {
    pub images: Vec<Image>,
    pub log: String,
    /// The names whose symbols differ from them.
    pub symbols: BTreeMap<String, String>,
    pub foldings: Vec<Folding>,
}

/// All of a target's IR as one module.
pub struct Prepared {
    source: Source,
    outline: Outline,
    log: String,
}

/// A checked request, and the work that its builds share.
pub struct Build {
    pub executor: Arc<Executor>,
    pub request: Request,
    inputs: Vec<Checked>,
    named_targets: Vec<Target>,
    /// For each target, or under `None` for all of them.
    prepared: Memo<Option<Target>, Option<Arc<Prepared>>>,
    candidates: Memo<(), Arc<Vec<Vec<Target>>>>,
    key: OnceLock<Option<Key>>,
}

impl Build {
    pub fn new(executor: Arc<Executor>, mut request: Request) -> Result<Self> {
        request.options.vendor_caches = executor.cache.is_some();
        route::check_request(&executor, &request)?;
        let (named_targets, inputs) = (targets::parse(&request.targets)?, inputs::check(&request)?);
        Ok(Self {
            executor,
            request,
            inputs,
            named_targets,
            prepared: Memo::default(),
            candidates: Memo::default(),
            key: OnceLock::new(),
        })
    }

    pub fn compile(&self, choice: &Choice) -> Result<Built> {
        let _span = tracing::info_span!("build").entered();
        let candidates = self.candidates()?;
        let entry = self
            .executor
            .usable_cache()
            .and_then(|cache| Some((cache, Key::of(&(self.key(&candidates)?, choice))?)));
        if let Some(built) = entry.as_ref().and_then(|(cache, key)| cache.get(key)) {
            tracing::info!(cached = true, "the whole result was in the cache");
            return Ok(built);
        }
        let built = self
            .for_first_candidate(&candidates, |build| build.compile(choice))?
            .into_iter()
            .fold(Built::default(), Built::merge);
        entry.inspect(|(cache, key)| cache.put(key, &built));
        Ok(built)
    }

    /// Returns the log.
    pub fn verify(&self) -> Result<String> {
        Ok(self.for_first_candidate(&self.candidates()?, |build| build.verify())?.concat())
    }

    /// Whether the input compiles. The tools' own refusal of the target is not an answer.
    pub fn probe(&self, choice: &Choice) -> Result<bool> {
        let candidates = self.candidates()?;
        let entry = self.executor.usable_cache().and_then(|cache| {
            Some((cache, Key::of(&("refused", self.key(&candidates)?, choice))?))
        });
        if entry.as_ref().is_some_and(|(cache, key)| cache.get::<()>(key).is_some()) {
            return Ok(false);
        }
        match self.compile(choice) {
            Err(Error::Input(report) | Error::Unsupported(report))
                if report.stage.is_some() && !route::refuses_request(&report) =>
            {
                entry.inspect(|(cache, key)| cache.put(key, &()));
                Ok(false)
            }
            result => result.map(|_| true),
        }
    }

    /// Each kernel's name, with a number that is the same for kernels that come in one module.
    pub fn kernel_groups(&self) -> Result<Vec<(String, usize)>> {
        let groups = |target: &Target| TargetBuild::new(self, target, false)?.kernel_groups();
        let candidates = self.candidates()?;
        let per_target = exec::map(self.executor.slots.count, &candidates[0], groups)?;
        // Targets whose IR differs may tie their kernels differently. Then no module is reused.
        if per_target.iter().all(|groups| *groups == per_target[0]) {
            return Ok(per_target.into_iter().next().unwrap_or_default());
        }
        Ok(per_target.into_iter().flatten().map(|(name, _)| name).zip(0..).collect())
    }

    pub fn dependencies(&self) -> Vec<PathBuf> {
        let sources = self.request.inputs.iter().filter_map(|input| {
            if let Input::Source { source, .. } = input { source.path() } else { None }
        });
        let others = self
            .inputs
            .iter()
            .flat_map(Checked::header_files)
            .chain(&self.request.dependencies)
            .map(PathBuf::as_path);
        sources.chain(others).unique().map(PathBuf::from).collect()
    }

    fn run(&self, backend: &Registered, job: &Job) -> Result<Output> {
        self.executor.run(backend, job, &self.request.cancel)
    }

    fn about(&self, backend: &Registered, target: Option<&Target>) -> Result<About> {
        self.executor.about(backend, target, &self.request.cancel)
    }

    /// Runs `work` for each target of the first candidate that is supported.
    fn for_first_candidate<R: Send>(
        &self,
        candidates: &[Vec<Target>],
        work: impl Fn(&TargetBuild<'_>) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        let mut first_refusal = None;
        for targets in candidates {
            match exec::map(self.executor.slots.count, targets, |target| {
                work(&TargetBuild::new(self, target, candidates.len() > 1)?)
            }) {
                Err(refusal @ Error::Unsupported(_)) => {
                    first_refusal = first_refusal.or(Some(refusal))
                }
                result => return result,
            }
        }
        Err(first_refusal.unwrap_or_else(|| Error::unsupported("there is no target")))
    }

    fn candidates(&self) -> Result<Arc<Vec<Vec<Target>>>> {
        self.candidates.try_get(&(), || targets::candidates(self).map(Arc::new))
    }

    /// `None` if the result depends on files that the key cannot cover.
    fn key(&self, candidates: &[Vec<Target>]) -> Option<Key> {
        *self.key.get_or_init(|| {
            if self
                .inputs
                .iter()
                .filter_map(Checked::cpp)
                .any(|cpp| cpp::reads_files(cpp, &self.request.options))
            {
                return None;
            }
            // A back end matters if it would describe itself for this target and any of the formats.
            let formats = self
                .inputs
                .iter()
                .filter_map(Checked::sample)
                .cloned()
                .chain([Source::of(Format::LlvmIr, "", Vec::new())]);
            let probes: Vec<Job> = formats
                .map(|input| Job {
                    target: candidates[0].first().cloned(),
                    ..Job::new(Task::Describe, vec![input])
                })
                .collect();
            let matters = |backend: &&Registered| {
                backend.built_in.is_none()
                    || (probes.iter().any(|job| backend.accepts(job))
                        && route::may_use(self, backend))
            };
            let tools: Vec<&str> = self
                .executor
                .backends
                .iter()
                .filter(matters)
                .map(|backend| self.executor.fingerprint(backend))
                .collect();
            // The checked inputs hold the same bytes as the request's, and the headers too.
            Key::of(&(
                Request { inputs: Vec::new(), ..self.request.clone() },
                &self.inputs,
                candidates,
                tools,
            ))
        })
    }

    /// `None` if there is no IR, or no LLVM to prepare it with.
    fn prepare(
        &self,
        target: Option<&Target>,
        vendor: Option<Vendor>,
        inputs: &Sorted<'_>,
    ) -> Result<Option<Arc<Prepared>>> {
        let Some(first) = inputs.ir.first() else { return Ok(None) };
        let own = target.filter(|_| self.inputs.iter().any(Checked::varies_ir)).cloned();
        self.prepared.try_get(&own, || {
            // Only this option matters here, and the others would keep the cache from hitting.
            let options =
                crate::Options { debug: self.request.options.debug, ..Default::default() };
            let job = Job {
                libraries: inputs.ir_libraries.clone(),
                options,
                ..Job::new(Task::Prepare { vendor }, inputs.ir.clone())
            };
            match route::run(self, &job) {
                Err(Error::NotFound { tool, .. })
                    if tool == "LLVM" && vendor != Some(Vendor::Amd) =>
                {
                    Ok(None)
                }
                result => {
                    let (output, _) = result?;
                    let outline = output
                        .outline
                        .ok_or_else(|| Error::crash("the IR was prepared, but not surveyed"))?;
                    Ok(Some(Arc::new(Prepared {
                        source: Source::of(Format::LlvmIr, first.name(), output.bytes),
                        outline,
                        log: output.log,
                    })))
                }
            }
        })
    }
}

impl Built {
    fn merge(mut self, other: Self) -> Self {
        self.images.extend(other.images);
        self.symbols.extend(other.symbols);
        // Each target's tools say much the same.
        if !self.log.contains(&other.log) {
            self.log.push_str(&other.log);
        }
        let new: Vec<_> =
            other.foldings.into_iter().filter(|folding| !self.foldings.contains(folding)).collect();
        self.foldings.extend(new);
        self
    }
}
