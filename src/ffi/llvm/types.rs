//! Types.

use super::{Context, array, take_message};
use llvm_sys::LLVMTypeKind::*;
use llvm_sys::core::*;
use llvm_sys::prelude::*;
use std::fmt;

handle!(Type(LLVMTypeRef));

#[derive(Clone, Copy, PartialEq)]
pub enum Shape<'c> {
    Void,
    Int(u32),
    Half,
    BFloat,
    Float,
    Double,
    /// With its address space.
    Pointer(u32),
    Vector(Type<'c>, u32),
    Array(Type<'c>, u64),
    Struct {
        packed: bool,
        opaque: bool,
    },
    Function {
        result: Type<'c>,
        variadic: bool,
    },
    Other,
}

impl<'c> Type<'c> {
    pub fn shape(self) -> Shape<'c> {
        let raw = self.0;
        llvm!(match LLVMGetTypeKind(raw) {
            LLVMVoidTypeKind => Shape::Void,
            LLVMIntegerTypeKind => Shape::Int(LLVMGetIntTypeWidth(raw)),
            LLVMHalfTypeKind => Shape::Half,
            LLVMBFloatTypeKind => Shape::BFloat,
            LLVMFloatTypeKind => Shape::Float,
            LLVMDoubleTypeKind => Shape::Double,
            LLVMPointerTypeKind => Shape::Pointer(LLVMGetPointerAddressSpace(raw)),
            LLVMVectorTypeKind =>
                Shape::Vector(Self::new(LLVMGetElementType(raw)), LLVMGetVectorSize(raw)),
            LLVMArrayTypeKind =>
                Shape::Array(Self::new(LLVMGetElementType(raw)), LLVMGetArrayLength2(raw)),
            LLVMStructTypeKind => Shape::Struct {
                packed: LLVMIsPackedStruct(raw) != 0,
                opaque: LLVMIsOpaqueStruct(raw) != 0
            },
            LLVMFunctionTypeKind => Shape::Function {
                result: Self::new(LLVMGetReturnType(raw)),
                variadic: LLVMIsFunctionVarArg(raw) != 0
            },
            _ => Shape::Other,
        })
    }

    /// A struct's fields, or a function's parameters.
    pub fn members(self) -> Vec<Self> {
        let raw = self.0;
        llvm!(match self.shape() {
            Shape::Struct { .. } => array(
                LLVMCountStructElementTypes(raw),
                |items| LLVMGetStructElementTypes(raw, items),
                Self::new
            ),
            Shape::Function { .. } =>
                array(LLVMCountParamTypes(raw), |items| LLVMGetParamTypes(raw, items), Self::new),
            _ => Vec::new(),
        })
    }

    /// The type of a field or an element.
    pub fn element(self, index: u64) -> Option<Self> {
        match self.shape() {
            Shape::Vector(element, _) | Shape::Array(element, _) => Some(element),
            Shape::Struct { .. } if index < llvm!(LLVMCountStructElementTypes(self.0)).into() => {
                Some(Self::new(llvm!(LLVMStructGetTypeAtIndex(self.0, index as u32))))
            }
            _ => None,
        }
    }

    /// A vector's element, or else the type itself.
    pub fn scalar(self) -> Self {
        match self.shape() {
            Shape::Vector(element, _) => element,
            _ => self,
        }
    }

    /// The width of a number, or of a vector of numbers.
    pub fn bits(self) -> Option<u32> {
        match self.shape() {
            Shape::Int(bits) => Some(bits),
            Shape::Half | Shape::BFloat => Some(16),
            Shape::Float => Some(32),
            Shape::Double => Some(64),
            Shape::Vector(element, count) => element.bits()?.checked_mul(count),
            _ => None,
        }
    }

    pub fn address_space(self) -> Option<u32> {
        match self.shape() {
            Shape::Pointer(space) => Some(space),
            _ => None,
        }
    }

    pub fn is_sized(self) -> bool {
        llvm!(LLVMTypeIsSized(self.0)) != 0
    }

    /// Whether this is a struct that is equal to any other with the same fields.
    pub fn is_literal_struct(self) -> bool {
        matches!(self.shape(), Shape::Struct { .. }) && llvm!(LLVMIsLiteralStruct(self.0)) != 0
    }

    pub fn function(self, parameters: &[Self]) -> Self {
        let mut raw: Vec<_> = parameters.iter().map(|parameter| parameter.0).collect();
        Self::new(llvm!(LLVMFunctionType(self.0, raw.as_mut_ptr(), raw.len() as u32, 0)))
    }
}

impl fmt::Display for Type<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = take_message(llvm!(LLVMPrintTypeToString(self.0)));
        f.write_str(text.split(" = type ").next().unwrap_or_default())
    }
}

impl Context {
    pub fn void(&self) -> Type<'_> {
        Type::new(llvm!(LLVMVoidTypeInContext(self.raw)))
    }

    pub fn int(&self, bits: u32) -> Type<'_> {
        Type::new(llvm!(LLVMIntTypeInContext(self.raw, bits)))
    }

    pub fn float(&self) -> Type<'_> {
        Type::new(llvm!(LLVMFloatTypeInContext(self.raw)))
    }

    pub fn pointer(&self, address_space: u32) -> Type<'_> {
        Type::new(llvm!(LLVMPointerTypeInContext(self.raw, address_space)))
    }

    pub fn structure<'c>(&'c self, fields: &[Type<'c>]) -> Type<'c> {
        let mut raw: Vec<_> = fields.iter().map(|field| field.0).collect();
        Type::new(llvm!(LLVMStructTypeInContext(self.raw, raw.as_mut_ptr(), raw.len() as u32, 0)))
    }
}
