//! Compiles each kernel when it is asked for.

use crate::memo::Memo;
use crate::pipeline::{Build, Choice};
use crate::specialization::Specializations;
use crate::{Module, ParameterId, Result, Specialization, Value, exec, program, suggest};
use foldhash::HashMap;
use parking_lot::{Mutex, RwLock};
use std::sync::{Arc, OnceLock};
use std::thread::JoinHandle;

/// How many variants of one kernel a `Jit` holds itself. The engine's cache has the older ones.
const MOST_VARIANTS: usize = 256;

/// A prepared program that compiles one kernel on demand. Cheap to clone, `Send` and `Sync`.
///
/// Threads that ask for the same kernel cause one compile. Kernels that share a mutable global
/// come in one [`Module`]: load it once, and they share the global on the device too.
///
/// ```
/// # let ir = "define ptx_kernel void @scale(ptr %p, i32 %factor) {
/// #   %x = load i32, ptr %p  %y = mul i32 %x, %factor  store i32 %y, ptr %p  ret void }";
/// let jit = gpujit::Program::new().add_module(ir).target("sm_90").jit()?;
/// let general = jit.kernel("scale").compile()?;
/// let doubling = jit.kernel("scale").arg("factor", 2_i32).block_size([256, 1, 1]).compile()?;
/// assert_eq!(doubling.foldings()[0].subject, "factor");
/// # Ok::<(), gpujit::Error>(())
/// ```
#[derive(Clone)]
pub struct Jit(Arc<Shared>);

struct Shared {
    build: Build,
    /// The values that the program was given.
    values: Specializations,
    /// This table never changes, so finding a kernel takes no lock.
    kernels: HashMap<String, Slot>,
}

struct Slot {
    /// One for all kernels that come in the same module.
    general: Arc<Pending>,
    variants: RwLock<HashMap<Specialization, Arc<Pending>>>,
}

#[derive(Default)]
struct Pending {
    module: OnceLock<Module>,
    compiling: Mutex<()>,
}

/// One kernel of a [`Jit`], and the values to compile it for. See [`Specialization`] for each.
#[derive(Clone)]
#[must_use]
pub struct JitKernel<'a> {
    jit: &'a Shared,
    name: &'a str,
    values: Specialization,
}

impl Jit {
    pub(crate) fn new(build: Build, values: Specializations) -> Result<Self> {
        let groups: Memo<usize, Arc<Pending>> = Memo::default();
        let slot = |(name, group)| {
            (name, Slot { general: groups.get(&group, Arc::default), variants: RwLock::default() })
        };
        let kernels = build.kernel_groups()?.into_iter().map(slot).collect();
        Ok(Self(Arc::new(Shared { build, values, kernels })))
    }

    /// The kernels' names, in order.
    pub fn kernel_names(&self) -> Vec<&str> {
        let mut names: Vec<&str> = self.0.kernels.keys().map(String::as_str).collect();
        names.sort_unstable();
        names
    }

    /// Chooses a kernel. An unknown name is reported by [`JitKernel::compile`].
    pub fn kernel<'a>(&'a self, name: &'a str) -> JitKernel<'a> {
        JitKernel { jit: &self.0, name, values: Specialization::new() }
    }

    /// Compiles kernels in the background. A later request waits only for what is left of its own.
    ///
    /// The handle gives the first error, and may be dropped.
    pub fn prefetch(
        &self,
        names: impl IntoIterator<Item = impl Into<String>>,
    ) -> Result<JoinHandle<Result<()>>> {
        let (jit, names): (_, Vec<String>) =
            (self.clone(), names.into_iter().map(Into::into).collect());
        let compile_all = move || {
            let results = exec::map(jit.0.build.executor.slots.count, &names, |name| {
                Ok(jit.kernel(name).compile().map(drop))
            })?;
            results.into_iter().collect()
        };
        let thread =
            std::thread::Builder::new().name("gpujit-prefetch".to_owned()).spawn(compile_all);
        thread.map_err(crate::Error::no_thread)
    }
}

impl JitKernel<'_> {
    /// Fixes a scalar or by-value struct parameter, or the contents of a read-only buffer.
    pub fn arg(self, parameter: impl Into<ParameterId>, value: impl Into<Value>) -> Self {
        Self { values: self.values.arg(parameter, value), ..self }
    }

    /// Fixes a global that no kernel writes.
    pub fn constant(self, name: impl Into<String>, value: impl Into<Value>) -> Self {
        Self { values: self.values.constant(name, value), ..self }
    }

    /// Fixes SYCL's specialization constants.
    pub fn spec_constants(self, buffer: impl Into<Vec<u8>>) -> Self {
        Self { values: self.values.spec_constants(buffer), ..self }
    }

    /// Fixes the block size.
    pub fn block_size(self, size: [u32; 3]) -> Self {
        Self { values: self.values.block_size(size), ..self }
    }

    /// Adds values that were gathered elsewhere.
    pub fn with(mut self, values: Specialization) -> Self {
        self.values.merge(values);
        self
    }

    /// The module with this kernel. Each set of values has a module, and globals, of its own.
    pub fn compile(&self) -> Result<Module> {
        let kernels = &self.jit.kernels;
        let slot = kernels.get(self.name).ok_or_else(|| {
            suggest::unknown("kernel", self.name, kernels.keys().map(String::as_str))
        })?;
        if self.values == Specialization::new() {
            return self.once(&slot.general);
        }
        let known = slot.variants.read().get(&self.values).cloned();
        self.once(&known.unwrap_or_else(|| {
            let mut variants = slot.variants.write();
            if variants.len() >= MOST_VARIANTS {
                variants.retain(|_, pending| {
                    pending.module.get().is_none() && Arc::strong_count(pending) > 1
                });
            }
            variants.entry(self.values.clone()).or_default().clone()
        }))
    }

    fn once(&self, pending: &Pending) -> Result<Module> {
        if let Some(module) = pending.module.get() {
            return Ok(module.clone());
        }
        let _only_one = pending.compiling.lock();
        if let Some(module) = pending.module.get() {
            return Ok(module.clone());
        }
        let mut choice =
            Choice { kernels: vec![self.name.to_owned()], values: self.jit.values.clone() };
        if self.values != Specialization::new() {
            choice
                .values
                .kernels
                .entry(self.name.to_owned())
                .or_default()
                .merge(self.values.clone());
        }
        let module = program::finish(&self.jit.build, &choice)?;
        Ok(pending.module.get_or_init(|| module).clone())
    }
}

impl std::fmt::Debug for Jit {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Jit({} kernels)", self.0.kernels.len())
    }
}
