//! The library's tests that need no GPU. They are one program, because linking LLVM takes a while.

mod amd;
mod bundles;
mod cache;
mod candle;
mod cases;
mod common;
mod cpp;
mod dialect;
#[cfg(feature = "cuda")]
mod examples;
mod front_ends;
mod jit;
mod link;
mod module;
mod options;
mod properties;
#[cfg(feature = "redis")]
mod shared_cache;
mod short_negation;
mod specialize;
mod split;
mod toolchain;
