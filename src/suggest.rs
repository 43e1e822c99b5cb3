//! Errors for names that are not there.

use crate::Error;

/// An error that offers the nearest names.
pub fn unknown<'a>(what: &str, name: &str, known: impl Iterator<Item = &'a str>) -> Error {
    let nearness = |candidate: &str| {
        // Someone who asks for a C++ or Rust kernel by its plain name wants its symbol.
        let plain = crate::demangle::symbol(candidate).is_some_and(|plain| plain.contains(name));
        if plain { 2.0 } else { strsim::normalized_damerau_levenshtein(name, candidate) }
    };
    let mut ranked: Vec<(f64, &str)> =
        known.map(|candidate| (nearness(candidate), candidate)).collect();
    ranked.sort_by(|left, right| right.0.total_cmp(&left.0));
    let nearest: Vec<String> =
        ranked.iter().take(3).map(|(_, candidate)| format!("\"{candidate}\"")).collect();
    let advice = if nearest.is_empty() {
        String::new()
    } else {
        format!("; the nearest are {}", nearest.join(", "))
    };
    Error::input(format!("there is no {what} \"{name}\"{advice}"))
}
