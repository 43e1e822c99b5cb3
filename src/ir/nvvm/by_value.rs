//! Keeps a `byval` parameter from becoming a `byval` argument, which crashes the modern libNVVM.
//!
//! Its optimizer makes that pair itself, by dropping the copies in between. So a function whose
//! callers are all known makes its own copy instead, and any other call gets a pointer that the
//! optimizer cannot see through.

use crate::ffi::llvm::{Call, DataLayout, Function, Module, Op, Place};
use crate::ir::{definitions, instructions};

pub fn separate(module: &Module<'_>) {
    let layout = DataLayout::of(module);
    for function in definitions(module) {
        if let Some(calls) = all_calls(function) {
            copy_in_callee(module, &layout, function, &calls);
        }
    }
    for instruction in instructions(module) {
        if let Op::Call(call) = instruction.op() {
            hide_arguments(module, call);
        }
    }
}

/// `None` if the function can be reached in another way.
fn all_calls(function: Function<'_>) -> Option<Vec<Call<'_>>> {
    let calls = function.calls();
    let is_private = function.linkage().is_local() && !function.is_kernel();
    let fit = calls.iter().all(|call| call.signature() == function.value_type());
    (is_private && fit && calls.len() == function.users().len()).then_some(calls)
}

fn copy_in_callee<'c>(
    module: &Module<'c>,
    layout: &DataLayout,
    function: Function<'c>,
    calls: &[Call<'c>],
) {
    for (index, parameter) in function.parameters().into_iter().enumerate() {
        let (place, own) = (Place::Parameter(index), function.attributes());
        let Some((ty, first)) = own.at(place).ty("byval").zip(function.instructions().next())
        else {
            continue;
        };
        let builder = module.build_before(first);
        let stated = own.at(place).number("align").unwrap_or(1) as u32;
        let copy = builder.alloca(ty, layout.alignment(ty).max(stated));
        if !parameter.replace_uses(copy) {
            continue;
        }
        builder.copy_bytes(copy, parameter, layout.size(ty), stated);
        for attributes in calls.iter().map(|call| call.attributes()).chain([own]) {
            // What held for the copy need not hold for the original.
            ["byval", "noalias"].into_iter().for_each(|name| attributes.at(place).remove(name));
        }
    }
}

fn hide_arguments<'c>(module: &Module<'c>, call: Call<'c>) {
    let declared = call.function().map_or(call.attributes(), Function::attributes);
    for (index, argument) in call.arguments().into_iter().enumerate() {
        if [declared, call.attributes()]
            .iter()
            .any(|own| own.at(Place::Parameter(index)).has("byval"))
        {
            let builder = module.build_before(*call);
            let hidden =
                builder.inline_asm("mov.b64 $0, $1;", "=l,l", false, argument.ty(), &[argument]);
            call.set_operand(index, hidden.value());
        }
    }
}
