//! Estimates how long code takes to compile, so that pieces can be of a size.
//!
//! The unit is a plain instruction, of which libNVVM and ptxas together get through about 30 in a
//! millisecond. GPU compilers inline every call and obey `#pragma unroll`, so both are counted.

use crate::ffi::llvm::{Block, Function, Instruction, Metadata, Op, Opcode, Value};
use foldhash::HashMap;

/// No GPU has an instruction for a 64-bit division.
const LONG_DIVISION: u64 = 150;
const DIVISION: u64 = 10;
/// A function that a library will supply, such as `sin`.
const LIBRARY_CALL: u64 = 50;
/// For a loop whose trip count does not show.
const USUAL_UNROLLING: u64 = 4;
const MOST_UNROLLING: u64 = 128;
const HEAVIEST: u64 = 1 << 24;

/// A function before anything is inlined into it.
#[derive(Clone, Default)]
pub struct Body {
    pub weight: u64,
    /// Each call's callee, and the number of copies that unrolling makes of the call.
    pub calls: Vec<(u32, u64)>,
}

pub fn of_instruction(instruction: Instruction<'_>) -> u64 {
    let is_local = |pointer: Option<Value<'_>>| {
        pointer.and_then(Value::as_instruction).is_some_and(|at| at.opcode() == Opcode::LLVMAlloca)
    };
    let operand = |index| instruction.operands().nth(index);
    match instruction.opcode() {
        // Most of a front end's output is local variables, which the first pass removes.
        Opcode::LLVMAlloca => 0,
        Opcode::LLVMLoad => u64::from(!is_local(operand(0))),
        Opcode::LLVMStore => u64::from(!is_local(operand(1))),
        Opcode::LLVMBr => u64::from(operand(1).is_some()),
        Opcode::LLVMUDiv | Opcode::LLVMSDiv | Opcode::LLVMURem | Opcode::LLVMSRem
            if !operand(1).is_some_and(Value::is_constant) =>
        {
            if instruction.ty().bits() > Some(32) { LONG_DIVISION } else { DIVISION }
        }
        Opcode::LLVMFDiv => DIVISION,
        _ => 1,
    }
}

/// What a call adds beside the callee's body.
pub fn of_callee(callee: Function<'_>) -> u64 {
    if callee.is_declaration() && !callee.is_known_intrinsic() { LIBRARY_CALL } else { 0 }
}

/// Each block, with the number of copies that unrolling makes of it. A loop is taken to be the
/// blocks from its header to its latch, as front ends lay them out.
pub fn unrolled_blocks(function: Function<'_>) -> Vec<(Block<'_>, u64)> {
    let (mut blocks, mut places) = (Vec::<(Block<'_>, u64)>::new(), HashMap::default());
    for block in function.blocks() {
        places.insert(block, blocks.len());
        blocks.push((block, 1));
        let unrolled_loop = || {
            let branch = block.terminator()?;
            let hints = branch.metadata("llvm.loop")?;
            let Op::Branch { targets, .. } = branch.op() else { return None };
            let header = *targets.iter().filter_map(|target| places.get(target)).min()?;
            Some((header, unrolling(hints, blocks[header].0, block)?))
        };
        if let Some((header, times)) = unrolled_loop() {
            for (_, copies) in &mut blocks[header..] {
                *copies = (*copies * times.clamp(1, MOST_UNROLLING)).min(HEAVIEST);
            }
        }
    }
    blocks
}

fn unrolling(hints: Metadata<'_>, header: Block<'_>, latch: Block<'_>) -> Option<u64> {
    let last_constant = |block: Block<'_>, opcode| {
        let last = block.instructions().filter(|it| it.opcode() == opcode).last()?;
        last.operands().nth(1)?.as_bits()
    };
    let trips = || {
        let step = last_constant(latch, Opcode::LLVMAdd).unwrap_or(1).max(1);
        Some(last_constant(header, Opcode::LLVMICmp)?.div_ceil(step))
    };
    hints.items().into_iter().flatten().find_map(|hint| {
        let items = hint.items();
        match &items.first().copied()??.as_text()?[..] {
            b"llvm.loop.unroll.count" => items.get(1).copied()??.as_value()?.as_bits(),
            b"llvm.loop.unroll.enable" | b"llvm.loop.unroll.full" => {
                Some(trips().unwrap_or(USUAL_UNROLLING))
            }
            _ => None,
        }
    })
}

/// Each function's weight with all that it calls.
pub fn inlined(bodies: &[Body]) -> Vec<u64> {
    let (mut weights, mut visited) = (vec![0; bodies.len()], vec![false; bodies.len()]);
    let mut stack: Vec<(usize, bool)> = (0..bodies.len()).map(|index| (index, false)).collect();
    while let Some((index, callees_done)) = stack.pop() {
        let body = &bodies[index];
        if callees_done {
            let calls =
                body.calls.iter().map(|(callee, copies)| weights[*callee as usize] * copies);
            weights[index] = calls.fold(body.weight, u64::saturating_add).min(HEAVIEST);
        } else if !std::mem::replace(&mut visited[index], true) {
            stack.push((index, true));
            stack.extend(body.calls.iter().map(|(callee, _)| (*callee as usize, false)));
        }
    }
    weights
}
