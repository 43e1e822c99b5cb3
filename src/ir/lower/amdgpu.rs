//! What only AMD IR needs: the code object version, launch bounds, registers and visibility.

use super::lower_cap;
use crate::ffi::llvm::Module;
use crate::ir::{SHARED_SPACE, definitions};
use crate::target::Gfx;
use crate::{Options, Result};

pub fn lower(module: &Module<'_>, gfx: &Gfx, options: &Options) -> Result<()> {
    module.set_flag("amdhsa_code_object_version", gfx.code_object_version(options)? * 100);
    for kernel in definitions(module).filter(|function| function.is_kernel()) {
        let attributes = kernel.attributes();
        // clang gives HIP kernels without bounds the range that any launch fits in.
        let is_unbounded = || {
            attributes.text("amdgpu-flat-work-group-size").is_none_or(|range| range == "1,1024")
                && kernel.metadata("reqd_work_group_size").is_none()
        };
        if let Some(bounds) = options.launch_bounds.filter(|_| is_unbounded()) {
            attributes
                .set_text("amdgpu-flat-work-group-size", &format!("1,{}", bounds.max_threads));
            // HIP reads the second bound as waves per execution unit.
            bounds
                .min_blocks
                .inspect(|waves| attributes.set_text("amdgpu-waves-per-eu", &waves.to_string()));
        }
    }
    for global in module.globals() {
        if !global.is_declaration()
            && !global.linkage().is_local()
            && global.address_space() != SHARED_SPACE
        {
            global.set_protected();
        }
    }
    Ok(())
}

/// A kernel has the registers of its hungriest callee, so every function gets the cap.
pub fn cap_registers(module: &Module<'_>, gfx: &Gfx, cap: u32) {
    // LLVM doubles the attribute for a unified file, and takes 0 for no cap.
    let cap = if gfx.has_unified_registers() { (cap / 2).max(1) } else { cap };
    definitions(module).for_each(|function| lower_cap(function, "amdgpu-num-vgpr", cap));
}
