//! Turns LLVM IR, CUDA C++ or HIP into loadable GPU code, for NVIDIA and AMD.
//!
//! ```
//! let ir = "define ptx_kernel void @answer(ptr %out) {
//!             store i32 42, ptr %out
//!             ret void
//!           }";
//! let module = gpujit::Program::new().add_module(ir).compile()?;
//! assert_eq!(module.kernels()[0].name, "answer");
//! # Ok::<(), gpujit::Error>(())
//! ```
//!
//! Start at [`Program`]. A [`Linker`] joins compiled parts, a [`Jit`] compiles and specializes
//! one kernel at a time, and each gives a [`Module`]. An [`Engine`] holds the settings they share.
//!
//! # Design
//!
//! - **Compiling needs no GPU**, and building needs no toolkit: the vendors' libraries are found
//!   and loaded at run time.
//! - **The kernel is the unit of work.** A module is cut into pieces that compile on all cores
//!   and are cached one by one. The output does not depend on the number of cores.
//! - **IR from any LLVM goes to libNVVM**, whose kernels run faster than LLVM's. It is rewritten
//!   in the dialect that the installed libNVVM reads.
//! - **Meaning is kept.** Atomic ordering, floating-point flags and host-visible globals survive,
//!   and every output is checked, because the vendors' tools can report success with nothing in it.
//! - **The library does not panic, print or exit.** With [`enable_workers`], neither do its tools.
//!
//! # Features
//!
//! | Feature | Default | Gives |
//! |---|---|---|
//! | `llvm` | on | LLVM 22, linked in. Without it, [name a worker](EngineBuilder::worker_executable). |
//! | `cuda` | off | `Module::load`, into a cudarc context |
//! | `hip` | off | `Module::load_hip`, and finding the AMD GPU |
//! | `redis` | off | `RedisStore`, a cache that a fleet shares |

#![deny(
    clippy::unwrap_used,
    clippy::expect_used,
    clippy::panic,
    clippy::print_stdout,
    clippy::print_stderr,
    clippy::exit
)]
#![cfg_attr(test, allow(clippy::unwrap_used))]

mod backend;
mod cache;
mod cancel;
mod demangle;
mod diagnostic;
mod engine;
mod error;
mod exec;
mod ffi;
mod files;
mod format;
mod image;
mod includes;
#[cfg(feature = "llvm")]
mod ir;
mod jit;
mod job;
mod kernel;
mod limits;
mod linker;
mod load;
mod memo;
mod module;
mod options;
mod outline;
mod packaging;
mod pipeline;
mod program;
mod source;
mod spawn;
mod specialization;
mod suggest;
mod target;
mod text;
mod toolchain;
mod value;

pub use backend::Backend;
#[cfg(feature = "redis")]
pub use cache::RedisStore;
pub use cache::{CacheStats, Store};
pub use cancel::Cancel;
#[cfg(feature = "cuda")]
pub use cudarc;
pub use diagnostic::{Diagnostic, Severity};
pub use engine::{Engine, EngineBuilder};
pub use error::{Error, Report, Result};
pub use exec::worker::enable_workers;
#[cfg(feature = "hip")]
pub use ffi::hip_runtime::HipModule;
pub use format::Format;
pub use image::Image;
pub use jit::{Jit, JitKernel};
pub use job::{About, CppUnit, Job, Output, Task};
pub use kernel::{Kernel, Parameter, Resources, Route};
pub use linker::{Linker, Part};
#[cfg(feature = "llvm")]
pub use llvm_sys;
pub use module::Module;
pub use options::{Contraction, DebugInfo, LaunchBounds, Options};
pub use packaging::{Compression, Host, Packaging};
pub use program::Program;
pub use source::Source;
pub use specialization::{Folding, ParameterId, Specialization};
pub use target::{Target, Vendor};
pub use toolchain::Tool;
pub use value::Value;

/// The hash of this crate's source, from `build.rs`.
const SOURCE_HASH: &str = env!("GPUJIT_SOURCE_HASH");

/// The samples in the manual are tests too.
#[cfg(all(doctest, feature = "cuda", feature = "redis"))]
#[doc = include_str!("../README.md")]
#[doc = include_str!("../docs/architecture.md")]
#[doc = include_str!("../docs/caching.md")]
#[doc = include_str!("../docs/embedding.md")]
#[doc = include_str!("../docs/safety.md")]
#[doc = include_str!("../docs/specialization.md")]
#[doc = include_str!("../docs/toolchains.md")]
mod manual {}
