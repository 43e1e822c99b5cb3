//! A thin, safe layer over LLVM's C interface.
//!
//! A [`Context`] owns everything, and handles borrow it. The C interface casts without checking,
//! so each wrapper checks the kind of a handle first, or has a type that implies it. One rule is
//! left to the passes: a handle is dead once it is erased, and once its module is dropped,
//! optimized or linked.

/// Calls LLVM with handles that are live and of the right kind, as this module's types ensure.
macro_rules! llvm {
    ($call:expr) => {{
        // SAFETY: see above. Other pointers are to locals that outlive the call.
        unsafe { $call }
    }};
}

/// Declares a copyable handle that borrows its context.
macro_rules! handle {
    ($(#[$doc:meta])* $name:ident($raw:ty)) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash)]
        pub struct $name<'c>(pub(super) $raw, std::marker::PhantomData<&'c ()>);

        impl $name<'_> {
            pub(super) fn new(raw: $raw) -> Self {
                Self(raw, std::marker::PhantomData)
            }

            #[allow(dead_code)]
            pub(super) fn nullable(raw: $raw) -> Option<Self> {
                (!raw.is_null()).then(|| Self::new(raw))
            }
        }
    };
}

/// Declares a kind of [`Value`] that derefs to a more general one.
macro_rules! subtype {
    ($(#[$doc:meta])* $name:ident: $parent:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash)]
        pub struct $name<'c>($parent<'c>);

        impl $name<'_> {
            pub(super) fn new(raw: llvm_sys::prelude::LLVMValueRef) -> Self {
                Self($parent::new(raw))
            }

            #[allow(dead_code)]
            pub(super) fn nullable(raw: llvm_sys::prelude::LLVMValueRef) -> Option<Self> {
                (!raw.is_null()).then(|| Self::new(raw))
            }
        }

        impl<'c> std::ops::Deref for $name<'c> {
            type Target = $parent<'c>;

            fn deref(&self) -> &$parent<'c> {
                &self.0
            }
        }
    };
}

mod attribute;
mod builder;
mod constant;
mod context;
mod fatal;
mod global;
mod instruction;
mod machine;
mod metadata;
mod module;
mod types;
mod value;

pub use attribute::{Attributes, Place};
pub use builder::Builder;
pub use constant::Constant;
pub use context::{Context, version};
pub use fatal::{contained, fatal_errors};
pub use global::{Convention, Function, Global, Linkage, Variable};
pub use instruction::{Access, Block, Call, Instruction, Op, Scope};
pub use llvm_sys::{
    LLVMAtomicOrdering as Ordering, LLVMAtomicRMWBinOp as RmwOp, LLVMIntPredicate as Predicate,
    LLVMOpcode as Opcode,
};
pub use machine::{DataLayout, Machine};
pub use metadata::{Metadata, Node};
pub use module::{Module, copy_foreign_module};
pub use types::{Shape, Type};
pub use value::Value;

use std::ffi::c_char;

/// Takes over a string that LLVM allocated for us.
fn take_message(message: *mut c_char) -> String {
    // SAFETY: LLVM's messages are null or NUL-terminated, and ours to free.
    unsafe {
        let text = super::library::copy_text(message);
        llvm_sys::core::LLVMDisposeMessage(message);
        text
    }
}

/// Copies the bytes of a call that returns a pointer and stores a length.
fn sized<L: Default + TryInto<usize>>(get: impl FnOnce(&mut L) -> *const c_char) -> Vec<u8> {
    let mut length = L::default();
    let start = get(&mut length);
    match length.try_into() {
        Ok(length) if !start.is_null() => {
            // SAFETY: LLVM gave this pointer with this length, and nothing has run since.
            unsafe { std::slice::from_raw_parts(start.cast(), length) }.to_vec()
        }
        _ => Vec::new(),
    }
}

fn sized_text<L: Default + TryInto<usize>>(get: impl FnOnce(&mut L) -> *const c_char) -> String {
    String::from_utf8_lossy(&sized(get)).into_owned()
}

/// Collects an array that LLVM fills.
fn array<T, H>(count: u32, fill: impl FnOnce(*mut *mut T), wrap: impl Fn(*mut T) -> H) -> Vec<H> {
    let mut items = vec![std::ptr::null_mut(); count as usize];
    fill(items.as_mut_ptr());
    items.into_iter().map(wrap).collect()
}
