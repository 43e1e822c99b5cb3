//! Replaces an instruction with the PTX that LLVM's own back end selects for it.
//!
//! The instruction is copied into a function of its own, between markers for its operands and
//! its result. That function is compiled, and its body becomes inline PTX. So libNVVM gets every
//! intrinsic, atomic and `bfloat` operation that LLVM 22 has, with LLVM's meaning and no table.

use super::inexpressible;
use super::registers::{self, Register};
use crate::ffi::llvm::{Builder, Instruction, Module, Op, Type, Value};
use crate::ir::{lower, machine};
use crate::target::Sm;
use crate::{Options, Result, Target};
use foldhash::HashMap;

const FUNCTION: &str = "gpujit_borrowed_";
const OPERAND: &str = "gpujit_operand_";

/// What decides an instruction's PTX.
#[derive(PartialEq, Eq, Hash)]
struct Signature<'c> {
    details: String,
    result: Type<'c>,
    operands: Vec<(Type<'c>, Option<Value<'c>>)>,
}

pub fn replace_all<'c>(
    module: &Module<'c>,
    instructions: &[Instruction<'c>],
    sm: Sm,
    options: &Options,
) -> Result<()> {
    if instructions.is_empty() {
        return Ok(());
    }
    let scratch = module.context.module_like(module);
    let (mut known, mut numbers) = (HashMap::default(), Vec::new());
    for &instruction in instructions {
        let count = known.len();
        let number = *known.entry(signature(instruction)).or_insert(count);
        if number == count {
            isolate(&scratch, instruction, number)?;
        }
        numbers.push(number);
    }
    let target = Target::from(sm);
    lower::adopt(&scratch, &target, options);
    let ptx = machine::for_target(&target, 3)?.assembly(scratch)?;
    let bodies = bodies(&String::from_utf8_lossy(&ptx));
    for (&instruction, number) in instructions.iter().zip(numbers) {
        let text = bodies.get(&number).ok_or_else(|| {
            inexpressible(format_args!("`{}`, which takes a call or a stack", *instruction))
        })?;
        replace(&module.build_before(instruction), instruction, text)?;
    }
    Ok(())
}

/// Whether an operand is part of the instruction: its callee, or a number that may have to be
/// an immediate.
fn is_fixed(instruction: Instruction<'_>, operand: Value<'_>) -> bool {
    matches!(instruction.op(), Op::Call(call) if operand == call.callee() || operand.as_bits().is_some())
}

fn signature(instruction: Instruction<'_>) -> Signature<'_> {
    let details = match instruction.op() {
        Op::Load { access, .. } | Op::Store { access, .. } => format!("{access:?}"),
        Op::Rmw { operation, access, .. } => format!("{operation:?}{access:?}"),
        Op::CmpXchg { access, failure, .. } => format!("{access:?}{failure:?}"),
        Op::FCmp(predicate, ..) => format!("{predicate:?}"),
        Op::Fence(ordering, scope) => format!("{ordering:?}{scope:?}"),
        _ => String::new(),
    };
    Signature {
        details: format!(
            "{:?}{details}{}",
            instruction.opcode(),
            instruction.flags().collect::<String>()
        ),
        result: instruction.ty(),
        operands: instruction
            .operands()
            .map(|operand| (operand.ty(), is_fixed(instruction, operand).then_some(operand)))
            .collect(),
    }
}

/// Inline PTX numbers its results first, and then its operands.
fn isolate<'c>(scratch: &Module<'c>, instruction: Instruction<'c>, number: usize) -> Result<()> {
    let context = scratch.context;
    let refuse = || inexpressible(format_args!("`{}`", *instruction));
    let builder = scratch.build_body(
        scratch
            .declare(&format!("{FUNCTION}{number}"), context.void().function(&[]))
            .ok_or_else(refuse)?,
    );
    let result_count = registers::of(context, instruction.ty())?.len();
    let mut next_operand = result_count..;
    let mut operands = Vec::new();
    for operand in instruction.operands() {
        operands.push(match operand.as_function() {
            Some(callee) if is_fixed(instruction, operand) => {
                scratch.declare(&callee.name(), callee.value_type()).ok_or_else(refuse)?.value()
            }
            None if is_fixed(instruction, operand) => operand,
            _ => {
                let read = |(register, index): (Register<'c>, usize)| {
                    let text = format!("mov.b{} $0, {OPERAND}{index};", register.bits);
                    builder
                        .inline_asm(
                            &text,
                            &format!("={}", register.constraint()),
                            true,
                            register.ty,
                            &[],
                        )
                        .value()
                };
                let mut parts = registers::of(context, operand.ty())?
                    .into_iter()
                    .zip(&mut next_operand)
                    .map(read);
                registers::join(&builder, operand.ty(), &mut parts)?
            }
        });
    }
    let copy = builder.copy(instruction);
    operands.into_iter().enumerate().for_each(|(index, operand)| copy.set_operand(index, operand));
    let mut results = Vec::new();
    registers::split(&builder, copy.value(), &mut results)?;
    for (index, result) in results.into_iter().enumerate() {
        let register = Register::holding(result);
        let text = format!("mov.b{} {OPERAND}{index}, $0;", register.bits);
        builder.inline_asm(
            &text,
            &register.constraint().to_string(),
            true,
            context.void(),
            &[result],
        );
    }
    Ok(())
}

/// Each function's body as inline PTX, unless it needs more than registers.
fn bodies(ptx: &str) -> HashMap<usize, String> {
    let body = |function: &str| {
        let (number, rest) = function.strip_prefix(FUNCTION)?.split_once('(')?;
        let lines =
            rest.lines().skip_while(|line| *line != "{").skip(1).take_while(|line| *line != "}");
        let mut text = "{".to_owned();
        for line in lines
            .map(|line| line.split("//").next().unwrap_or_default().trim())
            .filter(|line| !line.is_empty())
        {
            match line {
                "ret;" => text.push_str(" bra gpujit_end;"),
                _ if line.starts_with("call") || line.starts_with(".local") => return None,
                _ => text.push_str(&format!(
                    " {}",
                    own_registers(&line.replace('$', "$$")).replace(OPERAND, "$")
                )),
            }
        }
        let text = text.strip_suffix(" bra gpujit_end;").unwrap_or(&text);
        Some((
            number.parse().ok()?,
            format!("{text}{} }}", if text.contains("gpujit_end") { " gpujit_end:" } else { "" }),
        ))
    };
    ptx.split(".func ").filter_map(body).collect()
}

/// Renames virtual registers, so that they do not hide the operands from the code around.
fn own_registers(line: &str) -> String {
    let mut parts = line.split('%');
    let start = parts.next().unwrap_or_default().to_owned();
    parts.fold(start, |text, part| {
        let class = &part[..part.find(|c: char| !c.is_ascii_lowercase()).unwrap_or(part.len())];
        let is_virtual = matches!(class, "p" | "rs" | "r" | "rd" | "rq");
        format!("{text}%{}{part}", if is_virtual { "gpujit_" } else { "" })
    })
}

fn replace<'c>(builder: &Builder<'_, 'c>, instruction: Instruction<'c>, text: &str) -> Result<()> {
    let (touches_memory, convergent) = match instruction.op() {
        Op::Call(call) => {
            let attributes = call.function().map(|function| function.attributes());
            (
                attributes.and_then(|own| own.number("memory")) != Some(0)
                    || call.ty() == builder.context.void(),
                attributes.is_some_and(|own| own.has("convergent")),
            )
        }
        Op::Binary(..) | Op::Cast(..) | Op::FCmp(..) | Op::FNeg(_) => (false, false),
        _ => (true, false),
    };
    let mut operands = Vec::new();
    for operand in instruction.operands().filter(|operand| !is_fixed(instruction, *operand)) {
        registers::split(builder, operand, &mut operands)?;
    }
    let results = registers::of(builder.context, instruction.ty())?;
    let mut constraints: Vec<String> =
        results.iter().map(|result| format!("={}", result.constraint())).collect();
    constraints.extend(
        operands.iter().map(|operand| Register::holding(*operand).constraint().to_string()),
    );
    constraints.extend(touches_memory.then(|| "~{memory}".to_owned()));
    let returned = match results[..] {
        [] => builder.context.void(),
        [only] => only.ty,
        _ => builder.context.structure(&results.iter().map(|result| result.ty).collect::<Vec<_>>()),
    };

    let call = builder.inline_asm(
        text,
        &constraints.join(","),
        touches_memory || convergent,
        returned,
        &operands,
    );
    if convergent {
        call.attributes().add("convergent");
    } else if !touches_memory {
        call.attributes().add_pure();
    }
    let mut parts = (0..results.len() as u32).map(|index| {
        if results.len() == 1 { call.value() } else { builder.extract(call.value(), index) }
    });
    let value = if results.is_empty() {
        None
    } else {
        Some(registers::join(builder, instruction.ty(), &mut parts)?)
    };
    instruction.replace(value);
    Ok(())
}
