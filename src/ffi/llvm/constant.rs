//! Constants.

use super::{Context, Global, Opcode, Shape, Type, Value, sized};
use llvm_sys::LLVMValueKind::*;
use llvm_sys::core::*;

pub enum Constant<'c> {
    /// `undef` or `poison`.
    Undefined,
    /// A null pointer, or an aggregate of zeros.
    Zero,
    /// An integer or a floating-point number. See [`Value::as_bits`].
    Number,
    /// An array of bytes.
    Bytes(Vec<u8>),
    /// The elements of a struct, an array or a vector.
    Aggregate(Vec<Value<'c>>),
    Global(Global<'c>),
    /// With the type that the indices step through. The operands are the base and the indices.
    Gep {
        source: Type<'c>,
        in_bounds: bool,
    },
    /// A cast or a binary operation.
    Expression(Opcode),
    Other,
}

impl<'c> Value<'c> {
    pub fn as_constant(self) -> Option<Constant<'c>> {
        let raw = self.0;
        let elements = |count: u64| {
            (0..count as u32)
                .map(|index| Self::new(llvm!(LLVMGetAggregateElement(raw, index))))
                .collect()
        };
        Some(match llvm!(LLVMGetValueKind(raw)) {
            _ if !self.is_constant() => return None,
            LLVMUndefValueValueKind | LLVMPoisonValueKind => Constant::Undefined,
            LLVMConstantPointerNullValueKind | LLVMConstantAggregateZeroValueKind => Constant::Zero,
            LLVMFunctionValueKind | LLVMGlobalVariableValueKind | LLVMGlobalAliasValueKind => {
                Constant::Global(Global::new(raw))
            }
            LLVMConstantExprValueKind => match llvm!(LLVMGetConstOpcode(raw)) {
                Opcode::LLVMGetElementPtr => Constant::Gep {
                    source: Type::new(llvm!(LLVMGetGEPSourceElementType(raw))),
                    in_bounds: llvm!(LLVMIsInBounds(raw)) != 0,
                },
                opcode => Constant::Expression(opcode),
            },
            LLVMConstantDataArrayValueKind if llvm!(LLVMIsConstantString(raw)) != 0 => {
                Constant::Bytes(sized(|length| llvm!(LLVMGetAsString(raw, length))))
            }
            _ => match self.ty().shape() {
                Shape::Int(_) | Shape::Half | Shape::BFloat | Shape::Float | Shape::Double => {
                    Constant::Number
                }
                Shape::Vector(_, count) => Constant::Aggregate(elements(count.into())),
                Shape::Array(_, count) => Constant::Aggregate(elements(count)),
                Shape::Struct { .. } => Constant::Aggregate(self.operands().collect()),
                _ => Constant::Other,
            },
        })
    }

    /// The bits of a constant number that is at most 64 bits wide.
    pub fn as_bits(self) -> Option<u64> {
        let bits =
            self.ty().bits().filter(|bits| *bits <= 64 && self.ty() == self.ty().scalar())?;
        llvm!(match LLVMGetValueKind(self.0) {
            LLVMConstantIntValueKind => Some(LLVMConstIntGetZExtValue(self.0)),
            LLVMConstantFPValueKind => Self::new(LLVMConstBitCast(
                self.0,
                LLVMIntTypeInContext(LLVMGetValueContext(self.0), bits)
            ))
            .as_bits(),
            _ => None,
        })
    }

    /// Casts a constant pointer to another address space.
    pub fn constant_pointer_cast(self, to: Type<'c>) -> Option<Self> {
        let possible = self.is_constant()
            && self.ty().address_space().is_some()
            && to.address_space().is_some();
        possible.then(|| Self::new(llvm!(LLVMConstPointerCast(self.0, to.0))))
    }
}

impl<'c> Type<'c> {
    pub fn poison(self) -> Value<'c> {
        Value::new(llvm!(LLVMGetPoison(self.0)))
    }

    pub fn zero(self) -> Value<'c> {
        Value::new(llvm!(LLVMConstNull(self.0)))
    }

    /// A constant of this struct, array or vector type. `None` unless the parts fit it.
    pub fn aggregate(self, parts: &[Value<'c>]) -> Option<Value<'c>> {
        let fit = (0..)
            .zip(parts)
            .all(|(index, part)| part.is_constant() && self.element(index) == Some(part.ty()));
        let (mut raw, count): (Vec<_>, _) =
            (parts.iter().map(|part| part.0).collect(), parts.len());
        Some(match self.shape() {
            Shape::Struct { .. } if fit && count == self.members().len() => {
                Value::new(llvm!(LLVMConstNamedStruct(self.0, raw.as_mut_ptr(), count as u32)))
            }
            Shape::Vector(_, lanes) if fit && count == lanes as usize => {
                Value::new(llvm!(LLVMConstVector(raw.as_mut_ptr(), lanes)))
            }
            Shape::Array(element, length) if fit && count as u64 == length => {
                element.array_of(parts)
            }
            _ => return None,
        })
    }

    /// The nearest value of this floating-point type.
    pub fn real(self, value: f64) -> Option<Value<'c>> {
        matches!(self.shape(), Shape::Half | Shape::BFloat | Shape::Float | Shape::Double)
            .then(|| Value::new(llvm!(LLVMConstReal(self.0, value))))
    }

    /// A number, a vector of numbers or a pointer, from its little-endian bytes.
    pub fn scalar_from_bytes(self, bytes: &[u8]) -> Option<Value<'c>> {
        let bits = self
            .bits()
            .or(self.address_space().map(|_| 8 * bytes.len() as u32))
            .filter(|bits| *bits > 0)?;
        let mut words = vec![0_u64; bits.div_ceil(64) as usize];
        bytes
            .iter()
            .take(8 * words.len())
            .enumerate()
            .for_each(|(index, byte)| words[index / 8] |= u64::from(*byte) << (index % 8 * 8));
        let integer = llvm!(LLVMConstIntOfArbitraryPrecision(
            LLVMIntTypeInContext(LLVMGetTypeContext(self.0), bits),
            words.len() as u32,
            words.as_ptr()
        ));
        Some(Value::new(llvm!(if self.address_space().is_some() {
            LLVMConstIntToPtr(integer, self.0)
        } else {
            LLVMConstBitCast(integer, self.0)
        })))
    }

    /// An array of constants of this type.
    pub fn array_of(self, elements: &[Value<'c>]) -> Value<'c> {
        let fitting =
            elements.iter().filter(|element| element.is_constant() && element.ty() == self);
        let mut raw: Vec<_> = fitting.map(|element| element.0).collect();
        Value::new(llvm!(LLVMConstArray2(self.0, raw.as_mut_ptr(), raw.len() as u64)))
    }
}

impl Context {
    /// The low `bits` of `value`.
    pub fn constant(&self, bits: u32, value: u64) -> Value<'_> {
        let value = if bits < 64 { value & ((1 << bits) - 1) } else { value };
        Value::new(llvm!(LLVMConstInt(self.int(bits).0, value, 0)))
    }

    pub fn constant_bytes(&self, bytes: &[u8]) -> Value<'_> {
        Value::new(llvm!(LLVMConstStringInContext2(
            self.raw,
            bytes.as_ptr().cast(),
            bytes.len(),
            1
        )))
    }
}
