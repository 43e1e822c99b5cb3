//! Applies the floating-point options to instructions.

use crate::ffi::llvm::{Instruction, Module, Op, Opcode, Shape};
use crate::ir::{instructions, lanewise};
use crate::{Contraction, Options, Result, Vendor};

pub fn apply_contraction(module: &Module<'_>, contraction: Contraction) {
    if contraction == Contraction::AsWritten {
        return;
    }
    for instruction in instructions(module) {
        let builder = || module.build_before(instruction);
        match instruction.op() {
            Op::Binary(Opcode::LLVMFAdd | Opcode::LLVMFSub | Opcode::LLVMFMul, ..)
                if contraction == Contraction::On =>
            {
                instruction.allow_contraction()
            }
            Op::Binary(
                opcode @ (Opcode::LLVMFAdd | Opcode::LLVMFSub | Opcode::LLVMFMul),
                left,
                right,
            ) if instruction.may_contract() => {
                instruction.replace(Some(builder().binary(opcode, left, right)));
            }
            Op::Call(call)
                if contraction == Contraction::Off
                    && call.callee().name().starts_with("llvm.fmuladd.") =>
            {
                if let [left, right, addend] = call.arguments()[..] {
                    let builder = builder();
                    call.replace(Some(builder.binary(
                        Opcode::LLVMFAdd,
                        builder.binary(Opcode::LLVMFMul, left, right),
                        addend,
                    )));
                }
            }
            _ => {}
        }
    }
}

/// Lets LLVM's back ends approximate `f32` division and square roots. libNVVM has options for it.
pub fn relax_precision(module: &Module<'_>, vendor: Vendor, options: &Options) -> Result<()> {
    if options.precise_division && options.precise_sqrt {
        return Ok(());
    }
    let ftz = if options.flush_to_zero { ".ftz" } else { "" };
    for instruction in instructions(module)
        .into_iter()
        .filter(|instruction| instruction.ty().scalar().shape() == Shape::Float)
    {
        // The error bounds, in units in the last place, are those of clang's matching options.
        let (operands, intrinsic, error) = match instruction.op() {
            Op::Binary(Opcode::LLVMFDiv, left, right) if !options.precise_division => {
                (vec![left, right], format!("llvm.nvvm.div.full{ftz}"), 2.5)
            }
            Op::Call(call)
                if !options.precise_sqrt && call.callee().name().starts_with("llvm.sqrt.") =>
            {
                (call.arguments(), format!("llvm.nvvm.sqrt.approx{ftz}.f"), 3.0)
            }
            _ => continue,
        };
        match vendor {
            Vendor::Amd => allow_error(module, instruction, error),
            Vendor::Nvidia => {
                let builder = module.build_before(instruction);
                let approximate = |lane: &[_]| {
                    Ok(builder.call(&intrinsic, module.context.float(), lane)?.value())
                };
                instruction.replace(Some(lanewise(
                    &builder,
                    instruction.ty(),
                    &operands,
                    approximate,
                )?));
            }
        }
    }
    Ok(())
}

fn allow_error<'c>(module: &Module<'c>, instruction: Instruction<'c>, units: f64) {
    let bound = module.context.float().real(units).map(|units| units.as_metadata());
    instruction.set_metadata("fpmath", module.context.tuple(bound.as_slice()));
}
