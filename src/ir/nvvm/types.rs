//! Types, and the pointer types that LLVM 7 needs back.
//!
//! A pointer whose definition implies a pointee, such as an `alloca`, has that type. Any other is
//! an `i8*`. A use that needs another type gets a `bitcast`.

use super::inexpressible;
use super::writer::{Writer, put};
use crate::Result;
use crate::ffi::llvm::{Attributes, Constant, Function, Op, Opcode, Place, Shape, Type, Value};
use std::rc::Rc;

pub fn address_space(space: u32) -> Result<String> {
    match space {
        0 => Ok(String::new()),
        1 | 3 | 4 | 5 => Ok(format!("addrspace({space}) ")),
        _ => Err(inexpressible(format_args!("address space {space}"))),
    }
}

impl<'c> Writer<'c> {
    pub(super) fn ty(&mut self, ty: Type<'c>) -> Result<Rc<str>> {
        if let Some(known) = self.types.get(&ty) {
            return Ok(known.clone());
        }
        let text: Rc<str> = match ty.shape() {
            Shape::Void => "void".to_owned(),
            // Wider integers are aligned differently in libNVVM's layout.
            Shape::Int(bits @ ..=128) => format!("i{bits}"),
            Shape::BFloat => "i16".to_owned(),
            Shape::Half => "half".to_owned(),
            Shape::Float => "float".to_owned(),
            Shape::Double => "double".to_owned(),
            Shape::Pointer(space) => self.pointer("i8", space)?,
            Shape::Vector(element, count) if element.address_space().is_none() => {
                format!("<{count} x {}>", self.ty(element)?)
            }
            Shape::Array(element, count) => format!("[{count} x {}]", self.ty(element)?),
            Shape::Struct { packed, opaque } => self.structure(ty, packed, opaque)?,
            _ => return Err(inexpressible(format_args!("the type `{ty}`"))),
        }
        .into();
        self.types.insert(ty, text.clone());
        Ok(text)
    }

    fn structure(&mut self, ty: Type<'c>, packed: bool, opaque: bool) -> Result<String> {
        let fields = ty
            .members()
            .into_iter()
            .map(|field| self.ty(field))
            .collect::<Result<Vec<_>>>()?
            .join(", ");
        let body = match (opaque, packed) {
            (true, _) => "opaque".to_owned(),
            (_, true) => format!("<{{ {fields} }}>"),
            _ => format!("{{ {fields} }}"),
        };
        if ty.is_literal_struct() {
            return Ok(body);
        }
        let name = format!("%t{}", self.types.len());
        put!(self.struct_definitions, "{name} = type {body}");
        Ok(name)
    }

    fn pointer(&self, pointee: &str, space: u32) -> Result<String> {
        let space = address_space(space)?;
        Ok(match (self.typed_pointers, space.trim_end()) {
            (true, "") => format!("{pointee}*"),
            (true, space) => format!("{pointee} {space}*"),
            (false, space) => format!("ptr {space}"),
        })
    }

    /// The type of `pointer` if it pointed to `pointee`.
    pub(super) fn pointer_to(&mut self, pointee: Type<'c>, pointer: Value<'c>) -> Result<String> {
        let pointee = self.ty(pointee)?;
        self.pointer(&pointee, pointer.ty().address_space().unwrap_or_default())
    }

    /// The type that a value is defined with.
    pub(super) fn type_of(&mut self, value: Value<'c>) -> Result<Rc<str>> {
        let Some(space) = value.ty().address_space().filter(|_| self.typed_pointers) else {
            return self.ty(value.ty());
        };
        match self.pointee(value)? {
            Some(pointee) => Ok(self.pointer(&pointee, space)?.into()),
            None => self.ty(value.ty()),
        }
    }

    fn pointee(&mut self, pointer: Value<'c>) -> Result<Option<Rc<str>>> {
        let indexed = |source: Type<'c>| {
            let mut indices = pointer.operands().skip(2);
            indices.try_fold(source, |ty, index| ty.element(index.as_bits().unwrap_or(0)))
        };
        let pointee = match (
            pointer.as_instruction().map(|instruction| instruction.op()),
            pointer.as_constant(),
        ) {
            (Some(Op::Alloca { ty, .. }), _) => Some(ty),
            (Some(Op::Gep { source, .. }), _) | (_, Some(Constant::Gep { source, .. })) => {
                indexed(source)
            }
            (_, Some(Constant::Global(global))) => match global.as_function() {
                Some(function) => return Ok(Some(self.function_type(function)?.into())),
                None => Some(global.value_type()),
            },
            (_, Some(Constant::Expression(Opcode::LLVMAddrSpaceCast))) => {
                return pointer.operands().next().map_or(Ok(None), |source| self.pointee(source));
            }
            _ => self.locals.by_value.get(&pointer).copied(),
        };
        pointee.map(|pointee| self.ty(pointee)).transpose()
    }

    pub(super) fn function_type(&mut self, function: Function<'c>) -> Result<String> {
        let parameters =
            self.parameter_types(function.value_type(), function.attributes(), &function.name())?;
        self.signature(function.value_type(), &parameters)
    }

    pub(super) fn signature(
        &mut self,
        signature: Type<'c>,
        parameters: &[String],
    ) -> Result<String> {
        let (result, rest) = self.result_and_ellipsis(signature, parameters.is_empty())?;
        Ok(format!("{result} ({}{rest})", parameters.join(", ")))
    }

    pub(super) fn result_and_ellipsis(
        &mut self,
        signature: Type<'c>,
        alone: bool,
    ) -> Result<(Rc<str>, &'static str)> {
        let Shape::Function { result, variadic } = signature.shape() else {
            return Err(inexpressible(signature));
        };
        Ok((
            self.ty(result)?,
            if !variadic {
                ""
            } else if alone {
                "..."
            } else {
                ", ..."
            },
        ))
    }

    pub(super) fn function_pointer(&self, signature: &str) -> Result<String> {
        self.pointer(signature, 0)
    }

    /// A pointer parameter is an `i8*`, unless it is `byval` or an intrinsic's name gives its type.
    pub(super) fn parameter_types(
        &mut self,
        signature: Type<'c>,
        attributes: Attributes<'c>,
        name: &str,
    ) -> Result<Vec<String>> {
        let suffixes = name.strip_prefix("llvm.nvvm.").unwrap_or_default().split('.');
        let mut named = suffixes.filter_map(|part| {
            match part.strip_prefix('p')?.strip_prefix(|c: char| c.is_ascii_digit())? {
                "f16" => Some("half"),
                "f32" => Some("float"),
                "f64" => Some("double"),
                integer => integer.starts_with('i').then_some(integer),
            }
        });
        let mut types = Vec::new();
        for (index, ty) in signature.members().into_iter().enumerate() {
            let by_value = attributes
                .at(Place::Parameter(index))
                .ty("byval")
                .map(|pointee| self.ty(pointee))
                .transpose()?;
            types.push(match ty.address_space() {
                Some(space) => self
                    .pointer(by_value.as_deref().or_else(|| named.next()).unwrap_or("i8"), space)?,
                None => self.ty(ty)?.to_string(),
            });
        }
        Ok(types)
    }
}
