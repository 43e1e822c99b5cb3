//! Checks that a module means the same under the target's data layout as under its own.
//!
//! Both back ends replace a module's layout without a word, and then read other offsets.

use super::instructions;
use super::survey::passed_type;
use crate::ffi::llvm::{Constant, DataLayout, Module, Op, Shape, Type, Value};
use crate::{Error, Result};
use foldhash::HashSet;

pub fn check(module: &Module<'_>, target: &DataLayout) -> Result<()> {
    let own = module.data_layout();
    if own.is_empty() || own == target.text() {
        return Ok(());
    }
    let refuse = |why: String| {
        Error::input(format!(
            "the data layout \"{own}\" is not the target's, \"{}\": {why}",
            target.text()
        ))
    };
    if own.split('-').any(|part| part == "E") {
        return Err(refuse("it is big-endian".to_owned()));
    }
    let layout = DataLayout::of(module);
    let mut pending = types_in_memory(module);
    let mut seen: HashSet<_> = pending.iter().copied().collect();
    while let Some(ty) = pending.pop() {
        let parts = match ty.shape() {
            Shape::Array(element, _) | Shape::Vector(element, _) => vec![element],
            _ => ty.members(),
        };
        if layout.size(ty) != target.size(ty) || layout.offsets(ty) != target.offsets(ty) {
            let cause =
                parts.iter().find(|part| layout.alignment(**part) != target.alignment(**part));
            let cause = cause
                .map(|part| format!(", because `{part}` is aligned differently"))
                .unwrap_or_default();
            return Err(refuse(format!("`{ty}` would be laid out differently{cause}")));
        }
        pending.extend(parts.into_iter().filter(|part| seen.insert(*part)));
    }
    Ok(())
}

fn types_in_memory<'c>(module: &Module<'c>) -> Vec<Type<'c>> {
    let mut types: Vec<_> =
        module.variables().iter().map(|variable| variable.value_type()).collect();
    let mut constants: Vec<Value<'c>> =
        module.variables().iter().filter_map(|variable| variable.initializer()).collect();
    for function in module.functions().into_iter().filter(|function| function.is_kernel()) {
        let parameters = function.parameters().into_iter().enumerate();
        types
            .extend(parameters.map(|(index, parameter)| passed_type(function, index, parameter).0));
    }
    for instruction in instructions(module) {
        constants.extend(instruction.operands().filter(|operand| operand.is_constant()));
        types.extend(match instruction.op() {
            Op::Alloca { ty, .. } | Op::Gep { source: ty, .. } => Some(ty),
            Op::Load { .. } => Some(instruction.ty()),
            Op::Store { value, .. } => Some(value.ty()),
            _ => None,
        });
    }
    let mut seen = HashSet::default();
    while let Some(constant) = constants.pop() {
        if constant.as_global().is_none()
            && constant.operands().next().is_some()
            && seen.insert(constant)
        {
            if let Some(Constant::Gep { source, .. }) = constant.as_constant() {
                types.push(source);
            }
            constants.extend(constant.operands());
        }
    }
    let mut distinct = HashSet::default();
    types.retain(|ty| distinct.insert(*ty));
    types
}
