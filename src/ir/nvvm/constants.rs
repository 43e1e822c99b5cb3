//! Operands: constants, names, and the casts between pointer types.

use super::inexpressible;
use super::instructions::keyword;
use super::writer::{Writer, put, quoted};
use crate::Result;
use crate::ffi::llvm::{Constant, Opcode, Shape, Type, Value};

impl<'c> Writer<'c> {
    /// A value with its type, which for a pointer is `i8*`.
    pub(super) fn typed(&mut self, value: Value<'c>) -> Result<String> {
        let ty = self.ty(value.ty())?;
        self.typed_as(value, &ty)
    }

    /// A value with its type, which for a pointer is `wanted`.
    pub(super) fn typed_as(&mut self, value: Value<'c>, wanted: &str) -> Result<String> {
        Ok(format!("{wanted} {}", self.cast_to(value, wanted)?))
    }

    pub(super) fn typed_list(
        &mut self,
        values: impl IntoIterator<Item = Value<'c>>,
    ) -> Result<String> {
        Ok(values
            .into_iter()
            .map(|value| self.typed(value))
            .collect::<Result<Vec<_>>>()?
            .join(", "))
    }

    /// A pointer with its type, as a pointer to `pointee`.
    pub(super) fn address(&mut self, pointer: Value<'c>, pointee: Type<'c>) -> Result<String> {
        let wanted = self.pointer_to(pointee, pointer)?;
        self.typed_as(pointer, &wanted)
    }

    /// A value without its type. A cast that is not constant is written as a line of its own.
    pub(super) fn cast_to(&mut self, value: Value<'c>, wanted: &str) -> Result<String> {
        let reference = self.reference(value)?;
        if value.ty().address_space().is_none() || matches!(&*reference, "null" | "undef") {
            return Ok(reference);
        }
        let own = self.type_of(value)?;
        if *own == *wanted {
            return Ok(reference);
        }
        if value.is_constant() {
            return Ok(format!("bitcast ({own} {reference} to {wanted})"));
        }
        self.locals.casts += 1;
        put!(self.text, "%c{} = bitcast {own} {reference} to {wanted}", self.locals.casts);
        Ok(format!("%c{}", self.locals.casts))
    }

    /// A value of the type that it is defined with.
    pub(super) fn reference(&mut self, value: Value<'c>) -> Result<String> {
        if let Some(name) = self.locals.values.get(&value) {
            return Ok(name.clone());
        }
        let refuse = || inexpressible(format_args!("the operand `{value}`"));
        Ok(match (value.as_constant().ok_or_else(refuse)?, value.ty().shape()) {
            // `undef` is the weaker of the two, so it can stand for `poison`.
            (Constant::Undefined, _) => "undef".to_owned(),
            (Constant::Zero, Shape::Pointer(_)) => "null".to_owned(),
            (Constant::Zero, _) => "zeroinitializer".to_owned(),
            (Constant::Number, shape) => number(value, shape),
            (Constant::Bytes(bytes), _) => format!("c{}", quoted(&bytes)),
            (Constant::Aggregate(parts), Shape::Vector(..)) => {
                format!("<{}>", self.typed_list(parts)?)
            }
            (Constant::Aggregate(parts), Shape::Array(..)) => {
                format!("[{}]", self.typed_list(parts)?)
            }
            (Constant::Aggregate(parts), Shape::Struct { packed: true, .. }) => {
                format!("<{{ {} }}>", self.typed_list(parts)?)
            }
            (Constant::Aggregate(parts), _) => format!("{{ {} }}", self.typed_list(parts)?),
            (Constant::Global(global), _) => self.symbol(global),
            (Constant::Gep { source, in_bounds }, _) => {
                format!(
                    "getelementptr {}({})",
                    if in_bounds { "inbounds " } else { "" },
                    self.gep_operands(value, source)?
                )
            }
            (Constant::Expression(opcode), _) => {
                let operands: Vec<_> = value.operands().collect();
                let inside = match operands[..] {
                    [source] => self.cast_operands(opcode, source, value)?,
                    _ => self.typed_list(operands)?,
                };
                format!("{} ({inside})", keyword(opcode).ok_or_else(refuse)?)
            }
            (Constant::Other, _) => return Err(refuse()),
        })
    }

    pub(super) fn gep_operands(&mut self, gep: Value<'c>, source: Type<'c>) -> Result<String> {
        // This refuses a vector of pointers.
        self.ty(gep.ty())?;
        let mut text = self.ty(source)?.to_string();
        for (position, operand) in gep.operands().enumerate() {
            text = format!(
                "{text}, {}",
                if position == 0 { self.address(operand, source)? } else { self.typed(operand)? }
            );
        }
        Ok(text)
    }

    pub(super) fn cast_operands(
        &mut self,
        opcode: Opcode,
        source: Value<'c>,
        result: Value<'c>,
    ) -> Result<String> {
        // LLVM 7 wants an `addrspacecast` to keep the pointee.
        let source = match opcode {
            Opcode::LLVMAddrSpaceCast if !result.is_constant() => self.typed(source)?,
            _ => format!("{} {}", self.type_of(source)?, self.reference(source)?),
        };
        Ok(format!("{source} to {}", self.type_of(result)?))
    }
}

fn number(value: Value<'_>, shape: Shape<'_>) -> String {
    match (shape, value.as_bits()) {
        (Shape::Half, Some(bits)) => format!("0xH{bits:04X}"),
        // A `float` is spelled as a `double`, which would make a signalling NaN quiet.
        (Shape::Float, Some(bits)) if f32::from_bits(bits as u32).is_nan() => {
            format!("bitcast (i32 {bits} to float)")
        }
        (Shape::Float, Some(bits)) => format!("0x{:016X}", widen(bits as u32)),
        (Shape::Double, Some(bits)) => format!("0x{bits:016X}"),
        (_, Some(bits)) => bits.to_string(),
        (_, None) => value.to_string().rsplit(' ').next().unwrap_or_default().to_owned(),
    }
}

/// The bits of a `float` as a `double`. The host program may have told the CPU to read subnormal
/// numbers as zero, so those go through an integer.
fn widen(bits: u32) -> u64 {
    let magnitude = match bits & 0x7fff_ffff {
        subnormal @ ..0x80_0000 => f64::from(subnormal) * 2_f64.powi(-149),
        normal => f32::from_bits(normal).into(),
    };
    magnitude.to_bits() | u64::from(bits >> 31) << 63
}
