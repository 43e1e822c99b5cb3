//! Everything that is done to LLVM IR, in safe Rust.
//!
//! [`prepare`] links the inputs once and surveys them. [`extract`] cuts a piece out, and [`lower`]
//! fits it to a target. Then [`nvvm`] writes the piece for libNVVM, or [`codegen`] compiles it.

pub mod codegen;
pub mod extract;
mod layout;
mod library;
pub mod lower;
mod machine;
mod names;
pub mod nvvm;
pub mod prepare;
mod read;
pub mod specialize;
mod survey;
mod weight;

use crate::Result;
use crate::ffi::llvm::{
    Builder, Constant, Function, Instruction, Module, Opcode, Shape, Type, Value,
};

/// The address space of shared memory (LDS), on both vendors.
const SHARED_SPACE: u32 = 3;
/// The address space of constant memory, on both vendors.
const CONSTANT_SPACE: u32 = 4;

fn definitions<'c>(module: &Module<'c>) -> impl Iterator<Item = Function<'c>> + use<'c> {
    module.functions().into_iter().filter(|function| !function.is_declaration())
}

/// Every instruction, in a list that stays valid while a pass replaces them one by one.
fn instructions<'c>(module: &Module<'c>) -> Vec<Instruction<'c>> {
    definitions(module).flat_map(Function::instructions).collect()
}

/// What a constant pointer points to, through casts and offsets of zero.
fn strip_casts(mut value: Value<'_>) -> Value<'_> {
    loop {
        let opcode = match (value.as_constant(), value.as_instruction()) {
            (Some(Constant::Expression(opcode)), _) => opcode,
            (Some(Constant::Gep { .. }), _) => Opcode::LLVMGetElementPtr,
            (_, Some(instruction)) => instruction.opcode(),
            _ => return value,
        };
        let same_place = matches!(
            opcode,
            Opcode::LLVMAddrSpaceCast | Opcode::LLVMBitCast | Opcode::LLVMGetElementPtr
        ) && value.operands().skip(1).all(|index| index.as_bits() == Some(0));
        match value.operands().next() {
            Some(base) if same_place && base != value => value = base,
            _ => return value,
        }
    }
}

/// Builds `scalar` for each lane of a vector operation, or once for a scalar one.
fn lanewise<'c>(
    builder: &Builder<'_, 'c>,
    result: Type<'c>,
    operands: &[Value<'c>],
    scalar: impl Fn(&[Value<'c>]) -> Result<Value<'c>>,
) -> Result<Value<'c>> {
    let Shape::Vector(_, lanes) = result.shape() else { return scalar(operands) };
    (0..lanes).try_fold(result.poison(), |whole, lane| {
        let pick = |operand: &Value<'c>| {
            if operand.ty() == operand.ty().scalar() {
                *operand
            } else {
                builder.extract(*operand, lane)
            }
        };
        Ok(builder.insert(whole, lane, scalar(&operands.iter().map(pick).collect::<Vec<_>>())?))
    })
}
