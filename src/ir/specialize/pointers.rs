//! Follows a pointer through a function.

use crate::ffi::llvm::{DataLayout, Function, Instruction, Module, Op, Opcode, Shape, Value};
use foldhash::{HashMap, HashSet};

/// Each pointer that [`derived`] finds, with its offset if that is constant.
pub fn with_offsets<'c>(layout: &DataLayout, base: Value<'c>) -> Vec<(Value<'c>, Option<i64>)> {
    let mut known = HashMap::from_iter([(base, 0)]);
    let locate = |pointer| {
        let offset = known.get(&pointer).copied().or_else(|| offset_of(layout, pointer, &known));
        known.extend(offset.map(|offset| (pointer, offset)));
        (pointer, offset)
    };
    derived(base).into_iter().map(locate).collect()
}

/// clang makes a HIP kernel's global pointers generic by way of an integer, which hides where
/// they come from. Between these two address spaces a cast does the same.
pub fn uncover_casts<'c>(module: &Module<'c>, function: Function<'c>) {
    let source = |cast: Instruction<'c>| {
        let integer = cast.operands().next()?.as_instruction().filter(|integer| {
            integer.opcode() == Opcode::LLVMPtrToInt && integer.ty().bits() == Some(64)
        })?;
        Some((
            integer,
            integer.operands().next().filter(|pointer| pointer.ty().address_space() == Some(1))?,
        ))
    };
    let casts: Vec<_> = function
        .instructions()
        .filter(|cast| {
            cast.opcode() == Opcode::LLVMIntToPtr && cast.ty().address_space() == Some(0)
        })
        .collect();
    for (cast, (integer, pointer)) in
        casts.into_iter().filter_map(|cast| Some((cast, source(cast)?)))
    {
        cast.replace(Some(module.build_before(cast).convert(pointer, cast.ty())));
        if integer.users().is_empty() {
            integer.replace(None);
        }
    }
}

/// The pointers that come from `parameter` and from nothing else, each after the one it comes from.
pub fn derived(parameter: Value<'_>) -> Vec<Value<'_>> {
    let mut mixed: HashSet<Value<'_>> = HashSet::default();
    loop {
        let (mut found, mut seen, mut next) = (vec![parameter], HashSet::from_iter([parameter]), 0);
        while let Some(pointer) = found.get(next) {
            let derives = |user: &Value<'_>| {
                let opcode = user
                    .as_instruction()
                    .filter(|_| user.ty().address_space().is_some())
                    .map(Instruction::opcode);
                matches!(
                    opcode,
                    Some(
                        Opcode::LLVMGetElementPtr
                            | Opcode::LLVMAddrSpaceCast
                            | Opcode::LLVMBitCast
                            | Opcode::LLVMPHI
                            | Opcode::LLVMSelect
                    )
                )
            };
            found.extend(
                pointer
                    .users()
                    .into_iter()
                    .filter(|user| derives(user) && !mixed.contains(user) && seen.insert(*user)),
            );
            next += 1;
        }
        let known = mixed.len();
        mixed.extend(found.iter().filter(|pointer| {
            pointer
                .operands()
                .any(|operand| operand.ty().address_space().is_some() && !seen.contains(&operand))
        }));
        if mixed.len() == known {
            return found;
        }
    }
}

/// A pointer's constant offset, from that of the pointer it comes from.
fn offset_of<'c>(
    layout: &DataLayout,
    pointer: Value<'c>,
    known: &HashMap<Value<'c>, i64>,
) -> Option<i64> {
    let mut offset = *known.get(&pointer.operands().next()?)?;
    let mut ty = match pointer.as_instruction()?.op() {
        Op::Cast(..) => return Some(offset),
        Op::Gep { source, .. } => source,
        _ => return None,
    };
    for (position, index) in pointer.operands().skip(1).enumerate() {
        let unused_bits = 64_u32.checked_sub(index.ty().bits()?)?;
        let index = ((index.as_bits()? << unused_bits) as i64) >> unused_bits;
        let outer = ty;
        if position > 0 {
            ty = outer.element(index as u64)?;
        }
        let step = match outer.shape() {
            Shape::Struct { .. } if position > 0 => {
                *layout.offsets(outer).get(index as usize)? as i64
            }
            _ => index.wrapping_mul(layout.size(ty) as i64),
        };
        offset = offset.wrapping_add(step);
    }
    Some(offset)
}
