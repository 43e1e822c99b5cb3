//! Bindings to NVRTC, loaded at run time. `cargo xtask bindgen` writes them.

#![allow(nonstandard_style, unsafe_op_in_unsafe_fn)]
#![allow(clippy::missing_safety_doc, clippy::too_many_arguments)]

include!("bindings.rs");
