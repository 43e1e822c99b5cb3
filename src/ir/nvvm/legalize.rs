//! Rewrites a module into the instructions that every libNVVM compiles as they are meant.

use super::{borrow, by_value, intrinsics, registers};
use crate::ffi::llvm::{
    Access, Builder, Function, Instruction, Module, Op, Opcode, Ordering, RmwOp, Shape, Type, Value,
};
use crate::ir::{SHARED_SPACE, definitions, instructions, lanewise, machine};
use crate::target::Sm;
use crate::{Contraction, Options, Result, Vendor};

/// What becomes of an instruction.
pub enum Verdict<'c> {
    Keep,
    /// It goes, and its users get this value.
    Replace(Option<Value<'c>>),
    /// It becomes the PTX that LLVM's own back end selects for it.
    Borrow,
}

pub fn module(
    module: &mut Module<'_>,
    sm: Sm,
    typed_pointers: bool,
    options: &Options,
) -> Result<()> {
    machine::generic(Vendor::Nvidia)?
        .run(module, "function(lower-expect,lower-constant-intrinsics)")?;
    let module = &*module;
    let mut borrowed = Vec::new();
    for instruction in instructions(module) {
        match judge(module, instruction, typed_pointers, options)? {
            Verdict::Keep => {}
            Verdict::Replace(value) => instruction.replace(value),
            Verdict::Borrow => borrowed.push(instruction),
        }
    }
    borrow::replace_all(module, &borrowed, sm, options)?;
    definitions(module).for_each(|function| keep_endless(module, function));
    if !typed_pointers {
        by_value::separate(module);
    }
    // libNVVM warns about `noinline` on a kernel, and `optnone` is not valid without it.
    for function in definitions(module).filter(|function| function.is_kernel()) {
        function.attributes().remove("noinline");
        function.attributes().remove("optnone");
    }
    module
        .functions()
        .into_iter()
        .filter(|function| function.is_declaration())
        .for_each(Function::erase_if_unused);
    Ok(())
}

fn judge<'c>(
    module: &Module<'c>,
    instruction: Instruction<'c>,
    typed_pointers: bool,
    options: &Options,
) -> Result<Verdict<'c>> {
    use Opcode::*;
    let builder = || module.build_before(instruction);
    let is_bfloat = |value: Value<'c>| value.ty().scalar().shape() == Shape::BFloat;
    let is_half_pair = |value: Value<'c>| {
        value.ty().scalar().shape() == Shape::Half && value.ty().bits() == Some(32)
    };
    let borrow_if = |condition| if condition { Verdict::Borrow } else { Verdict::Keep };
    Ok(match instruction.op() {
        // libNVVM drops an atomic load without a word.
        Op::Load { access, .. } | Op::Store { access, .. } => {
            borrow_if(access.ordering != Ordering::LLVMAtomicOrderingNotAtomic)
        }
        Op::Fence(..) => Verdict::Borrow,
        Op::CmpXchg { pointer, new, access, failure, .. } => borrow_if(
            !is_bare_atom(pointer, new.ty(), access)
                || !Access { ordering: failure, ..access }.is_relaxed_within_device(),
        ),
        Op::Rmw { operation, pointer, value, access } => {
            rmw(&builder(), operation, pointer, value, access, typed_pointers)?
        }
        Op::Call(call) => intrinsics::judge(module, call, options)?,
        Op::Freeze(value) => Verdict::Replace(Some(registers::freeze(&builder(), value)?)),
        // libNVVM cannot cast between `<2 x half>` and `float`, and joins two casts into that one.
        Op::Cast(LLVMBitCast, value)
            if is_half_pair(value) || is_half_pair(instruction.value()) =>
        {
            let builder = builder();
            let bits =
                registers::freeze(&builder, builder.reinterpret(value, module.context.int(32)))?;
            Verdict::Replace(Some(builder.reinterpret(bits, instruction.value().ty())))
        }
        // `bfloat` is written as `i16`, which does for all but arithmetic.
        Op::Cast(LLVMBitCast, _) => Verdict::Keep,
        Op::Cast(_, value) | Op::FNeg(value) | Op::FCmp(_, value, _) => {
            borrow_if(is_bfloat(value) || is_bfloat(instruction.value()))
        }
        Op::Binary(_, value, _) if is_bfloat(value) => Verdict::Borrow,
        Op::Binary(opcode @ (LLVMFAdd | LLVMFSub | LLVMFMul), left, right)
            if !instruction.may_contract() && options.contraction != Contraction::Off =>
        {
            unfusable(&builder(), opcode, left, right, options)?
        }
        _ => Verdict::Keep,
    })
}

fn is_bare_atom(pointer: Value<'_>, ty: Type<'_>, access: Access) -> bool {
    matches!(ty.shape(), Shape::Int(32 | 64) | Shape::Float | Shape::Double)
        && matches!(pointer.ty().address_space(), Some(0 | 1 | SHARED_SPACE))
        && access.is_relaxed_within_device()
}

fn rmw<'c>(
    builder: &Builder<'_, 'c>,
    operation: RmwOp,
    pointer: Value<'c>,
    value: Value<'c>,
    access: Access,
    typed_pointers: bool,
) -> Result<Verdict<'c>> {
    let ty = value.ty();
    if !is_bare_atom(pointer, ty, access) {
        return Ok(Verdict::Borrow);
    }
    let (bits, space) =
        (ty.bits().unwrap_or_default(), pointer.ty().address_space().unwrap_or_default());
    let intrinsic = match operation {
        RmwOp::LLVMAtomicRMWBinOpFAdd if typed_pointers => format!("add.f{bits}.p{space}f{bits}"),
        RmwOp::LLVMAtomicRMWBinOpUIncWrap if typed_pointers && bits == 32 => {
            format!("inc.32.p{space}i32")
        }
        RmwOp::LLVMAtomicRMWBinOpUDecWrap if typed_pointers && bits == 32 => {
            format!("dec.32.p{space}i32")
        }
        _ if matches!(ty.shape(), Shape::Int(_))
            && super::instructions::rmw_keyword(operation).is_some() =>
        {
            return Ok(Verdict::Keep);
        }
        _ => return Ok(Verdict::Borrow),
    };
    Ok(Verdict::Replace(Some(
        builder.call(&format!("llvm.nvvm.atomic.load.{intrinsic}"), ty, &[pointer, value])?.value(),
    )))
}

/// libNVVM fuses any multiply with any add, whatever their flags. It leaves alone those that
/// name their rounding.
fn unfusable<'c>(
    builder: &Builder<'_, 'c>,
    opcode: Opcode,
    left: Value<'c>,
    right: Value<'c>,
    options: &Options,
) -> Result<Verdict<'c>> {
    let ty = left.ty();
    let Some(suffix) = intrinsics::suffix(ty.scalar(), options) else { return Ok(Verdict::Borrow) };
    let name =
        format!("llvm.nvvm.{}.rn.{suffix}", if opcode == Opcode::LLVMFMul { "mul" } else { "add" });
    let right = if opcode == Opcode::LLVMFSub { builder.negate(right) } else { right };
    let rounded = lanewise(builder, ty, &[left, right], |lane| {
        Ok(builder.call(&name, ty.scalar(), lane)?.value())
    })?;
    Ok(Verdict::Replace(Some(rounded)))
}

/// LLVM 7 deletes a call that has no effect, even if it never returns. Rust's `loop {}` in a panic
/// handler would vanish, and with it the bounds checks that lead there.
fn keep_endless<'c>(module: &Module<'c>, function: Function<'c>) {
    let mut ends = function.instructions().map(Instruction::opcode);
    if let (false, Some(first)) =
        (ends.any(|opcode| opcode == Opcode::LLVMRet), function.instructions().next())
    {
        module.build_before(first).inline_asm("", "", true, module.context.void(), &[]);
    }
}
