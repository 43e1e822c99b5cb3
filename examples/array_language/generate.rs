//! Generates `evaluate(length, out, arrays...)` with inkwell.

use crate::parse::Expression;
use gpujit::{Source, Vendor};
use inkwell::builder::{Builder, BuilderError};
use inkwell::context::Context;
use inkwell::module::Module;
use inkwell::types::{BasicMetadataTypeEnum, BasicType};
use inkwell::values::{BasicMetadataValueEnum, BasicValueEnum, FloatValue, IntValue, PointerValue};
use inkwell::{AddressSpace, IntPredicate};
use std::collections::BTreeMap;
use std::error::Error;

pub const BLOCK_SIZE: u32 = 256;

struct Generator<'c> {
    context: &'c Context,
    module: Module<'c>,
    builder: Builder<'c>,
}

#[allow(unsafe_code)]
pub fn kernel(expression: &Expression, vendor: Vendor) -> Result<Source, Box<dyn Error>> {
    let context = Context::create();
    let generator = Generator {
        context: &context,
        module: context.create_module("arrays"),
        builder: context.create_builder(),
    };
    generator.kernel(expression, vendor)?;
    // SAFETY: the module is live, and only this thread has its context.
    Ok(unsafe { Source::from_llvm_module(generator.module.as_mut_ptr()) }?)
}

impl<'c> Generator<'c> {
    fn kernel(&self, expression: &Expression, vendor: Vendor) -> Result<(), BuilderError> {
        // This is all that differs between the vendors.
        let (convention, block, lane) = match vendor {
            Vendor::Amd => (91, "llvm.amdgcn.workgroup.id.x", "llvm.amdgcn.workitem.id.x"),
            _ => (71, "llvm.nvvm.read.ptx.sreg.ctaid.x", "llvm.nvvm.read.ptx.sreg.tid.x"),
        };
        let (builder, int, arrays) = (&self.builder, self.context.i32_type(), expression.arrays());
        let mut parameters: Vec<BasicMetadataTypeEnum<'_>> = vec![int.into()];
        parameters.resize(2 + arrays.len(), self.context.ptr_type(AddressSpace::from(1)).into());
        let kernel = self.module.add_function(
            "evaluate",
            self.context.void_type().fn_type(&parameters, false),
            None,
        );
        kernel.set_call_conventions(convention);
        let parameters = kernel.get_params();
        parameters[0].set_name("length");
        let [entry, body, end] =
            ["entry", "body", "end"].map(|name| self.context.append_basic_block(kernel, name));

        builder.position_at_end(entry);
        let start = builder.build_int_mul(
            self.call(block, int, &[])?.into_int_value(),
            int.const_int(BLOCK_SIZE.into(), false),
            "start",
        )?;
        let index =
            builder.build_int_add(start, self.call(lane, int, &[])?.into_int_value(), "index")?;
        let inside = builder.build_int_compare(
            IntPredicate::ULT,
            index,
            parameters[0].into_int_value(),
            "inside",
        )?;
        builder.build_conditional_branch(inside, body, end)?;

        builder.position_at_end(body);
        let places = arrays
            .into_iter()
            .zip(&parameters[2..])
            .map(|(name, array)| Ok((name, self.element(*array, index)?)));
        let value = self.value(expression, &places.collect::<Result<_, BuilderError>>()?)?;
        builder.build_store(self.element(parameters[1], index)?, value)?;
        builder.build_unconditional_branch(end)?;

        builder.position_at_end(end);
        builder.build_return(None).map(drop)
    }

    fn value(
        &self,
        expression: &Expression,
        places: &BTreeMap<char, PointerValue<'c>>,
    ) -> Result<FloatValue<'c>, BuilderError> {
        let (builder, float) = (&self.builder, self.context.f32_type());
        match expression {
            Expression::Number(number) => Ok(float.const_float((*number).into())),
            Expression::Array(name) => {
                Ok(builder.build_load(float, places[name], "")?.into_float_value())
            }
            // gpujit sends libm's names to each vendor's own library.
            Expression::Call(name, argument) => Ok(self
                .call(&format!("{name}f"), float, &[self.value(argument, places)?.into()])?
                .into_float_value()),
            Expression::Binary(operator, left, right) => {
                let (left, right) = (self.value(left, places)?, self.value(right, places)?);
                match operator {
                    '+' => builder.build_float_add(left, right, ""),
                    '-' => builder.build_float_sub(left, right, ""),
                    '*' => builder.build_float_mul(left, right, ""),
                    _ => builder.build_float_div(left, right, ""),
                }
            }
        }
    }

    #[allow(unsafe_code)]
    fn element(
        &self,
        array: BasicValueEnum<'c>,
        index: IntValue<'c>,
    ) -> Result<PointerValue<'c>, BuilderError> {
        // SAFETY: one index suits a pointer to floats.
        unsafe {
            self.builder.build_gep(
                self.context.f32_type(),
                array.into_pointer_value(),
                &[index],
                "",
            )
        }
    }

    fn call(
        &self,
        name: &str,
        result: impl BasicType<'c>,
        arguments: &[BasicValueEnum<'c>],
    ) -> Result<BasicValueEnum<'c>, BuilderError> {
        let (types, arguments): (Vec<_>, Vec<_>) = arguments
            .iter()
            .map(|argument| {
                (
                    BasicMetadataTypeEnum::from(argument.get_type()),
                    BasicMetadataValueEnum::from(*argument),
                )
            })
            .unzip();
        let function = self
            .module
            .get_function(name)
            .unwrap_or_else(|| self.module.add_function(name, result.fn_type(&types, false), None));
        Ok(self.builder.build_call(function, &arguments, "")?.try_as_basic_value().unwrap_basic())
    }
}
