//! Modules: reading, writing, linking and their tables of symbols.

use super::context::MAJOR_VERSION;
use super::{
    Context, Function, Global, Linkage, Metadata, Type, Value, Variable, array, sized, sized_text,
    take_message,
};
use crate::ffi::library::{c_string, copy_text};
use crate::{Error, Result};
use llvm_sys::analysis::{LLVMVerifierFailureAction, LLVMVerifyModule};
use llvm_sys::core::*;
use llvm_sys::prelude::*;
use std::ffi::CStr;
use std::ptr::null_mut;

pub struct Module<'c> {
    pub(super) raw: LLVMModuleRef,
    pub context: &'c Context,
}

/// The name and bitcode of a module in a context that is not ours.
///
/// # Safety
///
/// `module` is live, and no other thread uses its context.
pub unsafe fn copy_foreign_module(module: LLVMModuleRef) -> Result<(String, Vec<u8>)> {
    super::context::check_version()?;
    // The bitcode writer assumes valid IR.
    verify(module)?;
    Ok((sized_text(|length| llvm!(LLVMGetModuleIdentifier(module, length))), bitcode(module)))
}

fn verify(module: LLVMModuleRef) -> Result<()> {
    let mut message = null_mut();
    let broken = llvm!(LLVMVerifyModule(
        module,
        LLVMVerifierFailureAction::LLVMReturnStatusAction,
        &mut message
    )) != 0;
    let log = take_message(message);
    if broken { Err(Error::input("the IR is not valid").with_log(log)) } else { Ok(()) }
}

fn bitcode(module: LLVMModuleRef) -> Vec<u8> {
    take_buffer(llvm!(llvm_sys::bit_writer::LLVMWriteBitcodeToMemoryBuffer(module)))
}

pub(super) fn take_buffer(buffer: LLVMMemoryBufferRef) -> Vec<u8> {
    let bytes = sized(|length| {
        *length = llvm!(LLVMGetBufferSize(buffer));
        llvm!(LLVMGetBufferStart(buffer))
    });
    llvm!(LLVMDisposeMemoryBuffer(buffer));
    bytes
}

impl Context {
    /// An empty module with the triple and data layout of `like`.
    pub fn module_like<'c>(&'c self, like: &Module<'c>) -> Module<'c> {
        let raw = llvm!(LLVMModuleCreateWithNameInContext(c"gpujit".as_ptr(), self.raw));
        llvm!(LLVMSetTarget(raw, LLVMGetTarget(like.raw)));
        llvm!(LLVMSetDataLayout(raw, LLVMGetDataLayoutStr(like.raw)));
        Module { raw, context: self }
    }

    /// Reads text or bitcode.
    pub fn parse(&self, name: &str, bytes: &[u8]) -> Result<Module<'_>> {
        let (name, mut raw, mut message) = (c_string(name)?, null_mut(), null_mut());
        // The copy ends in the NUL that the text parser needs.
        let buffer = llvm!(LLVMCreateMemoryBufferWithMemoryRangeCopy(
            bytes.as_ptr().cast(),
            bytes.len(),
            name.as_ptr()
        ));
        let failed = llvm!(llvm_sys::ir_reader::LLVMParseIRInContext2(
            self.raw,
            buffer,
            &mut raw,
            &mut message
        )) != 0;
        llvm!(LLVMDisposeMemoryBuffer(buffer));
        if failed {
            return Err(unreadable(take_message(message)));
        }
        Ok(Module { raw, context: self })
    }

    /// Reads the symbols of bitcode. A function's body is read when it is linked into another
    /// module, and until then it has no blocks.
    pub fn parse_lazily(&self, bitcode: &[u8]) -> Result<Module<'_>> {
        let mut raw = null_mut();
        let buffer = llvm!(LLVMCreateMemoryBufferWithMemoryRangeCopy(
            bitcode.as_ptr().cast(),
            bitcode.len(),
            c"gpujit".as_ptr()
        ));
        // The module takes over the buffer, but only on success.
        if llvm!(llvm_sys::bit_reader::LLVMGetBitcodeModuleInContext2(self.raw, buffer, &mut raw))
            != 0
        {
            llvm!(LLVMDisposeMemoryBuffer(buffer));
            return Err(self.failure("the IR cannot be read"));
        }
        Ok(Module { raw, context: self })
    }
}

/// The bitcode reader ends its message with the release that wrote the file.
fn unreadable(log: String) -> Error {
    let producer = log
        .split_once("(Producer: 'LLVM")
        .and_then(|(_, rest)| rest.split('.').next()?.parse::<u32>().ok());
    match producer.filter(|major| *major > MAJOR_VERSION) {
        Some(major) => Error::unsupported(format!("this bitcode comes from LLVM {major}, and uses something that gpujit's LLVM {MAJOR_VERSION} does not know")),
        None => Error::input("the IR cannot be read"),
    }
    .with_log(log)
}

impl<'c> Module<'c> {
    pub fn verify(&self) -> Result<()> {
        verify(self.raw)
    }

    pub fn bitcode(&self) -> Vec<u8> {
        bitcode(self.raw)
    }

    pub fn text(&self) -> String {
        take_message(llvm!(LLVMPrintModuleToString(self.raw)))
    }

    /// Moves `other` in. Its local and link-once definitions come only if they are used.
    pub fn link(&mut self, other: Self) -> Result<()> {
        let other = std::mem::ManuallyDrop::new(other);
        match llvm!(llvm_sys::linker::LLVMLinkModules2(self.raw, other.raw)) {
            0 => Ok(()),
            _ => Err(self.context.failure("the IR modules cannot be linked")),
        }
    }

    pub fn triple(&self) -> String {
        llvm!(copy_text(LLVMGetTarget(self.raw)))
    }

    pub fn data_layout(&self) -> String {
        llvm!(copy_text(LLVMGetDataLayoutStr(self.raw)))
    }

    pub fn set_triple(&self, triple: &CStr) {
        llvm!(LLVMSetTarget(self.raw, triple.as_ptr()));
    }

    pub fn inline_asm(&self) -> Vec<u8> {
        sized(|length| llvm!(LLVMGetModuleInlineAsm(self.raw, length)))
    }

    pub fn functions(&self) -> Vec<Function<'c>> {
        let first = Function::nullable(llvm!(LLVMGetFirstFunction(self.raw)));
        std::iter::successors(first, |previous| {
            Function::nullable(llvm!(LLVMGetNextFunction(previous.raw())))
        })
        .collect()
    }

    pub fn variables(&self) -> Vec<Variable<'c>> {
        let first = Variable::nullable(llvm!(LLVMGetFirstGlobal(self.raw)));
        std::iter::successors(first, |previous| {
            Variable::nullable(llvm!(LLVMGetNextGlobal(previous.raw())))
        })
        .collect()
    }

    pub fn aliases(&self) -> Vec<Global<'c>> {
        let first = Global::nullable(llvm!(LLVMGetFirstGlobalAlias(self.raw)));
        std::iter::successors(first, |previous| {
            Global::nullable(llvm!(LLVMGetNextGlobalAlias(previous.raw())))
        })
        .collect()
    }

    /// The variables, then the functions.
    pub fn globals(&self) -> Vec<Global<'c>> {
        self.variables()
            .into_iter()
            .map(|variable| *variable)
            .chain(self.functions().into_iter().map(|function| *function))
            .collect()
    }

    pub fn function(&self, name: &str) -> Option<Function<'c>> {
        Function::nullable(llvm!(LLVMGetNamedFunctionWithLength(
            self.raw,
            name.as_ptr().cast(),
            name.len()
        )))
    }

    pub fn variable(&self, name: &str) -> Option<Variable<'c>> {
        Variable::nullable(llvm!(LLVMGetNamedGlobalWithLength(
            self.raw,
            name.as_ptr().cast(),
            name.len()
        )))
    }

    pub fn global(&self, name: &str) -> Option<Global<'c>> {
        self.function(name)
            .map(|function| *function)
            .or_else(|| self.variable(name).map(|variable| *variable))
    }

    /// The function of this name, declared if there is none. `None` if the name is a variable's.
    pub fn declare(&self, name: &str, signature: Type<'c>) -> Option<Function<'c>> {
        Value::new(llvm!(LLVMGetOrInsertFunction(
            self.raw,
            name.as_ptr().cast(),
            name.len(),
            signature.0
        )))
        .as_function()
    }

    pub fn add_variable(
        &self,
        name: &str,
        initializer: Value<'c>,
        address_space: u32,
        linkage: Linkage,
    ) -> Variable<'c> {
        let variable = Variable::new(llvm!(LLVMAddGlobalInAddressSpace(
            self.raw,
            initializer.ty().0,
            c"".as_ptr(),
            address_space
        )));
        variable.set_name(name);
        variable.set_initializer(Some(initializer));
        variable.set_linkage(linkage);
        variable
    }

    /// Adds a list of symbols, such as `llvm.used`.
    pub fn add_list(&self, name: &str, symbols: &[Global<'c>], linkage: Linkage) {
        let pointer = self.context.pointer(0);
        let entries: Vec<_> =
            symbols.iter().filter_map(|symbol| symbol.constant_pointer_cast(pointer)).collect();
        self.add_variable(name, pointer.array_of(&entries), 0, linkage).move_to_metadata_section();
    }

    pub fn named_metadata(&self, name: &CStr) -> Vec<Metadata<'c>> {
        let count = llvm!(LLVMGetNamedMetadataNumOperands(self.raw, name.as_ptr()));
        array(
            count,
            |items| llvm!(LLVMGetNamedMetadataOperands(self.raw, name.as_ptr(), items)),
            Metadata::new,
        )
    }

    fn flag_entry(&self, key: &str) -> Option<Metadata<'c>> {
        let has_key = |entry: &Metadata<'c>| {
            entry
                .items()
                .get(1)
                .and_then(|item| (*item)?.as_text())
                .is_some_and(|text| text == key.as_bytes())
        };
        self.named_metadata(c"llvm.module.flags").into_iter().find(has_key)
    }

    pub fn flag(&self, key: &str) -> Option<u64> {
        (*self.flag_entry(key)?.items().get(2)?)?.as_value()?.as_bits()
    }

    /// Sets a module flag. A new one makes a link with another value an error.
    pub fn set_flag(&self, key: &str, value: u32) {
        let number = |value: u32| self.context.constant(32, value.into()).as_metadata();
        match self.flag_entry(key) {
            Some(entry) => entry.set_item(2, number(value)),
            None => {
                let entry = self.context.tuple(&[number(1), self.context.text(key), number(value)]);
                llvm!(LLVMAddNamedMetadataOperand(
                    self.raw,
                    c"llvm.module.flags".as_ptr(),
                    entry.0
                ));
            }
        }
    }

    /// Gives a module flag another key, which is as near as the C interface gets to removing it.
    pub fn rename_flag(&self, key: &str, new_key: &str) {
        if let Some(entry) = self.flag_entry(key) {
            entry.set_item(1, self.context.text(new_key));
        }
    }

    pub fn strip_debug_info(&self) {
        llvm!(llvm_sys::debuginfo::LLVMStripModuleDebugInfo(self.raw));
    }
}

impl Drop for Module<'_> {
    fn drop(&mut self) {
        llvm!(LLVMDisposeModule(self.raw));
    }
}
