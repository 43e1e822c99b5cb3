//! Sources, targets and options.

use crate::format::detect::clean_text;
use crate::module::Contents;
use crate::options::shared_setters;
use crate::pipeline::{Build, Choice, Input, Request};
use crate::{Engine, Error, Jit, Module, Result, Source, Specialization, exec};
use std::fmt::Display;
use std::path::PathBuf;

/// What to compile, for which GPUs, and how.
///
/// Builder calls do not fail: every error comes from the call that finishes.
///
/// ```
/// let ir = "define ptx_kernel void @answer(ptr %out) {
///             store i32 42, ptr %out
///             ret void
///           }";
/// let module = gpujit::Program::new().add_module(ir).target("sm_90").compile()?;
/// assert_eq!(module.kernel("answer")?.parameters[0].size, 8);
/// # Ok::<(), gpujit::Error>(())
/// ```
///
/// With no target named, it compiles for the first of these that there is:
///
/// 1. the targets of a compiled part among the inputs;
/// 2. this machine's GPUs of the input's vendor, with all their features;
/// 3. the target that the input names;
/// 4. for NVIDIA, PTX for the oldest architecture that can run the input, from `compute_75`.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Program {
    request: Request,
    choice: Choice,
    engine: Option<Engine>,
    /// A mistake in the builder calls, for the finishing call to report.
    mistake: Option<Error>,
}

impl Program {
    /// An empty program.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds LLVM IR, C++ or compiled code. All of it is kept.
    pub fn add_module(mut self, source: impl Into<Source>) -> Self {
        self.request.inputs.push(Input::new(source.into(), false, None));
        self
    }

    /// Adds a module that only one target gets, and adds that target.
    pub fn add_module_for(mut self, target: impl Display, source: impl Into<Source>) -> Self {
        self.request.inputs.push(Input::new(source.into(), false, Some(target.to_string())));
        self.target(target)
    }

    /// Adds code that is linked only where it is needed: IR, a Rust `.rlib`, or a device library.
    pub fn add_library(mut self, source: impl Into<Source>) -> Self {
        self.request.inputs.push(Input::new(source.into(), true, None));
        self
    }

    /// Adds a header that C++ can include by this relative name, such as `"detail/math.h"`.
    pub fn header(mut self, name: impl Into<String>, text: impl Into<Vec<u8>>) -> Self {
        self.request.headers.in_memory.insert(name.into(), clean_text(text.into().into()));
        self
    }

    /// Adds a folder to search for C++ headers, after those in memory.
    pub fn include_dir(mut self, folder: impl Into<PathBuf>) -> Self {
        self.request.headers.folders.push(folder.into());
        self
    }

    /// Defines a C++ macro.
    pub fn define(mut self, name: impl Display, value: impl Display) -> Self {
        self.request.options.defines.push(format!("{name}={value}"));
        self
    }

    /// Sets the C++ standard. The default is 17.
    pub fn cpp_standard(mut self, year: u32) -> Self {
        self.request.options.cpp_standard = year;
        self
    }

    /// Instantiates a template of the module that was added last, such as `"reduce<float, 256>"`.
    /// [`Module::symbol`] takes the same spelling.
    pub fn instantiate(mut self, name_expression: impl Into<String>) -> Self {
        match self.request.inputs.last_mut() {
            Some(Input::Source { name_expressions, .. }) => {
                name_expressions.push(name_expression.into())
            }
            _ => {
                self.mistake = Some(Error::input(
                    "`instantiate` must follow the C++ module that has the template",
                ))
            }
        }
        self
    }

    /// Compiles only the kernels named this way, and those that share a mutable global with them.
    pub fn kernel(mut self, name: impl Into<String>) -> Self {
        self.choice.kernels.push(name.into());
        self
    }

    /// Folds run-time values into a kernel. A [`Jit`] does so for many values in turn.
    pub fn specialize(mut self, kernel: impl Into<String>, values: Specialization) -> Self {
        self.choice.values.kernels.entry(kernel.into()).or_default().merge(values);
        self
    }

    /// Fixes SYCL's specialization constants in every kernel that takes their buffer.
    pub fn spec_constants(mut self, buffer: impl Into<Vec<u8>>) -> Self {
        self.choice.values.spec_constants = Some(buffer.into());
        self
    }

    shared_setters!();

    /// Compiles and links.
    pub fn compile(&self) -> Result<Module> {
        finish(&self.build()?, &self.choice)
    }

    /// Compiles separate programs side by side, as far as the first one's engine has threads.
    pub fn compile_all(programs: &[Self]) -> Vec<Result<Module>> {
        let threads =
            programs.first().map_or(1, |first| Engine::or_default(first.engine.as_ref()).threads());
        exec::map(threads, programs, |program| Ok(program.compile())).unwrap_or_default()
    }

    /// Checks the input for each target, and returns the tools' warnings. Undefined symbols pass.
    pub fn verify(&self) -> Result<String> {
        self.build()?.verify()
    }

    /// Whether the input compiles, to choose a define for the real build. It needs no kernel.
    ///
    /// Either answer is cached. A missing tool, or a target that it does not know, is an error.
    ///
    /// ```
    /// use gpujit::{Program, Source};
    ///
    /// let snippet = Source::cuda("probe.cu", "__device__ int sum(int x) { return __reduce_add_sync(~0u, x); }");
    /// assert!(Program::new().add_module(&snippet).target("sm_80").probe()?);
    /// assert!(!Program::new().add_module(&snippet).target("sm_75").probe()?);
    /// # Ok::<(), gpujit::Error>(())
    /// ```
    pub fn probe(&self) -> Result<bool> {
        Self { request: Request { probe: true, ..self.request.clone() }, ..self.clone() }
            .build()?
            .probe(&self.choice)
    }

    /// Prepares the program once, to compile each kernel when it is asked for.
    pub fn jit(&self) -> Result<Jit> {
        Jit::new(self.build()?, self.choice.values.clone())
    }

    fn build(&self) -> Result<Build> {
        match &self.mistake {
            Some(mistake) => Err(mistake.clone()),
            None => Build::new(
                Engine::or_default(self.engine.as_ref()).executor(),
                self.request.clone(),
            ),
        }
    }
}

pub(crate) fn finish(build: &Build, choice: &Choice) -> Result<Module> {
    Ok(Module::new(Contents {
        built: build.compile(choice)?,
        dependencies: build.dependencies(),
        container: build.request.format.filter(|format| format.is_container()),
        packaging: build.request.packaging.clone(),
        engine: Some(Engine::from_executor(build.executor.clone())),
    }))
}
