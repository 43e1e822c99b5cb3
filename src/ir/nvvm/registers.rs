//! Takes values apart into the registers that inline PTX can name, and puts them together again.

use super::inexpressible;
use crate::Result;
use crate::ffi::llvm::{Builder, Constant, Context, Opcode, Shape, Type, Value};

/// An aggregate with more registers than this belongs in memory.
const MOST_PARTS: u64 = 512;

/// One operand of inline PTX.
#[derive(Clone, Copy)]
pub struct Register<'c> {
    pub ty: Type<'c>,
    pub bits: u32,
}

impl<'c> Register<'c> {
    pub fn holding(value: Value<'c>) -> Self {
        Self { ty: value.ty(), bits: value.ty().bits().unwrap_or(64) }
    }

    pub fn constraint(self) -> char {
        match self.bits {
            16 => 'h',
            32 => 'r',
            _ => 'l',
        }
    }
}

enum Form<'c> {
    /// Pointers stay pointers, so that the optimizer sees them escape.
    Pointer,
    /// A number of `bits`, in a register that is at least as wide.
    Number {
        bits: u32,
        register: Register<'c>,
    },
    /// An integer in two 64-bit registers.
    Wide,
    Parts(Vec<Type<'c>>),
}

fn form<'c>(context: &'c Context, ty: Type<'c>) -> Result<Form<'c>> {
    let number = |bits: u32| {
        let width = bits.next_power_of_two().max(16);
        Form::Number { bits, register: Register { ty: context.int(width), bits: width } }
    };
    Ok(match (ty.shape(), ty.bits()) {
        (Shape::Pointer(_), _) => Form::Pointer,
        // Pairs of halves, and the like, share a register.
        (Shape::Vector(element, _), Some(32)) if element.bits() != Some(1) => number(32),
        (Shape::Vector(element, count), _) if u64::from(count) <= MOST_PARTS => {
            Form::Parts(vec![element; count as usize])
        }
        (Shape::Array(element, count), _) if count <= MOST_PARTS => {
            Form::Parts(vec![element; count as usize])
        }
        (Shape::Struct { .. } | Shape::Void, _) => Form::Parts(ty.members()),
        (Shape::Int(65..=128), _) => Form::Wide,
        (_, Some(bits @ ..=64)) => number(bits),
        _ => return Err(inexpressible(format_args!("an operation on `{ty}`"))),
    })
}

/// The registers that a value of this type takes.
pub fn of<'c>(context: &'c Context, ty: Type<'c>) -> Result<Vec<Register<'c>>> {
    Ok(match form(context, ty)? {
        Form::Pointer => vec![Register { ty, bits: 64 }],
        Form::Number { register, .. } => vec![register],
        Form::Wide => vec![Register { ty: context.int(64), bits: 64 }; 2],
        Form::Parts(parts) => {
            parts.into_iter().map(|part| of(context, part)).collect::<Result<Vec<_>>>()?.concat()
        }
    })
}

pub fn split<'c>(
    builder: &Builder<'_, 'c>,
    value: Value<'c>,
    registers: &mut Vec<Value<'c>>,
) -> Result<()> {
    let context = builder.context;
    match form(context, value.ty())? {
        Form::Pointer => registers.push(value),
        Form::Number { bits, register } => registers
            .push(builder.convert(builder.reinterpret(value, context.int(bits)), register.ty)),
        Form::Wide => {
            let high = builder.binary(
                Opcode::LLVMLShr,
                value,
                builder.convert(context.constant(32, 64), value.ty()),
            );
            registers.extend([value, high].map(|half| builder.convert(half, context.int(64))));
        }
        Form::Parts(parts) => (0..parts.len() as u32)
            .try_for_each(|index| split(builder, builder.extract(value, index), registers))?,
    }
    Ok(())
}

pub fn join<'c>(
    builder: &Builder<'_, 'c>,
    ty: Type<'c>,
    registers: &mut impl Iterator<Item = Value<'c>>,
) -> Result<Value<'c>> {
    let context = builder.context;
    let mut next =
        || registers.next().ok_or_else(|| inexpressible(format_args!("a result of type `{ty}`")));
    Ok(match form(context, ty)? {
        Form::Pointer => next()?,
        Form::Number { bits, .. } => {
            builder.reinterpret(builder.convert(next()?, context.int(bits)), ty)
        }
        Form::Wide => {
            let (low, high) = (builder.convert(next()?, ty), builder.convert(next()?, ty));
            builder.binary(
                Opcode::LLVMOr,
                low,
                builder.binary(
                    Opcode::LLVMShl,
                    high,
                    builder.convert(context.constant(32, 64), ty),
                ),
            )
        }
        Form::Parts(parts) => {
            let insert = |whole, (index, part)| {
                Ok(builder.insert(whole, index, join(builder, part, registers)?))
            };
            (0..).zip(parts).try_fold(ty.poison(), insert)?
        }
    })
}

/// LLVM 7 has no `freeze`. A move that the optimizer cannot see through does the same, and
/// ptxas removes it.
pub fn freeze<'c>(builder: &Builder<'_, 'c>, value: Value<'c>) -> Result<Value<'c>> {
    if let Some(Constant::Undefined) = value.as_constant() {
        return Ok(value.ty().zero());
    }
    let mut parts = Vec::new();
    split(builder, value, &mut parts)?;
    let mut moved = parts.into_iter().map(|part| {
        let register = Register::holding(part);
        let (text, constraints) =
            (format!("mov.b{} $0, $1;", register.bits), format!("={0},{0}", register.constraint()));
        let call = builder.inline_asm(&text, &constraints, false, register.ty, &[part]);
        call.attributes().add_pure();
        call.value()
    });
    join(builder, value.ty(), &mut moved)
}
