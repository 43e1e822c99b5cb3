//! The writer's state, and a module's top level.
//!
//! Types, values and metadata are numbered as they are met, so equal pieces give equal text.

use super::inexpressible;
use crate::Result;
use crate::ffi::llvm::{Block, Global, Linkage, Metadata, Module, Type, Value, Variable};
use foldhash::{HashMap, HashSet};
use std::fmt::Write;
use std::rc::Rc;

/// The only layout that the NVVM IR specification supports.
const HEADER: &str = "target datalayout = \"e-p:64:64:64-i1:8:8-i8:8:8-i16:16:16-i32:32:32-i64:64:64-i128:128:128-\
    f32:32:32-f64:64:64-v16:16:16-v32:32:32-v64:64:64-v128:128:128-n16:32:64\"\ntarget triple = \"nvptx64-nvidia-cuda\"\n";

/// Appends a line to a `String`, which cannot fail.
macro_rules! put {
    ($text:expr, $($format:tt)*) => {{
        use std::fmt::Write;
        let _ = writeln!($text, $($format)*);
    }};
}
pub(super) use put;

#[derive(Default)]
pub struct Writer<'c> {
    pub(super) typed_pointers: bool,
    pub(super) text: String,
    pub(super) types: HashMap<Type<'c>, Rc<str>>,
    /// The parser needs a struct's size where it is first used, so these go first.
    pub(super) struct_definitions: String,
    pub(super) nodes: HashMap<Metadata<'c>, usize>,
    pub(super) node_definitions: Vec<String>,
    pub(super) annotations: Vec<usize>,
    pub(super) compile_unit: Option<usize>,
    pub(super) locals: Locals<'c>,
}

/// The names inside the function that is being written.
#[derive(Default)]
pub(super) struct Locals<'c> {
    pub values: HashMap<Value<'c>, String>,
    pub blocks: HashMap<Block<'c>, usize>,
    /// The type that each `byval` parameter points to.
    pub by_value: HashMap<Value<'c>, Type<'c>>,
    /// A cast cannot stand in front of a `phi`, so these pointers get theirs where they are defined.
    pub merged: HashSet<Value<'c>>,
    pub casts: usize,
}

impl<'c> Writer<'c> {
    pub fn new(typed_pointers: bool) -> Self {
        Self { typed_pointers, ..Self::default() }
    }

    pub fn module(mut self, module: &Module<'c>) -> Result<String> {
        let assembly = module.inline_asm();
        if !assembly.is_empty() {
            put!(self.text, "module asm {}", quoted(&assembly));
        }
        module.variables().into_iter().try_for_each(|variable| self.variable(variable))?;
        module.functions().into_iter().try_for_each(|function| self.function(function))?;
        self.named_metadata(module)?;
        Ok([HEADER, &self.struct_definitions, &self.text].concat())
    }

    fn variable(&mut self, variable: Variable<'c>) -> Result<()> {
        if variable.is_thread_local() {
            return Err(inexpressible(format_args!(
                "the thread-local variable `{}`",
                variable.name()
            )));
        }
        let mut line = format!("{} = {}", self.symbol(*variable), linkage(*variable));
        if !variable.has_significant_address() {
            line.push_str("unnamed_addr ");
        }
        line.push_str(&super::types::address_space(variable.address_space())?);
        if variable.is_externally_initialized() {
            line.push_str("externally_initialized ");
        }
        line.push_str(if variable.is_read_only() { "constant " } else { "global " });
        line.push_str(&match variable.initializer() {
            Some(initializer) => self.typed(initializer)?,
            None => self.ty(variable.value_type())?.to_string(),
        });
        match variable.alignment() {
            _ if variable.linkage() == Linkage::Appending => {
                put!(self.text, "{line}, section \"llvm.metadata\"")
            }
            0 => put!(self.text, "{line}"),
            alignment => put!(self.text, "{line}, align {alignment}"),
        }
        Ok(())
    }

    pub(super) fn symbol(&self, global: Global<'c>) -> String {
        let name = global.name();
        if self.typed_pointers && name.starts_with("llvm.mem") {
            // An overloaded intrinsic's name holds its pointers' types.
            let typed = |part: &str| {
                if part.starts_with('p') { format!("{part}i8") } else { part.to_owned() }
            };
            return format!("@{}", name.split('.').map(typed).collect::<Vec<_>>().join("."));
        }
        format!("@{}", quoted(name.as_bytes()))
    }
}

pub(super) fn linkage(global: Global<'_>) -> &'static str {
    match global.linkage() {
        _ if global.is_declaration() && global.as_variable().is_some() => "external ",
        Linkage::External | Linkage::ExternalWeak => "",
        Linkage::AvailableExternally => "available_externally ",
        Linkage::Weak { odr: true } => "weak_odr ",
        Linkage::Weak { odr: false } => "weak ",
        Linkage::LinkOnce { odr: true } => "linkonce_odr ",
        Linkage::LinkOnce { odr: false } => "linkonce ",
        Linkage::Appending => "appending ",
        // LLVM 7 puts a prefix that PTX cannot spell in front of a private name.
        Linkage::Internal | Linkage::Private => "internal ",
    }
}

pub(super) fn quoted(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len() + 2);
    text.push('"');
    for &byte in bytes {
        match byte {
            b' '..=b'~' if byte != b'"' && byte != b'\\' => text.push(byte.into()),
            _ => _ = write!(text, "\\{byte:02X}"),
        }
    }
    text + "\""
}
