//! Builds instructions. Operands must have the types that the instruction needs.

use super::{Call, Context, Function, Instruction, Module, Opcode, Predicate, Shape, Type, Value};
use crate::{Error, Result};
use llvm_sys::core::*;
use llvm_sys::prelude::*;
use std::ffi::c_char;

const UNNAMED: *const c_char = c"".as_ptr();

pub struct Builder<'m, 'c> {
    raw: LLVMBuilderRef,
    module: &'m Module<'c>,
    pub context: &'c Context,
}

impl<'c> Module<'c> {
    /// Builds in front of `instruction`, at its source position.
    pub fn build_before(&self, instruction: Instruction<'c>) -> Builder<'_, 'c> {
        let builder = self.builder();
        llvm!(LLVMPositionBuilderBefore(builder.raw, instruction.raw()));
        builder
    }

    /// Gives a declared function a body that only returns, and builds in front of the return.
    pub fn build_body(&self, function: Function<'c>) -> Builder<'_, 'c> {
        let builder = self.builder();
        llvm!(LLVMPositionBuilderAtEnd(
            builder.raw,
            LLVMAppendBasicBlockInContext(self.context.raw, function.raw(), UNNAMED)
        ));
        llvm!(LLVMPositionBuilderBefore(builder.raw, LLVMBuildRetVoid(builder.raw)));
        builder
    }

    fn builder(&self) -> Builder<'_, 'c> {
        Builder {
            raw: llvm!(LLVMCreateBuilderInContext(self.context.raw)),
            module: self,
            context: self.context,
        }
    }
}

impl<'c> Builder<'_, 'c> {
    pub fn binary(&self, opcode: Opcode, left: Value<'c>, right: Value<'c>) -> Value<'c> {
        Value::new(llvm!(LLVMBuildBinOp(self.raw, opcode, left.0, right.0, UNNAMED)))
    }

    pub fn negate(&self, value: Value<'c>) -> Value<'c> {
        Value::new(match value.ty().scalar().shape() {
            Shape::Int(_) => llvm!(LLVMBuildNeg(self.raw, value.0, UNNAMED)),
            _ => llvm!(LLVMBuildFNeg(self.raw, value.0, UNNAMED)),
        })
    }

    pub fn compare(&self, predicate: Predicate, left: Value<'c>, right: Value<'c>) -> Value<'c> {
        Value::new(llvm!(LLVMBuildICmp(self.raw, predicate, left.0, right.0, UNNAMED)))
    }

    pub fn select(&self, condition: Value<'c>, then: Value<'c>, otherwise: Value<'c>) -> Value<'c> {
        Value::new(llvm!(LLVMBuildSelect(self.raw, condition.0, then.0, otherwise.0, UNNAMED)))
    }

    /// Converts between numbers and pointers. Integers count as unsigned.
    pub fn convert(&self, value: Value<'c>, to: Type<'c>) -> Value<'c> {
        self.cast(llvm!(LLVMGetCastOpcode(value.0, 0, to.0, 0)), value, to)
    }

    /// Reads the same bits as another type.
    pub fn reinterpret(&self, value: Value<'c>, to: Type<'c>) -> Value<'c> {
        self.cast(Opcode::LLVMBitCast, value, to)
    }

    pub fn cast(&self, opcode: Opcode, value: Value<'c>, to: Type<'c>) -> Value<'c> {
        Value::new(llvm!(LLVMBuildCast(self.raw, opcode, value.0, to.0, UNNAMED)))
    }

    /// A lane, a field or an element.
    pub fn extract(&self, whole: Value<'c>, index: u32) -> Value<'c> {
        Value::new(match whole.ty().shape() {
            Shape::Vector(..) => llvm!(LLVMBuildExtractElement(
                self.raw,
                whole.0,
                self.context.constant(32, index.into()).0,
                UNNAMED
            )),
            _ => llvm!(LLVMBuildExtractValue(self.raw, whole.0, index, UNNAMED)),
        })
    }

    pub fn insert(&self, whole: Value<'c>, index: u32, part: Value<'c>) -> Value<'c> {
        Value::new(match whole.ty().shape() {
            Shape::Vector(..) => llvm!(LLVMBuildInsertElement(
                self.raw,
                whole.0,
                part.0,
                self.context.constant(32, index.into()).0,
                UNNAMED
            )),
            _ => llvm!(LLVMBuildInsertValue(self.raw, whole.0, part.0, index, UNNAMED)),
        })
    }

    /// Adds a number of bytes to a pointer.
    pub fn offset(&self, pointer: Value<'c>, bytes: Value<'c>) -> Value<'c> {
        Value::new(llvm!(LLVMBuildGEP2(
            self.raw,
            self.context.int(8).0,
            pointer.0,
            [bytes.0].as_mut_ptr(),
            1,
            UNNAMED
        )))
    }

    pub fn alloca(&self, ty: Type<'c>, alignment: u32) -> Value<'c> {
        let raw = llvm!(LLVMBuildAlloca(self.raw, ty.0, UNNAMED));
        llvm!(LLVMSetAlignment(raw, alignment.next_power_of_two()));
        Value::new(raw)
    }

    /// Both pointers have this alignment.
    pub fn copy_bytes(&self, to: Value<'c>, from: Value<'c>, count: u64, alignment: u32) {
        llvm!(LLVMBuildMemCpy(
            self.raw,
            to.0,
            alignment,
            from.0,
            alignment,
            self.context.constant(64, count).0
        ));
    }

    /// Calls a function by name, and declares it if need be.
    pub fn call(&self, name: &str, result: Type<'c>, arguments: &[Value<'c>]) -> Result<Call<'c>> {
        let signature = signature(result, arguments);
        match self.module.declare(name, signature) {
            Some(function) if function.value_type() == signature => {
                Ok(self.call_value(signature, function.raw(), arguments))
            }
            _ => Err(Error::input(format!(
                "`{name}` is declared with another type than `{signature}`"
            ))),
        }
    }

    pub fn inline_asm(
        &self,
        text: &str,
        constraints: &str,
        has_side_effects: bool,
        result: Type<'c>,
        arguments: &[Value<'c>],
    ) -> Call<'c> {
        let (signature, dialect) =
            (signature(result, arguments), llvm_sys::LLVMInlineAsmDialect::LLVMInlineAsmDialectATT);
        let asm = llvm!(LLVMGetInlineAsm(
            signature.0,
            text.as_ptr().cast(),
            text.len(),
            constraints.as_ptr().cast(),
            constraints.len(),
            has_side_effects.into(),
            0,
            dialect,
            0
        ));
        let call = self.call_value(signature, asm, arguments);
        call.attributes().add("nounwind");
        call
    }

    fn call_value(
        &self,
        signature: Type<'c>,
        callee: LLVMValueRef,
        arguments: &[Value<'c>],
    ) -> Call<'c> {
        let mut raw: Vec<_> = arguments.iter().map(|argument| argument.0).collect();
        Call::new(llvm!(LLVMBuildCall2(
            self.raw,
            signature.0,
            callee,
            raw.as_mut_ptr(),
            raw.len() as u32,
            UNNAMED
        )))
    }

    /// Inserts a copy of an instruction, with the same operands and no source position.
    pub fn copy(&self, instruction: Instruction<'c>) -> Instruction<'c> {
        let raw = llvm!(LLVMInstructionClone(instruction.raw()));
        llvm!(LLVMInsertIntoBuilder(self.raw, raw));
        llvm!(llvm_sys::debuginfo::LLVMInstructionSetDebugLoc(raw, std::ptr::null_mut()));
        Instruction::new(raw)
    }
}

fn signature<'c>(result: Type<'c>, arguments: &[Value<'c>]) -> Type<'c> {
    result.function(&arguments.iter().map(|argument| argument.ty()).collect::<Vec<_>>())
}

impl Drop for Builder<'_, '_> {
    fn drop(&mut self) {
        llvm!(LLVMDisposeBuilder(self.raw));
    }
}
