//! Reads the target, kernels and resources of a cubin.
//!
//! NVIDIA does not document the `.nv.info` records. Their numbers here are the ones that
//! `cuobjdump -elf` prints names for, and the tests compare with it.

use super::elf::{self, Elf};
use super::reader::Reader;
use super::{Contents, Format, damaged};
use crate::target::{Features, Sm};
use crate::{Kernel, Parameter, Resources, Result};
use foldhash::{HashMap, HashMapExt};
use object::{LittleEndian, Object, ObjectSection, ObjectSymbol};

const FRAME_SIZE: u8 = 0x11;
const MIN_STACK_SIZE: u8 = 0x12;
const KPARAM_INFO: u8 = 0x17;
const REGCOUNT: u8 = 0x2f;
const KPARAM_INFO_V2: u8 = 0x45;
/// In `.nv.compat`.
const ACCELERATOR_TARGET: u8 = 0x09;
/// In a symbol's `st_other`.
const ENTRY: u8 = 0x10;
const SPACE: u8 = 0xe0;
const SHARED: u8 = 0x40;
const CONSTANT: u8 = 0x80;
/// From `sm_90` on, a linked kernel's shared section starts with the driver's own kilobyte.
const RESERVED_SHARED_MEMORY: u64 = 1024;

pub fn contents(bytes: &[u8]) -> Result<Contents> {
    let broken = |error| damaged(Format::Cubin, error);
    let elf = Elf::parse(bytes).map_err(broken)?;
    let mut contents = elf::contents(&elf).map_err(broken)?;
    let mut sections = HashMap::new();
    for section in elf.sections() {
        sections.insert(section.name().map_err(broken)?, section);
    }
    let records_in = |name: &str| match sections.get(name) {
        Some(section) => records(section.data().map_err(broken)?),
        None => Ok(Vec::new()),
    };

    let sm = architecture(&elf, &records_in(".nv.compat")?);
    let reserved = if sm.version >= 90 && contents.linked { RESERVED_SHARED_MEMORY } else { 0 };
    let mut by_function = HashMap::new();
    for (attribute, mut value) in records_in(".nv.info")? {
        if matches!(attribute, FRAME_SIZE | MIN_STACK_SIZE | REGCOUNT) {
            by_function.insert((value.u32()? as usize, attribute), value.u32()?);
        }
    }
    for symbol in elf.symbols().filter(|symbol| !symbol.is_undefined()) {
        if symbol.elf_symbol().st_other.0 & ENTRY == 0 {
            continue;
        }
        let name = symbol.name().map_err(broken)?;
        // With recursion the stack size is unknown, and stored as all ones.
        let number = |attribute| {
            by_function
                .get(&(symbol.index().0, attribute))
                .copied()
                .filter(|value| *value != u32::MAX)
        };
        let shared =
            sections.get(format!(".nv.shared.{name}").as_str()).map_or(0, ObjectSection::size);
        let resources = Resources {
            registers: number(REGCOUNT).unwrap_or(0),
            scalar_registers: 0,
            shared_memory: shared.saturating_sub(reserved) as u32,
            local_memory: number(MIN_STACK_SIZE).or(number(FRAME_SIZE)).unwrap_or(0),
        };
        let parameters = parameters(records_in(&format!(".nv.info.{name}"))?)?;
        contents.kernels.push(Kernel::new(name, parameters, Some(resources)));
    }
    contents.target = Some(sm.into());
    Ok(contents)
}

/// Whether a relocatable cubin uses `__shared__` or `__constant__` variables.
pub fn has_placed_variables(bytes: &[u8]) -> Result<bool> {
    let elf = Elf::parse(bytes).map_err(|error| damaged(Format::Cubin, error))?;
    // Parameters and literals are in banks that each kernel has to itself: `.nv.constant2.KERNEL`.
    let is_a_kernels_own = |index| {
        let section = elf.section_by_index(index).ok();
        let bank = section.and_then(|section| section.name().ok()?.strip_prefix(".nv.constant"));
        bank.is_some_and(|bank| bank.contains('.'))
    };
    Ok(elf.symbols().any(|symbol| {
        let is_the_drivers = symbol
            .name()
            .is_ok_and(|name| name.starts_with(".nv.") || name.starts_with("__nv_reserved"));
        matches!(symbol.elf_symbol().st_other.0 & SPACE, SHARED | CONSTANT)
            && !is_the_drivers
            && !symbol.section_index().is_some_and(is_a_kernels_own)
    }))
}

fn architecture(elf: &Elf<'_>, compatibility: &[(u8, Reader<'_>)]) -> Sm {
    let header = elf.elf_header();
    let flags = header.e_flags.get(LittleEndian).0;
    let (version, flagged) = match header.e_ident.abi_version {
        ..=7 => (flags & 0xff, flags & 0x800 != 0),
        _ => (flags >> 8 & 0xff, flags & 0x8 != 0),
    };
    let recorded = compatibility.iter().any(|(attribute, value)| {
        *attribute == ACCELERATOR_TARGET && value.rest.first() == Some(&1)
    });
    let features = if flagged || recorded { Features::Specific } else { Features::Baseline };
    Sm { version, features, ptx_only: false }
}

/// Each record is a form, an attribute, and two bytes: the value itself, or in form 4 its length.
fn records(section: &[u8]) -> Result<Vec<(u8, Reader<'_>)>> {
    let mut reader = Reader::new(Format::Cubin, section);
    let mut records = Vec::new();
    while !reader.rest.is_empty() {
        let (form, attribute) = (reader.uint(1)?, reader.uint(1)? as u8);
        let length = if form == 4 { reader.uint(2)? } else { 2 };
        records.push((attribute, Reader::new(Format::Cubin, reader.take(length)?)));
    }
    Ok(records)
}

fn parameters(records: Vec<(u8, Reader<'_>)>) -> Result<Vec<Parameter>> {
    let mut parameters = Vec::new();
    for (attribute, mut value) in records {
        if matches!(attribute, KPARAM_INFO | KPARAM_INFO_V2) {
            let (_index, ordinal, offset, packed) =
                (value.u32()?, value.uint(2)?, value.uint(2)?, value.u32()?);
            let size = if attribute == KPARAM_INFO { packed >> 18 } else { packed & 0xffff };
            parameters.push((ordinal, Parameter { name: None, offset: offset as u32, size }));
        }
    }
    parameters.sort_by_key(|(ordinal, _)| *ordinal);
    Ok(parameters.into_iter().map(|(_, parameter)| parameter).collect())
}
