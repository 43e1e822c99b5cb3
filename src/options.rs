//! One set of options, with one meaning on every back end.

use serde::{Deserialize, Serialize};

/// How to compile. Each back end applies an option or refuses it.
///
/// [`Program`](crate::Program) and [`Linker`](crate::Linker) have a setter for each field.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Options {
    /// From 0 to 3. See [`Options::effective_opt_level`] for the default.
    pub opt_level: Option<u8>,
    /// How much debug information to keep.
    pub debug: DebugInfo,
    /// Whether subnormal `f32` values become zero.
    pub flush_to_zero: bool,
    /// Whether `f32` division is correctly rounded.
    pub precise_division: bool,
    /// Whether `f32` square roots are correctly rounded.
    pub precise_sqrt: bool,
    /// Where a multiply and an add may fuse.
    pub contraction: Contraction,
    /// Whether atomics in NVIDIA IR mean what they mean in CUDA C++.
    pub cuda_atomics: bool,
    /// The most registers that a thread may use.
    pub max_registers: Option<u32>,
    /// Bounds for the kernels that state none.
    pub launch_bounds: Option<LaunchBounds>,
    /// AMD's code object version. The default is 5, or 6 for a generic target.
    pub code_object_version: Option<u32>,
    /// C++ macros, each `NAME` or `NAME=VALUE`.
    pub defines: Vec<String>,
    /// The C++ standard, such as 17.
    pub cpp_standard: u32,
    /// Flags that go to a tool unchanged, each with the name of its back end.
    pub flags: Vec<(String, String)>,
    /// Whether the vendors' tools may use their own caches. It follows the engine's cache.
    pub vendor_caches: bool,
}

/// How much debug information to keep.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum DebugInfo {
    /// None.
    #[default]
    None,
    /// Source lines, for profilers. The code is optimized as usual.
    Lines,
    /// Variables and types too, for debuggers.
    Full,
}

/// Where a multiply and an add may fuse into one FMA.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Contraction {
    /// In IR where both have the `contract` flag, and everywhere in C++.
    #[default]
    AsWritten,
    /// Everywhere.
    On,
    /// Nowhere.
    Off,
}

/// A promise about how a kernel is launched, as CUDA's `__launch_bounds__` makes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LaunchBounds {
    /// The most threads in a block.
    pub max_threads: u32,
    /// The fewest blocks that should fit on one multiprocessor.
    pub min_blocks: Option<u32>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            opt_level: None,
            debug: DebugInfo::None,
            flush_to_zero: false,
            precise_division: true,
            precise_sqrt: true,
            contraction: Contraction::AsWritten,
            cuda_atomics: false,
            max_registers: None,
            launch_bounds: None,
            code_object_version: None,
            defines: Vec::new(),
            cpp_standard: 17,
            flags: Vec::new(),
            vendor_caches: true,
        }
    }
}

impl Options {
    /// The level asked for. By default it is 3, or 0 with full debug information, as with nvcc.
    pub fn effective_opt_level(&self) -> u8 {
        self.opt_level.unwrap_or(if self.debug == DebugInfo::Full { 0 } else { 3 })
    }

    pub(crate) fn limits_kernels(&self) -> bool {
        self.max_registers.is_some() || self.launch_bounds.is_some()
    }

    /// The raw flags for one back end.
    pub fn flags_for<'a>(&'a self, backend: &'a str) -> impl Iterator<Item = String> + 'a {
        self.flags.iter().filter(move |(name, _)| name == backend).map(|(_, flag)| flag.clone())
    }
}

/// The setters that `Program` and `Linker` share. Both hold a `request`.
macro_rules! shared_setters {
    () => {
        /// Adds a GPU to compile for, such as `"sm_90"` or `"gfx90a:xnack-"`.
        pub fn target(mut self, target: impl std::fmt::Display) -> Self {
            self.request.targets.push(target.to_string());
            self
        }

        /// Adds several GPUs. A repeated one counts once.
        pub fn targets(self, targets: impl IntoIterator<Item = impl std::fmt::Display>) -> Self {
            targets.into_iter().fold(self, Self::target)
        }

        /// Uses this engine instead of the process-wide default.
        pub fn engine(mut self, engine: &$crate::Engine) -> Self {
            self.engine = Some(engine.clone());
            self
        }

        /// Chooses the output. The default is loadable machine code.
        pub fn emit(mut self, format: $crate::Format) -> Self {
            self.request.format = Some(format);
            self
        }

        /// Makes a part for a [`Linker`](crate::Linker). It may have undefined symbols.
        pub fn relocatable(mut self) -> Self {
            self.request.relocatable = true;
            self
        }

        /// Optimizes across all inputs at link time. AMD code always is.
        pub fn lto(mut self, on: bool) -> Self {
            self.request.lto = on;
            self
        }

        /// Insists on a back end for the steps that it can do: `"nvvm"` or `"llvm"` to compile
        /// IR, `"ptxas"` to assemble, `"nvjitlink"` or `"driver"` to link, or the name of your own.
        pub fn backend(mut self, name: impl Into<String>) -> Self {
            self.request.backends.push(name.into());
            self
        }

        /// Passes a flag unchanged to the tool of one back end, such as `"nvrtc"`.
        pub fn flag(mut self, backend: impl Into<String>, flag: impl Into<String>) -> Self {
            self.request.options.flags.push((backend.into(), flag.into()));
            self
        }

        /// Sets the optimization level, from 0 to 3.
        pub fn opt_level(mut self, level: u8) -> Self {
            self.request.options.opt_level = Some(level);
            self
        }

        /// Sets how much debug information to keep. The default is none.
        pub fn debug_info(mut self, level: $crate::DebugInfo) -> Self {
            self.request.options.debug = level;
            self
        }

        /// Flushes subnormal `f32` values to zero. Off by default.
        pub fn flush_to_zero(mut self, on: bool) -> Self {
            self.request.options.flush_to_zero = on;
            self
        }

        /// Rounds `f32` division correctly. On by default.
        pub fn precise_division(mut self, on: bool) -> Self {
            self.request.options.precise_division = on;
            self
        }

        /// Rounds `f32` square roots correctly. On by default.
        pub fn precise_sqrt(mut self, on: bool) -> Self {
            self.request.options.precise_sqrt = on;
            self
        }

        /// Sets where a multiply and an add may fuse.
        pub fn contraction(mut self, contraction: $crate::Contraction) -> Self {
            self.request.options.contraction = contraction;
            self
        }

        /// Makes the `seq_cst`, system-wide read-modify-write operations in NVIDIA IR relaxed and
        /// device-wide. clang writes the former for `atomicAdd` and its kin, which in CUDA mean the
        /// latter, and the fences can cost several times the kernel's time. Off by default.
        pub fn cuda_atomics(mut self, on: bool) -> Self {
            self.request.options.cuda_atomics = on;
            self
        }

        /// Caps the registers of a thread. A kernel's own cap stays if it is lower. LTO-IR that is
        /// made of CUDA C++ does not carry the cap, so set it on the link.
        pub fn max_registers(mut self, count: u32) -> Self {
            self.request.options.max_registers = Some(count);
            self
        }

        /// Sets the launch bounds of the kernels that state none.
        pub fn launch_bounds(mut self, max_threads: u32, min_blocks: Option<u32>) -> Self {
            self.request.options.launch_bounds =
                Some($crate::LaunchBounds { max_threads, min_blocks });
            self
        }

        /// Sets AMD's code object version: 4, 5 or 6.
        pub fn code_object_version(mut self, version: u32) -> Self {
            self.request.options.code_object_version = Some(version);
            self
        }

        /// Sets how the module is written to bytes and files.
        pub fn packaging(mut self, packaging: $crate::Packaging) -> Self {
            self.request.packaging = packaging;
            self
        }

        /// Lets another thread stop the work through `cancel`.
        pub fn cancel_with(mut self, cancel: &$crate::Cancel) -> Self {
            self.request.cancel = cancel.clone();
            self
        }
    };
}
pub(crate) use shared_setters;
