//! LLVM's code generators, set up for our targets.

use crate::ffi::llvm::Machine;
use crate::target::Gpu;
use crate::{Error, Result, Target, Vendor};
use std::ffi::CStr;

/// The NVIDIA architectures of LLVM 22.
const ARCHITECTURES: [u32; 21] =
    [50, 52, 53, 60, 61, 62, 70, 72, 75, 80, 86, 87, 88, 89, 90, 100, 101, 103, 110, 120, 121];

pub fn triple(vendor: Vendor) -> &'static CStr {
    match vendor {
        Vendor::Nvidia => c"nvptx64-nvidia-cuda",
        Vendor::Amd => c"amdgcn-amd-amdhsa",
    }
}

/// A machine for work that does not depend on the processor.
pub fn generic(vendor: Vendor) -> Result<Machine> {
    Machine::new(triple(vendor), "", "", 0)
}

pub fn for_target(target: &Target, opt_level: u8) -> Result<Machine> {
    let (processor, features) = match &target.0 {
        Gpu::Nvidia(sm) if ARCHITECTURES.contains(&sm.version) => {
            // CUDA 12.9's PTX, unless the architecture is newer.
            let ptx = if matches!(sm.version, 88 | 110) { "+ptx90" } else { "+ptx88" };
            (sm.real().to_string(), ptx.to_owned())
        }
        Gpu::Amd(gfx) if gfx.is_known_to_llvm() => {
            let features: Vec<_> = gfx
                .settings()
                .map(|(name, on)| format!("{}{name}", if on { '+' } else { '-' }))
                .collect();
            (gfx.processor.clone(), features.join(","))
        }
        _ => return Err(Error::unsupported(format!("LLVM does not know the target {target}"))),
    };
    Machine::new(triple(target.vendor()), &processor, &features, opt_level)
}
