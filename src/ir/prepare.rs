//! Links the inputs into one module that pieces can be cut from.
//!
//! This runs once for all targets and cannot be spread over cores, so it does as little as it can.

use super::{library, machine, names, read, strip_casts, survey};
use crate::ffi::llvm::{Context, Global, Linkage, Module};
use crate::outline::Outline;
use crate::{DebugInfo, Error, Job, Result, Vendor};
use foldhash::HashSet;

const UNIT_ID: &str = "__hip_cuid_";

pub fn prepare(
    context: &Context,
    job: &Job,
    mut expected: Option<Vendor>,
) -> Result<(Vec<u8>, Outline)> {
    let mut linked: Option<(Module<'_>, Vendor)> = None;
    for source in &job.inputs {
        let (part, vendor) = read::module(context, source, expected)?;
        expected = Some(vendor);
        keep_kernels(&part);
        hide_unit_id(&part);
        match &mut linked {
            Some((module, _)) => {
                module.link(part).map_err(|error| error.in_source(source.name()))?
            }
            None => linked = Some((part, vendor)),
        }
    }
    let (mut module, vendor) = linked
        .ok_or_else(|| Error::input("there are only libraries: add a module that uses them"))?;
    if !job.libraries.is_empty() {
        library::link_needed(&mut module, &job.libraries, vendor)?;
    }
    match job.options.debug {
        DebugInfo::None => module.strip_debug_info(),
        DebugInfo::Lines => {
            machine::generic(vendor)?.run(&mut module, "strip-nonlinetable-debuginfo")?
        }
        DebugInfo::Full => {}
    }
    resolve_aliases(&module)?;
    let kept = take_used_lists(&module)?;
    module.globals().into_iter().for_each(Global::leave_comdat);
    let old_names = names::legalize(&module, vendor);
    let outline = survey::outline(&module, vendor, &kept, old_names);
    Ok((module.bitcode(), outline))
}

/// A kernel is there for the host, whatever linkage its front end gave it.
fn keep_kernels(module: &Module<'_>) {
    for kernel in super::definitions(module).filter(|function| function.is_kernel()) {
        match kernel.linkage() {
            Linkage::LinkOnce { odr } => kernel.set_linkage(Linkage::Weak { odr }),
            Linkage::Internal | Linkage::Private => kernel.set_linkage(Linkage::External),
            _ => {}
        }
    }
}

/// clang marks each HIP source with a variable that nothing reads, and two of them may clash.
fn hide_unit_id(module: &Module<'_>) {
    let ids =
        module.variables().into_iter().filter(|variable| variable.name().starts_with(UNIT_ID));
    ids.for_each(|id| id.set_linkage(Linkage::Private));
}

fn resolve_aliases(module: &Module<'_>) -> Result<()> {
    for alias in module.aliases() {
        let Some(aliasee) = alias.aliasee() else { continue };
        let names_entry = aliasee.as_function().is_none_or(|function| function.is_kernel());
        if names_entry && alias.linkage() == Linkage::External {
            return Err(Error::unsupported(format!(
                "`{}` is an exported alias of a kernel or a variable",
                alias.name()
            )));
        }
        alias.replace_uses(aliasee);
        alias.set_linkage(Linkage::Private);
    }
    Ok(())
}

/// Removes `llvm.used` and its kin, which would drag all that they list into every piece.
fn take_used_lists<'c>(module: &Module<'c>) -> Result<HashSet<Global<'c>>> {
    let mut kept = HashSet::default();
    for list in
        module.variables().into_iter().filter(|variable| variable.linkage() == Linkage::Appending)
    {
        let entries: Vec<_> =
            list.initializer().into_iter().flat_map(|entries| entries.operands()).collect();
        match list.name().as_str() {
            "llvm.used" | "llvm.compiler.used" => {
                kept.extend(entries.into_iter().filter_map(|entry| strip_casts(entry).as_global()))
            }
            name @ ("llvm.global_ctors" | "llvm.global_dtors") if !entries.is_empty() => {
                return Err(Error::unsupported(format!(
                    "`{name}` lists functions, and a GPU module runs none when it is loaded"
                )));
            }
            _ => {}
        }
        list.erase_if_unused();
    }
    kept.retain(|global: &Global<'_>| !global.name().starts_with(UNIT_ID));
    Ok(kept)
}
