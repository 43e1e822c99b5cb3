//! Keeps the ordering and scope of `atomicrmw` on NVIDIA.
//!
//! Both back ends emit a bare `atom`, which is relaxed and covers one device, for any operation
//! that PTX has an instruction for. LLVM turns the others into a compare-and-swap loop correctly.

use crate::ffi::llvm::{Access, Builder, Module, Op, Opcode, Ordering, RmwOp, Scope, Shape, Value};
use crate::ir::{SHARED_SPACE, instructions};
use crate::target::Sm;
use crate::{Error, Result};

/// See [`Program::cuda_atomics`](crate::Program::cuda_atomics).
pub fn relax_as_cuda(module: &Module<'_>) {
    for instruction in instructions(module) {
        if let Op::Rmw { access, .. } | Op::CmpXchg { access, .. } = instruction.op()
            && (access.ordering, access.scope)
                == (Ordering::LLVMAtomicOrderingSequentiallyConsistent, Scope::System)
        {
            instruction.relax_to_device();
        }
    }
}

pub fn keep_ordering(module: &Module<'_>, sm: Sm) -> Result<()> {
    for instruction in instructions(module)
        .into_iter()
        .filter(|instruction| instruction.opcode() == Opcode::LLVMAtomicRMW)
    {
        let Op::Rmw { operation, pointer, value, access } = instruction.op() else { continue };
        if !access.is_relaxed_within_device() {
            let rmw = Rmw { builder: &module.build_before(instruction), sm, operation, access };
            if let Some(old) = rmw.build(pointer, value)? {
                instruction.replace(Some(old));
            }
        }
    }
    Ok(())
}

impl Access {
    /// Whether a bare `atom` is strong enough.
    pub fn is_relaxed_within_device(self) -> bool {
        self.scope == Scope::Thread
            || (self.ordering == Ordering::LLVMAtomicOrderingMonotonic
                && self.scope <= Scope::Device)
    }
}

struct Rmw<'b, 'm, 'c> {
    builder: &'b Builder<'m, 'c>,
    sm: Sm,
    operation: RmwOp,
    access: Access,
}

impl<'c> Rmw<'_, '_, 'c> {
    fn build(&self, pointer: Value<'c>, value: Value<'c>) -> Result<Option<Value<'c>>> {
        use RmwOp::*;
        let (builder, ty) = (self.builder, value.ty());
        let bits = ty.bits().unwrap_or(64);
        let (name, class) = match (self.operation, ty.shape()) {
            (
                LLVMAtomicRMWBinOpAnd | LLVMAtomicRMWBinOpOr | LLVMAtomicRMWBinOpXor,
                Shape::Int(8 | 16),
            ) => return self.widen(pointer, value, bits),
            (LLVMAtomicRMWBinOpFAdd, Shape::Half) if self.sm.version >= 70 => ("add.noftz", "f"),
            (LLVMAtomicRMWBinOpFAdd, Shape::BFloat) if self.sm.version >= 90 => ("add.noftz", "bf"),
            (LLVMAtomicRMWBinOpFAdd, Shape::Float | Shape::Double) => ("add", "f"),
            _ if !matches!(bits, 32 | 64) => return Ok(None),
            (LLVMAtomicRMWBinOpXchg, _) => ("exch", "b"),
            (LLVMAtomicRMWBinOpAdd | LLVMAtomicRMWBinOpSub, _) => ("add", "u"),
            (LLVMAtomicRMWBinOpAnd, _) => ("and", "b"),
            (LLVMAtomicRMWBinOpOr, _) => ("or", "b"),
            (LLVMAtomicRMWBinOpXor, _) => ("xor", "b"),
            (LLVMAtomicRMWBinOpMax, _) => ("max", "s"),
            (LLVMAtomicRMWBinOpMin, _) => ("min", "s"),
            (LLVMAtomicRMWBinOpUMax, _) => ("max", "u"),
            (LLVMAtomicRMWBinOpUMin, _) => ("min", "u"),
            (LLVMAtomicRMWBinOpUIncWrap, Shape::Int(32)) => ("inc", "u"),
            (LLVMAtomicRMWBinOpUDecWrap, Shape::Int(32)) => ("dec", "u"),
            _ => return Ok(None),
        };
        let space = match pointer.ty().address_space() {
            Some(0) => "",
            Some(1) => ".global",
            Some(SHARED_SPACE) => ".shared",
            Some(7) => ".shared::cluster",
            _ => return Ok(None),
        };
        let text = self.ordered(&format!("{space}.{name}.{class}{bits} $0, [$1], $2;"))?;
        let register = if bits == 16 {
            'h'
        } else if bits == 32 {
            'r'
        } else {
            'l'
        };
        let integer = builder.context.int(bits);
        let same_bits = |value: Value<'c>, to| {
            if ty.address_space().is_some() {
                builder.convert(value, to)
            } else {
                builder.reinterpret(value, to)
            }
        };
        let operand = if self.operation == LLVMAtomicRMWBinOpSub {
            builder.negate(value)
        } else {
            same_bits(value, integer)
        };
        let old = builder.inline_asm(
            &text,
            &format!("={register},l,{register},~{{memory}}"),
            true,
            integer,
            &[pointer, operand],
        );
        Ok(Some(same_bits(old.value(), ty)))
    }

    /// Completes `atom` with its ordering and scope, as the PTX atomics ABI maps them.
    fn ordered(&self, rest: &str) -> Result<String> {
        use Ordering::*;
        let scope = match self.access.scope {
            Scope::Thread | Scope::Block => "cta",
            Scope::Cluster if self.sm.version >= 90 => "cluster",
            Scope::Cluster | Scope::Device => "gpu",
            Scope::System => "sys",
        };
        Ok(match (self.sm.version, self.access.ordering) {
            (..60, _) => {
                return Err(Error::unsupported(
                    "ordered and system-wide atomics need sm_60 or later",
                ));
            }
            (..70, LLVMAtomicOrderingMonotonic) => format!("atom.{scope}{rest}"),
            (..70, _) => format!("membar.sys; atom.{scope}{rest} membar.sys;"),
            (_, LLVMAtomicOrderingSequentiallyConsistent) => {
                format!("fence.sc.{scope}; atom.acquire.{scope}{rest}")
            }
            (_, LLVMAtomicOrderingAcquireRelease) => format!("atom.acq_rel.{scope}{rest}"),
            (_, LLVMAtomicOrderingAcquire) => format!("atom.acquire.{scope}{rest}"),
            (_, LLVMAtomicOrderingRelease) => format!("atom.release.{scope}{rest}"),
            _ => format!("atom.relaxed.{scope}{rest}"),
        })
    }

    /// Does a bitwise operation on the word around a narrow value. So does LLVM, with a bare `atom`.
    fn widen(&self, pointer: Value<'c>, value: Value<'c>, bits: u32) -> Result<Option<Value<'c>>> {
        let (builder, context) = (self.builder, self.builder.context);
        let misalignment = builder.binary(
            Opcode::LLVMAnd,
            builder.convert(pointer, context.int(64)),
            context.constant(64, 3),
        );
        let word = builder.offset(pointer, builder.negate(misalignment));
        let shift = builder.binary(
            Opcode::LLVMShl,
            builder.convert(misalignment, context.int(32)),
            context.constant(32, 3),
        );
        let place = |narrow| {
            builder.binary(Opcode::LLVMShl, builder.convert(narrow, context.int(32)), shift)
        };
        let mut operand = place(value);
        if self.operation == RmwOp::LLVMAtomicRMWBinOpAnd {
            let neighbours = builder.binary(
                Opcode::LLVMXor,
                place(context.constant(bits, u64::MAX)),
                context.constant(32, u64::MAX),
            );
            operand = builder.binary(Opcode::LLVMOr, operand, neighbours);
        }
        Ok(self
            .build(word, operand)?
            .map(|old| builder.convert(builder.binary(Opcode::LLVMLShr, old, shift), value.ty())))
    }
}
