//! Gives every symbol a name that the target's assembler can spell.

use crate::Vendor;
use crate::ffi::llvm::{Global, Module};
use foldhash::HashMap;

/// Words that ptxas reads as its own wherever they stand.
const PTX_KEYWORDS: [&[u8]; 5] = [b"_", b"$", b"WARP_SZ", b"function_name", b"inlined_at"];

/// Returns the old names. A new name follows from the old one alone, so that parts which are
/// compiled apart agree, unless it is taken.
pub fn legalize<'c>(module: &Module<'c>, vendor: Vendor) -> HashMap<Global<'c>, String> {
    let mut old_names = HashMap::default();
    for (index, global) in module.globals().into_iter().enumerate() {
        let old = global.name_bytes();
        let mut new = match vendor {
            _ if old.is_empty() => format!("unnamed${index}"),
            _ if old.starts_with(b"llvm.") => continue,
            Vendor::Amd if str::from_utf8(&old).is_ok() => continue,
            _ => escape(&old),
        };
        if new.as_bytes() != old {
            while module.global(&new).is_some() {
                new.push('$');
            }
            old_names.insert(global, global.name());
            global.set_name(&new);
        }
    }
    old_names
}

/// `ns.step` becomes `ns$2Estep`.
fn escape(name: &[u8]) -> String {
    let keyword = PTX_KEYWORDS.contains(&name);
    let spell = |(index, &byte): (usize, &u8)| {
        let allowed = byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$';
        let bad_start = index == 0 && (keyword || byte.is_ascii_digit());
        if allowed && !bad_start { char::from(byte).to_string() } else { format!("${byte:02X}") }
    };
    name.iter().enumerate().map(spell).collect()
}
