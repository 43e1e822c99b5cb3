//! Decides whether IR that was made for one AMD processor is right for another.
//!
//! An intrinsic that the new processor lacks fails in code generation. This looks for what
//! would compile and be wrong.

use crate::ffi::llvm::{Function, Instruction, Module, Op};
use crate::ir::{SHARED_SPACE, definitions, survey};
use crate::target::Gfx;
use crate::{Error, Result};

/// The starts of the intrinsics and library functions whose result depends on the wave's size.
#[rustfmt::skip]
const WAVE_OPERATIONS: &[&str] = &[
    "llvm.amdgcn.ballot", "llvm.amdgcn.inverse.ballot", "llvm.amdgcn.icmp", "llvm.amdgcn.fcmp",
    "llvm.amdgcn.mbcnt", "llvm.amdgcn.readlane", "llvm.amdgcn.readfirstlane", "llvm.amdgcn.writelane",
    "llvm.amdgcn.ds.bpermute", "llvm.amdgcn.ds.permute", "llvm.amdgcn.ds.swizzle", "llvm.amdgcn.perml",
    "llvm.amdgcn.mov.dpp", "llvm.amdgcn.update.dpp", "llvm.amdgcn.wave.", "llvm.amdgcn.mfma",
    "llvm.amdgcn.wmma", "llvm.amdgcn.swmmac", "llvm.amdgcn.smfmac", "llvm.amdgcn.set.inactive",
    "llvm.read_register", "__ockl_wf", "__ockl_lane", "__ockl_activelane", "__ockl_readuplane",
];

pub fn check(module: &Module<'_>, gfx: &Gfx) -> Result<()> {
    let has_shared_memory =
        module.variables().iter().any(|variable| variable.address_space() == SHARED_SPACE);
    // The device libraries adapt by themselves, through constants that are set for the new target.
    for function in definitions(module).filter(|function| !is_device_library(*function)) {
        let made_for = survey::made_for(function).and_then(|target| target.gfx().cloned());
        let features = function.attributes().text("target-features").unwrap_or_default();
        let stated =
            [32, 64].into_iter().find(|size| features.contains(&format!("+wavefrontsize{size}")));
        let wave = stated
            .or(made_for.as_ref().map(Gfx::wave_size))
            .filter(|size| *size != gfx.wave_size());
        let processor = made_for.map(|old| old.processor).filter(|old| *old != gfx.processor);
        let origin = match (&processor, wave) {
            (None, None) => continue,
            (Some(processor), None) => processor.clone(),
            (processor, Some(size)) => {
                format!("{} with waves of {size}", processor.as_ref().unwrap_or(&gfx.processor))
            }
        };
        if let Some(obstacle) = function
            .instructions()
            .find_map(|instruction| obstacle(instruction, wave.is_some(), has_shared_memory))
        {
            return Err(Error::unsupported(format!(
                "`{}` was made for {origin} and has {obstacle}, so it cannot be compiled for {gfx} with waves of {}; make IR for that target",
                function.name(),
                gfx.wave_size(),
            )));
        }
    }
    Ok(())
}

fn is_device_library(function: Function<'_>) -> bool {
    let name = function.name();
    name.starts_with("__ockl_") || name.starts_with("__ocml")
}

fn obstacle(
    instruction: Instruction<'_>,
    other_wave: bool,
    has_shared_memory: bool,
) -> Option<String> {
    match instruction.op() {
        Op::Call(call)
            if call.inline_asm().is_some_and(|asm| !asm.text.trim_ascii().is_empty()) =>
        {
            Some("inline assembly".to_owned())
        }
        Op::Call(call) if other_wave => {
            let name = call.function()?.name();
            WAVE_OPERATIONS
                .iter()
                .any(|start| name.starts_with(start))
                .then(|| format!("the wave operation `{name}`"))
        }
        Op::Load { access, .. } | Op::Store { access, .. }
            if other_wave && has_shared_memory && access.volatile =>
        {
            Some(
                "volatile accesses beside shared memory, which may count on a wave's lockstep"
                    .to_owned(),
            )
        }
        _ => None,
    }
}
