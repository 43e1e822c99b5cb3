//! Links from libraries what a module needs, and nothing else.

use super::{machine, read};
use crate::ffi::llvm::{Context, Linkage, Module};
use crate::format::{archive, detect};
use crate::{Format, Result, Source, Vendor};
use foldhash::HashSet;

/// Links the caller's libraries: IR modules, and archives of bitcode.
pub fn link_needed<'c>(
    module: &mut Module<'c>,
    libraries: &[Source],
    vendor: Vendor,
) -> Result<()> {
    let context = module.context;
    let mut candidates = Vec::new();
    for member in members(libraries)? {
        candidates.push((definitions(context, &member, vendor)?, member));
    }
    // Members need each other in cycles, and linking one twice would copy its private state.
    // So the needed members are joined first.
    let mut joined = context.module_like(module);
    loop {
        let provided = |name: &String| {
            [&*module, &joined]
                .iter()
                .any(|part| part.global(name).is_some_and(|global| !global.is_declaration()))
        };
        let wanted: Vec<String> =
            undefined(module).chain(undefined(&joined)).filter(|name| !provided(name)).collect();
        let Some(index) =
            candidates.iter().position(|(names, _)| wanted.iter().any(|name| names.contains(name)))
        else {
            break;
        };
        let (member, _) = read::module(context, &candidates.remove(index).1, Some(vendor))?;
        offer(&member, Linkage::Weak { odr: true });
        joined.link(member)?;
    }
    offer(&joined, Linkage::LinkOnce { odr: true });
    module.link(joined)
}

/// Links a vendor's library. It is trusted, so only the functions that are used are read.
pub fn link_vendors<'c>(module: &mut Module<'c>, bitcode: &[u8], vendor: Vendor) -> Result<()> {
    let library = module.context.parse_lazily(bitcode)?;
    library.set_triple(machine::triple(vendor));
    machine::generic(vendor)?.data_layout().apply_to(&library);
    offer(&library, Linkage::LinkOnce { odr: true });
    // These say how the library was built. They must not clash with the module's.
    for flag in [
        "wchar_size",
        "amdhsa_code_object_version",
        "amdgpu_code_object_version",
        "nvvm-reflect-ftz",
    ] {
        library.rename_flag(flag, &format!("library.{flag}"));
    }
    module.link(library)
}

pub fn undefined(module: &Module<'_>) -> impl Iterator<Item = String> + use<> {
    let used = module
        .globals()
        .into_iter()
        .filter(|global| global.is_declaration() && !global.users().is_empty());
    used.map(|global| global.name())
        .filter(|name| !name.starts_with("llvm."))
        .collect::<Vec<_>>()
        .into_iter()
}

fn members(libraries: &[Source]) -> Result<Vec<Source>> {
    let mut members = Vec::new();
    for library in libraries {
        if !library.is(&[Format::IrArchive]) {
            members.push(library.clone());
            continue;
        }
        let contents = archive::members(&library.shared_bytes())
            .map_err(|error| error.in_source(library.name()))?;
        let bitcode = contents.into_iter().filter(|(_, bytes)| detect::is_bitcode(bytes));
        members.extend(bitcode.map(|(name, bytes)| {
            Source::of(Format::LlvmIr, format!("{}({name})", library.name()), bytes)
        }));
    }
    Ok(members)
}

fn definitions(context: &Context, member: &Source, vendor: Vendor) -> Result<HashSet<String>> {
    let module = match detect::is_bitcode(member.bytes()) {
        true => {
            context.parse_lazily(member.bytes()).map_err(|error| error.in_source(member.name()))?
        }
        false => read::module(context, member, Some(vendor))?.0,
    };
    let symbols = module.globals().into_iter().chain(module.aliases());
    Ok(symbols
        .filter(|global| !global.is_declaration() && !global.linkage().is_local())
        .map(|global| global.name())
        .collect())
}

/// Gives a library's definitions a linkage that yields to the module's own.
fn offer(library: &Module<'_>, linkage: Linkage) {
    for global in library
        .globals()
        .into_iter()
        .chain(library.aliases())
        .filter(|global| !global.is_declaration())
    {
        global.leave_comdat();
        match global.linkage() {
            Linkage::External | Linkage::Weak { .. } | Linkage::LinkOnce { .. } => {
                global.set_linkage(linkage)
            }
            _ => {}
        }
    }
    // What a library keeps alive for its own sake is not needed here.
    for list in ["llvm.used", "llvm.compiler.used"] {
        library.variable(list).inspect(|list| list.erase_if_unused());
    }
}
