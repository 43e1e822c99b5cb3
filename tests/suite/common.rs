//! What the tests share.

use gpujit::{Engine, EngineBuilder, Error, Format, Module, Program, Source};
use gpujit_testkit::tools::{self, CUDA_VERSIONS, DEFAULT_CUDA};
use std::path::Path;
use std::sync::{Arc, LazyLock, Mutex};
use tracing::field::{Field, Visit};
use tracing::span::{Attributes, Id, Record};

pub use gpujit_testkit::samples::*;

pub const BACKENDS: [&str; 2] = ["nvvm", "llvm"];

/// The pinned tools, whatever the environment names.
pub fn builder() -> EngineBuilder {
    Engine::builder().cuda_root(tools::cuda(DEFAULT_CUDA)).rocm_root(tools::installed("rocm"))
}

/// An engine without a cache for each CUDA release.
pub static TOOLKITS: LazyLock<[(&str, Engine); 3]> = LazyLock::new(|| {
    CUDA_VERSIONS
        .map(|version| (version, builder().cuda_root(tools::cuda(version)).cache(false).build()))
});

pub fn engine() -> &'static Engine {
    &TOOLKITS[1].1
}

pub fn file(path: impl AsRef<Path>) -> Source {
    Source::file(path).unwrap()
}

pub fn program(source: impl Into<Source>, target: &str) -> Program {
    Program::new().engine(engine()).add_module(source).target(target)
}

pub fn case(name: &str, target: &str) -> Program {
    program(file(tools::case(name)), target)
}

pub fn case_text(name: &str) -> String {
    std::fs::read_to_string(tools::case(name)).unwrap()
}

/// The program on each back end of each CUDA release, with a label for messages.
pub fn everywhere(program: &Program) -> impl Iterator<Item = (String, Program)> {
    let on = move |(version, engine): &(&str, Engine)| {
        BACKENDS.map(|backend| {
            (
                format!("{backend} of CUDA {version}"),
                program.clone().engine(engine).backend(backend),
            )
        })
    };
    TOOLKITS.iter().flat_map(on)
}

#[track_caller]
pub fn compile(program: &Program) -> Module {
    program.compile().unwrap_or_else(|error| panic!("{error}"))
}

#[track_caller]
pub fn bytes(program: &Program) -> Vec<u8> {
    compile(program).to_bytes().unwrap()
}

#[track_caller]
pub fn ptx(program: &Program) -> String {
    String::from_utf8(bytes(&program.clone().emit(Format::Ptx))).unwrap()
}

pub fn names(module: &Module) -> Vec<&str> {
    module.kernels().iter().map(|kernel| kernel.name.as_str()).collect()
}

/// Asserts that the result is an error whose text has all of `words`.
#[track_caller]
pub fn refusal<T: std::fmt::Debug>(result: gpujit::Result<T>, words: &[&str]) -> Error {
    let error = result.expect_err("an error");
    let text = error.to_string();
    words.iter().for_each(|word| assert!(text.contains(word), "no `{word}` in: {text}"));
    error
}

/// The stage of each job that `work` runs and does not find in the cache.
pub fn stages_run<R>(work: impl FnOnce() -> R) -> (R, Vec<String>) {
    let jobs = Jobs::default();
    let result = tracing::subscriber::with_default(jobs.clone(), work);
    let stages = jobs
        .0
        .lock()
        .unwrap()
        .iter()
        .filter(|job| !job.cached && !job.stage.is_empty())
        .map(|job| job.stage.clone())
        .collect();
    (result, stages)
}

pub fn count(stages: &[String], stage: &str) -> usize {
    stages.iter().filter(|own| *own == stage).count()
}

#[derive(Clone, Default)]
struct Jobs(Arc<Mutex<Vec<Job>>>);

#[derive(Default)]
struct Job {
    stage: String,
    cached: bool,
}

impl Visit for Job {
    fn record_str(&mut self, field: &Field, value: &str) {
        if field.name() == "stage" {
            self.stage = value.to_owned();
        }
    }
    fn record_bool(&mut self, _: &Field, value: bool) {
        self.cached = value;
    }
    fn record_debug(&mut self, _: &Field, _: &dyn std::fmt::Debug) {}
}

impl tracing::Subscriber for Jobs {
    fn new_span(&self, attributes: &Attributes<'_>) -> Id {
        let mut jobs = self.0.lock().unwrap();
        attributes.record(jobs.push_mut(Job::default()));
        Id::from_u64(jobs.len() as u64)
    }
    fn record(&self, id: &Id, values: &Record<'_>) {
        values.record(&mut self.0.lock().unwrap()[id.into_u64() as usize - 1]);
    }
    fn enabled(&self, _: &tracing::Metadata<'_>) -> bool {
        true
    }
    fn record_follows_from(&self, _: &Id, _: &Id) {}
    fn event(&self, _: &tracing::Event<'_>) {}
    fn enter(&self, _: &Id) {}
    fn exit(&self, _: &Id) {}
}
