//! Rust and C++ symbols as their authors wrote them.

pub fn symbol(symbol: &str) -> Option<String> {
    // Rust's legacy symbols are valid C++ symbols too, so Rust goes first.
    let rust = rustc_demangle::try_demangle(symbol).ok().map(|name| format!("{name:#}"));
    let rust = rust.filter(|_| symbol.starts_with('_'));
    rust.or_else(|| {
        // Without the prefix, the C++ demangler reads `i` as `int`.
        symbol.starts_with("_Z").then(|| cpp_demangle::Symbol::new(symbol).ok()?.demangle().ok())?
    })
}

/// Demangles the symbols in a message. One in double quotes is there to be copied, and stays.
pub fn all_in(text: &str) -> String {
    let separator = |c: char| !(c.is_ascii_alphanumeric() || c == '_' || c == '$');
    let mut result = String::with_capacity(text.len());
    for chunk in text.split_inclusive(separator) {
        let word = chunk.trim_end_matches(separator);
        let plain = if result.ends_with('"') { None } else { symbol(word) };
        result.push_str(plain.as_deref().unwrap_or(word));
        result.push_str(&chunk[word.len()..]);
    }
    result
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_symbols_change() {
        assert_eq!(
            super::all_in("i calls '_Z3addii', _ZN4core3fmt5write17h0123456789abcdefE and _Zzz."),
            "i calls 'add(int, int)', core::fmt::write and _Zzz."
        );
    }
}
