//! Keeps `neg.s16`, which [does not wrap](crate::format::ptx::amend), out of LTO-IR, because not
//! every link can respell it. Inline PTX hides arithmetic from the optimizer, so other output is
//! left alone.

use crate::Result;
use crate::ffi::llvm::{Module, Op, Opcode, Shape};
use crate::ir::{instructions, lanewise};

pub fn hide(module: &Module<'_>) -> Result<()> {
    for instruction in instructions(module) {
        if let Op::Binary(Opcode::LLVMSub, left, value) = instruction.op()
            && value.ty().scalar().shape() == Shape::Int(16)
            && left == value.ty().zero()
        {
            let builder = module.build_before(instruction);
            let negated = lanewise(&builder, value.ty(), &[value], |lane| {
                let call =
                    builder.inline_asm("mul.lo.s16 $0, $1, -1;", "=h,h", false, lane[0].ty(), lane);
                call.attributes().add_pure();
                Ok(call.value())
            })?;
            instruction.replace(Some(negated));
        }
    }
    Ok(())
}
