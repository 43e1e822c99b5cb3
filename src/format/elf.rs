//! What cubins and AMD code objects have in common.

use super::Contents;
use object::read::elf::ElfFile64;
use object::{LittleEndian, Object, ObjectKind, ObjectSymbol, SymbolKind};

pub type Elf<'a> = ElfFile64<'a, LittleEndian>;

/// The symbols of an ELF file. The target and the kernels are the caller's to fill in.
pub fn contents(elf: &Elf<'_>) -> object::Result<Contents> {
    let linked = matches!(elf.kind(), ObjectKind::Executable | ObjectKind::Dynamic);
    let mut contents = Contents { linked, ..Contents::default() };
    for symbol in elf.symbols() {
        let name = symbol.name()?;
        if name.is_empty() {
            continue;
        }
        if symbol.is_undefined() {
            contents.undefined.extend((!symbol.is_weak()).then(|| name.to_owned()));
        } else if !matches!(
            symbol.kind(),
            SymbolKind::Text | SymbolKind::Section | SymbolKind::File
        ) {
            contents.variables.push(name.to_owned());
        }
    }
    Ok(contents)
}
