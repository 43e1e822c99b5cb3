//! Finds the kernels and constants that the caller has named.

use super::Choice;
use crate::outline::{Outline, Role, Symbol};
use crate::specialization::Specializations;
use crate::suggest::unknown;
use crate::{Error, Result};
use std::collections::BTreeMap;

/// A choice in the prepared module's own terms.
pub struct Selection {
    /// `None` is all of them.
    pub kernels: Option<Vec<usize>>,
    pub values: Specializations,
}

/// `aliases` maps name expressions to symbols.
pub fn resolve(
    choice: &Choice,
    outline: &Outline,
    aliases: &BTreeMap<String, String>,
) -> Result<Selection> {
    let find = |name: &str, what: &str, suits: fn(&Symbol) -> bool| {
        let symbol = aliases.get(name).map_or(name, String::as_str);
        let fitting =
            || outline.symbols.iter().enumerate().filter(|(_, candidate)| suits(candidate));
        let found = fitting()
            .find(|(_, candidate)| candidate.source_name() == symbol)
            .or_else(|| fitting().find(|(_, candidate)| candidate.name == symbol));
        found.ok_or_else(|| {
            unknown(
                what,
                name,
                fitting()
                    .map(|(_, candidate)| candidate.source_name())
                    .chain(aliases.keys().map(String::as_str)),
            )
        })
    };
    let kernels = choice
        .kernels
        .iter()
        .map(|name| Ok(find(name, "kernel", Symbol::is_kernel)?.0))
        .collect::<Result<Vec<_>>>()?;
    let mut values = Specializations {
        kernels: BTreeMap::new(),
        spec_constants: choice.values.spec_constants.clone(),
    };
    let mut constants = BTreeMap::new();
    for (name, own) in &choice.values.kernels {
        let mut own = own.clone();
        let rename = |(name, value): (String, crate::Value)| {
            let symbol = find(&name, "global", |symbol| {
                matches!(symbol.role, Role::Variable(_) | Role::Undefined)
            })?
            .1
            .name
            .clone();
            match constants.insert(symbol.clone(), value.clone()) {
                Some(other) if other != value => {
                    Err(Error::input(format!("the constant `{name}` is given two values")))
                }
                _ => Ok((symbol, value)),
            }
        };
        own.constants = own.constants.into_iter().map(rename).collect::<Result<_>>()?;
        values
            .kernels
            .entry(find(name, "kernel", Symbol::is_kernel)?.1.name.clone())
            .or_default()
            .merge(own);
    }
    Ok(Selection { kernels: Some(kernels).filter(|kernels| !kernels.is_empty()), values })
}
