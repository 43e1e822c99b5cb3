//! Reads the target, kernels and resources of an AMD object or code object.

use super::elf::{self, Elf};
use super::{Contents, Format, damaged};
use crate::target::Gfx;
use crate::{Error, Kernel, Parameter, Resources, Result, Target};
use object::read::elf::SectionHeader;
use object::{LittleEndian, Object, ObjectSymbol, SymbolKind};
use serde::Deserialize;

const METADATA_NOTE: u32 = 32;

#[derive(Deserialize)]
struct Metadata {
    #[serde(rename = "amdhsa.kernels", default)]
    kernels: Vec<KernelMetadata>,
    #[serde(rename = "amdhsa.target")]
    target: Option<String>,
    #[serde(rename = "amdhsa.printf", default)]
    printf_formats: Vec<serde::de::IgnoredAny>,
}

#[derive(Deserialize)]
struct KernelMetadata {
    #[serde(rename = ".name")]
    name: String,
    #[serde(rename = ".args", default)]
    arguments: Vec<Argument>,
    #[serde(rename = ".vgpr_count")]
    registers: u32,
    #[serde(rename = ".sgpr_count")]
    scalar_registers: u32,
    #[serde(rename = ".group_segment_fixed_size")]
    shared_memory: u32,
    #[serde(rename = ".private_segment_fixed_size")]
    local_memory: u32,
}

#[derive(Deserialize)]
struct Argument {
    #[serde(rename = ".name")]
    name: Option<String>,
    #[serde(rename = ".offset")]
    offset: u32,
    #[serde(rename = ".size")]
    size: u32,
    #[serde(rename = ".value_kind")]
    kind: String,
}

/// What decides whether an object can be linked with others.
pub struct Linkage {
    pub code_object_version: u32,
    pub functions: Vec<String>,
    pub has_printf_formats: bool,
}

fn broken(error: impl std::fmt::Display) -> Error {
    damaged(Format::Hsaco, error)
}

pub fn contents(bytes: &[u8]) -> Result<Contents> {
    let elf = Elf::parse(bytes).map_err(broken)?;
    let mut contents = elf::contents(&elf).map_err(broken)?;
    let flags = elf.elf_header().e_flags.get(LittleEndian).0;
    contents.target = Gfx::from_elf_flags(flags).filter(|_| version(&elf) >= 4).map(Target::from);
    // A link of several objects keeps one note for each.
    for metadata in notes(&elf)? {
        // The note names processors that are newer than our table too.
        let named = metadata.target.and_then(|id| id.split_once("--")?.1.parse().ok());
        contents.target = contents.target.or(named);
        contents.kernels.extend(metadata.kernels.into_iter().map(kernel));
    }
    Ok(contents)
}

pub fn linkage(bytes: &[u8]) -> Result<Linkage> {
    let elf = Elf::parse(bytes).map_err(broken)?;
    let functions = elf.symbols().filter(|symbol| {
        symbol.kind() == SymbolKind::Text && symbol.is_global() && !symbol.is_undefined()
    });
    Ok(Linkage {
        code_object_version: version(&elf),
        functions: functions
            .map(|symbol| symbol.name().map(str::to_owned))
            .collect::<Result<_, _>>()
            .map_err(broken)?,
        has_printf_formats: notes(&elf)?.iter().any(|metadata| !metadata.printf_formats.is_empty()),
    })
}

fn version(elf: &Elf<'_>) -> u32 {
    u32::from(elf.elf_header().e_ident.abi_version) + 2
}

fn notes(elf: &Elf<'_>) -> Result<Vec<Metadata>> {
    let mut found = Vec::new();
    for section in elf.elf_section_table().iter() {
        for note in section.notes(LittleEndian, elf.data()).map_err(broken)?.into_iter().flatten() {
            let note = note.map_err(broken)?;
            if note.name() == b"AMDGPU" && note.n_type(LittleEndian).0 == METADATA_NOTE {
                let mut decoder = rmp_serde::Deserializer::from_read_ref(note.desc());
                // Real metadata nests five deep, and the default limit can overflow a small stack.
                decoder.set_max_depth(32);
                found.push(Metadata::deserialize(&mut decoder).map_err(broken)?);
            }
        }
    }
    Ok(found)
}

fn kernel(metadata: KernelMetadata) -> Kernel {
    let KernelMetadata {
        name,
        arguments,
        registers,
        scalar_registers,
        shared_memory,
        local_memory,
    } = metadata;
    let explicit = arguments.into_iter().filter(|argument| !argument.kind.starts_with("hidden_"));
    let parameters =
        explicit.map(|Argument { name, offset, size, .. }| Parameter { name, offset, size });
    Kernel::new(
        name,
        parameters.collect(),
        Some(Resources { registers, scalar_registers, shared_memory, local_memory }),
    )
}
