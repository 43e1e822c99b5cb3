//! Safe wrappers over C interfaces. All of the crate's `unsafe` is below this module.

#![allow(unsafe_code)]

/// Calls a function of a library that was loaded at run time. A missing symbol is an error.
macro_rules! call {
    ($library:expr, $function:ident($($argument:expr),* $(,)?)) => {
        $crate::ffi::library::symbol(&$library.$function, stringify!($function))?($($argument),*)
    };
}

pub mod comgr;
pub mod cuda_driver;
#[cfg(feature = "hip")]
pub mod hip_runtime;
pub mod library;
#[cfg(feature = "llvm")]
pub mod llvm;
pub mod nvfatbin;
pub mod nvjitlink;
pub mod nvvm;
pub mod process;
pub mod rtc;
