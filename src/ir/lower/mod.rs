//! Fits a piece to its target and options, in the same way for every back end.

mod amdgpu;
mod atomics;
mod float;
mod math;
mod nvptx;
mod retarget;

pub use float::relax_precision;
pub use nvptx::answer_reflection;

use super::{definitions, instructions};
use crate::ffi::llvm::{Function, Module, Op, Opcode};
use crate::target::Gpu;
use crate::text::integer;
use crate::{Options, Result, Target};

pub fn for_target(module: &mut Module<'_>, target: &Target, options: &Options) -> Result<()> {
    match &target.0 {
        Gpu::Nvidia(sm) => {
            nvptx::lower(module, *sm, options)?;
            if options.cuda_atomics {
                atomics::relax_as_cuda(module);
            }
            atomics::keep_ordering(module, *sm)?;
        }
        Gpu::Amd(gfx) => {
            retarget::check(module, gfx)?;
            amdgpu::lower(module, gfx, options)?;
        }
    }
    math::call_vendor_library(module, target.vendor())?;
    float::apply_contraction(module, options.contraction);
    mark_convergent(module);
    adopt(module, target, options);
    Ok(())
}

/// Makes every function one of `target`'s. Device libraries need this too, once they are linked.
pub fn adopt(module: &Module<'_>, target: &Target, options: &Options) {
    for attributes in module
        .functions()
        .into_iter()
        .filter(|function| !function.is_known_intrinsic())
        .map(|function| function.attributes())
    {
        // The machine supplies these. LLVM would print a warning for each that it does not know.
        let whole_workgroup =
            attributes.text("target-features").is_some_and(|features| features.contains("+cumode"));
        attributes.remove_text("target-cpu");
        attributes.remove_text("target-features");
        if whole_workgroup && target.gfx().is_some() {
            attributes.set_text("target-features", "+cumode");
        }
    }
    if options.flush_to_zero {
        definitions(module).for_each(|function| {
            function.attributes().set_text("denormal-fp-math-f32", "preserve-sign,preserve-sign")
        });
    }
    if let Some((gfx, cap)) = target.gfx().zip(options.max_registers) {
        amdgpu::cap_registers(module, gfx, cap);
    }
}

/// Sets the attribute `key` to `cap`, unless the function has a lower one.
fn lower_cap(function: Function<'_>, key: &str, cap: u32) {
    let own = function.attributes().text(key).and_then(|count| integer(&count));
    let cap = u64::from(cap);
    let lowest = own.filter(|own| (1..cap).contains(own)).unwrap_or(cap);
    function.attributes().set_text(key, &lowest.to_string());
}

/// rustc leaves `convergent` off functions that reach a barrier, which lets an optimizer move
/// the barrier into a branch. Like clang, assume it of everything: the optimizer takes it off
/// again wherever it sees no need.
fn mark_convergent(module: &Module<'_>) {
    for function in module
        .functions()
        .into_iter()
        .filter(|function| !function.name_bytes().starts_with(b"llvm."))
    {
        function.attributes().add("convergent");
    }
    for instruction in instructions(module)
        .into_iter()
        .filter(|instruction| instruction.opcode() == Opcode::LLVMCall)
    {
        if let Op::Call(call) = instruction.op()
            && call.function().is_none()
            && call.inline_asm().is_none_or(|asm| asm.has_side_effects)
        {
            call.attributes().add("convergent");
        }
    }
}
