//! What only NVIDIA IR needs: reflection, launch bounds and clang's built-in variables.

use super::lower_cap;
use crate::ffi::llvm::{Constant, Linkage, Module, Value};
use crate::ir::{definitions, strip_casts};
use crate::target::Sm;
use crate::{Error, Options, Result};

pub fn lower(module: &Module<'_>, sm: Sm, options: &Options) -> Result<()> {
    answer_reflection(module, sm, options)?;
    define_builtin_variables(module);
    for kernel in definitions(module).filter(|function| function.is_kernel()) {
        let attributes = kernel.attributes();
        let states = |key| attributes.text(key).is_some();
        if let Some(bounds) =
            options.launch_bounds.filter(|_| !states("nvvm.maxntid") && !states("nvvm.reqntid"))
        {
            attributes.set_text("nvvm.maxntid", &bounds.max_threads.to_string());
            bounds
                .min_blocks
                .inspect(|blocks| attributes.set_text("nvvm.minctasm", &blocks.to_string()));
        }
        if let Some(cap) = options.max_registers {
            lower_cap(kernel, "nvvm.maxnreg", cap);
        }
    }
    Ok(())
}

/// Replaces each `__nvvm_reflect("KEY")` with its value. LLVM's own pass knows too few keys, so
/// that libdevice picks an approximate square root, and it crashes on a key that it cannot read.
pub fn answer_reflection(module: &Module<'_>, sm: Sm, options: &Options) -> Result<()> {
    for name in ["__nvvm_reflect", "__nvvm_reflect_ocl", "llvm.nvvm.reflect"] {
        let Some(reflect) = module.function(name).filter(|function| function.is_declaration())
        else {
            continue;
        };
        for call in reflect.calls() {
            let key = call.arguments().first().and_then(|key| constant_string(*key));
            let (Some(key), Some(bits)) = (key, call.ty().bits()) else {
                return Err(Error::input(format!(
                    "`{}` calls `{name}` with a key that is not a constant string",
                    call.parent().name()
                )));
            };
            let answer = match key.strip_suffix(b"\0").unwrap_or(&key) {
                b"__CUDA_ARCH" => sm.version * 10,
                b"__CUDA_FTZ" => options.flush_to_zero.into(),
                b"__CUDA_PREC_DIV" => options.precise_division.into(),
                b"__CUDA_PREC_SQRT" => options.precise_sqrt.into(),
                _ => 0,
            };
            call.replace(Some(module.context.constant(bits, answer.into())));
        }
        reflect.erase_if_unused();
        if module.function(name).is_some() {
            return Err(Error::input(format!(
                "the address of `{name}` is taken, and it can only be called"
            )));
        }
    }
    Ok(())
}

fn constant_string(pointer: Value<'_>) -> Option<Vec<u8>> {
    match strip_casts(pointer).as_variable()?.initializer()?.as_constant()? {
        Constant::Bytes(bytes) => Some(bytes),
        _ => None,
    }
}

/// clang declares `threadIdx` and its kin as empty objects that nobody defines, and counts on
/// the optimizer to remove every use.
fn define_builtin_variables(module: &Module<'_>) {
    for variable in ["threadIdx", "blockIdx", "blockDim", "gridDim"]
        .into_iter()
        .filter_map(|name| module.variable(name))
    {
        if variable.linkage() == Linkage::ExternalWeak && variable.value_type().is_sized() {
            variable.set_initializer(Some(variable.value_type().zero()));
            variable.set_linkage(Linkage::Internal);
        }
    }
}
