//! Folds the contents of a read-only buffer parameter.
//!
//! A load at a constant offset becomes a constant. Other reads go to a constant copy. Where the
//! pointer itself leaves the kernel's sight, it stays the caller's.

use super::{pointers, values};
use crate::ffi::llvm::{
    Access, Call, Constant, DataLayout, Function, Instruction, Linkage, Module, Op, Opcode,
    Ordering, Value,
};
use foldhash::HashSet;

/// What the GPU's allocators give a buffer, so what its loads may assume.
pub const ALIGNMENT: u32 = 256;
const GLOBAL_SPACE: u32 = 1;

/// A constant with these bytes, as a pointer of the same type as `like`.
pub fn constant_copy<'c>(
    module: &Module<'c>,
    bytes: &[u8],
    like: Value<'c>,
) -> Result<Value<'c>, String> {
    let space = like.ty().address_space().filter(|space| *space != 0).unwrap_or(GLOBAL_SPACE);
    if space != GLOBAL_SPACE && space != crate::ir::CONSTANT_SPACE {
        return Err(format!(
            "it points to address space {space}, where the host cannot put a buffer"
        ));
    }
    let copy = module.add_variable(
        &format!("folded${}", module.variables().len()),
        module.context.constant_bytes(bytes),
        space,
        Linkage::Internal,
    );
    copy.freeze();
    copy.set_alignment(ALIGNMENT);
    copy.constant_pointer_cast(like.ty()).ok_or_else(|| "it is not a pointer".to_owned())
}

/// The calls that hand the buffer to a function of the module.
pub fn calls_with(parameter: Value<'_>) -> Vec<Call<'_>> {
    let users = pointers::derived(parameter).into_iter().flat_map(Value::users);
    let calls = users.filter_map(|user| {
        if let Op::Call(call) = user.as_instruction()?.op() { Some(call) } else { None }
    });
    calls
        .filter(|call| {
            call.function().is_some_and(|callee| {
                !callee.is_declaration()
                    && callee.calls().iter().all(|other| other.parent() != callee)
            })
        })
        .collect()
}

/// Returns how many reads were folded, and the uses that were not.
pub fn fold<'c>(
    module: &Module<'c>,
    layout: &DataLayout,
    kernel: Function<'c>,
    index: usize,
    bytes: &[u8],
) -> Result<(usize, Vec<String>), String> {
    let parameter = kernel.parameters()[index];
    let pointers = pointers::with_offsets(layout, parameter);
    let inside: HashSet<_> = pointers.iter().map(|(pointer, _)| *pointer).collect();
    let (mut folded, mut left, mut escapes) = (0, Vec::new(), Vec::new());

    for (pointer, offset) in pointers {
        let within = |offset: i64, size: u64, what: String| {
            let contents = usize::try_from(offset)
                .ok()
                .and_then(|start| bytes.get(start..)?.get(..size as usize));
            contents.ok_or_else(|| {
                format!(
                    "the kernel reads {what} at offset {offset}, and the buffer has only {} bytes",
                    bytes.len()
                )
            })
        };
        let mut seen = HashSet::default();
        for user in pointer
            .users()
            .into_iter()
            .filter(|user| !inside.contains(user) && seen.insert(*user))
            .filter_map(Value::as_instruction)
        {
            match (classify(user, pointer, &inside), offset) {
                (Use::Load, Some(offset)) => {
                    let contents = within(
                        offset,
                        layout.stored_size(user.ty()),
                        format!("a `{}`", user.ty()),
                    )?;
                    user.replace(Some(values::constant(layout, user.ty(), contents)?));
                    folded += 1;
                }
                (Use::Copy(Some(size)), Some(offset)) => {
                    folded +=
                        within(offset, size, format!("{size} bytes with `memcpy`")).map(|_| 1)?
                }
                (Use::Load | Use::Copy(_), _) => left.push(format!(
                    "`{}` is at a variable offset, and reads a constant copy",
                    *user
                )),
                (Use::Comparison, _) => {}
                (Use::Write, _) => return Err(format!("the kernel writes to it, in `{}`", *user)),
                (Use::Escape, _) => {
                    left.push(format!("`{}` uses the caller's buffer", *user));
                    escapes.push((user, pointer));
                }
            }
        }
    }

    let copy = constant_copy(module, bytes, parameter)?;
    parameter.replace_uses(copy);
    for (user, pointer) in escapes {
        let (old, new) = match pointer.as_instruction().and_then(Instruction::next_place) {
            Some(place) => {
                let builder = module.build_before(place);
                let address = |pointer| {
                    builder.convert(
                        builder.convert(pointer, module.context.pointer(0)),
                        module.context.int(64),
                    )
                };
                let distance = builder.binary(Opcode::LLVMSub, address(pointer), address(copy));
                (pointer, builder.convert(builder.offset(parameter, distance), pointer.ty()))
            }
            None => (copy, parameter),
        };
        let positions: Vec<_> =
            user.operands().enumerate().filter(|(_, operand)| *operand == old).collect();
        positions.into_iter().for_each(|(position, _)| user.set_operand(position, new));
    }
    Ok((folded, left))
}

enum Use {
    Load,
    /// The source of a `memcpy`, with its size if that is constant.
    Copy(Option<u64>),
    /// With null or within the buffer, which the copy answers in the same way.
    Comparison,
    Write,
    Escape,
}

fn classify<'c>(user: Instruction<'c>, pointer: Value<'c>, inside: &HashSet<Value<'c>>) -> Use {
    let plain = |access: Access| {
        !access.volatile && access.ordering == Ordering::LLVMAtomicOrderingNotAtomic
    };
    let comparable = |operand: Value<'c>| {
        inside.contains(&operand) || matches!(operand.as_constant(), Some(Constant::Zero))
    };
    match user.op() {
        Op::Load { access, .. } if plain(access) => Use::Load,
        Op::Store { pointer: to, .. }
        | Op::Rmw { pointer: to, .. }
        | Op::CmpXchg { pointer: to, .. }
            if to == pointer =>
        {
            Use::Write
        }
        Op::ICmp(_, left, right) if comparable(left) && comparable(right) => Use::Comparison,
        Op::Call(call) if call.callee().name().starts_with("llvm.mem") => {
            match call.arguments()[..] {
                [to, ..] if to == pointer => Use::Write,
                [_, _, size, volatile] if volatile.as_bits() == Some(0) => {
                    Use::Copy(size.as_bits())
                }
                _ => Use::Escape,
            }
        }
        _ => Use::Escape,
    }
}
