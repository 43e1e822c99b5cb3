//! Device code inside the host's objects, executables and shared libraries.

use super::{Entry, Format, bundle, damaged, fatbin};
use crate::{Error, Host, Result};
use bytes::Bytes;
use object::write::{Symbol, SymbolSection};
use object::{Architecture, BinaryFormat, Endianness, Object, ObjectSection};
use object::{SectionKind, SymbolFlags, SymbolKind, SymbolScope};

const HIP_SECTION: &str = ".hip_fatbin";
/// What `nvcc -rdc=true` writes. A PE file cuts section names to eight bytes.
const RELOCATABLE_CUDA_SECTIONS: [&str; 2] = ["__nv_relfatbin", "__nv_rel"];
const CUDA_SECTIONS: [&str; 2] = [".nv_fatbin", ".nv_fatb"];
const HIP_SECTIONS: [&str; 2] = [HIP_SECTION, ".hip_fat"];
/// The HIP runtime maps code objects in place, so they start on a page.
const ALIGNMENT: u64 = 4096;

fn section<'a>(bytes: &'a [u8], names: &[&str]) -> Result<Option<&'a [u8]>> {
    let file = object::File::parse(bytes).map_err(|error| damaged(Format::HostObject, error))?;
    let found = names.iter().find_map(|name| file.section_by_name(name));
    found
        .map(|section| section.data())
        .transpose()
        .map_err(|error| damaged(Format::HostObject, error))
}

pub fn has_device_code(bytes: &[u8]) -> bool {
    matches!(
        section(bytes, &[HIP_SECTIONS, CUDA_SECTIONS, RELOCATABLE_CUDA_SECTIONS].concat()),
        Ok(Some(_))
    )
}

pub fn read(bytes: &Bytes) -> Result<Vec<Entry>> {
    if let Some(bundles) = section(bytes, &HIP_SECTIONS)? {
        return bundle::read(&bytes.slice_ref(bundles));
    }
    match section(bytes, &[CUDA_SECTIONS, RELOCATABLE_CUDA_SECTIONS].concat())? {
        Some(fatbins) => fatbin::read(&bytes.slice_ref(fatbins)),
        None => Err(Error::input("this host file holds no device code")),
    }
}

/// An object that defines `symbol` as `bundle`.
pub fn write(bundle: &[u8], symbol: &str, host: Host) -> Result<Vec<u8>> {
    if symbol.is_empty() || symbol.contains('\0') {
        return Err(Error::unsupported(format!("{symbol:?} cannot be a symbol's name")));
    }
    let (format, architecture) = match host {
        Host::ElfX86_64 => (BinaryFormat::Elf, Architecture::X86_64),
        Host::ElfAarch64 => (BinaryFormat::Elf, Architecture::Aarch64),
        Host::CoffX86_64 => (BinaryFormat::Coff, Architecture::X86_64),
    };
    let mut object = object::write::Object::new(format, architecture, Endianness::Little);
    let section = object.add_section(Vec::new(), HIP_SECTION.into(), SectionKind::ReadOnlyData);
    object.set_section_data(section, bundle, ALIGNMENT);
    object.add_symbol(Symbol {
        name: symbol.into(),
        value: 0,
        size: bundle.len() as u64,
        kind: SymbolKind::Data,
        scope: SymbolScope::Dynamic,
        weak: false,
        section: SymbolSection::Section(section),
        flags: SymbolFlags::None,
    });
    if format == BinaryFormat::Elf {
        // Without this section the linker makes the program's stack executable.
        object.add_section(Vec::new(), ".note.GNU-stack".into(), SectionKind::Other);
    }
    object
        .write()
        .map_err(|error| Error::unsupported(format!("cannot write a host object: {error}")))
}
