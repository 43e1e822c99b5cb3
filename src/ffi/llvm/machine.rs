//! Data layouts, optimization and code generation.

use super::module::take_buffer;
use super::{Module, Type, take_message};
use crate::ffi::library::{c_string, copy_text};
use crate::{Error, Result};
use llvm_sys::error::{LLVMDisposeErrorMessage, LLVMGetErrorMessage};
use llvm_sys::target::*;
use llvm_sys::target_machine::*;
use llvm_sys::transforms::pass_builder::*;
use std::ffi::CStr;
use std::ptr::null_mut;
use std::sync::Once;

pub struct DataLayout(LLVMTargetDataRef);

impl DataLayout {
    pub fn of(module: &Module<'_>) -> Self {
        Self(llvm!(LLVMCreateTargetData(llvm_sys::core::LLVMGetDataLayoutStr(module.raw))))
    }

    pub fn apply_to(&self, module: &Module<'_>) {
        llvm!(LLVMSetModuleDataLayout(module.raw, self.0));
    }

    pub fn text(&self) -> String {
        take_message(llvm!(LLVMCopyStringRepOfTargetData(self.0)))
    }

    /// The distance between two elements of an array.
    pub fn size(&self, ty: Type<'_>) -> u64 {
        if ty.is_sized() { llvm!(LLVMABISizeOfType(self.0, ty.0)) } else { 0 }
    }

    /// The bytes that a load reads.
    pub fn stored_size(&self, ty: Type<'_>) -> u64 {
        if ty.is_sized() { llvm!(LLVMStoreSizeOfType(self.0, ty.0)) } else { 0 }
    }

    pub fn alignment(&self, ty: Type<'_>) -> u32 {
        if ty.is_sized() { llvm!(LLVMABIAlignmentOfType(self.0, ty.0)) } else { 1 }
    }

    /// Where each field of a struct starts.
    pub fn offsets(&self, ty: Type<'_>) -> Vec<u64> {
        let count = if ty.is_sized() { ty.members().len() as u32 } else { 0 };
        (0..count).map(|field| llvm!(LLVMOffsetOfElement(self.0, ty.0, field))).collect()
    }
}

impl Drop for DataLayout {
    fn drop(&mut self) {
        llvm!(LLVMDisposeTargetData(self.0));
    }
}

pub struct Machine(LLVMTargetMachineRef);

impl Machine {
    /// LLVM prints a warning for a processor or a feature that it does not know: check them first.
    pub fn new(triple: &CStr, processor: &str, features: &str, opt_level: u8) -> Result<Self> {
        register_targets();
        let (processor, features, mut target, mut message) =
            (c_string(processor)?, c_string(features)?, null_mut(), null_mut());
        if llvm!(LLVMGetTargetFromTriple(triple.as_ptr(), &mut target, &mut message)) != 0 {
            return Err(Error::unsupported(take_message(message)));
        }
        let level = match opt_level {
            0 => LLVMCodeGenOptLevel::LLVMCodeGenLevelNone,
            1 => LLVMCodeGenOptLevel::LLVMCodeGenLevelLess,
            2 => LLVMCodeGenOptLevel::LLVMCodeGenLevelDefault,
            _ => LLVMCodeGenOptLevel::LLVMCodeGenLevelAggressive,
        };
        let (relocation, model) =
            (LLVMRelocMode::LLVMRelocPIC, LLVMCodeModel::LLVMCodeModelDefault);
        Ok(Self(llvm!(LLVMCreateTargetMachine(
            target,
            triple.as_ptr(),
            processor.as_ptr(),
            features.as_ptr(),
            level,
            relocation,
            model
        ))))
    }

    pub fn data_layout(&self) -> DataLayout {
        DataLayout(llvm!(LLVMCreateTargetDataLayout(self.0)))
    }

    /// Runs a pipeline in the syntax of `opt -passes`.
    pub fn run(&self, module: &mut Module<'_>, passes: &str) -> Result<()> {
        let (passes, options) = (c_string(passes)?, llvm!(LLVMCreatePassBuilderOptions()));
        // clang turns these on from -O2, and the lower levels ignore them.
        llvm!(LLVMPassBuilderOptionsSetLoopVectorization(options, 1));
        llvm!(LLVMPassBuilderOptionsSetSLPVectorization(options, 1));
        let error = llvm!(LLVMRunPasses(module.raw, passes.as_ptr(), self.0, options));
        llvm!(LLVMDisposePassBuilderOptions(options));
        if error.is_null() {
            return module.context.check("optimization failed");
        }
        let message = llvm!(LLVMGetErrorMessage(error));
        let text = llvm!(copy_text(message));
        llvm!(LLVMDisposeErrorMessage(message));
        Err(Error::unsupported(text))
    }

    pub fn assembly(&self, module: Module<'_>) -> Result<Vec<u8>> {
        self.emit(module, LLVMCodeGenFileType::LLVMAssemblyFile)
    }

    pub fn object(&self, module: Module<'_>) -> Result<Vec<u8>> {
        self.emit(module, LLVMCodeGenFileType::LLVMObjectFile)
    }

    fn emit(&self, module: Module<'_>, kind: LLVMCodeGenFileType) -> Result<Vec<u8>> {
        let (mut buffer, mut message) = (null_mut(), null_mut());
        if llvm!(LLVMTargetMachineEmitToMemoryBuffer(
            self.0,
            module.raw,
            kind,
            &mut message,
            &mut buffer
        )) != 0
        {
            return Err(Error::unsupported(take_message(message)));
        }
        let output = take_buffer(buffer);
        // After an error diagnostic, LLVM goes on and reports success.
        module.context.check("").map_err(|error| {
            Error::unsupported("the target cannot run this code")
                .with_log(error.report().map_or("", |report| &report.log))
        })?;
        Ok(output)
    }
}

impl Drop for Machine {
    fn drop(&mut self) {
        llvm!(LLVMDisposeTargetMachine(self.0));
    }
}

fn register_targets() {
    static REGISTERED: Once = Once::new();
    REGISTERED.call_once(|| {
        llvm!({
            LLVMInitializeNVPTXTargetInfo();
            LLVMInitializeNVPTXTarget();
            LLVMInitializeNVPTXTargetMC();
            LLVMInitializeNVPTXAsmPrinter();
            LLVMInitializeAMDGPUTargetInfo();
            LLVMInitializeAMDGPUTarget();
            LLVMInitializeAMDGPUTargetMC();
            LLVMInitializeAMDGPUAsmPrinter();
            LLVMInitializeAMDGPUAsmParser();
        });
    });
}
